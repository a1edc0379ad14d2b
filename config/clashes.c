/* Ports and directories that two things would both take. */
#include "config/address.h"
#include "config/reader.h"

#include <stdlib.h>
#include <string.h>

enum {
    CLAIMS_PER_MEMBER = 12
};

struct claim {
    const char *machine; /* "" for an advertised address, which is the same one everywhere */
    const char *place;   /* a host or a path; "" is every host of the machine */
    unsigned port;       /* 0 for a path */
    const struct member_settings *member;
    const char *key;
    const char *label;
};

struct claims {
    struct reader *reader;
    size_t count;
    struct claim *items;
};

static void claim_path(struct claims *claims, struct claim claim, const char *key, const char *path)
{
    claim.place = path;
    claim.key = key;
    claim.label = key;
    if (path[0])
        claims->items[claims->count++] = claim;
}

static void claim_address(struct claims *claims, struct claim claim, const char *key, const char *text)
{
    struct host_port address;
    struct error ignored;
    if (address_socket_path(text)) {
        claim_path(claims, claim, key, text);
    } else if (address_parse(&address, text, &ignored)) {
        const char *host = strcmp(address.host, "localhost") == 0 ? "127.0.0.1" : address.host;
        claim.place = address_is_wildcard(&address) ? "" : arena_text(&claims->reader->scratch, host);
        claim.port = address.port;
        claim.key = key;
        claim.label = key;
        claims->items[claims->count++] = claim;
        if (strcmp(key, "bus") == 0 || strcmp(key, "bind") == 0) {
            claim.port++;
            claim.label = "survey socket (the bus's port + 1)";
            claims->items[claims->count++] = claim;
        }
    }
}

/* Members share a machine if their buses do. Behind NAT nothing tells, so each is taken to have its own. */
static const char *machine_of(struct reader *reader, const struct member_settings *member)
{
    struct host_port bus;
    struct error ignored;
    char machine[ADDRESS_SIZE];
    if (strcmp(member->bind, member->profile.bus) != 0 || !address_parse(&bus, member->profile.bus, &ignored))
        text_format(machine, sizeof machine, "of %s", member->profile.name);
    else
        text_copy(machine, sizeof machine, address_is_local(member->profile.bus) ? "localhost" : bus.host);
    return arena_text(&reader->scratch, machine);
}

static void claim_all(struct claims *claims, const struct member_settings *member)
{
    struct reader *reader = claims->reader;
    const struct profile *profile = &member->profile;
    const struct shard_settings *shard = find_shard(reader->settings, profile->shard);
    const struct claim advertised = {.machine = "", .member = member};
    const struct claim local = {.machine = machine_of(reader, member), .member = member};
    claim_address(claims, advertised, "bus", profile->bus);
    claim_address(claims, local, member->bind == profile->bus ? "bus" : "bind", member->bind);
    /* The members of another driver's shard may share an address, such as a floating IP. */
    if (shard && shard->config.driver <= DRIVER_POSTGRES) {
        claim_address(claims, advertised, "service", profile->service);
        claim_address(claims, local, member->service_local == profile->service ? "service" : "service_local",
                      member->service_local);
    }
    claim_address(claims, local, "grpc", profile->grpc);
    claim_address(claims, local, "http", member->http);
    claim_address(claims, local, "sentinel", profile->sentinel);
    claim_path(claims, local, "data_dir", member->data_dir);
    claim_path(claims, local, "pgdata", member->pgdata);
}

static int compare_ports(const struct claim *left, const struct claim *right)
{
    int by_machine = strcmp(left->machine, right->machine);
    return by_machine ? by_machine : (int)left->port - (int)right->port;
}

static int compare_claims(const void *left_claim, const void *right_claim)
{
    const struct claim *left = left_claim;
    const struct claim *right = right_claim;
    int order = compare_ports(left, right);
    order = order ? order : strcmp(left->place, right->place);
    order = order ? order : (int)(left->member - right->member);
    return order ? order : strcmp(right->label, left->label);
}

static void report_clash(struct reader *reader, const struct claim *claim, const struct claim *first)
{
    const struct item *at = member_item(reader, claim->member, claim->key);
    char what[TEXT_SIZE];
    if (claim->port)
        text_format(what, sizeof what, "port %u", claim->port);
    else
        text_copy(what, sizeof what, claim->place);
    report_error(&reader->report, at, "%s's %s%s and %s's %s (line %zu) both take %s; change one",
                 claim->member->profile.name, at == member_item(reader, claim->member, "") ? "default " : "",
                 claim->label, first->member->profile.name, first->label,
                 member_item(reader, first->member, first->key)->line, what);
}

void check_clashes(struct reader *reader)
{
    const struct settings *settings = reader->settings;
    struct claims claims = {.reader = reader};
    claims.items =
        arena_new(&reader->scratch, settings->member_count * CLAIMS_PER_MEMBER, sizeof *claims.items);
    for (size_t i = 0; i < settings->member_count; i++)
        claim_all(&claims, &settings->members[i]);
    qsort(claims.items, claims.count, sizeof *claims.items, compare_claims);

    const struct claim *first = claims.items;
    for (size_t i = 1; i < claims.count; i++) {
        const struct claim *claim = &claims.items[i];
        if (compare_ports(first, claim) != 0 || (first->place[0] && strcmp(first->place, claim->place) != 0))
            first = claim;
        /* When two buses clash, so do their survey sockets, which is no news. */
        else if (claim->label == claim->key || first->label == first->key)
            report_clash(reader, claim, first);
    }
}
