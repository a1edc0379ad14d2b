/* The words and limits that every part of Hearsay shares. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Random, made with a member's data directory, and never NOBODY. */
typedef uint64_t member_id;
constexpr member_id NOBODY = 0;

/* A reading of this member's own monotonic clock, above zero. It means nothing to another member. */
typedef int64_t instant_ms;
typedef int64_t duration_ms;
constexpr instant_ms NEVER = INT64_MAX;

static inline instant_ms sooner(instant_ms one, instant_ms other)
{
    return one < other ? one : other;
}

static inline instant_ms later(instant_ms one, instant_ms other)
{
    return one > other ? one : other;
}

/* Sizes of strings count the terminating NUL. */
enum {
    NAME_SIZE = 64,
    ADDRESS_SIZE = 264,
    TEXT_SIZE = 400,
    SHARD_MEMBERS_MAX = 16,
    VOTERS_MAX = 64,
    SHARDS_MAX = 1024,
    SLOT_COUNT = 16384,
};

/* Borrowed bytes. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
