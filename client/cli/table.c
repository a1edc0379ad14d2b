#include "client/cli/table.h"

#include <assert.h>

enum {
    GUTTER = 2
};

struct table_row {
    struct table_row *next;
    enum style style;
    const char *cells[TABLE_COLUMNS_MAX];
};

void table_add(struct table *table, enum style style, ...)
{
    struct table_row *row = arena_new(&table->arena, 1, sizeof *row);
    row->style = style;
    va_list cells;
    va_start(cells, style);
    size_t count = 0;
    for (const char *cell; (cell = va_arg(cells, const char *)) != nullptr;) {
        assert(count < TABLE_COLUMNS_MAX);
        row->cells[count++] = *cell ? cell : nullptr;
    }
    va_end(cells);
    *(table->last ? &table->last->next : &table->first) = row;
    table->last = row;
}

/* 0 if it is left out. */
static size_t column_width(const struct table *table, size_t column)
{
    size_t widest = 0;
    bool used = false;
    for (const struct table_row *row = table->first; row; row = row->next) {
        size_t width = row->cells[column] ? write_escaped(nullptr, row->cells[column]) : 0;
        widest = width > widest ? width : widest;
        used |= width > 0 && row != table->first;
    }
    return used ? widest : 0;
}

static void print_row(const struct table_row *row, const size_t widths[TABLE_COLUMNS_MAX])
{
    size_t padding = 0;
    set_style(row->style);
    for (size_t column = 0; column < TABLE_COLUMNS_MAX; column++) {
        if (widths[column] == 0)
            continue;
        printf("%*s", (int)padding, "");
        padding =
            widths[column] + GUTTER - write_escaped(stdout, row->cells[column] ? row->cells[column] : "-");
    }
    set_style(STYLE_PLAIN);
    print_gap();
}

void table_print(struct table *table)
{
    size_t widths[TABLE_COLUMNS_MAX];
    for (size_t column = 0; column < TABLE_COLUMNS_MAX; column++)
        widths[column] = column_width(table, column);
    for (const struct table_row *row = table->first; row && table->first->next; row = row->next)
        print_row(row, widths);
    arena_fini(&table->arena);
    *table = (struct table){};
}
