/* Carries letters from any thread to the loop, in order. */
#pragma once

struct event_base;

/* The first field of whatever is posted. */
struct letter {
    struct letter *prev, *next;
};

/* `receive` runs at PRIORITY_PROTOCOL, and owns the letter. */
struct mailbox *mailbox_new(struct event_base *loop, void (*receive)(void *context, struct letter *),
                            void *context);
/* Once nobody posts any more. Letters that were not received are released with free(). */
void mailbox_free(struct mailbox *mailbox);

void mailbox_post(struct mailbox *mailbox, struct letter *letter);
/* Receives what is waiting now, ahead of the loop. */
void mailbox_drain(struct mailbox *mailbox);
