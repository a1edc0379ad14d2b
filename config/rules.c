/* Rules that span several keys, and the defaults that depend on others. */
#include "config/address.h"
#include "config/reader.h"
#include "core/base/memory.h"
#include "core/slots.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_VOTERS_MAX = 7
};

static int compare_to_member(const void *name, const void *member)
{
    return strcmp(name, ((const struct member_settings *)member)->profile.name);
}

struct member_settings *find_member(const struct settings *settings, const char *name)
{
    if (settings->member_count == 0)
        return nullptr;
    return bsearch(name, settings->members, settings->member_count, sizeof *settings->members,
                   compare_to_member);
}

const struct shard_settings *find_shard(const struct settings *settings, const char *name)
{
    const struct shard_config *config = cluster_config_shard(&settings->config, name);
    return config ? &settings->shards[config - settings->config.shards] : nullptr;
}

const struct item *member_item(const struct reader *reader, const struct member_settings *member,
                               const char *key)
{
    const struct named_item *source = &reader->members[member - reader->settings->members];
    const struct item *value = item_find(source->value, key);
    return value ? value : source->key;
}

static const struct named_item *shard_source(const struct reader *reader, const struct shard_settings *shard)
{
    return &reader->shards[shard - reader->settings->shards];
}

/* A file that joins, or that holds only cluster-wide keys, need not list everyone it names. */
static bool lists_everyone(const struct reader *reader)
{
    return reader->settings->member_count > 0 && !has_seeds(reader);
}

bool has_seeds(const struct reader *reader)
{
    const struct item *seeds = item_find(reader->root, "seeds");
    /* From memory a ${VARIABLE} stays unknown, and is taken to hold one. */
    return reader->settings->seeds.count > 0 ||
           (seeds && !reader->from_file && (seeds->count || seeds->text[0]));
}

static void check_voters_exist(struct reader *reader, const struct name_list *voters, const struct item *list)
{
    const struct settings *settings = reader->settings;
    for (size_t i = 0; lists_everyone(reader) && i < voters->count; i++) {
        if (find_member(settings, voters->names[i]))
            continue;
        struct guess guess = {.written = voters->names[i]};
        for (size_t j = 0; reader->report.findings->error_count < FINDINGS_MAX && j < settings->member_count;
             j++)
            guess_offer(&guess, settings->members[j].profile.name);
        report_error(&reader->report, list->count == voters->count ? list->entries[i].value : list,
                     "voters: \"%s\" is not under \"members\"%s", voters->names[i],
                     guess.text[0] ? guess.text : "; add it there, or remove it here");
    }
}

static void settle_voters(struct reader *reader)
{
    struct settings *settings = reader->settings;
    const struct item *given = item_find(reader->root, "voters");
    if (settings->config.voters.count > 0) {
        check_voters_exist(reader, &settings->config.voters, given);
    } else if (has_seeds(reader) || (given && (given->count || given->text[0]))) {
        return;
    } else if (settings->member_count > DEFAULT_VOTERS_MAX) {
        report_error(&reader->report, item_near(reader->root, "members"),
                     "with more than %d members, name 3 or 5 of them: \"voters: [a, b, c]\"",
                     DEFAULT_VOTERS_MAX);
    } else if (settings->member_count > 0) {
        for (size_t i = 0; i < settings->member_count; i++)
            name_list_add(&settings->config.voters, settings->members[i].profile.name);
    } else if (!item_find(reader->root, "members") || reader->report.findings->error_count == 0) {
        report_error(
            &reader->report, reader->root,
            "there are no \"members\" and no \"voters\"; `hearsay init` writes a file to start from");
    }
}

static void check_keys_suit_driver(struct reader *reader, const struct section *section,
                                   const struct item *map, const struct shard_config *shard)
{
    for (const struct key *key = section->keys; key < section->keys + section->count; key++) {
        const struct item *value = item_find(map, key->name);
        if (value && key->drivers && !(key->drivers & FOR_DRIVER(shard->driver)))
            report_error(&reader->report, value, "%s: the %s driver of %s has no use for it; remove it",
                         key->name, driver_names[shard->driver], shard->name);
        else if (value && key->section)
            check_keys_suit_driver(reader, key->section, value, shard);
    }
}

