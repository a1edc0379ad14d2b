/* A service for the transport's tests, under the names of real methods:
 *   GetMember             answers with the name that it is given, or NOT_FOUND for one that begins with '!'
 *   Join, WatchMembers    are kept, for the test to answer; Join needs admin rights
 *   ServerReflectionInfo  echoes each message's host */
#pragma once

#include "peer.h"

#define ECHO "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"

struct kept {
    struct rpc_call *call; /* NULL once closed */
    int closings;
    int drainings;
};

extern struct kept toy_kept[EXCHANGES_MAX];
extern size_t toy_kept_count;

void toy_start(const struct rpc_limits *limits, const struct api_settings *api);
struct exchange *toy_get(struct peer *peer, const char *name, const char *const *headers);
struct exchange *toy_join(struct peer *peer, const char *const *headers);
struct exchange *toy_watch(struct peer *peer, const char *const *headers);
/* A WatchMembersResponse of about that size. */
void toy_send(const struct kept *kept, size_t size);
/* That many letters, in the rig's arena. */
char *toy_text(size_t size);
