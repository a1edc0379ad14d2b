/* Rows in aligned columns. An empty cell shows as "-", and a column that is empty throughout is left out. */
#pragma once

#include "client/cli/output.h"

enum {
    TABLE_COLUMNS_MAX = 12
};

/* Starts zeroed. The first row is the heading. */
struct table {
    struct table_row *first;
    struct table_row *last;
    struct arena arena; /* for cells too */
};

/* The cells, which must last until table_print(), end with NULL. */
[[gnu::sentinel]]
void table_add(struct table *table, enum style style, ...);
/* Also frees it. */
void table_print(struct table *table);
