#include "hub/json_text.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#include <stdlib.h>

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char *ascii = memory_copy_text(text);
    text_make_printable(ascii);
    string = json_string(ascii);
    free(ascii);
    return string;
}
