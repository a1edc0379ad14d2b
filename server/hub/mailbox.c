#include "hub/mailbox.h"

#include "core/base/memory.h"
#include "hub/task.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

struct mailbox {
    pthread_mutex_t lock;
    struct letter *letters;
    int bell;
    struct task *rung;
    void (*receive)(void *context, struct letter *);
    void *context;
};

static void on_rung(void *context)
{
    struct mailbox *mailbox = context;
    eventfd_t count = 0;
    eventfd_read(mailbox->bell, &count);
    mailbox_drain(mailbox);
}

struct mailbox *mailbox_new(struct event_base *loop, void (*receive)(void *context, struct letter *),
                            void *context)
{
    struct mailbox *mailbox = memory_new(1, sizeof *mailbox);
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .receive = receive, .context = context};
    mailbox->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (mailbox->bell < 0)
        abort();
    mailbox->rung = task_on_readable(loop, mailbox->bell, on_rung, mailbox);
    return mailbox;
}

void mailbox_free(struct mailbox *mailbox)
{
    for (struct letter *letter = mailbox->letters, *next; letter; letter = next) {
        next = letter->next;
        free(letter);
    }
    task_free(mailbox->rung);
    close(mailbox->bell);
    free(mailbox);
}

void mailbox_post(struct mailbox *mailbox, struct letter *letter)
{
    pthread_mutex_lock(&mailbox->lock);
    bool first = !mailbox->letters;
    DL_APPEND(mailbox->letters, letter);
    pthread_mutex_unlock(&mailbox->lock);
    if (first)
        eventfd_write(mailbox->bell, 1);
}

void mailbox_drain(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    struct letter *letter = mailbox->letters;
    mailbox->letters = nullptr;
    pthread_mutex_unlock(&mailbox->lock);
    for (struct letter *next; letter; letter = next) {
        next = letter->next;
        mailbox->receive(mailbox->context, letter);
    }
}
