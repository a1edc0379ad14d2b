#include "client/lib/status.h"

bool status_set(struct hearsay_status *status, enum hearsay_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(status->message, sizeof status->message, format, arguments);
    va_end(arguments);
    status->code = code;
    return false;
}

bool status_ok(struct hearsay_status *status)
{
    status->code = HEARSAY_OK;
    status->message[0] = '\0';
    return true;
}
