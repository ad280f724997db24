/* Rows of text in aligned columns. All zeros is an empty table. */
#ifndef SPILLWAY_CLI_TABLE_H
#define SPILLWAY_CLI_TABLE_H

#include "base/buffer.h"

#define MAX_COLUMNS 12

struct table {
    struct buffer cells; /* each a colour and a text that end in tabs; rows end in line breaks */
    size_t widths[MAX_COLUMNS], column;
};

/* `colour` is from cli_colour, or "". The text has no tab or line break. */
void table_cell(struct table *table, const char *colour, const char *format, ...) PRINTF_LIKE(3, 4);
/* A whole row, from a list such as "A|B". */
void table_titles(struct table *table, const char *titles);
void table_end_row(struct table *table);
/* Prints it indented, and frees it. */
void table_print(struct table *table);

#endif
