/* Lets a hearsayd that was built with a recent nng run on one before 1.8. This is the one call that a build
 * for those leaves out. */
#include <stdint.h>

// NOLINTNEXTLINE(misc-use-internal-linkage): hearsayd calls it
void nng_init_set_parameter(int, uint64_t)
{
}
