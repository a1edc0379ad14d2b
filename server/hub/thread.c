#include "hub/thread.h"

#include <signal.h>

enum {
    STACK_SIZE = 512 * 1024
};

bool thread_start(pthread_t *joinable, const char *name, void *(*run)(void *), void *context)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    pthread_attr_destroy(&attributes);
    if (!started)
        return false;
    pthread_setname_np(thread, name);
    if (joinable)
        *joinable = thread;
    else
        pthread_detach(thread);
    return true;
}
