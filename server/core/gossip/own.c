/* The keys that this member alone writes. */
#include "core/gossip/state.h"

#include <math.h>
#include <stdlib.h>

static void set_stamp(struct membership *membership, const struct stamp *stamp, uint64_t since)
{
    census_restamp(&membership->census, membership->self, stamp);
    rumour_start(membership, membership->self, since, NOBODY);
}

static void publish(struct membership *membership, enum key key, struct bytes data)
{
    struct entry *self = membership->self;
    if (self->stamp.departure || entry_holds(self, key, data))
        return;
    struct stamp stamp = self->stamp;
    entry_set_value(self, key, ++stamp.version, data, scratch_of(membership));
    set_stamp(membership, &stamp, stamp.version - 1);
    standing_refresh(membership, self, key < KEY_NOTICES);
}

static void publish_condition(struct membership *membership, enum member_status status)
{
    membership->own.load_published_at = membership->step->now;
    publish(membership, KEY_CONDITION, condition_pack(status, membership->own.load, scratch_of(membership)));
}

static void publish_tags(struct membership *membership, struct tag_list tags)
{
    struct arena *scratch = scratch_of(membership);
    publish(membership, KEY_TAGS, arena_pack(scratch, &tags_encode(tags, scratch)->base));
}

static struct tag_list file_tags(const struct own_state *own)
{
    return (struct tag_list){own->file_tag_count, own->file_tags};
}

static struct tag_list tag_changes(const struct own_state *own)
{
    return (struct tag_list){own->tag_change_count, own->tag_changes};
}

static void keep_tags(struct tag **kept, size_t *count, struct tag_list tags)
{
    struct tag *copy = tags_copy(tags);
    free(*kept);
    *kept = copy;
    *count = tags.count;
}

/* If the file has grown so that the changes no longer fit beside it, the file wins. */
static void compose_tags(struct membership *membership)
{
    struct own_state *own = &membership->own;
    struct tag_list tags = tags_change(file_tags(own), tag_changes(own), scratch_of(membership));
    struct error error;
    if (!tags_check(tags, &error))
        tags = tags_change(file_tags(own), (struct tag_list){}, scratch_of(membership));
    publish_tags(membership, tags);
}

void own_restore_tags(struct membership *membership, struct tag_list changes)
{
    keep_tags(&membership->own.tag_changes, &membership->own.tag_change_count, changes);
    compose_tags(membership);
}

bool own_change_tags(struct membership *membership, struct tag_list changes, struct error *error)
{
    struct own_state *own = &membership->own;
    const struct profile *profile = &membership->self->member.profile;
    if (!tags_check(changes, error))
        return false;
    struct tag_list tags =
        tags_change((struct tag_list){profile->tag_count, profile->tags}, changes, scratch_of(membership));
    if (!tags_check(tags, error))
        return false;
    uint64_t version = membership->self->stamp.version;
    own_restore_tags(membership, tags_difference(file_tags(own), tags, scratch_of(membership)));
    if (membership->self->stamp.version != version)
        directory_store_tags(membership, tag_changes(own));
    return true;
}

void own_set_status(struct membership *membership, enum member_status status)
{
    if (status != membership->self->declared_status)
        publish_condition(membership, status);
}

/* Every member's load is news to every other. Each waits longer in a larger cluster, so that the traffic
 * that a member sees of it does not grow. */
void own_publish_load(struct membership *membership)
{
    const struct entry *self = membership->self;
    duration_ms gap_ms =
        2 * (duration_ms)membership->census.listed_count * membership->config->gossip_interval_ms;
    double published = self->member.profile.load;
    bool moved = fabs(membership->own.load - published) > fabs(published) / 10;
    if (moved && membership->step->now - membership->own.load_published_at >= gap_ms)
        publish_condition(membership, self->declared_status);
}

void membership_set_profile(struct membership *membership, const struct profile *profile)
{
    struct own_state *own = &membership->own;
    struct profile renewed = *profile;
    if (membership->self->listed)
        renewed.name = membership->self->member.profile.name;
    struct bytes identity = identity_pack(&renewed, scratch_of(membership));
    if (!entry_holds(membership->self, KEY_IDENTITY, identity))
        ring_disturb(membership);
    own->load = isfinite(profile->load) ? profile->load : 0;
    keep_tags(&own->file_tags, &own->file_tag_count, (struct tag_list){profile->tag_count, profile->tags});
    publish(membership, KEY_IDENTITY, identity);
    compose_tags(membership);
}

void membership_post_notice(struct membership *membership, enum notice_key key, struct bytes value)
{
    publish(membership, (enum key)(KEY_NOTICES + key), value);
}

void own_init(struct membership *membership, const struct node_setup *setup)
{
    membership->self = census_add(&membership->census, setup->id);
    census_restamp(&membership->census, membership->self,
                   &(struct stamp){.id = setup->id, .generation = setup->generation});
    membership_set_profile(membership, &setup->profile);
    census_list(&membership->census, membership->self);
    publish_condition(membership, STATUS_NORMAL);
}

void own_fini(struct membership *membership)
{
    free(membership->own.file_tags);
    free(membership->own.tag_changes);
}

/* A disk restored to just before the last start repeats a generation. Only once, or two copies of one
 * data directory would outbid each other for ever. */
static void overtake(struct membership *membership, uint64_t version)
{
    struct stamp stamp = membership->self->stamp;
    stamp.version = version + 1;
    for (size_t key = 0; key < KEY_COUNT; key++)
        membership->self->values[key].version = stamp.version;
    membership->own.overtook = true;
    set_stamp(membership, &stamp, 0);
}

static void refute(struct membership *membership, const struct sender *accuser, uint64_t verdict)
{
    struct stamp stamp = membership->self->stamp;
    stamp.verdict = (verdict | 1) + 1;
    set_stamp(membership, &stamp, stamp.version);
    /* The link to the accuser has just worked, which cannot be said of the others. */
    post_news(membership, accuser, entry_receipt(membership->self, scratch_of(membership)));
}

void own_hear(struct membership *membership, const struct sender *from, const struct stamp *stamp)
{
    const struct stamp *own = &membership->self->stamp;
    if (!from || own->departure || stamp->generation != own->generation)
        return;
    if (stamp->version > own->version && !membership->own.overtook)
        overtake(membership, stamp->version);
    else if (stamp->version > membership->own.confirmed_version)
        membership->own.confirmed_version = stamp->version;
    if (stamp->verdict > own->verdict || (stamp->departure && stamp->verdict == own->verdict))
        refute(membership, from, stamp->verdict);
}
