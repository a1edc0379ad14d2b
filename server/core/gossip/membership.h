/* Who is in the cluster, what each says of itself, and who has failed. This is all that the rest of the
 * core knows of gossip and the detector. */
#pragma once

#include "core/node.h"

/* A notice is a versioned key of opaque bytes that the elections spread with a member's state. */
enum notice_key {
    NOTICE_SHARD,
    NOTICE_CONFIG,
    NOTICE_KEY_COUNT
};
enum {
    NOTICE_SIZE_MAX = 48 * 1024
};

/* Called during a step, once the census is consistent. Neither may change the membership. */
struct membership_listener {
    /* A member appeared or went, or its generation, status, health or profile changed. */
    void (*member_changed)(void *context, member_id id);
    /* Another member's notice changed. Empty: deleted, or gone with its member or its generation. */
    void (*notice_changed)(void *context, member_id id, enum notice_key key, struct bytes value);
    void *context;
};

/* `step` and `config` outlive it. */
struct membership *membership_new(const struct node_setup *setup, struct step *step,
                                  const struct cluster_config *config, struct membership_listener listener);
void membership_free(struct membership *membership);

/* Its stored keys start with "gossip/". */
bool membership_restore(struct membership *membership, const char *key, struct bytes value,
                        struct error *error);
void membership_start(struct membership *membership);
/* Called first in every step, so that a stall of this member is noticed before anyone is accused. */
void membership_begin_step(struct membership *membership);
/* Called last in every step: does what is due. Cheap when nothing is. */
void membership_end_step(struct membership *membership);
instant_ms membership_deadline(const struct membership *membership);

/* Every message goes through here first, as proof of life. False: drop it, as its sender is forgotten,
 * refused or of an older generation. */
bool membership_admit(struct membership *membership, const struct sender *from);
void membership_receive(struct membership *membership, const struct sender *from,
                        const Hearsay__Bus__V1__Gossip *gossip);
void membership_link_refused(struct membership *membership, const char *address);
/* JOIN, FORGET and SET_TAGS; and LEAVE and SHUT_DOWN, once this member leads nothing. It answers them. */
void membership_command(struct membership *membership, const struct command *command);
void membership_set_profile(struct membership *membership, const struct profile *profile);
/* The contents of `config` have changed. */
void membership_reconfigure(struct membership *membership);

/* Exchanges news with the member now, without waiting for a rumour or a round. */
void membership_consult(struct membership *membership, member_id id);
/* Empty deletes it. */
void membership_post_notice(struct membership *membership, enum notice_key key, struct bytes value);
/* The other members and the voters of this member's own shard: links to them are kept warm, and surveys
 * reach them, as they reach the cluster's voters. */
void membership_set_allies(struct membership *membership, const member_id *ids, size_t count);

const struct member *membership_self(const struct membership *membership);
/* NULL if unknown. Members that this one knew before it restarted are known, with their addresses. */
const struct member *membership_find(const struct membership *membership, member_id id);
const struct member *membership_named(const struct membership *membership, const char *name);
/* In order of name. */
size_t membership_count(const struct membership *membership);
const struct member *membership_at(const struct membership *membership, size_t index);
/* Whether the ID will never return: it left, was forgotten, or a new ID has taken over its name. */
bool membership_departed(const struct membership *membership, member_id id);
double membership_phi(const struct membership *membership, const struct member *member, instant_ms now);
/* False once this member has been cut off, or stalled, for about node_timeout. */
bool membership_in_touch(const struct membership *membership, instant_ms now);
/* Why the cluster refuses this member, or "". */
const char *membership_problem(const struct membership *membership);
