/* Threads for what must not block the loop. */
#pragma once

#include <pthread.h>

/* The thread takes no signal and has a small stack. With a NULL `joinable` it is detached. */
bool thread_start(pthread_t *joinable, const char *name, void *(*run)(void *), void *context);
