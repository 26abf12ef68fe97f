/* SPDX-License-Identifier: Apache-2.0 */
/* A table of text, as a spreadsheet saves it. */
#include "host/sheet.h"

#include "host/error.h"
#include "host/text.h"

#define DIGITS "0123456789"
#define LETTERS 26
#define MOST_BYTES (4U << 20)
#define MOST_LINES 100000U
#define EXPONENT_FORM "^(\\d+)[.,]?(\\d*)[eE]([-+]?\\d\\d?)(?!\\d)"

/* Makes each row one line: a quoted cell may hold line ends. */
static void join_lines(char *text, char separator)
{
    for (char *at = text; *at != '\0'; at++) {
        if (*at != '"' || (at > text && at[-1] != separator && at[-1] != '\n'))
            continue;
        char *end = strchr(at + 1, '"');
        while (end != NULL && end[1] == '"')
            end = strchr(end + 2, '"');
        if (end == NULL)
            return;
        bool whole_cell = end[1] == separator || end[1] == '\n' || end[1] == '\0';
        for (; whole_cell && at < end; at++)
            if (*at == '\n')
                *at = ' ';
    }
}

static void clear_row(void *row)
{
    g_ptr_array_unref(((sheet_row *)row)->cells);
}

bool sheet_check_size(const char *text, GError **error)
{
    size_t lines = 0, size_bytes = 0;
    for (; text[size_bytes] != '\0' && size_bytes <= MOST_BYTES; size_bytes++)
        lines += text[size_bytes] == '\n';
    if (lines <= MOST_LINES && size_bytes <= MOST_BYTES)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "the table is over the limit of %u lines or %u MiB", MOST_LINES, MOST_BYTES >> 20);
    return false;
}

sheet *sheet_parse(const char *text, sheet_header_test *is_header)
{
    g_autoptr(sheet) s = g_new0(sheet, 1);
    s->rows = g_array_new(FALSE, FALSE, sizeof(sheet_row));
    g_array_set_clear_func(s->rows, clear_row);
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    for (const char *separator = ",;\t|"; *separator != '\0' && s->rows->len == 0; separator++) {
        g_free(s->text);
        char *cursor = s->text = g_strdup(text);
        s->separator = *separator;
        join_lines(cursor, *separator);
        for (unsigned number = 1; cursor != NULL; number++) {
            text_cells(text_next_line(&cursor), *separator, cells);
            sheet_row row = {number, cells};
            if (cells->len == 0 || (s->rows->len == 0 && !is_header(&row)))
                continue;
            g_array_append_val(s->rows, row);
            cells = g_ptr_array_new();
        }
    }
    return s->rows->len > 0 ? g_steal_pointer(&s) : NULL;
}

void sheet_free(sheet *s)
{
    if (s == NULL)
        return;
    g_array_unref(s->rows);
    g_free(s->text);
    g_free(s);
}

const char *sheet_cell(const sheet_row *row, size_t column)
{
    return column < row->cells->len ? row->cells->pdata[column] : "";
}

bool sheet_is_remark(const sheet_row *row)
{
    const char *first = sheet_cell(row, 0);
    return g_str_has_prefix(first, "# ") || (*first == '#' && row->cells->len == 1);
}

char *sheet_cell_name(const sheet_row *row, size_t column)
{
    GString *name = g_string_new(NULL);
    for (size_t rest = column + 1; rest > 0; rest = (rest - 1) / LETTERS)
        g_string_prepend_c(name, (char)('A' + (rest - 1) % LETTERS));
    g_string_append_printf(name, "%u", row->number);
    return g_string_free(name, FALSE);
}

/* Writes 1.5E+02 as 150, digit for digit. NULL if the cell starts with no such number. */
static char *without_exponent(const char *cell)
{
    if (!g_ascii_isdigit(*cell) || strpbrk(cell, "eE") == NULL)
        return NULL;
    g_auto(GStrv) parts = g_regex_split_simple(EXPONENT_FORM, cell, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 4)
        return NULL;
    GString *number = g_string_append(g_string_new(parts[1]), parts[2]);
    gssize point = (gssize)strlen(parts[1]) + g_ascii_strtoll(parts[3], NULL, 10);
    for (; point < 1; point++)
        g_string_prepend_c(number, '0');
    while ((gssize)number->len < point)
        g_string_append_c(number, '0');
    if (point < (gssize)number->len)
        g_string_insert_c(number, point, '.');
    return g_string_free(g_string_append(number, parts[4] != NULL ? parts[4] : ""), FALSE);
}

char *sheet_number(const sheet *s, const char *cell, GError **error)
{
    char *plain = without_exponent(cell);
    if (plain != NULL)
        return plain;
    size_t whole = strspn(cell, DIGITS);
    bool doubtful = cell[whole] == ',' || (cell[whole] == '.' && s->separator == ';');
    if (doubtful && whole >= 1 && whole <= 3 && cell[0] != '0' &&
        strspn(cell + whole + 1, DIGITS) == 3) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "in '%s', the '%c' may start a fraction or group thousands: write thousands "
                    "with no mark, or a fraction with one more digit",
                    cell, cell[whole]);
        return NULL;
    }
    char *number = g_strdup(cell);
    if (number[whole] == ',')
        number[whole] = '.';
    return number;
}
