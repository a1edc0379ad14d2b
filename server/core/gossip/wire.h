/* Short names for the messages of gossip.proto. */
#pragma once

#include "hearsay/bus/v1/gossip.pb-c.h"

typedef Hearsay__Bus__V1__Gossip wire_gossip;
typedef Hearsay__Bus__V1__Gossip__Stamp wire_stamp;
typedef Hearsay__Bus__V1__Gossip__Value wire_value;
typedef Hearsay__Bus__V1__Gossip__Delta wire_delta;
typedef Hearsay__Bus__V1__Gossip__Identity wire_identity;
typedef Hearsay__Bus__V1__Gossip__Condition wire_condition;
typedef Hearsay__Bus__V1__Gossip__Tag wire_tag;
typedef Hearsay__Bus__V1__Gossip__Tags wire_tags;
typedef Hearsay__Bus__V1__Gossip__Scope wire_scope;
typedef Hearsay__Bus__V1__Gossip__Summary wire_summary;
typedef Hearsay__Bus__V1__Gossip__Pages wire_pages;
typedef Hearsay__Bus__V1__Gossip__Range wire_range;
typedef Hearsay__Bus__V1__Gossip__Syn wire_syn;
typedef Hearsay__Bus__V1__Gossip__Sample wire_sample;
typedef Hearsay__Bus__V1__Gossip__Ack wire_ack;
typedef Hearsay__Bus__V1__Gossip__News wire_news;
typedef Hearsay__Bus__V1__Gossip__Signal wire_signal;
typedef Hearsay__Bus__V1__Gossip__Ask wire_ask;
typedef Hearsay__Bus__V1__Gossip__Report wire_report;
typedef Hearsay__Bus__V1__Gossip__Refusal wire_refusal;
typedef Hearsay__Bus__V1__Gossip__Retag wire_retag;
typedef Hearsay__Bus__V1__Gossip__Retagged wire_retagged;
typedef Hearsay__Bus__V1__Gossip__Refusal__Cause wire_cause;
typedef Hearsay__Bus__V1__StoredMembership stored_membership;

/* A constant of Gossip: WIRE(KIND_PING). */
#define WIRE(name) HEARSAY__BUS__V1__GOSSIP__##name
#define WIRE_TYPE(name) (&hearsay__bus__v1__gossip__##name##__descriptor)
/* A message that lasts as long as the enclosing block: MESSAGE(report, .reached = true). */
#define MESSAGE(name, ...) (&(wire_##name){.base = PROTOBUF_C_MESSAGE_INIT(WIRE_TYPE(name)), __VA_ARGS__})
/* The same for a whole Gossip: GOSSIP(REPORT, .report = report). */
#define GOSSIP(kind, ...)                                                                   \
    (&(wire_gossip){.base = PROTOBUF_C_MESSAGE_INIT(&hearsay__bus__v1__gossip__descriptor), \
                    .kind_case = WIRE(KIND_##kind),                                         \
                    __VA_ARGS__})
#define SIGNAL (&(wire_signal){.base = PROTOBUF_C_MESSAGE_INIT(WIRE_TYPE(signal))})
