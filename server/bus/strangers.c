#include "bus/strangers.h"

#include "hub/net.h"

#include <arpa/inet.h>
#include <string.h>

enum {
    SILENT_SWEEPS_MAX = 6,
    ANSWERS_PER_SWEEP = 64
};

static size_t place_of(const struct strangers *strangers, const char *address)
{
    size_t at = 0;
    while (at < STRANGERS_MAX && strcmp(strangers->known[at].address, address) != 0)
        at++;
    return at;
}

static void set_place(struct strangers *strangers, size_t at, const char *address, const char *problem)
{
    char topic[NAME_SIZE];
    text_format(topic, sizeof topic, "stranger %zu", at);
    text_copy(strangers->known[at].address, ADDRESS_SIZE, address);
    strangers->known[at].silent_sweeps = 0;
    hub_set_problem(strangers->hub, topic, problem);
}

void strangers_note(struct strangers *strangers, const bus_envelope *envelope, enum frame_fault fault,
                    struct error *cause)
{
    if (fault == FAULT_FOREIGN)
        error_set(cause, "%s belongs to the cluster \"%s\", not \"%s\". Check the address, and `cluster`",
                  envelope->address, envelope->cluster, strangers->cluster);
    else
        error_set(cause, "%s has a different cluster key. Give both members the same key_file",
                  envelope->address);
    size_t at = place_of(strangers, envelope->address);
    if (at == STRANGERS_MAX)
        at = place_of(strangers, "");
    if (at < STRANGERS_MAX)
        set_place(strangers, at, envelope->address, cause->text);
}

void strangers_clear(struct strangers *strangers, const char *address)
{
    size_t at = place_of(strangers, address);
    if (at < STRANGERS_MAX)
        set_place(strangers, at, "", nullptr);
}

void strangers_sweep(struct strangers *strangers)
{
    strangers->answers_given = 0;
    for (size_t at = 0; at < STRANGERS_MAX; at++)
        if (strangers->known[at].address[0] && ++strangers->known[at].silent_sweeps > SILENT_SWEEPS_MAX)
            set_place(strangers, at, "", nullptr);
}

static bool is_ipv4_loopback(const char *ip)
{
    struct in_addr parsed;
    return inet_pton(AF_INET, ip, &parsed) == 1 && ntohl(parsed.s_addr) >> 24 == IN_LOOPBACKNET;
}

bool strangers_answer_at(struct strangers *strangers, const bus_envelope *envelope, const char *source_ip,
                         char address[ADDRESS_SIZE])
{
    char host[ADDRESS_SIZE];
    uint16_t port = 0;
    struct error malformed;
    if (envelope->turned_away != 0 || !net_split(envelope->address, host, &port, &malformed) ||
        ++strangers->answers_given > ANSWERS_PER_SWEEP)
        return false;
    /* A call to any loopback address comes from 127.0.0.1. */
    bool same_machine = is_ipv4_loopback(source_ip) && is_ipv4_loopback(host);
    net_join(address, same_machine ? host : source_ip, port);
    return true;
}
