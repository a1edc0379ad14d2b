#include "client/lib/attempt.h"

#include "client/lib/status.h"
#include "hub/clock.h"

#include <poll.h>

enum {
    /* While there are other addresses to try. */
    GREETING_LIMIT_MS = 1000,
    PAUSE_STEP_MS = 10,
    PAUSE_MAX_MS = 500,
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

struct attempts attempts_begin(struct hearsay *client)
{
    return (struct attempts){.client = client,
                             .deadline = client->timeout_ms ? clock_now() + client->timeout_ms : NEVER,
                             .persistent = client->wait_for_ready,
                             .first = client->preferred};
}

static void note_failure(struct attempts *attempts, const char *text)
{
    char *message = attempts->failure.message;
    text_append(message, sizeof attempts->failure.message, "%s%s", *message ? "; " : "", text);
}

static bool pause_between_rounds(struct attempts *attempts)
{
    duration_ms rounds = (duration_ms)(attempts->count / attempts->client->route_count);
    duration_ms pause = least(rounds * PAUSE_STEP_MS, PAUSE_MAX_MS);
    if (!attempts->persistent)
        return false;
    poll(nullptr, 0, (int)least(pause, attempts->deadline - least(clock_now(), attempts->deadline)));
    if (clock_now() >= attempts->deadline)
        return false;
    attempts->failure.message[0] = '\0';
    return true;
}

static instant_ms greeting_deadline(const struct attempts *attempts)
{
    size_t routes = attempts->client->route_count;
    duration_ms untried = (duration_ms)(routes - attempts->count % routes);
    instant_ms now = clock_now();
    return now +
           least(untried > 1 ? GREETING_LIMIT_MS : SILENCE_LIMIT_MS, (attempts->deadline - now) / untried);
}

static struct connection *connect_next(struct attempts *attempts)
{
    struct hearsay *client = attempts->client;
    size_t index = (attempts->first + attempts->count) % client->route_count;
    struct error error;
    struct connection *connection =
        connection_new(&client->routes[index], greeting_deadline(attempts), &error);
    attempts->count++;
    if (connection) {
        client->preferred = index;
        return connection;
    }
    error_wrap(&error, "cannot reach %s", client->routes[index].address);
    note_failure(attempts, error.text);
    return nullptr;
}

struct connection *attempts_connect(struct attempts *attempts, struct hearsay_status *status)
{
    while (clock_now() < attempts->deadline) {
        bool round_over = attempts->count > 0 && attempts->count % attempts->client->route_count == 0;
        if (round_over && !pause_between_rounds(attempts))
            break;
        struct connection *connection = connect_next(attempts);
        if (connection)
            return connection;
    }
    bool late = clock_now() >= attempts->deadline;
    status_set(status, late ? HEARSAY_DEADLINE_EXCEEDED : HEARSAY_UNAVAILABLE, "%s",
               attempts->failure.message);
    return nullptr;
}

bool attempts_allow_retry(struct attempts *attempts, const struct method *method,
                          const struct exchange *exchange)
{
    if (exchange->status.code != HEARSAY_UNAVAILABLE || !(method->repeatable || exchange->unseen))
        return false;
    note_failure(attempts, exchange->status.message);
    return true;
}
