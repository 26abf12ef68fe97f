/* SPDX-License-Identifier: Apache-2.0 */
/* A plain list of times. */
#include "host/analysis/wcet/sample_file.h"

#include "host/error.h"
#include "host/text.h"

#define LIMIT_BYTES ((size_t)256 << 20)
#define LARGEST 0x1p53

typedef struct {
    GArray *values;
    GPtrArray *cells;
    const char *column_name;
    int column; /* Or -1 before a header. */
    char separator;
    size_t pointed, grouped; /* Values with a point, and those of them that look like 1.200. */
    bool in_a_row;           /* The first values stood in one line, so no other may follow. */
} reader;

static bool is_number(const char *text, double *value)
{
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    return end != text && *end == '\0';
}

static bool add(reader *r, const char *text, GError **error)
{
    double value = 0;
    if (!is_number(text, &value) || !(value >= 0 && value <= LARGEST)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "'%.40s' is no number of cycles from 0 to 2^53, such as 1200 or 1200.5", text);
        return false;
    }
    g_array_append_val(r->values, value);
    const char *point = strchr(text, '.');
    r->pointed += point != NULL;
    r->grouped += point != NULL && point - text <= 3 && *text != '0' && strlen(point + 1) == 3;
    return true;
}

/* Above the first number, a line is a header if it names the column, and else a title. */
static bool is_heading(reader *r)
{
    const char *const chosen[] = {r->column_name, NULL};
    const char *const usual[] = {"cycles", "exec", "time", NULL};
    double value = 0;
    guint numbers = 0;
    for (guint i = 0; i < r->cells->len; i++)
        numbers += is_number(r->cells->pdata[i], &value);
    if (r->separator != ' ' || numbers == 0)
        r->column = text_column(r->cells, r->column_name != NULL ? chosen : usual);
    /* "2026 results" is a title, but "12us" and "12 us" are meant as times. */
    const char *first = r->cells->pdata[0];
    return numbers < r->cells->len &&
           (r->column >= 0 || !g_ascii_isdigit(*first) ||
            (r->separator == ' ' && r->cells->len > 1 &&
             !g_regex_match_simple("^(cycles?|[nuµm]?s)$", r->cells->pdata[1], G_REGEX_CASELESS,
                                   0)));
}

static bool read_line(reader *r, char *line, GError **error)
{
    if (r->column < 0)
        r->separator = text_separator(line);
    text_cells(line, r->separator, r->cells);
    guint count = r->cells->len;
    if (count == 0)
        return true;
    bool first = r->values->len == 0;
    if (first && r->separator == ' ' && r->column_name == NULL && count == 1 && r->column > 0)
        r->column = -1;
    if (r->column >= 0)
        return add(r, (guint)r->column < count ? r->cells->pdata[r->column] : "", error);
    if (first && is_heading(r))
        return true;
    if (r->column_name != NULL) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "no header above this line has a column '%s'", r->column_name);
        return false;
    }
    if (r->in_a_row || (count > 1 && !first)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "several values stand in a line: give one time to a line, with a decimal point "
                    "and no thousands separator, or name a header's column with --column");
        return false;
    }
    r->in_a_row = count > 1;
    for (guint i = 0; i < count; i++)
        if (!add(r, r->cells->pdata[i], error))
            return false;
    return true;
}

GArray *sample_file_load(const char *path, const char *column, GError **error)
{
    g_autofree char *text = text_load(path, LIMIT_BYTES, error);
    if (text == NULL)
        return NULL;
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    reader r = {.values = values, .cells = cells, .column_name = column, .column = -1};
    char *cursor = text;
    size_t number = 1;
    for (char *line; (line = text_next_line(&cursor)) != NULL; number++) {
        if (!text_is_comment(line) && !read_line(&r, line, error)) {
            g_prefix_error(error, "%s:%zu: ", path, number);
            return NULL;
        }
    }
    if (r.grouped > 0 && r.grouped == r.pointed) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: its points may start fractions or group thousands, as in 1.200: write "
                    "whole cycles with no mark",
                    path);
        return NULL;
    }
    if (values->len > 0)
        return g_steal_pointer(&values);
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s holds no times: give one number of cycles to a line, or name a header's "
                "column with --column",
                path);
    return NULL;
}
