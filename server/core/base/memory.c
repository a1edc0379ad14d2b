#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

static void *or_abort(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

void *memory_new(size_t count, size_t size)
{
    return or_abort(calloc(count ? count : 1, size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return or_abort(reallocarray(memory, count ? count : 1, size));
}

void *memory_copy(const void *memory, size_t size)
{
    void *copy = memory_new(size, 1);
    return size ? memcpy(copy, memory, size) : copy;
}

char *memory_copy_text(const char *text)
{
    return or_abort(strdup(text));
}
