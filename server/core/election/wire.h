/* Between the elections' own types and their messages. Encoding allocates from the arena; decoding checks
 * every count and enum. */
#pragma once

#include "core/election/group.h"
#include "hearsay/bus/v1/election.pb-c.h"

typedef Hearsay__Bus__V1__Election election_message;
typedef Hearsay__Bus__V1__Record record_message;
typedef Hearsay__Bus__V1__Resignation resignation_message;
typedef Hearsay__Bus__V1__ServiceStatus service_message;
typedef Hearsay__Bus__V1__Renewal renewal_message;
typedef Hearsay__Bus__V1__Acknowledgement acknowledgement_message;
typedef Hearsay__Bus__V1__Report report_message;
typedef Hearsay__Bus__V1__VoteRequest vote_request_message;
typedef Hearsay__Bus__V1__Vote vote_message;
typedef Hearsay__Bus__V1__Notice notice_message;
typedef Hearsay__Bus__V1__Summary summary_message;
typedef Hearsay__Bus__V1__VersionedConfig versioned_config_message;
typedef Hearsay__Bus__V1__Call call_message;
typedef Hearsay__Bus__V1__Reply reply_message;

/* The most memory that unpacking a notice or a stored value may take. */
enum {
    WIRE_UNPACK_LIMIT = 4 * 1024 * 1024
};

static inline struct bytes bytes_of(ProtobufCBinaryData data)
{
    return (struct bytes){data.data, data.len};
}

static inline ProtobufCBinaryData binary_of(struct bytes bytes)
{
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

/* The message points into `record` and `payload`. */
record_message *record_encode(const struct record *record, struct bytes payload, struct arena *arena);
bool record_decode(struct record *record, const record_message *message);

resignation_message *resignation_encode(const struct resignation *resignation, struct arena *arena);
struct resignation resignation_decode(const resignation_message *message);

service_message *service_encode(const struct service_status *status, struct arena *arena);
/* NULL is SERVICE_UNKNOWN. */
struct service_status service_decode(const service_message *message);

summary_message *summary_encode(const struct summary *summary, struct arena *arena);
bool summary_decode(struct summary *summary, const summary_message *message);

/* A value that a later release added reads as the fallback. */
uint32_t enum_decode(uint32_t value, uint32_t last, uint32_t fallback);
