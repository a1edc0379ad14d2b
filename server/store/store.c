/* Once the store has begun, the worker owns the state file. A write travels to it as a job, and comes back
 * through the mailbox with its result. */
#include "store/store.h"

#include "core/base/memory.h"
#include "hub/task.h"
#include "store/history_file.h"
#include "store/state_file.h"
#include "store/worker.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    /* Tidying takes fsyncs of its own, so it waits until writes have stopped. */
    QUIET_MS = 1000,
    UNTIDY_WRITES_MAX = 16,
};

struct job {
    struct letter letter;
    const char *key; /* NULL: tidy the file */
    struct bytes value;
    uint64_t sequence;
    struct error error;
};

struct store {
    struct store_setup setup;
    struct directory directory;
    struct state_file state;
    uint64_t generation;
    struct history_file *history;
    struct letter *queued;
    struct worker *worker;
    struct mailbox *results;
    unsigned untidy_writes;
    struct task *tidy;
};

static bool commit(struct state_file *state, const struct letter *jobs, struct error *error)
{
    bool put = state_file_begin(state, error);
    for (; put && jobs; jobs = jobs->next) {
        const struct job *job = (const struct job *)jobs;
        put = !job->key || state_file_put(state, job->key, job->value, error);
    }
    return state_file_end(state, put, error);
}

static void work(void *context, struct letter *jobs)
{
    struct store *store = context;
    struct error error;
    bool only_tidying = !jobs->next && !((struct job *)jobs)->key;
    if (only_tidying)
        state_file_tidy(&store->state);
    bool failed = !only_tidying && !commit(&store->state, jobs, &error);
    for (struct letter *next; jobs; jobs = next) {
        next = jobs->next;
        if (failed)
            ((struct job *)jobs)->error = error;
        mailbox_post(store->results, jobs);
    }
    /* On a full disk, this lets the next commit reuse the log's space. */
    if (failed)
        state_file_tidy(&store->state);
}

static void on_result(void *context, struct letter *letter)
{
    struct store *store = context;
    struct job *job = (struct job *)letter;
    if (job->key) {
        if (++store->untidy_writes > UNTIDY_WRITES_MAX)
            task_after(store->tidy, QUIET_MS);
        store->setup.written(store->setup.context, job->sequence,
                             job->error.text[0] ? job->error.text : nullptr);
    }
    free(job);
}

static void on_quiet(void *context)
{
    struct store *store = context;
    struct job *job = memory_new(1, sizeof *job);
    DL_APPEND(store->queued, &job->letter);
    store->untidy_writes = 0;
    store_flush(store);
}

struct store *store_open(const struct store_setup *setup, struct error *error)
{
    /* By default each database reserves many pages at once, and these are both small. */
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, nullptr, 0, 0);
    /* Its statistics take a lock that the two threads would share. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    struct store *store = memory_new(1, sizeof *store);
    store->setup = *setup;
    store->results = mailbox_new(setup->loop, on_result, store);
    store->tidy = task_new(setup->loop, on_quiet, store);
    store->history = history_file_new(setup->loop, &store->directory);
    if (!directory_open(&store->directory, setup->directory, error) ||
        !state_file_open(&store->state, &store->directory, setup->cluster, setup->name, error)) {
        store_close(store);
        return nullptr;
    }
    store->generation = store->state.generation + 1;
    return store;
}

void store_close(struct store *store)
{
    if (store->worker)
        store_flush(store);
    worker_free(store->worker);
    history_file_free(store->history);
    state_file_close(&store->state);
    directory_close(&store->directory);
    task_free(store->tidy);
    mailbox_free(store->results);
    free(store);
}

member_id store_id(const struct store *store)
{
    return store->state.id;
}

uint64_t store_generation(const struct store *store)
{
    return store->generation;
}

bool store_read(struct store *store,
                bool (*restore)(void *context, const char *key, struct bytes value, struct error *error),
                void *context, struct error *error)
{
    return state_file_read(&store->state, restore, context, error);
}

void store_read_history(struct store *store, void (*restore)(void *context, const struct history_entry *),
                        void *context)
{
    history_file_read(store->history, restore, context);
}

bool store_begin(struct store *store, struct error *error)
{
    if (!state_file_store_generation(&store->state, store->generation, error))
        return false;
    store->worker = worker_new("store", work, store);
    return store->worker || error_set(error, "cannot start a thread");
}

void store_write(struct store *store, uint64_t sequence, const char *key, struct bytes value)
{
    size_t key_size = strlen(key) + 1;
    struct job *job = memory_new(1, sizeof *job + key_size + value.size);
    uint8_t *data = mempcpy(job + 1, key, key_size);
    if (value.size > 0)
        memcpy(data, value.data, value.size);
    *job = (struct job){.key = (const char *)(job + 1), .value = {data, value.size}, .sequence = sequence};
    DL_APPEND(store->queued, &job->letter);
}

void store_flush(struct store *store)
{
    worker_give(store->worker, &store->queued);
}

void store_add_history(struct store *store, const struct history_entry *entry)
{
    history_file_add(store->history, entry);
}
