/* Stands in for the core: runs a member's driver, with orders from stdin and observations to
 * stdout, each a line of JSON. Usage: driver_host FILE NAME ID */
#include "config/settings.h"
#include "drivers/driver.h"
#include "hub/clock.h"
#include "hub/task.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void print_observation(void *, const struct observation *seen)
{
    const struct position *at = &seen->position;
    json_t *line =
        json_pack("{si si sI sI sI sI sI sI sb sb sb sI ss}", "state", seen->state, "role", seen->role,
                  "run_id", seen->run_id, "home", seen->home, "history", at->history, "offset", at->offset,
                  "parent", at->parent, "fork", at->fork, "blank", at->blank, "linked", seen->linked,
                  "stateless", seen->stateless, "obeyed", seen->obeyed, "problem", seen->problem);
    json_dumpf(line, stdout, 0);
    json_decref(line);
    putchar('\n');
    fflush(stdout);
}

static uint64_t number(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static struct service_peer read_peer(const json_t *object)
{
    struct service_peer peer = {.id = number(object, "id"), .run_id = number(object, "run_id")};
    text_copy(peer.name, sizeof peer.name, json_string_value(json_object_get(object, "name")));
    text_copy(peer.address, sizeof peer.address, json_string_value(json_object_get(object, "address")));
    return peer;
}

static struct order read_order(const json_t *object)
{
    const json_t *replicas = json_object_get(object, "replicas");
    struct order order = {
        .serial = number(object, "serial"),
        .role = (enum role)number(object, "role"),
        .epoch = number(object, "epoch"),
        .upstream = read_peer(json_object_get(object, "upstream")),
        .guard = {.acks = (uint32_t)number(object, "acks"), .count = json_array_size(replicas)},
        .hold_clients = number(object, "hold_clients") != 0,
        .run_id = number(object, "run_id"),
        .lease_expiry = clock_now() + (duration_ms)number(object, "lease_ms")};
    for (size_t i = 0; i < order.guard.count; i++)
        order.guard.replicas[i] = read_peer(json_array_get(replicas, i));
    return order;
}

static void on_input(struct bufferevent *input, void *context)
{
    struct driver *driver = context;
    for (char *line; (line = evbuffer_readln(bufferevent_get_input(input), nullptr, EVBUFFER_EOL_LF));
         free(line)) {
        json_t *object = json_loads(line, 0, nullptr);
        struct order order = read_order(object);
        json_decref(object);
        driver->operations->obey(driver, &order);
    }
}

static void on_end(struct bufferevent *input, short, void *)
{
    event_base_loopbreak(bufferevent_get_base(input));
}

static void serve(struct event_base *loop, struct driver *driver, const struct settings *settings)
{
    struct driver_limits limits = {.node_timeout_ms = settings->config.node_timeout_ms,
                                   .service_timeout_ms = settings->shard->config.service_timeout_ms,
                                   .min_replicas_to_write = settings->shard->config.min_replicas_to_write};
    driver->operations->configure(driver, settings, &limits);
    struct bufferevent *input = bufferevent_socket_new(loop, STDIN_FILENO, 0);
    bufferevent_setcb(input, on_input, nullptr, on_end, driver);
    bufferevent_enable(input, EV_READ);
    event_base_dispatch(loop);
    bufferevent_free(input);
    driver->operations->free(driver);
}

int main(int count, char **arguments)
{
    signal(SIGPIPE, SIG_IGN);
    struct findings findings = {};
    struct settings *settings = count == 4 ? settings_load(arguments[1], arguments[2], &findings) : nullptr;
    findings_fini(&findings);
    if (!settings)
        return EXIT_FAILURE;
    struct driver_host host = {
        .loop = task_loop_new(), .observed = print_observation, .self = strtoull(arguments[3], nullptr, 10)};
    struct error error;
    struct driver *driver = driver_new(&host, settings, &error);
    if (driver)
        serve(host.loop, driver, settings);
    else
        fprintf(stderr, "%s\n", error.text);
    event_base_free(host.loop);
    settings_free(settings);
    return driver ? EXIT_SUCCESS : EXIT_FAILURE;
}
