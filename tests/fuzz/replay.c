/* Runs a target without libFuzzer. A seed that has stopped making sense would leave the fuzzer at the door.
 */
#include "core/base/memory.h"
#include "support/target.h"

#include <stdio.h>
#include <stdlib.h>

static unsigned seed_count, refused_count;

static void replay(struct bytes seed)
{
    if (!target_take(seed)) {
        fprintf(stderr, "seed %u was refused\n", seed_count);
        refused_count++;
    }
    seed_count++;
    uint8_t *half = memory_copy(seed.data, seed.size / 2);
    target_take((struct bytes){half, seed.size / 2});
    free(half);
}

int main(void)
{
    target_seeds(replay);
    printf("%u seeds\n", seed_count);
    return seed_count > 0 && refused_count == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
