/* Fills an empty pgdata: with a new database, or with a clone. */
#include "drivers/postgres/conf.h"
#include "drivers/postgres/tool.h"
#include "drivers/postgres/upstream.h"

#include "hub/clock.h"
#include "hub/files.h"

#include <string.h>
#include <unistd.h>

static const char FIRST_PASSWORD[] = "postgres.initdb";

static const char ACCESS_RULES[] = "# TYPE  DATABASE     USER  ADDRESS  METHOD\n"
                                   "local   all          all            peer\n"
                                   "host    all          all   all      scram-sha-256\n"
                                   "host    replication  all   all      scram-sha-256\n";

enum {
    CREATE_INTERVAL_MS = 2000
};

/* A clone brings its source's address along, which only a wildcard makes right here too. */
static bool set_address(const struct options *options, const char *draft, bool keep_hosts,
                        struct error *error)
{
    char host[ADDRESS_SIZE];
    uint16_t number = 0;
    if (*options->config_file)
        return true;
    if (!net_split(options->service_local, host, &number, error))
        return false;
    char port[NAME_SIZE];
    text_format(port, sizeof port, "%u", number);
    /* Behind NAT, the address at which the others arrive is not known. */
    const char *hosts = strcmp(options->service, options->service_local) == 0 ? host : "*";
    const struct parameter parameters[] = {{"port", port},
                                           {"listen_addresses", keep_hosts ? nullptr : hosts}};
    bool changed = false;
    return conf_set(draft, parameters, COUNT_OF(parameters), nullptr, &changed, error);
}

/* The packages' directory for sockets is open to their own user alone. */
static bool set_socket_directory(const char *draft, struct error *error)
{
    const struct parameter none = {"unix_socket_directories", ""};
    bool changed = false;
    return access("/var/run/postgresql", W_OK) == 0 || conf_set(draft, &none, 1, nullptr, &changed, error);
}

static bool initialise(struct keeper *keeper, struct error *error)
{
    const struct options *options = &keeper->brief.options;
    if (!*options->password || options->tls)
        return error_set(
            error, "every pgdata is empty: %srun initdb --data-checksums -D %s and start that server",
            options->tls ? "with TLS you must " : "give the shard a password_file, or ", options->pgdata);
    struct path draft;
    struct path password = path_in(options->data_dir, FIRST_PASSWORD);
    struct tool initdb = {.arguments = {"initdb", "--pgdata", draft.text, "--username", options->user,
                                        "--pwfile", password.text, "--auth=scram-sha-256", "--data-checksums",
                                        "--encoding=UTF8"}};
    keeper_complain(keeper, "creating a database with initdb");
    bool made = pgdata_begin_draft(options->pgdata, &draft, error) &&
                file_write(options->data_dir, FIRST_PASSWORD, options->password, error) &&
                tool_run(keeper, &initdb, error);
    unlink(password.text);
    return made && file_write(draft.text, "pg_hba.conf", ACCESS_RULES, error) &&
           set_address(options, draft.text, false, error) && set_socket_directory(draft.text, error) &&
           pgdata_accept_draft(options->pgdata, &draft, error);
}

void create_primary(struct keeper *keeper)
{
    if (clock_now() >= keeper->start_due && keeper_has_lease(keeper)) {
        bool made = initialise(keeper, &keeper->start_problem);
        keeper->start_due = clock_now() + CREATE_INTERVAL_MS;
        if (made) {
            /* The lease in the brief has grown old, but an order to stop would have overtaken us. */
            run_start(keeper, waiter_overtaken(&keeper->waiter) ? &NO_SOURCE : nullptr);
            return;
        }
    }
    keeper_complain(keeper, "%s", keeper->start_problem.text);
}

static bool prove_source(struct keeper *keeper, bool *listens_everywhere, struct error *error)
{
    struct session session;
    if (!upstream_open(keeper, &session, error))
        return false;
    char answer[NAME_SIZE];
    session_value(&session, "SELECT current_setting('listen_addresses') ~ '(^|[, ])([*]|0.0.0.0|::)($|[, ])'",
                  0, answer, sizeof answer);
    session_close(&session);
    *listens_everywhere = *answer == 't';
    return true;
}

bool create_standby(struct keeper *keeper, struct error *error)
{
    const struct options *options = &keeper->brief.options;
    const struct source *source = &keeper->following.source;
    struct conninfo conninfo = options_conninfo(options, &keeper->brief.upstream, PURPOSE_REPLICATION);
    char activity[TEXT_SIZE];
    text_format(activity, sizeof activity, "cloning %s", keeper->brief.order.upstream.name);
    struct path draft;
    struct tool backup = {.arguments = {"pg_basebackup", "--pgdata", draft.text, "--dbname", conninfo.text,
                                        "--checkpoint=fast", "--progress", "--no-password", "--no-manifest",
                                        *source->slot.text ? "--slot" : nullptr, source->slot.text},
                          .activity = activity};
    bool keep_hosts = false;
    if (!prove_source(keeper, &keep_hosts, error) || !pgdata_begin_draft(options->pgdata, &draft, error))
        return false;
    keeper_announce(keeper, "%s", activity);
    upstream_free_slot(keeper);
    if (!tool_run(keeper, &backup, error) || !set_address(options, draft.text, keep_hosts, error) ||
        !pgdata_set_standby(draft.text, true, error) ||
        !pgdata_accept_draft(options->pgdata, &draft, error)) {
        tree_remove(draft.text);
        return false;
    }
    run_start(keeper, waiter_overtaken(&keeper->waiter) ? &NO_SOURCE : source);
    return true;
}
