/* Addresses as users write them: host:port, or [IPv6]:port. */
#pragma once

#include "core/base/error.h"

struct host_port {
    char host[256]; /* with no brackets, in lower case */
    uint16_t port;
};

/* The two parts as they are written, but for the brackets. Checks only that there are two. */
bool address_split(const char *text, struct bytes *host, struct bytes *port);
bool address_parse(struct host_port *address, const char *text, struct error *error);
void address_format(char out[ADDRESS_SIZE], const struct host_port *address);
/* The PATH of unix:PATH, or NULL. */
const char *address_socket_path(const char *text);
/* Whether only this machine can reach it: unix:PATH, localhost, 127.0.0.0/8 or ::1. Resolves nothing. */
bool address_is_local(const char *text);
/* 0.0.0.0 or :: */
bool address_is_wildcard(const struct host_port *address);
