/* SPDX-License-Identifier: Apache-2.0 */
/* Rows of typed cells, written as an aligned table, as data, or as part of a document. */
#include "host/report/table.h"

#include "host/report/markup.h"
#include "host/report/panels.h"
#include "host/report/pen.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    NUMBER_BYTES = 64,
    GAP = PANELS_GAP,
    LINE_WIDTH = 80,
    LEAST_NAME_WIDTH = 12,
};

typedef struct {
    char *prefix; /* What comes before the cell, unless it is aligned. */
    size_t prefix_bytes;
    size_t width;
    bool shown, left, filled, key;
} slot;

/* What stands round the cells of a row. */
static const struct {
    const char *first, *between, *last;
    const char *special; /* The printable ASCII that needs escaping. */
} FORMS[] = {
    [TABLE_ALIGNED] = {"", "", "", "\"\\"},
    [TABLE_CSV] = {"", ",", "", "\",;"},
    [TABLE_JSON] = {"[\n{", ",", "", "\"\\"},
    [TABLE_MARKDOWN] = {"| ", " | ", " |", "\\`*_[]<>|&~$@#:"},
    [TABLE_TEX] = {"", " & ", " \\\\", "\\~^<>|\"`#$%&_{}[*-"},
    [TABLE_DATAREF] = {"", "", "", NULL},
    [TABLE_HTML] = {"<tr>", "", "", "<>&\"'"},
};

struct table {
    pen pen;
    table_format format;
    const table_column *columns;
    slot *slots;
    size_t count, next;
    uint64_t rows;
    GPtrArray *held;  /* Every cell so far, while the widths are unknown; else NULL. */
    size_t owed;      /* Spaces due before the next aligned text, so that no line ends in any. */
    bool plain[256];  /* The bytes that this format copies unchanged. */
    GString *key;     /* Of this row, in dataref. */
    GHashTable *keys; /* How often each was used; NULL in a stream. */
    bool key_closed;
};

static inline char *extend(table *t, size_t bytes)
{
    char *at = pen_room(&t->pen, bytes);
    t->pen.at = at + bytes;
    return at;
}

/* Cells are short, and two overlapping moves cost less than a call of memcpy. */
static inline void put(table *t, const char *text, size_t bytes)
{
    char *to = extend(t, bytes);
    if (bytes > 16) {
        memcpy(to, text, bytes);
    } else if (bytes >= 8) {
        memcpy(to, text, 8);
        memcpy(to + bytes - 8, text + bytes - 8, 8);
    } else if (bytes >= 4) {
        memcpy(to, text, 4);
        memcpy(to + bytes - 4, text + bytes - 4, 4);
    } else if (bytes > 0) {
        to[0] = text[0];
        to[bytes / 2] = text[bytes / 2];
        to[bytes - 1] = text[bytes - 1];
    }
}

static inline void put_string(table *t, const char *text)
{
    put(t, text, strlen(text));
}

static inline void put_aligned(table *t, const slot *s, const char *text, size_t bytes,
                               size_t width)
{
    size_t padding = s->width > width ? s->width - width : 0;
    t->owed += s->left ? 0 : padding;
    if (bytes > 0) {
        memset(extend(t, t->owed), ' ', t->owed);
        put(t, text, bytes);
        t->owed = 0;
    }
    t->owed += GAP + (s->left ? padding : 0);
}

static G_GNUC_NO_INLINE void put_dataref(table *t, const slot *s, const char *text, size_t bytes)
{
    if (s->key) {
        if (bytes > 0)
            g_string_append_len(g_string_append_c(t->key, '/'), text, (gssize)bytes);
        return;
    }
    if (!t->key_closed && t->key->len == 0) {
        g_string_printf(t->key, "/%" PRIu64, t->rows + 1);
    } else if (!t->key_closed && t->keys) {
        guint uses = GPOINTER_TO_UINT(g_hash_table_lookup(t->keys, t->key->str)) + 1;
        g_hash_table_insert(t->keys, g_strdup(t->key->str), GUINT_TO_POINTER(uses));
        if (uses > 1)
            g_string_append_printf(t->key, "/%u", uses);
    }
    t->key_closed = true;
    if (bytes == 0)
        return;
    put_string(t, "\\drefset{");
    put_string(t, t->key->str);
    put_string(t, s->prefix);
    put(t, text, bytes);
    put_string(t, "}\n");
}

