#include "drivers/postgres/options.h"

#include "config/settings.h"

#include <ctype.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define COPY(field, text) text_copy(options->field, sizeof options->field, (text))

static const char PASSWORD_FILE[] = "postgres.pgpass";

/* Over whatever defaults the server, the database or the role has. A standby refuses serializable ones. */
static const char SESSION_SETTINGS[] =
    "--default_transaction_isolation=read\\ committed --default_transaction_read_only=off"
    " --statement_timeout=0 --lock_timeout=0 --search_path=pg_catalog --jit=off";

static void copy_siblings(struct options *options, const struct settings *settings)
{
    options->sibling_count = 0;
    for (size_t i = 0; i < settings->member_count && options->sibling_count < SHARD_MEMBERS_MAX; i++) {
        const struct member_settings *member = &settings->members[i];
        if (member != settings->self && strcmp(member->profile.shard, settings->self->profile.shard) == 0)
            text_copy(options->siblings[options->sibling_count++], NAME_SIZE, member->profile.name);
    }
}

void options_copy(struct options *options, const struct settings *settings,
                  const struct driver_limits *limits)
{
    const struct member_settings *self = settings->self;
    const struct shard_settings *shard = settings->shard;
    options->limits = *limits;
    COPY(name, self->profile.name);
    COPY(service, self->profile.service);
    COPY(service_local, self->service_local);
    copy_siblings(options, settings);
    COPY(user, *shard->user ? shard->user : "postgres");
    COPY(password, shard->password);
    COPY(database, *shard->database ? shard->database : "postgres");
    options->tls = shard->tls.enabled;
    COPY(server_name, shard->tls.server_name);
    COPY(ca_file, shard->tls.ca_file);
    COPY(cert_file, shard->tls.cert_file);
    COPY(key_file, shard->tls.key_file);
    COPY(data_dir, self->data_dir);
    COPY(pgdata, self->pgdata);
    COPY(bin_dir, shard->bin_dir);
    COPY(config_file, self->config_file);
}

void append_escaped(char *out, size_t size, const char *text, const char *special, char escape)
{
    size_t length = strlen(out);
    for (; *text && length + 2 < size; text++) {
        if (strchr(special, *text))
            out[length++] = escape;
        out[length++] = *text;
    }
    out[length] = '\0';
}

static void add(struct conninfo *conninfo, const char *key, const char *value)
{
    if (!*value)
        return;
    text_append(conninfo->text, CONNINFO_SIZE, "%s%s='", *conninfo->text ? " " : "", key);
    append_escaped(conninfo->text, CONNINFO_SIZE, value, "'\\", '\\');
    text_append(conninfo->text, CONNINFO_SIZE, "'");
}

static void add_tls(struct conninfo *conninfo, const struct options *options)
{
    add(conninfo, "sslmode", "verify-full");
    add(conninfo, "sslrootcert", options->ca_file);
    add(conninfo, "sslcert", options->cert_file);
    add(conninfo, "sslkey", options->key_file);
}

struct conninfo options_conninfo(const struct options *options, const struct target *target,
                                 enum purpose purpose)
{
    struct conninfo conninfo = {""};
    char host[ADDRESS_SIZE] = "";
    uint16_t port = 0;
    struct error checked_by_resolving;
    net_split(target->address, host, &port, &checked_by_resolving);
    add(&conninfo, "host", *options->server_name ? options->server_name : host);
    add(&conninfo, "hostaddr", target->resolved.endpoints[0].ip);
    add(&conninfo, "user", options->user);
    if (*options->password)
        add(&conninfo, "passfile", path_in(options->data_dir, PASSWORD_FILE).text);
    if (options->tls)
        add_tls(&conninfo, options);
    /* No member's name has a space. */
    add(&conninfo, "application_name", purpose == PURPOSE_STANDBY ? options->name : "hearsay sidecar");
    if (purpose == PURPOSE_SQL) {
        add(&conninfo, "dbname", options->database);
        add(&conninfo, "options", SESSION_SETTINGS);
    }
    if (purpose == PURPOSE_REPLICATION)
        add(&conninfo, "replication", "true");
    /* Without the keepalives, a link that a partition cut would look alive for a minute or more. */
    text_append(conninfo.text, CONNINFO_SIZE,
                " port=%u gssencmode=disable keepalives_idle=1 keepalives_interval=1"
                " tcp_user_timeout=%" PRId64,
                port, options->limits.service_timeout_ms);
    return conninfo;
}

bool options_store_password(const struct options *options, struct error *error)
{
    if (!*options->password)
        return file_remove(options->data_dir, PASSWORD_FILE, error);
    char line[2 * PASSWORD_SIZE + 16] = "*:*:*:*:";
    append_escaped(line, sizeof line, options->password, ":\\", '\\');
    return file_write(options->data_dir, PASSWORD_FILE, line, error);
}

/* Debian and the RPM packages keep the server's programs off the PATH, in a directory for each version. */
struct path options_program(const struct options *options, const char *name)
{
    if (*options->bin_dir)
        return path_in(options->bin_dir, name);
    char *version = file_text(options->pgdata, "PG_VERSION");
    char wanted[NAME_SIZE] = "[1-9][0-9]";
    if (version)
        text_format(wanted, sizeof wanted, "%ld", strtol(version, nullptr, 10));
    free(version);
    struct path path;
    text_format(path.text, PATH_SIZE, "/usr/{lib/postgresql/,pgsql-}%s/bin/%s", wanted, name);
    glob_t found = {};
    bool packaged = glob(path.text, GLOB_BRACE, nullptr, &found) == 0;
    text_copy(path.text, PATH_SIZE, packaged ? found.gl_pathv[found.gl_pathc - 1] : name);
    globfree(&found);
    return path;
}

/* A slot's name has only lower-case letters, digits and '_'. A hash keeps apart the names that lose by it. */
struct slot_name slot_name_of(const char *member)
{
    char plain[40];
    text_copy(plain, sizeof plain, member);
    for (char *at = plain; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
    struct slot_name slot;
    text_format(slot.text, NAME_SIZE, "hearsay_%s", plain);
    if (strcmp(plain, member) != 0)
        text_append(slot.text, NAME_SIZE, "_%08" PRIx32, XXH32(member, strlen(member), 0));
    return slot;
}
