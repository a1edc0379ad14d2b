#include "config/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define LABEL DIGITS "abcdefghijklmnopqrstuvwxyz-_."

static bool only(const char *text, const char *allowed)
{
    return text[0] && strspn(text, allowed) == strlen(text);
}

/* Rewrites it in its shortest form, so that equal addresses are equal text. A %scope keeps its case. */
static bool tidy_ipv6(char *host, size_t size)
{
    char scope[NAME_SIZE] = "";
    char *end = strchrnul(host, '%');
    text_copy(scope, sizeof scope, end);
    *end = '\0';
    struct in6_addr ip;
    if (inet_pton(AF_INET6, host, &ip) != 1 ||
        (scope[0] && !only(scope + 1, LABEL "ABCDEFGHIJKLMNOPQRSTUVWXYZ")))
        return false;
    inet_ntop(AF_INET6, &ip, host, (socklen_t)size);
    text_append(host, size, "%s", scope);
    return true;
}

static bool tidy_name_or_ipv4(char *host)
{
    for (char *letter = host; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    /* A resolver would take 10.0.1 and 10.0.0.010 for addresses that nobody meant. */
    struct in_addr ip;
    return only(host, DIGITS ".") ? inet_pton(AF_INET, host, &ip) == 1 : only(host, LABEL);
}

bool address_split(const char *text, struct bytes *host, struct bytes *port)
{
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text || strchr(colon, ']'))
        return false;
    bool bracketed = text[0] == '[' && colon[-1] == ']';
    *host = (struct bytes){(const uint8_t *)text + bracketed, (size_t)(colon - text) - (bracketed ? 2 : 0)};
    *port = (struct bytes){(const uint8_t *)colon + 1, strlen(colon + 1)};
    return true;
}

bool address_parse(struct host_port *address, const char *text, struct error *error)
{
    struct bytes host, digits;
    if (strstr(text, "://"))
        return error_set(error, "write host:port, with no scheme");
    if (!address_split(text, &host, &digits))
        return error_set(error, "write host:port, such as 10.0.0.1:7400");
    const char *number = (const char *)digits.data;
    unsigned long port = only(number, DIGITS) ? strtoul(number, nullptr, 10) : 0;
    if (port < 1 || port > UINT16_MAX)
        return error_set(error, "a port is a number from 1 to 65535");
    address->port = (uint16_t)port;

    if (host.size >= sizeof address->host)
        return error_set(error, "the host name is too long");
    *(char *)mempcpy(address->host, host.data, host.size) = '\0';
    bool bracketed = (const char *)host.data != text;
    if (!bracketed && strchr(address->host, ':'))
        return error_set(error, "an IPv6 address goes in brackets, such as \"[fd00::1]:7400\"");
    if (bracketed ? !tidy_ipv6(address->host, sizeof address->host) : !tidy_name_or_ipv4(address->host))
        return error_set(error, "the host is neither an IP address nor a host name");
    return true;
}

void address_format(char out[ADDRESS_SIZE], const struct host_port *address)
{
    text_format(out, ADDRESS_SIZE, strchr(address->host, ':') ? "[%s]:%u" : "%s:%u", address->host,
                address->port);
}

const char *address_socket_path(const char *text)
{
    static const char scheme[] = "unix:";
    return strncmp(text, scheme, strlen(scheme)) == 0 ? text + strlen(scheme) : nullptr;
}

bool address_is_local(const char *text)
{
    struct host_port address = {};
    struct error ignored;
    if (address_socket_path(text))
        return true;
    if (!address_parse(&address, text, &ignored))
        return false;
    if (only(address.host, DIGITS "."))
        return strncmp(address.host, "127.", 4) == 0;
    return strcmp(address.host, "localhost") == 0 || strcmp(address.host, "::1") == 0;
}

bool address_is_wildcard(const struct host_port *address)
{
    return strcmp(address->host, "0.0.0.0") == 0 || strcmp(address->host, "::") == 0;
}
