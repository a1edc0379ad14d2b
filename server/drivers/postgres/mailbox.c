#include "drivers/postgres/mailbox.h"

#include "hub/clock.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool mailbox_init(struct mailbox *mailbox, struct error *error)
{
    pthread_mutex_init(&mailbox->lock, nullptr);
    mailbox->brief_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    mailbox->observation_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return (mailbox->brief_fd >= 0 && mailbox->observation_fd >= 0) ||
           error_set(error, "cannot make an eventfd: %m");
}

void mailbox_fini(struct mailbox *mailbox)
{
    close(mailbox->brief_fd);
    close(mailbox->observation_fd);
    pthread_mutex_destroy(&mailbox->lock);
    explicit_bzero(&mailbox->brief.options, sizeof mailbox->brief.options);
}

void waiter_take_brief(struct waiter *waiter, struct brief *brief)
{
    eventfd_t count = 0;
    eventfd_read(waiter->mailbox->brief_fd, &count);
    pthread_mutex_lock(&waiter->mailbox->lock);
    *brief = waiter->mailbox->brief;
    pthread_mutex_unlock(&waiter->mailbox->lock);
    waiter->errand = brief->errand;
}

void waiter_publish(struct waiter *waiter, const struct observation *observation)
{
    pthread_mutex_lock(&waiter->mailbox->lock);
    waiter->mailbox->observation = *observation;
    waiter->mailbox->hint[0] = '\0';
    pthread_mutex_unlock(&waiter->mailbox->lock);
    eventfd_write(waiter->mailbox->observation_fd, 1);
}

void waiter_hint(struct waiter *waiter, const char *hint)
{
    pthread_mutex_lock(&waiter->mailbox->lock);
    text_copy(waiter->mailbox->hint, TEXT_SIZE, hint);
    pthread_mutex_unlock(&waiter->mailbox->lock);
}

bool waiter_overtaken(struct waiter *waiter)
{
    pthread_mutex_lock(&waiter->mailbox->lock);
    bool overtaken = waiter->mailbox->brief.errand != waiter->errand;
    pthread_mutex_unlock(&waiter->mailbox->lock);
    return overtaken;
}

bool waiter_await(struct waiter *waiter, int fd, short events, instant_ms deadline, duration_ms grace_ms)
{
    struct pollfd fds[] = {
        {fd, events, 0}, {waiter->alarm_fd, POLLIN, 0}, {waiter->mailbox->brief_fd, POLLIN, 0}};
    eventfd_t news = 0;
    for (instant_ms now = clock_now(); now < deadline && !fds[0].revents && !fds[1].revents;
         now = clock_now()) {
        if (fds[2].revents)
            eventfd_read(fds[2].fd, &news);
        if (now + grace_ms < deadline && waiter_overtaken(waiter))
            deadline = now + grace_ms;
        poll(fds, COUNT_OF(fds), (int)(deadline - now));
    }
    if (news) /* Put back, so that the next rest ends at once. */
        eventfd_write(fds[2].fd, 1);
    return fds[0].revents != 0;
}

void waiter_rest(struct waiter *waiter, int64_t duration_us)
{
    struct pollfd fds[] = {{waiter->alarm_fd, POLLIN, 0}, {waiter->mailbox->brief_fd, POLLIN, 0}};
    struct timespec span = {duration_us / 1000000, duration_us % 1000000 * 1000};
    ppoll(fds, COUNT_OF(fds), &span, nullptr);
}
