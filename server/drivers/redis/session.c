#include "drivers/redis/session.h"

#include "config/settings.h"
#include "core/base/memory.h"
#include "drivers/redis/facts.h"
#include "drivers/redis/link.h"
#include "hub/clock.h"
#include "hub/task.h"

#include <openssl/ssl.h>
#include <string.h>

enum {
    /* A dying server's listener may outlive our link by a moment, accept, and reset. */
    PROMPT_RETRIES = 3,
    ADDRESS_LIFETIME_MS = 1000
};

/* A restarted server takes writes until we have fenced it, so that wait is short. */
static const duration_ms retry_ms[] = {[LOSS_BROKEN] = 50, [LOSS_REJECTED] = 250, [LOSS_EXITED] = 5};

struct session {
    struct event_base *loop;
    const struct session_handlers *handlers;
    void *context;

    char address[ADDRESS_SIZE];
    char *user, *password;
    struct link_target target;
    instant_ms resolve_at;
    struct lookup *lookup;

    struct link *link;
    struct link *attempt;
    instant_ms attempted_at;
    int failures;
    struct task *retry;
};

static void end_attempt(struct session *session)
{
    net_cancel(session->lookup);
    link_close(session->attempt);
    session->lookup = NULL;
    session->attempt = NULL;
}

static void retry_after(struct session *session, duration_ms delay_ms)
{
    link_close(session->link);
    session->link = NULL;
    end_attempt(session);
    task_after(session->retry, delay_ms);
}

static void lose(struct session *session, enum loss loss, const char *cause)
{
    bool prompt = loss == LOSS_BROKEN && session->failures < PROMPT_RETRIES;
    if (prompt)
        session->failures++;
    retry_after(session, prompt ? 0 : retry_ms[loss]);
    session->handlers->lost(session->context, loss, cause);
}

static void attempt_failed(struct session *session, enum loss loss, const char *cause)
{
    if (session->link && loss != LOSS_EXITED)
        end_attempt(session);
    else
        lose(session, loss, cause);
}

/* It is running a long script. */
static bool is_busy(const struct batch *greeting)
{
    return request_failed(&greeting->requests[greeting->first_question], "BUSY ");
}

static void greeted(struct session *session, const struct batch *greeting)
{
    uint64_t run_id;
    struct error error;
    if (!greeting_read(greeting, &run_id, &error)) {
        attempt_failed(session, is_busy(greeting) ? LOSS_BROKEN : LOSS_REJECTED, error.text);
        return;
    }
    link_close(session->link);
    session->link = session->attempt;
    session->attempt = NULL;
    session->handlers->begun(session->context, run_id);
}

static void on_answered(void *context, struct link *link, const struct batch *batch)
{
    struct session *session = context;
    if (link == session->attempt) {
        greeted(session, batch);
        return;
    }
    session->failures = 0;
    end_attempt(session);
    session->handlers->answered(session->context, batch);
}

static void on_broken(void *context, struct link *link, bool refused, const char *cause)
{
    struct session *session = context;
    if (link == session->attempt)
        attempt_failed(session, refused ? LOSS_EXITED : LOSS_BROKEN, cause);
    else
        lose(session, LOSS_BROKEN, cause);
}

static void open_link(struct session *session)
{
    static const struct link_handlers handlers = {on_answered, on_broken};
    session->attempt = link_open(session->loop, &session->target, &handlers, session);
    link_send(session->attempt, greeting_new(session->user, session->password));
}

static void on_resolved(void *context, const struct resolved *resolved)
{
    struct session *session = context;
    session->lookup = NULL;
    if (resolved->count == 0) {
        attempt_failed(session, LOSS_BROKEN, resolved->error.text);
        return;
    }
    session->target.resolved = *resolved;
    session->resolve_at = clock_now() + ADDRESS_LIFETIME_MS;
    open_link(session);
}

static void attempt(struct session *session)
{
    end_attempt(session);
    session->attempted_at = clock_now();
    if (session->attempted_at < session->resolve_at)
        open_link(session);
    else
        session->lookup = net_resolve(session->loop, session->address, on_resolved, session);
}

static void on_retry(void *context)
{
    attempt(context);
}

struct session *session_new(struct event_base *loop, const struct session_handlers *handlers, void *context)
{
    struct session *session = memory_new(1, sizeof *session);
    *session = (struct session){.loop = loop, .handlers = handlers, .context = context};
    session->retry = task_new(loop, on_retry, session);
    retry_after(session, 0);
    return session;
}

static void forget_login(struct session *session)
{
    free(session->user);
    if (session->password)
        OPENSSL_clear_free(session->password, strlen(session->password));
    SSL_CTX_free(session->target.tls);
}

void session_free(struct session *session)
{
    end_attempt(session);
    link_close(session->link);
    task_free(session->retry);
    forget_login(session);
    free(session);
}

bool session_configure(struct session *session, const struct settings *settings, struct error *error)
{
    const struct shard_settings *shard = settings->shard;
    struct link_target target = {0};
    uint16_t port;
    if (!net_split(settings->self->service_local, target.server_name, &port, error))
        return false;
    if (shard->tls.enabled && !(target.tls = link_tls_new(&shard->tls, error)))
        return false;
    if (shard->tls.server_name[0])
        text_copy(target.server_name, sizeof target.server_name, shard->tls.server_name);

    forget_login(session);
    session->target = target;
    session->resolve_at = 0;
    session->user = memory_copy_text(shard->user);
    session->password = OPENSSL_strdup(shard->password);
    text_copy(session->address, sizeof session->address, settings->self->service_local);
    return true;
}

const char *session_password(const struct session *session)
{
    return session->password;
}

bool session_uses_tls(const struct session *session)
{
    return session->target.tls != NULL;
}

const char *session_address(const struct session *session)
{
    return session->address;
}

void session_send(struct session *session, struct batch *batch)
{
    link_send(session->link, batch);
}

void session_doubt(struct session *session, duration_ms patience_ms)
{
    bool attempting = session->attempt || session->lookup;
    if (attempting ? clock_now() - session->attempted_at >= patience_ms : session->link != NULL)
        attempt(session);
}

void session_drop(struct session *session)
{
    retry_after(session, retry_ms[LOSS_BROKEN]);
}
