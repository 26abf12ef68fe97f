/* SPDX-License-Identifier: Apache-2.0 */
/* Cuts source text into words, literals and single characters. */
#include "extract/tokens.h"

#define DEEPEST_CONDITIONAL 64 /* Keeps the time linear. */

static bool is_continued(const char *line_end)
{
    return line_end[line_end[-1] == '\r' ? -2 : -1] == '\\';
}

/* The end of the word, literal, comment, directive or single character that starts at `p`. */
static const char *lexeme_end(const char *p)
{
    const char *end = p + 1;
    if (p[0] == '/' && p[1] == '*')
        return (end = strstr(p + 2, "*/")) != NULL ? end + 2 : p + strlen(p);
    if (*p == '#' || (p[0] == '/' && p[1] == '/')) {
        while (*end && (*end != '\n' || is_continued(end)) &&
               !(*p == '#' && end[0] == '/' && (end[1] == '*' || end[1] == '/')))
            end++;
    } else if (*p == '"' || *p == '\'') {
        while (*end && *end != *p && *end != '\n')
            end += end[0] == '\\' && end[1] ? 2 : 1;
        end += *end == *p;
    } else if (g_ascii_isalnum(*p) || *p == '_') {
        while (g_ascii_isalnum(*end) || *end == '_' || (*end == '\'' && g_ascii_isdigit(*p)))
            end++;
    }
    return end;
}

static const char *after(const char *p, const char *word)
{
    p += strspn(p, " \t");
    return strncmp(p, word, strlen(word)) == 0 ? p + strlen(word) : NULL;
}

static void add_pragma(GArray *list, const char *text, const char *end, uint32_t line)
{
    const char *limits = text != NULL ? after(text, "loopbound") : NULL;
    token t = {.text = limits, .line = line, .pragma = true};
    if (limits != NULL && limits <= end) {
        t.length = (size_t)(end - limits);
        g_array_append_val(list, t);
    }
}

typedef struct {
    guint first; /* Token. */
    uint32_t line;
    guint rank; /* 0 for the #if's own. */
} arm;

typedef struct {
    tokens_has_code has_code; /* Or NULL, to keep every arm. */
    const void *context;
    GArray *arms; /* Of the conditionals that are open. */
    guint depth;
} conditionals;

static int count_open(const GArray *list, guint first, guint end)
{
    int open = 0;
    for (guint i = first; i < end; i++) {
        const token *t = &g_array_index(list, token, i);
        open += t->pragma
                    ? 0
                    : (*t->text == '{' || *t->text == '(') - (*t->text == '}' || *t->text == ')');
    }
    return open;
}

/* `arms[count]` is the #endif. If no arm has code, the shortest is the likeliest. */
static void keep_one_arm(const conditionals *c, GArray *list, const arm *arms, guint count)
{
    int open = count_open(list, arms[0].first, arms[1].first);
    const arm *kept = arms;
    guint with_code = 0;
    for (const arm *a = arms; a < arms + count; a++) {
        if (open == 0 || count_open(list, a->first, a[1].first) != open)
            return;
        bool has_code = c->has_code(c->context, a->line, a[1].line);
        with_code += has_code;
        if (has_code || (with_code == 0 && a[1].first - a->first < kept[1].first - kept->first))
            kept = a;
    }
    if (with_code > 1)
        return;
    g_array_set_size(list, kept[1].first);
    g_array_remove_range(list, arms->first, kept->first - arms->first);
}

static void take_directive(conditionals *c, GArray *list, const char *name, uint32_t line)
{
    bool ends = after(name, "endif") != NULL;
    arm next = {list->len, line, 0};
    if (after(name, "if") != NULL)
        c->depth++;
    else if (c->depth > 0 && (ends || after(name, "else") != NULL || after(name, "elif") != NULL))
        next.rank = g_array_index(c->arms, arm, c->arms->len - 1).rank + 1;
    else
        return;
    g_array_append_val(c->arms, next);
    if (!ends)
        return;
    guint first = c->arms->len - 1 - next.rank;
    if (c->has_code != NULL && next.rank > 1 && c->depth <= DEEPEST_CONDITIONAL)
        keep_one_arm(c, list, &g_array_index(c->arms, arm, first), next.rank);
    g_array_set_size(c->arms, first);
    c->depth--;
}

static GArray *tokenize(const char *p, bool pragmas, tokens_has_code has_code, const void *context)
{
    g_autoptr(GArray) arms = g_array_new(FALSE, FALSE, sizeof(arm));
    conditionals open = {has_code, context, arms, 0};
    GArray *list = g_array_new(FALSE, TRUE, sizeof(token));
    bool in_operator = false; /* Between _Pragma and its closing parenthesis. */
    const char *margin = p;
    for (uint32_t line = 1; *p;) {
        const char *end = lexeme_end(p);
        token t = {.text = p, .length = (size_t)(end - p), .line = line};
        t.column = (uint32_t)(p - margin) + 1;
        if (*p == '#') {
            add_pragma(list, pragmas ? after(p + 1, "pragma") : NULL, end, line);
            take_directive(&open, list, p + 1, line);
        } else if (in_operator || (*p == '_' && after(p, "_Pragma") == end)) {
            if (*p == '"' && pragmas)
                add_pragma(list, p + 1, end - 1, line);
            in_operator = *p != ')';
        } else if (!g_ascii_isspace(*p) && !(*p == '/' && t.length > 1)) {
            g_array_append_val(list, t);
        }
        for (; p < end; p++) {
            line += *p == '\n';
            margin = *p == '\n' ? p + 1 : margin;
        }
    }
    g_array_set_size(list, list->len + 1);
    return list;
}

static void pair_brackets(tokens *t)
{
    g_autofree guint *open = g_new(guint, t->last + 1);
    guint depth = 0;
    for (guint i = 0; i <= t->last; i++) {
        t->at[i].partner = i;
        if (tokens_is(t, i, "(") || tokens_is(t, i, "{")) {
            t->at[i].partner = t->last;
            open[depth++] = i;
        } else if (depth > 0 && tokens_is(t, i, tokens_is(t, open[depth - 1], "(") ? ")" : "}")) {
            t->at[open[--depth]].partner = i;
            t->at[i].opener = open[depth];
        }
    }
}

static tokens tokens_of(GArray *list)
{
    tokens t = {.last = list->len - 1};
    t.at = (token *)(void *)g_array_free(list, FALSE);
    pair_brackets(&t);
    return t;
}

tokens tokens_read(const char *text, bool pragmas)
{
    return tokens_of(tokenize(text, pragmas, NULL, NULL));
}

tokens tokens_read_compiled(const char *text, tokens_has_code has_code, const void *context)
{
    return tokens_of(tokenize(text, false, has_code, context));
}

void tokens_clear(tokens *t)
{
    g_clear_pointer(&t->at, g_free);
}

guint tokens_from(const tokens *t, uint32_t line, uint32_t column)
{
    guint low = 0;
    for (guint high = t->last; low < high;) {
        guint middle = low + (high - low) / 2;
        const token *at = &t->at[middle];
        if (at->line < line || (at->line == line && at->column < column))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
