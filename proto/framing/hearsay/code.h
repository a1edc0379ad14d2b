/* gRPC's status codes. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum hearsay_code {
    HEARSAY_OK,
    HEARSAY_CANCELLED,
    HEARSAY_UNKNOWN,
    HEARSAY_INVALID_ARGUMENT,
    HEARSAY_DEADLINE_EXCEEDED,
    HEARSAY_NOT_FOUND,
    HEARSAY_ALREADY_EXISTS,
    HEARSAY_PERMISSION_DENIED,
    HEARSAY_RESOURCE_EXHAUSTED,
    HEARSAY_FAILED_PRECONDITION,
    HEARSAY_ABORTED,
    HEARSAY_OUT_OF_RANGE,
    HEARSAY_UNIMPLEMENTED,
    HEARSAY_INTERNAL,
    HEARSAY_UNAVAILABLE,
    HEARSAY_DATA_LOSS,
    HEARSAY_UNAUTHENTICATED,
};

/* "NOT_FOUND". A literal. */
const char *hearsay_code_name(enum hearsay_code code);

#ifdef __cplusplus
}
#endif
