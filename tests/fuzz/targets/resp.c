/* Requests to the Sentinel listener. */
#include "mesh/sentinel/resp.h"
#include "support/target.h"

#include <assert.h>

bool target_take(struct bytes input)
{
    struct resp_request request;
    struct error error;
    while (input.size > 0 && resp_parse(input, &request, &error) == RESP_COMPLETE) {
        assert(request.size > 0 && request.size <= input.size && request.count <= RESP_WORDS_MAX);
        for (size_t i = 0; i < request.count; i++) {
            char word[NAME_SIZE];
            resp_word_copy(word, sizeof word, request.words[i]);
            assert(!*word || resp_word_is(request.words[i], word));
        }
        /* However the network cuts it, no part of a request may pass for one. */
        struct bytes whole = bytes_take(&input, request.size);
        assert(resp_parse((struct bytes){whole.data, whole.size - 1}, &request, &error) == RESP_INCOMPLETE);
    }
    return input.size == 0;
}

void target_seeds(void (*add)(struct bytes seed))
{
    add(bytes_of("*2\r\n$5\r\nHELLO\r\n$1\r\n3\r\n*2\r\n$8\r\nSENTINEL\r\n$7\r\nMASTERS\r\n"));
    add(bytes_of("SENTINEL get-master-addr-by-name cache\r\n\r\nPING\n"));
}
