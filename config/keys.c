#include "config/keys.h"

#define SECTION(keys) {COUNT_OF(keys), keys}
#define TOP(field) offsetof(struct settings, field)
#define SHARD(field) offsetof(struct shard_settings, field)
#define MEMBER(field) offsetof(struct member_settings, field)
#define HOOK(field) offsetof(struct hook_settings, field)
#define TLS(field) offsetof(struct tls_settings, field)
#define DATABASES (FOR_DRIVER(DRIVER_REDIS) | FOR_DRIVER(DRIVER_POSTGRES))

const char *const driver_names[] = {"redis", "postgres", "exec", "app", nullptr};
static const char *const detectors[] = {"timeout", "phi", nullptr};
static const char *const gossip_modes[] = {"push-pull", "push", "pull", "sample", nullptr};
static const char *const preferences[] = {"durability", "availability", nullptr};
static const char *const voter_modes[] = {"cluster", "members", "", "primaries", nullptr};
static const char *const log_levels[] = {"debug", "info", "warning", "error", nullptr};
static const char *const log_formats[] = {"text", "json", nullptr};

static const struct key gossip_keys[] = {
    {"mode", &choice_type, TOP(config.gossip_mode), KEY_SHARED, .choices = gossip_modes,
     .help = "How members exchange state. push-pull spreads news in the fewest rounds."},
    {"interval", &duration_type, TOP(config.gossip_interval_ms), KEY_SHARED, .low = GOSSIP_INTERVAL_MIN_MS,
     .high = DURATION_MAX_MS, .help = "The time between rounds. Fresh news does not wait for a round."},
    {"fanout", &count_type, TOP(config.gossip_fanout), KEY_SHARED, .low = 1, .high = GOSSIP_FANOUT_MAX,
     .help = "Peers in each round. More converge sooner, and cost more traffic."},
};
static const struct section gossip_section = SECTION(gossip_keys);

static const struct key election_keys[] = {
    {"delay", &duration_type, TOP(config.election_delay_ms), KEY_SHARED, .low = 1, .high = DURATION_MAX_MS,
     .help = "How long a replica waits for a better one to stand. The best replica does not wait."},
    {"rank_delay", &duration_type, TOP(config.election_rank_delay_ms), KEY_SHARED, .low = 1,
     .high = DURATION_MAX_MS, .help = "The further wait for each replica that ranks above it."},
};
static const struct section election_section = SECTION(election_keys);

static const struct key log_keys[] = {
    {"level", &choice_type, TOP(log.level), .choices = log_levels, .help = "The least that is logged."},
    {"format", &choice_type, TOP(log.format), .choices = log_formats,
     .help = "Lines of text, or one JSON object a line."},
};
static const struct section log_section = SECTION(log_keys);

static const struct key tls_keys[] = {
    {"cert_file", &path_type, TLS(cert_file), KEY_REQUIRED, .help = "The certificate and its chain, in PEM."},
    {"key_file", &path_type, TLS(key_file), KEY_REQUIRED, .help = "The certificate's private key, in PEM."},
    {"ca_file", &path_type, TLS(ca_file), .help = "The authorities that sign client certificates."},
};
static const struct section tls_section = SECTION(tls_keys);

static const struct key credential_keys[] = {
    {"token_file", &path_type, offsetof(struct credentials, token_file),
     .help = "Tokens, one to a line, so that an old and a new one can overlap."},
    {"certificates", &texts_type, offsetof(struct credentials, certificates),
     .help = "The CN, DNS or URI names of client certificates. \"*\" is any that tls.ca_file verifies."},
};
static const struct section credential_section = SECTION(credential_keys);

static const struct key api_keys[] = {
    {"admin", &section_type, TOP(api.admin), .section = &credential_section, .help = "Who may do anything."},
    {"read_only", &section_type, TOP(api.read_only), .section = &credential_section,
     .help = "Who may only read and watch."},
    {"public_status_page", &flag_type, TOP(api.public_status_page),
     .help = "Show the status page to other hosts too. It has no login."},
};
static const struct section api_section = SECTION(api_keys);

static const struct key service_tls_keys[] = {
    {"ca_file", &path_type, TLS(ca_file), .fallback = "the system's",
     .help = "The authorities that sign the service's certificate."},
    {"cert_file", &path_type, TLS(cert_file), .help = "A client certificate, if the service asks for one."},
    {"key_file", &path_type, TLS(key_file), .help = "The client certificate's private key."},
    {"server_name", &text_type, TLS(server_name), .high = ADDRESS_SIZE - 1, .fallback = "the address's host",
     .help = "The name in the service's certificate."},
};
static const struct section service_tls_section = SECTION(service_tls_keys);

