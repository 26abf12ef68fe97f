/* SPDX-License-Identifier: Apache-2.0 */
/* Lays out a table that is too wide for its terminal. */
#include "host/report/panels.h"

#include <string.h>

#define LEAST_PROSE_WIDTH 32U
#define HANGING_INDENT 4U

static size_t char_width(const char *at)
{
    gunichar c = g_utf8_get_char(at);
    return g_unichar_iszerowidth(c) ? 0 : 1 + (size_t)g_unichar_iswide(c);
}

size_t panels_text_width(const char *text)
{
    size_t width = 0;
    for (; *text != '\0'; text = g_utf8_next_char(text))
        width += char_width(text);
    return width;
}

typedef struct {
    GString *text;
    size_t column; /* Where the line has got to. */
} sheet;

static void put_at(sheet *s, size_t column, const char *text)
{
    if (*text == '\0')
        return;
    if (column < s->column + (s->column > 0)) {
        g_string_append_c(s->text, '\n');
        s->column = 0;
    }
    g_string_append_printf(s->text, "%*s%s", (int)(column - s->column), "", text);
    s->column = column + panels_text_width(text);
}

/* Breaks only at spaces. Lines after the first start `hang` further in. */
static void put_prose(sheet *s, size_t column, size_t width, size_t hang, const char *text)
{
    for (; *text != '\0'; column += hang, width -= hang, hang = 0) {
        const char *at = text, *space = NULL;
        for (size_t used = 0; *at != '\0' && (used <= width || space == NULL);
             at = g_utf8_next_char(at)) {
            space = *at == ' ' && at > text ? at : space;
            used += char_width(at);
        }
        g_autofree char *line = g_strndup(text, (size_t)(at - text));
        bool broken = space != NULL && (*at != '\0' || panels_text_width(line) > width);
        if (broken)
            line[space - text] = '\0';
        put_at(s, column, line);
        text = broken ? space + 1 : at;
    }
}

char *panels_wrap(const char *text, size_t line_width)
{
    sheet s = {g_string_new(NULL), 0};
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        size_t indent = strspn(*line, " ");
        size_t width = MAX(line_width, indent + LEAST_PROSE_WIDTH) - indent;
        put_prose(&s, indent, width, HANGING_INDENT, *line + indent);
        g_string_append(s.text, line[1] != NULL ? "\n" : "");
        s.column = 0;
    }
    return g_string_free(s.text, FALSE);
}

/* The columns before `keys`, and those from `first` to `end`. `cells` is NULL for the headings. */
static void put_row(sheet *s, const panels *p, size_t keys, size_t first, size_t end,
                    char *const *cells)
{
    size_t column = 0;
    for (size_t i = keys > 0 ? 0 : first; i < end; i = i + 1 == keys ? first : i + 1) {
        const panels_column *c = &p->columns[i];
        const char *text = cells != NULL ? cells[c->index] : c->heading;
        if (c->left && i >= keys)
            put_prose(s, column, c->width, 0, text);
        else
            put_at(s, column + (c->left ? 0 : c->width - panels_text_width(text)), text);
        column += c->width + PANELS_GAP;
    }
    g_string_append(s->text, cells == NULL && p->bold ? "\033[0m\n" : "\n");
    s->column = 0;
}

static void put_panel(sheet *s, const panels *p, size_t keys, size_t first, size_t end)
{
    g_string_append_printf(s->text, "%s%s", first > keys ? "\n" : "", p->bold ? "\033[1m" : "");
    put_row(s, p, keys, first, end, NULL);
    for (size_t at = 0; at < p->cells->len; at += p->row_cells) {
        char *const *cells = (char *const *)p->cells->pdata + at;
        bool wanted = first == keys || keys == 0;
        for (size_t i = first; i < end; i++)
            wanted |= *cells[p->columns[i].index] != '\0';
        if (wanted)
            put_row(s, p, keys, first, end, cells);
    }
}

char *panels_lay_out(const panels *p)
{
    panels_column *c = p->columns;
    if (c->left)
        c->width = MIN(c->width, p->line_width / 3);
    size_t keys = 0, key_width = 0;
    for (; keys + 1 < p->count && (keys == 0 || c[keys].key) &&
           key_width + c[keys].width <= 2 * p->line_width / 3;
         keys++)
        key_width += c[keys].width + PANELS_GAP;
    sheet s = {g_string_new(NULL), 0};
    for (size_t first = keys, end = keys; first < p->count; first = end) {
        size_t used = key_width;
        for (; end < p->count; end++) {
            size_t rest = p->line_width - MIN(used, p->line_width);
            if (c[end].left && (end == first || rest >= LEAST_PROSE_WIDTH))
                c[end].width = MIN(c[end].width, MAX(rest, 1));
            if (end > first && c[end].width > rest)
                break;
            used += c[end].width + PANELS_GAP;
        }
        put_panel(&s, p, keys, first, end);
    }
    return g_string_free(s.text, FALSE);
}
