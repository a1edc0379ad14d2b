#include "drivers/driver.h"

#include "config/settings.h"
#include "drivers/app/app.h"
#include "drivers/exec/exec.h"
#include "drivers/postgres/postgres.h"
#include "drivers/redis/redis.h"

typedef struct driver *driver_maker(const struct driver_host *, const struct settings *, struct error *);

static driver_maker *const makers[] = {
    [DRIVER_REDIS] = redis_driver_new,
    [DRIVER_POSTGRES] = postgres_driver_new,
    [DRIVER_EXEC] = exec_driver_new,
    [DRIVER_APP] = app_driver_new,
};

struct driver *driver_new(const struct driver_host *host, const struct settings *settings,
                          struct error *error)
{
    return makers[settings->shard->config.driver](host, settings, error);
}