/* One that is missing or misspelt has been reported, and what follows from its default would mislead. */
static bool driver_is_known(const struct reader *reader, const struct shard_settings *shard)
{
    const struct item *driver = item_find(shard_source(reader, shard)->value, "driver");
    return driver &&
           (shard->config.driver != DRIVER_REDIS || find_choice(&shard_section.keys[0], driver->text) >= 0);
}

static void check_hooks(struct reader *reader, const struct shard_settings *shard)
{
    static const char *const needed[] = {"observe", "promote", "fence"};
    const struct named_item *source = shard_source(reader, shard);
    const struct item *hooks = item_find(source->value, "hooks");
    for (size_t i = 0; shard->config.driver == DRIVER_EXEC && i < COUNT_OF(needed); i++)
        if (!item_find(hooks, needed[i]))
            report_error(&reader->report, hooks ? hooks : source->key,
                         "the exec driver needs the command \"%s\" under \"hooks\"", needed[i]);
}

static void check_shard(struct reader *reader, const struct shard_settings *shard, struct slot_claims *claims)
{
    const struct item *map = shard_source(reader, shard)->value;
    const struct item *tls = item_find(map, "tls");
    uint16_t slot;
    const struct shard_config *other = slot_claim(claims, &shard->config, &slot);
    if (other)
        report_error(&reader->report, item_near(map, "slots"),
                     "slots: %u already belongs to %s; ranges cannot overlap", slot, other->name);
    check_voters_exist(reader, &shard->config.voters, item_find(map, "voters"));
    if (driver_is_known(reader, shard))
        check_keys_suit_driver(reader, &shard_section, map, &shard->config);
    if (item_find(map, "password") && item_find(map, "password_file"))
        report_error(&reader->report, item_find(map, "password"),
                     "keep either \"password\" or \"password_file\"");
    if (!item_find(tls, "cert_file") != !item_find(tls, "key_file"))
        report_error(&reader->report, tls, "tls: \"cert_file\" and \"key_file\" go together; add the other");
}

static void report_unknown_shard(struct reader *reader, const struct member_settings *member)
{
    const struct cluster_config *config = &reader->settings->config;
    struct guess guess = {.written = member->profile.shard};
    for (size_t i = 0; reader->report.findings->error_count < FINDINGS_MAX && i < config->shard_count; i++)
        guess_offer(&guess, config->shards[i].name);
    report_error(&reader->report, member_item(reader, member, "shard"),
                 "shard: \"%s\" is not under \"shards\"%s", member->profile.shard,
                 guess.text[0] ? guess.text : "; add it there, with its driver");
}

static void check_service(struct reader *reader, const struct member_settings *member, size_t *shard_sizes)
{
    const struct item *map = reader->members[member - reader->settings->members].value;
    const struct item *at = member_item(reader, member, "");
    const struct shard_settings *shard = find_shard(reader->settings, member->profile.shard);
    const char *name = member->profile.name;
    if (!item_find(map, "shard") && item_find(map, "service"))
        report_advice(&reader->report, at, "%s has a service but no \"shard\", so nothing fails it over",
                      name);
    if (!shard && member->profile.shard[0] && !has_seeds(reader))
        report_unknown_shard(reader, member);
    if (!shard || !driver_is_known(reader, shard))
        return;

    enum driver_kind driver = shard->config.driver;
    size_t size = ++shard_sizes[shard - reader->settings->shards];
    if (size == 1)
        check_hooks(reader, shard);
    if (size == SHARD_MEMBERS_MAX + 1)
        report_error(&reader->report, at, "%s is beyond the limit of %d members in the shard %s", name,
                     SHARD_MEMBERS_MAX, shard->config.name);
    if ((driver == DRIVER_REDIS || driver == DRIVER_POSTGRES) && !item_find(map, "service"))
        report_error(&reader->report, at, "%s needs \"service\", the host:port of its %s server", name,
                     driver_names[driver]);
    if (driver == DRIVER_POSTGRES && !item_find(map, "pgdata"))
        report_error(&reader->report, at, "%s needs \"pgdata\", the data directory of its server", name);
    check_keys_suit_driver(reader, &member_section, map, &shard->config);
}

static bool grants_anything(const struct item *credentials)
{
    const struct item *certificates = item_find(credentials, "certificates");
    return item_find(credentials, "token_file") ||
           (certificates && (certificates->count || certificates->text[0]));
}

