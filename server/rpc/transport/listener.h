/* Accepts connections a few at a time, so that a flood of them cannot hold the loop. */
#pragma once

struct event_base;

/* Takes over the socket. `accepted` takes over each new one, which is non-blocking. */
struct listener *listener_new(struct event_base *loop, int fd, void (*accepted)(void *context, int fd),
                              void *context);
/* Closes the socket, and removes its file if it has one. NULL is allowed. */
void listener_free(struct listener *listener);