/* Takes the next cell, already escaped. JSON puts quotes round it if `quoted`. */
static inline void put_cell(table *t, const char *text, size_t bytes, size_t width, bool quoted)
{
    g_assert(t->next < t->count);
    slot *s = &t->slots[t->next++];
    if (t->held) {
        g_ptr_array_add(t->held, g_strndup(text, bytes));
        s->width = MAX(s->width, width);
        bool idle = bytes == 1 && *text == '0' &&
                    (t->columns[t->next - 1].flags & TABLE_UNLESS_ZERO) == TABLE_UNLESS_ZERO;
        s->filled |= bytes > 0 && !idle;
    } else if (!s->shown) {
        return;
    } else if (t->format == TABLE_ALIGNED) {
        put_aligned(t, s, text, bytes, width);
    } else if (G_UNLIKELY(t->format == TABLE_DATAREF)) {
        put_dataref(t, s, text, bytes);
    } else {
        quoted &= t->format == TABLE_JSON;
        put(t, s->prefix, s->prefix_bytes);
        if (quoted)
            put(t, "\"", 1);
        put(t, text, bytes);
        if (quoted)
            put(t, "\"", 1);
    }
}

static void put_ascii(table *t, const char *text, bool quoted)
{
    size_t bytes = strlen(text);
    put_cell(t, text, bytes, bytes, quoted);
}

static bool may_start_formula(char c)
{
    return c == '=' || c == '+' || c == '-' || c == '@' || c == '\t' || c == '\r' || c == '\n';
}

static char *escape_csv(const char *text)
{
    GString *s = g_string_new(text);
    if (may_start_formula(text[strspn(text, " ")]))
        g_string_prepend_c(s, '\'');
    if (strpbrk(text, "\",;\t\r\n")) {
        g_string_replace(s, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend_c(s, '"'), '"');
    }
    return g_string_free(s, FALSE);
}

static char *escape_json(const char *text)
{
    json_auto_t *string = json_string(text);
    return json_dumps(string, JSON_ENCODE_ANY);
}

static char *escape(const table *t, const char *text)
{
    static char *(*const escapes[])(const char *) = {
        [TABLE_ALIGNED] = markup_visible,   [TABLE_CSV] = escape_csv, [TABLE_JSON] = escape_json,
        [TABLE_MARKDOWN] = markup_markdown, [TABLE_TEX] = markup_tex, [TABLE_DATAREF] = markup_tex,
        [TABLE_HTML] = markup_html};
    if (t->next < t->count && t->slots[t->next].key)
        return markup_key(text);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return escapes[t->format](valid);
}

void table_empty(table *t)
{
    bool json = t->format == TABLE_JSON;
    put_cell(t, "null", json ? 4 : 0, 0, false);
}

void table_text(table *t, const char *text)
{
    if (!text) {
        table_empty(t);
        return;
    }
    size_t bytes = 0;
    while (t->plain[(uint8_t)text[bytes]])
        bytes++;
    if (G_LIKELY(text[bytes] == '\0' && text[0] != ' ' && !may_start_formula(text[0]))) {
        put_cell(t, text, bytes, bytes, true);
        return;
    }
    g_autofree char *escaped = escape(t, text);
    put_cell(t, escaped, strlen(escaped), panels_text_width(escaped), false);
}

static inline void put_integer(table *t, bool negative, uint64_t magnitude)
{
    char text[NUMBER_BYTES];
    text[0] = '-';
    size_t bytes = (size_t)(put_decimal(text + negative, magnitude) - text);
    put_cell(t, text, bytes, bytes, false);
}

void table_unsigned(table *t, uint64_t value)
{
    put_integer(t, false, value);
}

