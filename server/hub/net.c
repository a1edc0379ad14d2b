#include "hub/net.h"

#include "config/address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

bool net_split(const char *address, char host[ADDRESS_SIZE], uint16_t *port, struct error *error)
{
    struct host_port parsed;
    if (!address_parse(&parsed, address, error))
        return error_wrap(error, "\"%s\" is not an address", address);
    text_copy(host, ADDRESS_SIZE, parsed.host);
    *port = parsed.port;
    return true;
}

void net_join(char address[ADDRESS_SIZE], const char *host, uint16_t port)
{
    struct host_port parts = {.port = port};
    text_copy(parts.host, sizeof parts.host, host);
    address_format(address, &parts);
}

static void add_family(struct resolved *resolved, const struct addrinfo *list, int family, uint16_t port)
{
    for (; list && resolved->count < RESOLVED_MAX; list = list->ai_next) {
        if (list->ai_family != family)
            continue;
        struct endpoint *endpoint = &resolved->endpoints[resolved->count++];
        *endpoint = (struct endpoint){.size = list->ai_addrlen, .port = port};
        memcpy(&endpoint->socket, list->ai_addr, list->ai_addrlen);
        getnameinfo(list->ai_addr, list->ai_addrlen, endpoint->ip, sizeof endpoint->ip, nullptr, 0,
                    NI_NUMERICHOST);
    }
}

bool net_resolve_now(const char *address, struct resolved *resolved)
{
    char host[ADDRESS_SIZE];
    uint16_t port = 0;
    resolved->count = 0;
    if (!net_split(address, host, &port, &resolved->error))
        return false;
    struct addrinfo *list = nullptr;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, strrchr(address, ':') + 1, &hints, &list);
    if (status != 0)
        return error_set(&resolved->error, "cannot resolve %s: %s", host, gai_strerror(status));
    add_family(resolved, list, AF_INET, port);
    add_family(resolved, list, AF_INET6, port);
    freeaddrinfo(list);
    return resolved->count > 0 || error_set(&resolved->error, "%s has no IP address", host);
}

bool net_listen_failed(struct error *error, const char *address, int cause)
{
    const char *why = strerror(cause);
    if (cause == EADDRINUSE)
        why = "it is already in use. Stop the program that holds it, or choose another";
    if (cause == EADDRNOTAVAIL)
        why = "it is not an address of this machine";
    return error_set(error, "cannot listen on %s: %s", address, why);
}

static int open_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int listen_on(int fd, const struct sockaddr *where, socklen_t size, const char *address,
                     struct error *error)
{
    if (fd >= 0 && bind(fd, where, size) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    net_listen_failed(error, address, errno);
    if (fd >= 0)
        close(fd);
    return -1;
}

static void remove_if_abandoned(const struct sockaddr_un *where)
{
    struct stat status;
    if (lstat(where->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    int probe = open_socket(AF_UNIX);
    if (probe < 0)
        return;
    if (connect(probe, (const struct sockaddr *)where, sizeof *where) != 0 && errno == ECONNREFUSED)
        unlink(where->sun_path);
    close(probe);
}

static int listen_unix(const char *address, struct error *error)
{
    const char *path = address_socket_path(address);
    struct sockaddr_un where = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof where.sun_path) {
        net_listen_failed(error, address, ENAMETOOLONG);
        return -1;
    }
    text_copy(where.sun_path, sizeof where.sun_path, path);
    remove_if_abandoned(&where);
    int fd = open_socket(AF_UNIX);
    /* Linux gives the file the socket's mode, so it is never open to others, even for an instant. */
    if (fd >= 0)
        fchmod(fd, S_IRUSR | S_IWUSR);
    return listen_on(fd, (const struct sockaddr *)&where, sizeof where, address, error);
}

int net_listen(const char *address, struct error *error)
{
    if (address_socket_path(address))
        return listen_unix(address, error);
    struct resolved resolved;
    if (!net_resolve_now(address, &resolved)) {
        error_set(error, "cannot listen on %s: %s", address, resolved.error.text);
        return -1;
    }
    const struct endpoint *endpoint = &resolved.endpoints[0];
    int fd = open_socket(endpoint->socket.any.sa_family);
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
    return listen_on(fd, &endpoint->socket.any, endpoint->size, address, error);
}
