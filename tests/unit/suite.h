#pragma once

#include <check.h>

/* Defined once by each test program. */
Suite *test_suite(void);
