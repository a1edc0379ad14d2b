#include "hub/random.h"

#include <stdlib.h>
#include <unistd.h>

void random_fill(void *out, size_t size)
{
    if (getentropy(out, size) != 0)
        abort();
}

uint64_t random_id(void)
{
    uint64_t id = 0;
    while (id == 0)
        random_fill(&id, sizeof id);
    return id;
}
