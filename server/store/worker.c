#include "store/worker.h"

#include "core/base/memory.h"
#include "hub/thread.h"

#include <stdlib.h>
#include <utlist.h>

struct worker {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct letter *jobs;
    bool stopping;
    void (*work)(void *context, struct letter *jobs);
    void *context;
};

static struct letter *await_jobs(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    while (!worker->jobs && !worker->stopping)
        pthread_cond_wait(&worker->changed, &worker->lock);
    struct letter *jobs = worker->jobs;
    worker->jobs = nullptr;
    pthread_mutex_unlock(&worker->lock);
    return jobs;
}

static void *run(void *context)
{
    struct worker *worker = context;
    for (struct letter *jobs; (jobs = await_jobs(worker));)
        worker->work(worker->context, jobs);
    return nullptr;
}

struct worker *worker_new(const char *name, void (*work)(void *context, struct letter *jobs), void *context)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    *worker = (struct worker){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .work = work,
                              .context = context};
    if (thread_start(&worker->thread, name, run, worker))
        return worker;
    free(worker);
    return nullptr;
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->changed);
    pthread_join(worker->thread, nullptr);
    free(worker);
}

void worker_give(struct worker *worker, struct letter **jobs)
{
    if (!*jobs)
        return;
    pthread_mutex_lock(&worker->lock);
    DL_CONCAT(worker->jobs, *jobs);
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->changed);
    *jobs = nullptr;
}
