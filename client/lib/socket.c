#include "client/lib/socket.h"

#include "config/address.h"
#include "hub/clock.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

bool socket_address_check(const char *address, struct error *error)
{
    struct host_port parts;
    struct sockaddr_un local;
    const char *path = address_socket_path(address);
    if (!path)
        return address_parse(&parts, address, error);
    if (*path == '\0' || strlen(path) >= sizeof local.sun_path)
        return error_set(error, "the path of a unix socket must have 1 to %zu bytes",
                         sizeof local.sun_path - 1);
    return true;
}

static bool wait_until_ready(int fd, short events, instant_ms deadline)
{
    for (;;) {
        duration_ms left = deadline - clock_now();
        int wait_ms = left > INT_MAX ? INT_MAX : (int)(left > 0 ? left : 0);
        if (poll(&(struct pollfd){.fd = fd, .events = events}, 1, wait_ms) > 0)
            return true;
        if (left <= 0)
            return false;
    }
}

/* 0, or the errno. */
static int finish_connecting(int fd, instant_ms deadline)
{
    int cause = ETIMEDOUT;
    if (wait_until_ready(fd, POLLOUT, deadline))
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    return cause;
}

static int connect_to(const struct sockaddr *peer, socklen_t size, instant_ms deadline, struct error *error)
{
    int fd = socket(peer->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = fd < 0 || connect(fd, peer, size) != 0 ? errno : 0;
    if (cause == EINPROGRESS)
        cause = finish_connecting(fd, deadline);
    if (cause == 0)
        return fd;
    error_set(error, "%s", strerror(cause));
    if (fd >= 0)
        close(fd);
    return -1;
}

static int connect_by_path(const char *path, instant_ms deadline, struct error *error)
{
    struct sockaddr_un peer = {.sun_family = AF_UNIX};
    text_copy(peer.sun_path, sizeof peer.sun_path, path);
    return connect_to((const struct sockaddr *)&peer, sizeof peer, deadline, error);
}

static int connect_by_host(const struct host_port *parts, instant_ms deadline, struct error *error)
{
    char port[8];
    text_format(port, sizeof port, "%u", parts->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int failure = getaddrinfo(parts->host, port, &hints, &found);
    if (failure) {
        error_set(error, "%s", gai_strerror(failure));
        return -1;
    }
    int fd = -1;
    for (const struct addrinfo *peer = found; peer && fd < 0; peer = peer->ai_next) {
        /* A black hole leaves time for the name's other addresses. */
        instant_ms limit = peer->ai_next ? deadline - (deadline - clock_now()) / 2 : deadline;
        fd = connect_to(peer->ai_addr, peer->ai_addrlen, limit, error);
    }
    freeaddrinfo(found);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

int socket_connect(const char *address, instant_ms deadline, struct error *error)
{
    struct host_port parts;
    const char *path = address_socket_path(address);
    if (path)
        return connect_by_path(path, deadline, error);
    return address_parse(&parts, address, error) ? connect_by_host(&parts, deadline, error) : -1;
}

bool socket_write(int fd, struct bytes data, instant_ms deadline, struct error *error)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t sent = send(fd, data.data + done, data.size - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN)
            return error_set(error, "%s", strerror(errno));
        else if (!wait_until_ready(fd, POLLOUT, deadline))
            return error_set(error, "it has stopped reading");
    }
    return true;
}

ssize_t socket_read(int fd, uint8_t *out, size_t size, instant_ms deadline, struct error *error)
{
    while (wait_until_ready(fd, POLLIN, deadline)) {
        ssize_t received = recv(fd, out, size, 0);
        if (received > 0)
            return received;
        if (received == 0 || errno != EAGAIN) {
            error_set(error, "%s", received == 0 ? "it closed the connection" : strerror(errno));
            return -1;
        }
    }
    return 0;
}
