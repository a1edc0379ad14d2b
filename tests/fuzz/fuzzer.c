/* libFuzzer's entry points. The seeds go into the directory that HEARSAY_CORPUS names. */
#include "core/base/text.h"
#include "support/target.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char *corpus;

static void write_seed(struct bytes seed)
{
    static unsigned count;
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/seed-%u", corpus, count++);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(seed.data, 1, seed.size, file) != seed.size || fclose(file) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

// NOLINTNEXTLINE(misc-use-internal-linkage): libFuzzer calls it
int LLVMFuzzerInitialize(int *, char ***)
{
    corpus = getenv("HEARSAY_CORPUS");
    if (corpus)
        target_seeds(write_seed);
    return 0;
}

// NOLINTNEXTLINE(misc-use-internal-linkage): libFuzzer calls it
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target_take((struct bytes){data, size});
    return 0;
}
