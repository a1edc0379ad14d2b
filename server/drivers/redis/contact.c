#include "drivers/redis/contact.h"

#include "config/settings.h"
#include "core/base/memory.h"
#include "drivers/redis/facts.h"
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

struct contact {
    struct event_base *loop;
    const struct contact_handlers *handlers;
    void *context;

    char address[ADDRESS_SIZE];
    char *user, *password;
    struct link_target target;
    instant_ms resolve_at;
    struct lookup *lookup;

    struct redis_link *link;
    struct redis_link *attempt;
    instant_ms attempted_at;
    int failures;
    struct task *retry;
};

static void end_attempt(struct contact *contact)
{
    net_cancel(contact->lookup);
    redis_link_close(contact->attempt);
    contact->lookup = nullptr;
    contact->attempt = nullptr;
}

static void retry_after(struct contact *contact, duration_ms delay_ms)
{
    redis_link_close(contact->link);
    contact->link = nullptr;
    end_attempt(contact);
    task_after(contact->retry, delay_ms);
}

static void lose(struct contact *contact, enum loss loss, const char *cause)
{
    bool prompt = loss == LOSS_BROKEN && contact->failures < PROMPT_RETRIES;
    if (prompt)
        contact->failures++;
    retry_after(contact, prompt ? 0 : retry_ms[loss]);
    contact->handlers->lost(contact->context, loss, cause);
}

static void attempt_failed(struct contact *contact, enum loss loss, const char *cause)
{
    if (contact->link && loss != LOSS_EXITED)
        end_attempt(contact);
    else
        lose(contact, loss, cause);
}

/* It is running a long script. */
static bool is_busy(const struct batch *greeting)
{
    return request_failed(&greeting->requests[greeting->first_question], "BUSY ");
}

static void greeted(struct contact *contact, const struct batch *greeting)
{
    uint64_t run_id;
    struct error error;
    if (!greeting_read(greeting, &run_id, &error)) {
        attempt_failed(contact, is_busy(greeting) ? LOSS_BROKEN : LOSS_REJECTED, error.text);
        return;
    }
    redis_link_close(contact->link);
    contact->link = contact->attempt;
    contact->attempt = nullptr;
    contact->handlers->begun(contact->context, run_id);
}

static void on_answered(void *context, struct redis_link *link, const struct batch *batch)
{
    struct contact *contact = context;
    if (link == contact->attempt) {
        greeted(contact, batch);
        return;
    }
    contact->failures = 0;
    end_attempt(contact);
    contact->handlers->answered(contact->context, batch);
}

static void on_broken(void *context, struct redis_link *link, enum loss loss, const char *cause)
{
    struct contact *contact = context;
    if (link == contact->attempt)
        attempt_failed(contact, loss, cause);
    else
        lose(contact, LOSS_BROKEN, cause);
}

static void open_link(struct contact *contact)
{
    static const struct link_handlers handlers = {on_answered, on_broken};
    contact->attempt = redis_link_open(contact->loop, &contact->target, &handlers, contact);
    redis_link_send(contact->attempt, greeting_new(contact->user, contact->password));
}

static void on_resolved(void *context, const struct resolved *resolved)
{
    struct contact *contact = context;
    contact->lookup = nullptr;
    if (resolved->count == 0) {
        attempt_failed(contact, LOSS_BROKEN, resolved->error.text);
        return;
    }
    contact->target.resolved = *resolved;
    contact->resolve_at = clock_now() + ADDRESS_LIFETIME_MS;
    open_link(contact);
}

static void attempt(struct contact *contact)
{
    end_attempt(contact);
    contact->attempted_at = clock_now();
    if (contact->attempted_at < contact->resolve_at)
        open_link(contact);
    else
        contact->lookup = net_resolve(contact->loop, contact->address, on_resolved, contact);
}

static void on_retry(void *context)
{
    attempt(context);
}

struct contact *contact_new(struct event_base *loop, const struct contact_handlers *handlers, void *context)
{
    struct contact *contact = memory_new(1, sizeof *contact);
    *contact = (struct contact){.loop = loop, .handlers = handlers, .context = context};
    contact->retry = task_new(loop, on_retry, contact);
    retry_after(contact, 0);
    return contact;
}

static void forget_login(struct contact *contact)
{
    free(contact->user);
    if (contact->password)
        OPENSSL_clear_free(contact->password, strlen(contact->password));
    SSL_CTX_free(contact->target.tls);
}

void contact_free(struct contact *contact)
{
    end_attempt(contact);
    redis_link_close(contact->link);
    task_free(contact->retry);
    forget_login(contact);
    free(contact);
}

bool contact_configure(struct contact *contact, const struct settings *settings, struct error *error)
{
    const struct shard_settings *shard = settings->shard;
    struct link_target target = {};
    uint16_t port;
    if (!net_split(settings->self->service_local, target.server_name, &port, error))
        return false;
    if (shard->tls.enabled && !(target.tls = redis_link_tls_new(&shard->tls, error)))
        return false;
    if (shard->tls.server_name[0])
        text_copy(target.server_name, sizeof target.server_name, shard->tls.server_name);

    forget_login(contact);
    contact->target = target;
    contact->resolve_at = 0;
    contact->user = memory_copy_text(shard->user);
    contact->password = OPENSSL_strdup(shard->password);
    text_copy(contact->address, sizeof contact->address, settings->self->service_local);
    return true;
}

const char *contact_password(const struct contact *contact)
{
    return contact->password;
}

bool contact_uses_tls(const struct contact *contact)
{
    return contact->target.tls != nullptr;
}

const char *contact_address(const struct contact *contact)
{
    return contact->address;
}

void contact_send(struct contact *contact, struct batch *batch)
{
    redis_link_send(contact->link, batch);
}

void contact_doubt(struct contact *contact, duration_ms patience_ms)
{
    bool attempting = contact->attempt || contact->lookup;
    if (attempting ? clock_now() - contact->attempted_at >= patience_ms : contact->link != nullptr)
        attempt(contact);
}

void contact_drop(struct contact *contact)
{
    retry_after(contact, retry_ms[LOSS_BROKEN]);
}
