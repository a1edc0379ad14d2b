/* The text of an INFO reply: lines of name:value. */
#pragma once

#include "core/base/types.h"

/* What follows "name:" up to the end of the text, or "" if there is no such line. */
const char *info_find(const char *info, const char *name);
size_t info_length(const char *value);
bool info_is(const char *info, const char *name, const char *value);
/* 0 for what is missing, negative or no number. */
uint64_t info_number(const char *info, const char *name);
/* The same, for one key of a value such as "calls=3,usec=20". */
uint64_t info_part(const char *value, const char *key);
/* The hash of a hexadecimal ID; 0 for one that is missing or all zeros. */
uint64_t info_id(const char *info, const char *name);
