/* A watch on a set of named things, the members or the shards: a snapshot, then changes, and a token to
 * resume by. Each change is packed once, however many watch. A watch's message has the fields of
 * WatchMembersResponse under the same numbers, with its own type of thing. */
#pragma once

#include "rpc/services/services.h"

enum feed_verdict {
    FEED_SHOW,
    FEED_HIDE,   /* it does not pass the filter now */
    FEED_IGNORE, /* it never could */
};

struct feed_kind {
    /* How long ago a thing may have been read when it is sent. */
    duration_ms max_age_ms;
    /* NULL past the last. */
    const char *(*name_at)(const struct node *node, size_t index);
    /* A watch's message with just that thing in it, or NULL if there is none. Without `gauges` it leaves out
     * what changes all the time and is no news. */
    ProtobufCMessage *(*encode)(const struct node *node, const char *name, instant_ms now, bool gauges,
                                struct arena *arena);
    /* `name` may be of one that is gone. */
    enum feed_verdict (*judge)(const struct node *node, const void *request, const char *name);
};

struct feed *feed_new(const struct service_host *host, const struct feed_kind *kind);
void feed_free(struct feed *feed);

/* One thing may have changed, or with NULL any of them. */
void feed_changed(struct feed *feed, const char *name);
void feed_watch(struct feed *feed, struct rpc_call *call, const ProtobufCMessage *request,
                const char *resume_token);