void table_signed(table *t, int64_t value)
{
    put_integer(t, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void table_address(table *t, uint64_t address)
{
    char text[NUMBER_BYTES];
    g_snprintf(text, sizeof text, "0x%08" PRIx64, address);
    put_ascii(t, text, true);
}

void table_mean(table *t, __int128 sum, uint64_t count)
{
    if (count == 0) {
        table_empty(t);
        return;
    }
    bool aligned = table_is_for_people(t->format);
    uint64_t scale = aligned ? 10 : 1000000;
    unsigned __int128 magnitude = (unsigned __int128)(sum < 0 ? -sum : sum);
    uint64_t part = (uint64_t)((magnitude % count * scale + count / 2) / count);
    uint64_t whole = (uint64_t)(magnitude / count) + part / scale;
    part %= scale;

    char text[NUMBER_BYTES];
    int bytes = g_snprintf(text, sizeof text, "%s%" PRIu64 ".%0*" PRIu64,
                           sum < 0 && (whole || part) ? "-" : "", whole, aligned ? 1 : 6, part);
    while (!aligned && text[bytes - 1] == '0')
        bytes--;
    text[bytes - (text[bytes - 1] == '.')] = '\0';
    put_ascii(t, text, false);
}

static void put_real(table *t, double value, bool single)
{
    char text[NUMBER_BYTES];
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        g_snprintf(text, sizeof text, "%.*g", digits, value);
        if ((single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    put_ascii(t, text, !isfinite(value));
}

void table_real(table *t, double value)
{
    put_real(t, value, false);
}

void table_float(table *t, float value)
{
    put_real(t, value, true);
}

static inline void end_line(table *t)
{
    put(t, "\n", 1);
    t->owed = 0;
}

bool table_end_row(table *t)
{
    g_assert(t->next == t->count);
    t->next = 0;
    if (t->held)
        return true;
    if (G_UNLIKELY(t->format == TABLE_DATAREF)) {
        g_string_truncate(t->key, 0);
        t->key_closed = false;
        t->rows++;
    } else if (t->format != TABLE_JSON) {
        if (G_UNLIKELY(t->format > TABLE_JSON))
            put_string(t, FORMS[t->format].last);
        end_line(t);
    } else {
        put(t, "}", 1);
        if (t->rows++ == 0) /* From now on, a comma and not the bracket comes before a row. */
            for (size_t i = 0; i < t->count; i++)
                if (t->slots[i].shown && t->slots[i].prefix[0] == '[')
                    t->slots[i].prefix[0] = ',';
    }
    if (pen_used(&t->pen) >= PEN_FLUSH_BYTES)
        pen_flush(&t->pen);
    return !t->pen.failure;
}

static const char *heading(const table *t, size_t i)
{
    const table_column *c = &t->columns[i];
    return table_is_for_people(t->format) && c->title ? c->title : c->name;
}

static char *cell_prefix(const table *t, size_t i, bool first, bool of_heading)
{
    const char *start = first ? FORMS[t->format].first : FORMS[t->format].between;
    if (t->format == TABLE_HTML)
        return g_strconcat(start, of_heading ? "<th" : "<td", t->slots[i].left ? " class=l>" : ">",
                           NULL);
    if (t->format != TABLE_JSON && t->format != TABLE_DATAREF)
        return g_strdup(start);
    bool json = t->format == TABLE_JSON;
    g_autofree char *key = json ? escape(t, t->columns[i].name) : markup_key(t->columns[i].name);
    return g_strconcat(json ? start : "/", key, json ? ":" : "}{", NULL);
}

static void set_prefixes(table *t, bool of_heading)
{
    bool first = true;
    for (size_t i = 0; i < t->count; i++) {
        slot *s = &t->slots[i];
        g_free(s->prefix);
        s->prefix = cell_prefix(t, i, first, of_heading);
        s->prefix_bytes = strlen(s->prefix);
        first &= !s->shown;
    }
}

static void put_alignments(table *t, const char *start, const char *left, const char *right,
                           const char *end)
{
    put_string(t, start);
    for (size_t i = 0; i < t->count; i++)
        if (t->slots[i].shown)
            put_string(t, t->slots[i].left ? left : right);
    put_string(t, end);
}

static bool is_styled(const table *t)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return t->format == TABLE_ALIGNED && isatty(fileno(t->pen.out)) && !(no_colour && *no_colour) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static void put_headings(table *t)
{
    set_prefixes(t, true);
    if (t->format == TABLE_JSON || t->format == TABLE_DATAREF)
        return;
    bool bold = is_styled(t);
    if (t->format == TABLE_TEX)
        put_alignments(t, "\\begin{tabular}{", "l", "r", "}\n\\hline\n");
    put_string(t, t->format == TABLE_HTML ? "<table><thead>" : bold ? "\033[1m" : "");
    for (size_t i = 0; i < t->count; i++)
        table_text(t, heading(t, i));
    put_string(t, bold ? "\033[0m" : "");
    table_end_row(t);
    if (t->format == TABLE_MARKDOWN)
        put_alignments(t, "|", ":--|", "--:|", "\n");
    put_string(t, t->format == TABLE_HTML  ? "<tbody>\n"
                  : t->format == TABLE_TEX ? "\\hline\n"
                                           : "");
    set_prefixes(t, false);
}

static void choose_keys(table *t, bool stream)
{
    t->key = g_string_new(NULL);
    t->keys = stream ? NULL : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool first = true;
    for (slot *s = t->slots; s < t->slots + t->count; s++) {
        s->key = s->shown && ((t->columns[s - t->slots].flags & TABLE_KEY) || (first && !stream));
        first &= !s->shown;
    }
}

static table *create(FILE *out, table_format format, const table_column *columns, size_t count,
                     bool stream)
{
    bool hold = !stream && table_is_for_people(format);
    table *t = g_new(table, 1);
    *t = (table){.pen = {.out = out}, .format = format, .columns = columns, .count = count};
    pen_grow(&t->pen, PEN_FLUSH_BYTES);
    t->slots = g_new0(slot, count);
    for (int c = ' '; c <= '~'; c++)
        t->plain[c] = FORMS[format].special && !strchr(FORMS[format].special, c);

    unsigned hidden = table_is_for_people(format) ? TABLE_DATA_ONLY : TABLE_ALIGNED_ONLY;
    for (size_t i = 0; i < count; i++) {
        slot *s = &t->slots[i];
        s->shown = !(columns[i].flags & hidden);
        s->left = columns[i].flags & TABLE_LEFT;
        s->width = MAX(hold ? 0 : columns[i].width, strlen(heading(t, i)));
    }
    if (format == TABLE_DATAREF)
        choose_keys(t, stream);
    if (hold)
        t->held = g_ptr_array_new_with_free_func(g_free);
    else
        put_headings(t);
    return t;
}

table *table_new(FILE *out, table_format format, const table_column *columns, size_t count)
{
    return create(out, format, columns, count, false);
}

table *table_new_stream(FILE *out, table_format format, const table_column *columns, size_t count)
{
    return create(out, format, columns, count, true);
}

/* 0 for a file or a pipe. */
static size_t terminal_width(FILE *out)
{
    struct winsize window;
    if (ioctl(fileno(out), TIOCGWINSZ, &window) != 0)
        return 0;
    return window.ws_col ? window.ws_col : LINE_WIDTH;
}

void table_write_prose(FILE *out, const char *text)
{
    size_t width = terminal_width(out);
    g_autofree char *wrapped = width > 0 ? panels_wrap(text, width) : NULL;
    (void)fputs(wrapped != NULL ? wrapped : text, out);
}

/* Drops idle columns, and narrows a first column of names if that makes a terminal's line fit.
 * Files and pipes always get one line a row. Returns the terminal's width if that is still too
 * little, and else 0. */
static size_t fit(table *t)
{
    size_t total = 0;
    for (size_t i = 0; i < t->count; i++) {
        slot *s = &t->slots[i];
        s->shown &= s->filled || !(t->columns[i].flags & TABLE_OPTIONAL);
        total += s->shown ? s->width + GAP : 0;
    }
    size_t room = terminal_width(t->pen.out) + GAP;
    if (t->format != TABLE_ALIGNED || room == GAP)
        return 0;
    slot *first = &t->slots[0];
    if (first->shown && first->left && total > room &&
        first->width >= total - room + MAX(LEAST_NAME_WIDTH, strlen(heading(t, 0))))
        first->width -= total - room;
    else if (total > room)
        return room - GAP;
    return 0;
}

static void put_panels(table *t, const GPtrArray *cells, size_t line_width)
{
    g_autofree panels_column *columns = g_new(panels_column, t->count);
    g_autoptr(GPtrArray) headings = g_ptr_array_new_with_free_func(g_free);
    panels p = {columns, 0, cells, t->count, line_width, is_styled(t)};
    for (size_t i = 0; i < t->count; i++) {
        const slot *s = &t->slots[i];
        char *text = markup_visible(heading(t, i));
        g_ptr_array_add(headings, text);
        if (s->shown)
            columns[p.count++] = (panels_column){text, i, MAX(s->width, panels_text_width(text)),
                                                 s->left, t->columns[i].flags & TABLE_KEY};
    }
    g_autofree char *text = panels_lay_out(&p);
    put_string(t, text);
}

static void put_held(table *t)
{
    g_autoptr(GPtrArray) cells = g_steal_pointer(&t->held);
    size_t line_width = fit(t);
    if (line_width > 0) {
        put_panels(t, cells, line_width);
        return;
    }
    put_headings(t);
    for (size_t i = 0; i < cells->len; i++) {
        const char *text = cells->pdata[i];
        size_t width = panels_text_width(text);
        put_cell(t, text, strlen(text), width, false);
        if (t->next == 1 && width > t->slots[0].width && t->count > 1) {
            end_line(t);
            t->owed = t->slots[0].width + GAP;
        }
        if (t->next == t->count)
            table_end_row(t);
    }
}

bool table_finish(table *t, GError **error)
{
    g_assert(t->next == 0);
    if (t->held)
        put_held(t);
    if (t->format == TABLE_JSON)
        put_string(t, t->rows ? "\n]\n" : "[]\n");
    if (t->format == TABLE_TEX || t->format == TABLE_HTML)
        put_string(t, t->format == TABLE_TEX ? "\\hline\n\\end{tabular}\n" : "</table>\n");
    pen_flush(&t->pen);
    if (!t->pen.failure && fflush(t->pen.out) != 0)
        t->pen.failure = errno;
    if (t->pen.failure)
        g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(t->pen.failure),
                    "cannot write the results: %s", g_strerror(t->pen.failure));
    return !t->pen.failure;
}

void table_free(table *t)
{
    if (!t)
        return;
    for (size_t i = 0; i < t->count; i++)
        g_free(t->slots[i].prefix);
    g_clear_pointer(&t->held, g_ptr_array_unref);
    g_clear_pointer(&t->keys, g_hash_table_unref);
    if (t->key)
        g_string_free(t->key, TRUE);
    g_free(t->slots);
    g_free(t->pen.start);
    g_free(t);
}