static void check_exposure(struct reader *reader, const struct member_settings *member, const char *key,
                           const char *address)
{
    const struct settings *settings = reader->settings;
    const struct item *api = item_find(reader->root, "api");
    bool has_tls = settings->tls.enabled || member->tls.enabled;
    bool has_credential =
        grants_anything(item_find(api, "admin")) || grants_anything(item_find(api, "read_only"));
    if (address[0] && !address_is_local(address) && !(has_tls && has_credential))
        report_error(
            &reader->report, member_item(reader, member, key),
            "%s: other hosts can reach %s, so it needs TLS and a credential; add %s%s%s, or listen on "
            "127.0.0.1",
            key, address, has_tls ? "" : "\"tls: {cert_file: FILE, key_file: FILE}\"",
            has_tls || has_credential ? "" : " and ",
            has_credential ? "" : "\"api: {admin: {token_file: FILE}}\"");
}

static void check_authority(struct reader *reader, const struct member_settings *member)
{
    const struct settings *settings = reader->settings;
    const struct tls_settings *tls = member->tls.enabled ? &member->tls : &settings->tls;
    if (reader->from_file && !tls->ca_file[0] &&
        settings->api.admin.certificates.count + settings->api.read_only.certificates.count > 0)
        report_error(&reader->report,
                     member->tls.enabled ? member_item(reader, member, "tls")
                                         : item_near(reader->root, "api"),
                     "client \"certificates\" need \"ca_file\" under \"tls\", to verify them");
}

/* The first bus address that other hosts can reach, or NULL. */
static const char *exposed_bus(const struct settings *settings)
{
    for (size_t i = 0; i < settings->member_count; i++) {
        const char *addresses[] = {settings->members[i].profile.bus, settings->members[i].bind};
        for (size_t j = 0; j < COUNT_OF(addresses); j++)
            if (addresses[j][0] && !address_is_local(addresses[j]))
                return addresses[j];
    }
    for (size_t i = 0; i < settings->seeds.count; i++)
        if (!address_is_local(settings->seeds.items[i]))
            return settings->seeds.items[i];
    return nullptr;
}

static void fill_defaults(struct reader *reader, struct member_settings *member)
{
    if (!member->bind[0])
        member->bind = member->profile.bus;
    if (!member->service_local[0])
        member->service_local = member->profile.service;
    if (!member->data_dir[0]) {
        char path[2 * NAME_SIZE];
        text_format(path, sizeof path, "data/%s", member->profile.name);
        member->data_dir = resolve_path(reader, path);
    }
}

static void check_members(struct reader *reader)
{
    struct settings *settings = reader->settings;
    size_t *shard_sizes = arena_new(&reader->scratch, settings->config.shard_count, sizeof *shard_sizes);
    for (size_t i = 0; i < settings->member_count; i++) {
        struct member_settings *member = &settings->members[i];
        fill_defaults(reader, member);
        check_service(reader, member, shard_sizes);
        check_exposure(reader, member, "grpc", member->profile.grpc);
        check_exposure(reader, member, "sentinel", member->profile.sentinel);
        check_authority(reader, member);
    }
}

void check_rules(struct reader *reader)
{
    const struct settings *settings = reader->settings;
    const struct item *cluster = item_find(reader->root, "cluster");
    if (reader->from_file &&
        (!cluster || (!settings->cluster[0] && reader->report.findings->error_count == 0)))
        report_error(&reader->report, item_near(reader->root, "cluster"),
                     "the cluster needs a name: add \"cluster: NAME\"");
    settle_voters(reader);
    check_members(reader);

    struct slot_claims *claims = memory_new(1, sizeof *claims);
    for (size_t i = 0; i < settings->config.shard_count; i++)
        check_shard(reader, &settings->shards[i], claims);
    free(claims);

    const char *exposed = item_find(reader->root, "key_file") ? nullptr : exposed_bus(settings);
    if (exposed)
        report_error(
            &reader->report, reader->root,
            "the bus at %s is beyond loopback, so it needs a key: run `hearsay keygen > cluster.key` and "
            "add \"key_file: cluster.key\"",
            exposed);
    struct error error;
    if (!cluster_config_fits(&settings->config, &error))
        report_error(&reader->report, item_near(reader->root, "shards"), "%s", error.text);
}
