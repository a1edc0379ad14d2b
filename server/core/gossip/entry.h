/* One ID's row in the census: its stamp, its versioned keys as it packed them, and their meaning. */
#pragma once

#include "core/gossip/membership.h"
#include "core/gossip/stamp.h"

enum key {
    KEY_IDENTITY,
    KEY_CONDITION,
    KEY_TAGS, /* all in one key, so that a deleted tag leaves nothing behind */
    KEY_NOTICES,
    KEY_COUNT = KEY_NOTICES + NOTICE_KEY_COUNT,
};

struct value {
    uint64_t version;
    size_t size;
    uint8_t *data;
};

struct entry {
    struct member member; /* first, so that a member leads back to its entry */
    struct stamp stamp;
    struct value values[KEY_COUNT];
    enum member_status declared_status;
    char *identity_text; /* holds the profile's strings */
    struct tag *tags;

    /* The rest is this member's own knowledge, and is not spread. */
    bool listed;    /* it has a name in the census: it has not departed */
    bool heard;     /* directly, in this run */
    bool suspected; /* PFAIL */
    bool removing;  /* a command to forget it is under way */
    bool rumoured;  /* news of it waits to be passed on */
    uint64_t rumour_since;
    member_id rumour_source;
    instant_ms down_since;
    instant_ms told_at;
    instant_ms echo_since; /* when an older generation of it was first heard */
    instant_ms redialed_at;
    instant_ms refused_at; /* 0 once it has been heard since */
    struct watch *watch;
};

struct entry *entry_new(member_id id);
void entry_free(struct entry *entry);

struct bytes entry_value(const struct entry *entry, enum key key);
bool entry_holds(const struct entry *entry, enum key key, struct bytes data);
/* `data` has passed value_valid(), or is this member's own. The name must not change while it is listed. */
void entry_set_value(struct entry *entry, enum key key, uint64_t version, struct bytes data,
                     struct arena *scratch);
/* Everything after version `since`. It points into the entry. */
wire_delta *entry_delta(const struct entry *entry, uint64_t since, struct arena *arena);
/* Only the stamp. */
wire_delta *entry_receipt(const struct entry *entry, struct arena *arena);
/* Only the identity, at version 0, which any news of the member overrides. */
wire_delta *entry_outline(const struct entry *entry, struct arena *arena);