static const struct key hook_keys[] = {
    {"observe", &command_type, HOOK(observe), .drivers = FOR_DRIVER(DRIVER_EXEC), .fallback = "required",
     .help = "Prints the service's role and position."},
    {"promote", &command_type, HOOK(promote), .drivers = FOR_DRIVER(DRIVER_EXEC), .fallback = "required",
     .help = "Makes the service the primary."},
    {"follow", &command_type, HOOK(follow), .drivers = FOR_DRIVER(DRIVER_EXEC),
     .help = "Makes the service a replica of the primary."},
    {"fence", &command_type, HOOK(fence), .drivers = FOR_DRIVER(DRIVER_EXEC), .fallback = "required",
     .help = "Stops the service from taking writes. It must fail unless that is certain."},
    {"on_role_change", &command_type, HOOK(on_role_change),
     .help = "Runs after this member's role changes. Nothing waits for it."},
    {"timeout", &duration_type, HOOK(timeout_ms), .low = 1, .high = DURATION_MAX_MS,
     .fallback = "service_timeout", .help = "How long a hook may run before it is killed."},
};
static const struct section hook_section = SECTION(hook_keys);

static const struct key shard_keys[] = {
    {"driver", &choice_type, SHARD(config.driver), KEY_SHARED | KEY_REQUIRED, .choices = driver_names,
     .help = "The kind of service. redis also drives Valkey."},
    {"slots", &slots_type, SHARD(config), KEY_SHARED, .fallback = "all for a lone shard, else none",
     .help = "The slots, from 0 to 16383, whose keys route here: 0-5460, or several ranges."},
    {"voters", &shard_voters_type, SHARD(config), KEY_SHARED, .choices = voter_modes,
     .help = "Who elects its primary: the cluster's voters, its own members, the primaries of all shards, or "
             "a list of names."},
    {"min_replicas_to_write", &count_type, SHARD(config.min_replicas_to_write), KEY_SHARED,
     .high = SHARD_MEMBERS_MAX - 1,
     .help = "With fewer replicas in sync the primary refuses writes. At 0 it runs alone if it must."},
    {"min_replicas_max_lag", &duration_type, SHARD(config.min_replicas_max_lag_ms), KEY_SHARED,
     .high = DURATION_MAX_MS, .help = "A replica that lags further does not count. 0 sets no bound."},
    {"service_timeout", &duration_type, SHARD(config.service_timeout_ms), KEY_SHARED,
     .low = SERVICE_TIMEOUT_MIN_MS, .high = DURATION_MAX_MS,
     .help = "How long the service may hang before it counts as failed. Keep it above the slowest command."},
    {"prefer", &choice_type, SHARD(config.prefer), KEY_SHARED, .choices = preferences,
     .help = "When confirmed writes may be only on lost members: wait for them, or promote the best left."},
    {"user", &text_type, SHARD(user), .drivers = DATABASES, .high = 255,
     .help = "The account that Hearsay uses on the service."},
    {"password", &text_type, SHARD(password), KEY_VERBATIM, DATABASES, .high = 4096,
     .help = "Its password. Write ${VARIABLE}, or use password_file, to keep it out of this file."},
    {"password_file", &path_type, SHARD(password_file), .drivers = DATABASES,
     .help = "A file whose one line is the password."},
    {"tls", &tls_type, SHARD(tls), .drivers = DATABASES, .section = &service_tls_section,
     .help = "Reach the service over TLS: true, or a mapping."},
    {"database", &text_type, SHARD(database), .drivers = FOR_DRIVER(DRIVER_POSTGRES), .high = 255,
     .fallback = "postgres", .help = "The database to connect to."},
    {"bin_dir", &path_type, SHARD(bin_dir), .drivers = FOR_DRIVER(DRIVER_POSTGRES),
     .help = "Where pg_ctl, pg_rewind and pg_basebackup are."},
    {"hooks", &section_type, SHARD(hooks), .section = &hook_section,
     .help = "Commands. A list is run as it is, and a string by /bin/sh."},
};
const struct section shard_section = SECTION(shard_keys);

