#include "drivers/redis/info.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

const char *info_find(const char *info, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = strstr(info, name); at; at = strstr(at + 1, name))
        if ((at == info || at[-1] == '\n') && at[size] == ':')
            return at + size + 1;
    return "";
}

size_t info_length(const char *value)
{
    return strcspn(value, "\r\n");
}

bool info_is(const char *info, const char *name, const char *value)
{
    const char *found = info_find(info, name);
    return info_length(found) == strlen(value) && strncmp(found, value, strlen(value)) == 0;
}

static uint64_t number(const char *text)
{
    return isdigit((unsigned char)*text) ? strtoull(text, nullptr, 10) : 0;
}

uint64_t info_number(const char *info, const char *name)
{
    return number(info_find(info, name));
}

uint64_t info_part(const char *value, const char *key)
{
    size_t size = strlen(key);
    for (const char *part = value;; part++) {
        if (strncmp(part, key, size) == 0 && part[size] == '=')
            return number(part + size + 1);
        part += strcspn(part, ",\r\n");
        if (*part != ',')
            return 0;
    }
}

uint64_t info_id(const char *info, const char *name)
{
    const char *id = info_find(info, name);
    size_t size = info_length(id);
    return strspn(id, "0") == size ? 0 : XXH3_64bits(id, size);
}
