/* SPDX-License-Identifier: Apache-2.0 */
/* Bounds that somebody else claims. */
#include "host/analysis/wcet/claims.h"

#include "host/error.h"
#include "host/sheet.h"
#include "host/text.h"
#include "host/units.h"

#define LIMIT_BYTES ((size_t)16 << 20)

typedef struct {
    GArray *claims;
    uint64_t clock_hz;
    GHashTable *fields; /* Of the aiT result or platin entry that is being read. */
} reader;

static void claim_clear(void *c)
{
    g_free(((claim *)c)->function);
    g_free(((claim *)c)->source);
}

static bool add(reader *r, const char *function, const char *source, const char *time,
                GError **error)
{
    uint64_t cycles = 0;
    if (source != NULL && *time == '-') {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s found no bound (it says %s)",
                    source, time);
        return false;
    }
    if (r->clock_hz == 0 && g_regex_match_simple("\\d\\s*[nuµmsh]", time, G_REGEX_CASELESS, 0)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "a list of samples has no clock, so give '%s' in cycles", time);
        return false;
    }
    if (!units_parse_cycles(time, MAX(r->clock_hz, 1), UNITS_DOWN, &cycles, error))
        return false;
    claim c = {g_strdup(function), g_strdup(source), cycles};
    g_array_append_val(r->claims, c);
    return true;
}

static const char *field(const reader *r, const char *name)
{
    return g_hash_table_lookup(r->fields, name);
}

static void set_field(reader *r, const char *name, char *value)
{
    g_hash_table_insert(r->fields, g_strdup(name), g_strstrip(value));
}

static void xml_start(GMarkupParseContext *context G_GNUC_UNUSED, const char *element,
                      const char **names, const char **values, void *r,
                      GError **error G_GNUC_UNUSED)
{
    if (!g_str_equal(element, "result"))
        return;
    g_hash_table_remove_all(((reader *)r)->fields);
    for (size_t i = 0; names[i] != NULL; i++)
        set_field(r, names[i], g_strdup(values[i]));
}

static void xml_text(GMarkupParseContext *context, const char *text, size_t length, void *r,
                     GError **error G_GNUC_UNUSED)
{
    const GSList *open = g_markup_parse_context_get_element_stack(context);
    if (open != NULL && open->next != NULL && g_str_equal(open->next->data, "result"))
        set_field(r, open->data, g_strndup(text, length));
}

static void xml_end(GMarkupParseContext *context G_GNUC_UNUSED, const char *element, void *r,
                    GError **error)
{
    if (!g_str_equal(element, "result") || field(r, "cycles") == NULL)
        return;
    const char *start = field(r, "analysis_start");
    add(r, start != NULL ? start : field(r, "id"), "aiT", field(r, "cycles"), error);
    g_hash_table_replace(((reader *)r)->fields, g_strdup("named"), g_strdup(start));
}

static bool read_ait(reader *r, const char *text, GError **error)
{
    static const GMarkupParser parser = {
        .start_element = xml_start, .end_element = xml_end, .text = xml_text};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, r, NULL);
    if (!g_markup_parse_context_parse(context, text, -1, error) ||
        !g_markup_parse_context_end_parse(context, error))
        return false;
    /* An analysis's id is the user's label. It serves as a name only to tell several apart. */
    if (r->claims->len == 1 && field(r, "named") == NULL)
        g_clear_pointer(&g_array_index(r->claims, claim, 0).function, g_free);
    return true;
}

static bool end_platin_entry(reader *r, GError **error)
{
    const char *source = field(r, "source") != NULL ? field(r, "source") : "platin";
    bool read = field(r, "analysis-entry") == NULL || field(r, "cycles") == NULL ||
                g_str_equal(source, "trace") ||
                add(r, field(r, "analysis-entry"), source, field(r, "cycles"), error);
    g_hash_table_remove_all(r->fields);
    return read;
}

