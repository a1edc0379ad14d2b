/* Stream sockets with deadlines, which never raise SIGPIPE. */
#pragma once

#include "core/base/error.h"

#include <sys/types.h>

bool socket_address_check(const char *address, struct error *error);

/* -1 on failure. */
int socket_connect(const char *address, instant_ms deadline, struct error *error);
bool socket_write(int fd, struct bytes data, instant_ms deadline, struct error *error);
/* How many bytes arrived: 0 if none did by the deadline, and -1 if none ever will. */
ssize_t socket_read(int fd, uint8_t *out, size_t size, instant_ms deadline, struct error *error);
