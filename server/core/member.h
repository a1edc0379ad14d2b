/* What is known of one member. */
#pragma once

#include "core/base/types.h"

enum health {
    HEALTH_ALIVE,
    HEALTH_PFAIL,
    HEALTH_FAIL
};

enum member_status {
    STATUS_JOINING,
    STATUS_NORMAL,
    STATUS_LEAVING,
    STATUS_LEFT,
    STATUS_REMOVING,
    STATUS_REMOVED,
    STATUS_HIBERNATING,
};

enum {
    PRIORITY_DEFAULT = 100,
    TAGS_MAX = 64,
    TAG_BYTES_MAX = 4096
};

struct tag {
    const char *key;
    const char *value; /* in a command, NULL deletes the tag */
};

/* What a member says of itself. No string is NULL; one that does not apply is "". */
struct profile {
    const char *name;
    const char *bus; /* advertised, as host:port */
    const char *grpc;
    const char *sentinel;
    const char *shard;
    const char *service;
    const char *zone;
    const char *rack;
    const char *schema;
    double load;
    uint32_t priority; /* the higher wins a tie; 0 is never primary */
    size_t tag_count;
    const struct tag *tags;
};

struct member {
    member_id id;
    uint64_t generation;
    uint64_t version;
    enum member_status status;
    enum health health;
    struct profile profile;
};

/* Lower case, as users see them. */
const char *health_name(enum health health);
const char *member_status_name(enum member_status status);
