#include "bus/traffic.h"

static const char *const fault_names[FAULT_COUNT] = {
    [FAULT_MALFORMED] = "malformed",
    [FAULT_UNAUTHENTICATED] = "unauthenticated",
    [FAULT_FOREIGN] = "foreign",
    [FAULT_REPLAYED] = "replayed",
};

static struct flow flow_of(struct hub *hub, const char *direction)
{
    return (struct flow){
        hub_counter(hub, "hearsay_bus_frames_total", "Frames on the bus.", "direction", direction),
        hub_counter(hub, "hearsay_bus_bytes_total", "Bytes in frames on the bus.", "direction", direction),
    };
}

void traffic_init(struct traffic *traffic, struct hub *hub)
{
    traffic->sent = flow_of(hub, "sent");
    traffic->received = flow_of(hub, "received");
    for (size_t fault = FAULT_NONE + 1; fault < FAULT_COUNT; fault++)
        traffic->dropped_frames[fault] =
            hub_counter(hub, "hearsay_bus_dropped_frames_total", "Frames that arrived and were dropped.",
                        "reason", fault_names[fault]);
    traffic->lost_messages =
        hub_counter(hub, "hearsay_bus_unsent_messages_total",
                    "Messages that found no link to their member in time.", nullptr, nullptr);
    traffic->dials =
        hub_counter(hub, "hearsay_bus_dials_total", "Attempts to open a link.", nullptr, nullptr);
}

void flow_count(const struct flow *flow, struct bytes frame)
{
    flow->frames->count++;
    flow->bytes->count += frame.size;
}
