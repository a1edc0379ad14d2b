#include "rpc/services/member_filter.h"

#include "rpc/services/encode.h"

#include <string.h>

bool member_filter_check(const Hearsay__V1__MemberFilter *filter, struct rpc_call *call)
{
    if (!filter)
        return true;
    if (filter->n_tags > TAGS_MAX || filter->n_health > TAGS_MAX) {
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "a list in a filter may have at most %d items", TAGS_MAX);
        return false;
    }
    for (size_t i = 0; i < filter->n_health; i++) {
        if (filter->health[i] == HEARSAY__V1__HEALTH__HEALTH_UNSPECIFIED ||
            !protobuf_c_enum_descriptor_get_value(&hearsay__v1__health__descriptor, (int)filter->health[i])) {
            rpc_fail(call, HEARSAY_INVALID_ARGUMENT,
                     "filter.health takes HEALTH_ALIVE, HEALTH_PFAIL and HEALTH_FAIL");
            return false;
        }
    }
    return true;
}

bool member_filter_is_empty(const Hearsay__V1__MemberFilter *filter)
{
    return !filter || (filter->n_health == 0 && filter->shard[0] == '\0' && filter->n_tags == 0);
}

static bool has_health(const Hearsay__V1__MemberFilter *filter, enum health health)
{
    for (size_t i = 0; i < filter->n_health; i++)
        if (filter->health[i] == encode_health(health))
            return true;
    return filter->n_health == 0;
}

static bool has_tag(const struct profile *profile, const char *key, const char *value)
{
    for (size_t i = 0; i < profile->tag_count; i++)
        if (strcmp(profile->tags[i].key, key) == 0)
            return value[0] == '\0' || strcmp(profile->tags[i].value, value) == 0;
    return false;
}

bool member_filter_passes(const Hearsay__V1__MemberFilter *filter, const struct member *member)
{
    if (!filter)
        return true;
    if (filter->shard[0] != '\0' && strcmp(filter->shard, member->profile.shard) != 0)
        return false;
    for (size_t i = 0; i < filter->n_tags; i++)
        if (!has_tag(&member->profile, filter->tags[i]->key, filter->tags[i]->value))
            return false;
    return has_health(filter, member->health);
}
