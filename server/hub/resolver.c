/* getaddrinfo() on a thread for each name that is being looked up, so that one hung name holds up no other.
 * The thread owns `fresh` until it signals `finished`; all else belongs to the loop. */
#include "hub/net.h"

#include "core/base/memory.h"
#include "hub/clock.h"
#include "hub/task.h"
#include "hub/thread.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

enum {
    PATIENCE_MS = 5, /* how long a lookup waits for a fresh answer when it has an old one */
    THREADS_MAX = 256,
    NAMES_MAX = 4096,
};

struct name {
    char address[ADDRESS_SIZE];
    struct resolved known;
    struct resolved fresh;
    struct task *finished; /* while a thread runs */
    int finished_fd;
    instant_ms asked_at;
    struct lookup *waiting;
    UT_hash_handle hh;
};

struct lookup {
    struct lookup *prev, *next;
    struct name *name; /* while it waits for a thread */
    struct task *ready;
    struct resolved answer;
    void (*done)(void *context, const struct resolved *);
    void *context;
};

static struct name *names;
static size_t thread_count;

static void forget_oldest_idle(void)
{
    for (struct name *name = names, *next; name; name = next) {
        next = name->hh.next;
        if (!name->finished) {
            HASH_DEL(names, name);
            free(name);
            return;
        }
    }
}

static struct name *use_name(const char *address)
{
    struct name *name = nullptr;
    HASH_FIND_STR(names, address, name);
    if (!name) {
        name = memory_new(1, sizeof *name);
        text_copy(name->address, sizeof name->address, address);
        HASH_ADD_STR(names, address, name);
    }
    return name;
}

static void stop_waiting(struct lookup *lookup)
{
    if (lookup->name)
        DL_DELETE(lookup->name->waiting, lookup);
    lookup->name = nullptr;
}

static void answer_waiting(struct name *name)
{
    while (name->waiting) {
        struct lookup *lookup = name->waiting;
        stop_waiting(lookup);
        lookup->answer = name->known;
        task_soon(lookup->ready);
    }
}

static void *look_up(void *context)
{
    struct name *name = context;
    net_resolve_now(name->address, &name->fresh);
    eventfd_write(name->finished_fd, 1);
    return nullptr;
}

static void on_finished(void *context)
{
    struct name *name = context;
    task_free(name->finished);
    name->finished = nullptr;
    close(name->finished_fd);
    thread_count--;
    if (name->fresh.count > 0 || name->known.count == 0)
        name->known = name->fresh;
    answer_waiting(name);
    if (HASH_COUNT(names) > NAMES_MAX)
        forget_oldest_idle();
}

static bool ask(struct event_base *loop, struct name *name)
{
    name->finished_fd = thread_count < THREADS_MAX ? eventfd(0, EFD_CLOEXEC) : -1;
    if (name->finished_fd < 0)
        return false;
    if (!thread_start(nullptr, "resolver", look_up, name)) {
        close(name->finished_fd);
        return false;
    }
    thread_count++;
    name->asked_at = clock_now();
    name->finished = task_on_readable(loop, name->finished_fd, on_finished, name);
    return true;
}

static void wait_for_name(struct event_base *loop, struct lookup *lookup, struct name *name)
{
    lookup->name = name;
    lookup->answer = name->known;
    DL_APPEND(name->waiting, lookup);
    if (!name->finished && !ask(loop, name)) {
        error_set(&name->known.error, "cannot resolve %s: too many lookups are under way", name->address);
        answer_waiting(name);
    } else if (name->known.count > 0) {
        task_at(lookup->ready, name->asked_at + PATIENCE_MS);
    }
}

static void on_ready(void *context)
{
    struct lookup lookup = *(struct lookup *)context;
    net_cancel(context);
    lookup.done(lookup.context, &lookup.answer);
}

static bool needs_resolver(const char *address)
{
    char host[ADDRESS_SIZE];
    uint16_t port = 0;
    struct error malformed;
    struct in6_addr ip;
    return net_split(address, host, &port, &malformed) && inet_pton(AF_INET, host, &ip) != 1 &&
           inet_pton(AF_INET6, host, &ip) != 1;
}

struct lookup *net_resolve(struct event_base *loop, const char *address,
                           void (*done)(void *context, const struct resolved *), void *context)
{
    struct lookup *lookup = memory_new(1, sizeof *lookup);
    lookup->done = done;
    lookup->context = context;
    lookup->ready = task_new(loop, on_ready, lookup);
    if (needs_resolver(address)) {
        wait_for_name(loop, lookup, use_name(address));
    } else {
        net_resolve_now(address, &lookup->answer);
        task_soon(lookup->ready);
    }
    return lookup;
}

void net_cancel(struct lookup *lookup)
{
    if (!lookup)
        return;
    stop_waiting(lookup);
    task_free(lookup->ready);
    free(lookup);
}
