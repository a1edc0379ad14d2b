#include "support/target.h"

#include "core/base/memory.h"

#include <string.h>

struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

char *text_of(struct bytes bytes)
{
    char *text = memory_new(bytes.size + 1, 1);
    if (bytes.size)
        memcpy(text, bytes.data, bytes.size);
    return text;
}

struct bytes bytes_take(struct bytes *input, size_t size)
{
    struct bytes front = {input->data, size < input->size ? size : input->size};
    if (front.size)
        *input = (struct bytes){input->data + front.size, input->size - front.size};
    return front;
}

uint8_t bytes_take_one(struct bytes *input)
{
    struct bytes front = bytes_take(input, 1);
    return front.size ? *front.data : 0;
}
