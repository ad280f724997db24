#include "cli/table.h"

#include "cli/cli.h"

/* Characters from U+3000 on, such as Chinese ones and emoji, take two cells. */
static size_t width_of(spw_span text) {
    size_t width = 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        width += c >= 0xE3 ? 2 : (c & 0xC0) != 0x80;
    }
    return width;
}

void table_cell(struct table *table, const char *colour, const char *format, ...) {
    buffer_printf(&table->cells, "%s\t", colour);
    size_t start = table->cells.len;
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&table->cells, format, arguments);
    va_end(arguments);
    size_t width = width_of(span_after(buffer_span(&table->cells), start)),
           *widest = &table->widths[table->column++];
    if (width > *widest) *widest = width;
    buffer_putc(&table->cells, '\t');
}

void table_titles(struct table *table, const char *titles) {
    for (spw_span rest = span_of(titles); rest.len;) {
        spw_span title = span_cut(&rest, '|');
        table_cell(table, FAINT, "%.*s", SPAN_ARG(title));
    }
    table_end_row(table);
}

void table_end_row(struct table *table) {
    buffer_putc(&table->cells, '\n');
    table->column = 0;
}

void table_print(struct table *table) {
    for (spw_span rows = buffer_span(&table->cells); rows.len; putchar('\n')) {
        spw_span row = span_cut(&rows, '\n');
        for (size_t column = 0, gap = 2; row.len; column++) {
            spw_span colour = span_cut(&row, '\t'), text = span_cut(&row, '\t');
            if (text.len) {
                printf("%*s%.*s%.*s%s", (int)gap, "", SPAN_ARG(colour), SPAN_ARG(text),
                       colour.len ? PLAIN : "");
                gap = 0;
            }
            gap += table->widths[column] - width_of(text) + 2;
        }
    }
    buffer_free(&table->cells);
}
