#include "rpc/services/resume_token.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    TOKEN_SIZE = 3 * 17
};

char *resume_token_write(const struct resume_token *token, struct arena *arena)
{
    char *text = arena_new(arena, TOKEN_SIZE, 1);
    text_format(text, TOKEN_SIZE, "%" PRIx64 ".%" PRIx64 ".%" PRIx64, token->source, token->position,
                token->unix_us);
    return text;
}

static bool read_number(const char **text, uint64_t *number, char separator)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    char *end = nullptr;
    *number = strtoull(*text, &end, 16);
    *text = end + 1;
    return *end == separator;
}

bool resume_token_read(struct resume_token *token, const char *text, struct rpc_call *call)
{
    *token = (struct resume_token){};
    if (text[0] == '\0' ||
        (read_number(&text, &token->source, '.') && read_number(&text, &token->position, '.') &&
         read_number(&text, &token->unix_us, '\0')))
        return true;
    rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "the token is not one that this call gave out");
    return false;
}