static const struct key member_keys[] = {
    {"bus", &bus_type, MEMBER(profile.bus), KEY_REQUIRED,
     .help = "Where the other members reach this one. The next port is used too."},
    {"bind", &bind_type, MEMBER(bind), .fallback = "bus",
     .help = "Where the bus listens, if that differs, as behind NAT. A host alone keeps the port."},
    {"grpc", &grpc_type, MEMBER(profile.grpc), .help = "Where the gRPC API and xDS listen."},
    {"http", &address_type, MEMBER(http), .help = "Where health checks, metrics and the status page listen."},
    {"sentinel", &address_type, MEMBER(profile.sentinel), .help = "Where the Sentinel protocol listens."},
    {"data_dir", &path_type, MEMBER(data_dir), .fallback = "data/NAME",
     .help = "Holds the member's identity and votes. It must outlast a reboot."},
    {"shard", &name_type, MEMBER(profile.shard),
     .help = "The shard of its service. Without one it only gossips, serves the API and, if listed, votes."},
    {"service", &address_type, MEMBER(profile.service),
     .help = "Where clients and replicas reach its service. redis and postgres require it."},
    {"service_local", &address_type, MEMBER(service_local), .fallback = "service",
     .help = "Where the sidecar reaches its own service, if that differs."},
    {"pgdata", &path_type, MEMBER(pgdata), .drivers = FOR_DRIVER(DRIVER_POSTGRES), .fallback = "required",
     .help = "PostgreSQL's data directory."},
    {"config_file", &path_type, MEMBER(config_file), .drivers = FOR_DRIVER(DRIVER_POSTGRES),
     .help = "postgresql.conf, if it lies outside pgdata, as on Debian."},
    {"priority", &count_type, MEMBER(profile.priority), .high = INT32_MAX,
     .help = "Between replicas that hold the same data, the higher wins. 0 is never primary."},
    {"zone", &text_type, MEMBER(profile.zone), .high = NAME_SIZE - 1,
     .help = "Its zone, which xDS passes on."},
    {"rack", &text_type, MEMBER(profile.rack), .high = NAME_SIZE - 1, .help = "Its rack."},
    {"schema", &text_type, MEMBER(profile.schema), .high = NAME_SIZE - 1,
     .help = "The version of its data's schema, for others to read."},
    {"tags", &tags_type, MEMBER(profile), .help = "Labels that every member can read. They are not secret."},
    {"tls", &tls_type, MEMBER(tls), .section = &tls_section,
     .help = "Replaces the top-level tls, for a certificate of its own."},
};
const struct section member_section = SECTION(member_keys);

static const struct key top_keys[] = {
    {"cluster", &name_type, TOP(cluster), .fallback = "required",
     .help = "The cluster's name. Members refuse frames that carry another."},
    {"key_file", &path_type, TOP(key_file),
     .help = "Keys from `hearsay keygen`, one to a line; the first encrypts. Required unless every bus is on "
             "loopback."},
    {"node_timeout", &duration_type, TOP(config.node_timeout_ms), KEY_SHARED, .low = NODE_TIMEOUT_MIN_MS,
     .high = DURATION_MAX_MS,
     .help = "How long a member may be silent, and the length of a lease. A shorter one replaces a lost host "
             "sooner, and takes a shorter stall for a failure."},
    {"detector", &choice_type, TOP(config.detector), KEY_SHARED, .choices = detectors,
     .help = "Suspect a member after node_timeout, or once its silence is unlikely given its past."},
    {"phi_threshold", &real_type, TOP(config.phi_threshold), KEY_SHARED, .low = PHI_THRESHOLD_MIN,
     .high = PHI_THRESHOLD_MAX, .help = "Under phi, a higher one suspects later and errs less."},
    {"require_full_coverage", &flag_type, TOP(config.require_full_coverage), KEY_SHARED,
     .help = "CheckWrite refuses, and the cluster is not ok, while any slot has no primary."},
    {"voters", &voters_type, TOP(config.voters), KEY_SHARED, .fallback = "every member, up to 7",
     .help = "Their majority confirms failures, elects primaries and commits changes. Use 3 or 5."},
    {"seeds", &seeds_type, TOP(seeds),
     .help = "Bus addresses of a running cluster to join. A daemon with seeds never founds a cluster."},
    {"gossip", &section_type, 0, KEY_SHARED, .section = &gossip_section, .help = "How state spreads."},
    {"election", &section_type, 0, KEY_SHARED, .section = &election_section,
     .help = "When a replica that is not the best may stand."},
    {"log", &section_type, 0, .section = &log_section, .help = "The log, on standard error."},
    {"tls", &tls_type, TOP(tls), .section = &tls_section, .help = "TLS for the gRPC and Sentinel listeners."},
    {"api", &section_type, 0, .section = &api_section,
     .help = "Credentials for gRPC and Sentinel. Once there is one, every TCP client needs one."},
    {"shards", &shards_type, 0, .section = &shard_section,
     .help = "Each primary with its replicas, by name."},
    {"members", &members_type, 0, .section = &member_section, .help = "Each sidecar, by name."},
};
const struct section top_section = SECTION(top_keys);

static void clear_texts(const struct section *section, void *object)
{
    for (const struct key *key = section->keys; key < section->keys + section->count; key++) {
        void *field = (char *)object + key->offset;
        if (key->type->is_text)
            *(const char **)field = "";
        else if (key->type == &section_type)
            clear_texts(key->section, field);
        else if (key->type == &tls_type)
            clear_texts(&service_tls_section, field); /* the one that names every field */
    }
}

void settings_init(struct settings *settings)
{
    *settings = (struct settings){.path = "", .directory = "", .log.level = LOG_LEVEL_INFO};
    cluster_config_init(&settings->config);
    clear_texts(&top_section, settings);
}

void shard_settings_init(struct shard_settings *shard, const char *name)
{
    *shard = (struct shard_settings){};
    shard_config_init(&shard->config, name);
    clear_texts(&shard_section, shard);
}

void member_settings_init(struct member_settings *member, const char *name)
{
    *member = (struct member_settings){.profile = {.name = name, .priority = PRIORITY_DEFAULT}};
    clear_texts(&member_section, member);
    member->profile.grpc = DEFAULT_GRPC_ADDRESS;
}
