#include "drivers/postgres/libpq.h"

#include <dlfcn.h>
#include <string.h>

struct libpq libpq;

#define LIBPQ_ROW(name) {#name, &libpq.name},
static const struct {
    const char *name;
    void *field;
} functions[] = {LIBPQ_FUNCTIONS(LIBPQ_ROW)};

bool libpq_load(struct error *error)
{
    void *library = dlopen("libpq.so.5", RTLD_LAZY);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *function = library ? dlsym(library, functions[i].name) : nullptr;
        if (!function)
            return error_set(error, "the postgres driver needs libpq: %s", dlerror());
        memcpy(functions[i].field, &function, sizeof function);
    }
    return true;
}