static bool read_platin(reader *r, const char *text, GError **error)
{
    g_autoptr(GRegex) pair =
        g_regex_new("^[ \t]*(- +)?([\\w-]+):[ \t]*[\"']?([^\"'#\n]*)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pair, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *dash = g_match_info_fetch(match, 1);
        g_autofree char *key = g_match_info_fetch(match, 2);
        if (*dash != '\0' && !end_platin_entry(r, error))
            return false;
        set_field(r, key, g_match_info_fetch(match, 3));
    }
    return end_platin_entry(r, error);
}

/* OTAWA's "WCET[f] = N cycles" and Heptane's "WCET: N", anywhere in a log. */
static bool read_log(reader *r, const char *text, GError **error)
{
    g_autoptr(GRegex) result = g_regex_new(
        "\\bWCET(?:\\[(.+)\\][ \t]*=|:)[ \t]*(-?\\d\\S*(?: +[nuµm]?s\\b)?)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(result, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *function = g_match_info_fetch(match, 1);
        g_autofree char *cycles = g_match_info_fetch(match, 2);
        if (!add(r, *function ? function : NULL, *function ? "OTAWA" : "Heptane", cycles, error))
            return false;
    }
    return true;
}

static const char *const NAME_HEADINGS[] = {"function", "name", "task", NULL};
static const char *const TIME_HEADINGS[] = {"claim", "wcet", "bound", "cycles", NULL};

static bool is_header(const sheet_row *row)
{
    return text_column(row->cells, NAME_HEADINGS) >= 0 &&
           text_column(row->cells, TIME_HEADINGS) >= 0;
}

static bool read_table(reader *r, const char *text, GError **error)
{
    if (!sheet_check_size(text, error))
        return false;
    g_autoptr(sheet) s = sheet_parse(text, is_header);
    for (guint i = 1; s != NULL && i < s->rows->len; i++) {
        const GPtrArray *header = g_array_index(s->rows, sheet_row, 0).cells;
        const sheet_row *row = &g_array_index(s->rows, sheet_row, i);
        const char *name = sheet_cell(row, (size_t)text_column(header, NAME_HEADINGS));
        if (text_is_comment(sheet_cell(row, 0)))
            continue;
        if (row->cells->len > header->len || *name == '\0') {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "row %u: it has no function, or more cells than the header", row->number);
            return false;
        }
        g_autofree char *time =
            sheet_number(s, sheet_cell(row, (size_t)text_column(header, TIME_HEADINGS)), error);
        if (time == NULL || !add(r, name, NULL, time, error)) {
            g_prefix_error(error, "row %u: ", row->number);
            return false;
        }
    }
    return true;
}

static bool read_file(reader *r, const char *path, GError **error)
{
    g_autofree char *bytes = text_load(path, LIMIT_BYTES, error);
    if (bytes == NULL)
        return false;
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    g_strstrip(bytes);
    bool read = *bytes == '<'                             ? read_ait(r, text, error)
                : strstr(text, "analysis-entry:") != NULL ? read_platin(r, text, error)
                                                          : read_log(r, text, error);
    if (read && r->claims->len == 0)
        read = g_ascii_isdigit(*bytes) && strchr(bytes, '\n') == NULL
                   ? add(r, NULL, NULL, bytes, error)
                   : read_table(r, text, error);
    if (read && r->claims->len > 0)
        return true;
    if (read)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "no bound in it: expected a table with the columns function and claim, or a "
                    "result of aiT, OTAWA, Heptane or platin (whose source 'trace' is no bound)");
    g_prefix_error(error, "%s: ", path);
    return false;
}

GArray *claims_read(const char *typed, uint64_t clock_hz, GError **error)
{
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(claim));
    g_array_set_clear_func(claims, claim_clear);
    g_autoptr(GHashTable) fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    reader r = {claims, clock_hz, fields};
    if (add(&r, NULL, NULL, typed, NULL))
        return g_steal_pointer(&claims);
    bool is_time =
        strchr("-.0123456789", *typed) != NULL && !g_file_test(typed, G_FILE_TEST_EXISTS);
    if (is_time ? add(&r, NULL, NULL, typed, error) : read_file(&r, typed, error))
        return g_steal_pointer(&claims);
    g_prefix_error(error, "--claim: ");
    return NULL;
}
