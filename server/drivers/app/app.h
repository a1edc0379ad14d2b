/* The driver for an application that attaches itself. It knows nothing of the transport. */
#pragma once

#include "drivers/driver.h"
#include "drivers/report/report.h"

struct driver *app_driver_new(const struct driver_host *host, const struct settings *settings,
                              struct error *error);

/* NULL for any other driver, and for NULL. */
struct app *app_of(struct driver *driver);

/* Times that are named `own` are readings of the application's clock. */
struct app_report {
    struct report service; /* but for its role; SERVICE_DOWN is its last word */
    int64_t own_now_ms;
    int64_t own_lease_end_ms;
    uint64_t obeyed; /* the serial of an assignment */
};

struct assignment {
    uint64_t serial;
    enum role role; /* ROLE_UNTOUCHED: carry on, on whatever is left of the lease */
    const struct order *order;
    int64_t own_lease_end_ms; /* for ROLE_PRIMARY */
    duration_ms report_interval_ms;
};

/* Stands for one stream. */
struct app_stream {
    void (*assign)(struct app_stream *stream, const struct assignment *assignment);
    /* Another stream has taken its place, or the driver is gone. */
    void (*dismiss)(struct app_stream *stream);
};

enum app_verdict {
    APP_ACCEPTED,
    APP_INVALID,
    APP_OCCUPIED
};

/* The first report that is accepted attaches the stream. */
enum app_verdict app_report(struct app *app, struct app_stream *stream, const struct app_report *report,
                            struct error *error);
void app_stream_closed(struct app *app, struct app_stream *stream);
