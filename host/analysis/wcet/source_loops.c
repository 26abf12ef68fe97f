/* SPDX-License-Identifier: Apache-2.0 */
/* Finds loops in source text by its keywords and brackets. */
#include "host/analysis/wcet/source_loops.h"

#include "host/analysis/wcet/facts.h"
#include "host/text.h"

#define LIMIT_BYTES ((size_t)64 << 20)
#define DEEPEST 256

typedef struct {
    const char *text; /* A pragma's starts with "loopbound". */
    size_t length;
    uint32_t line;
    guint partner; /* Of an opening bracket: the one that closes it, or the last token. */
    guint opener;  /* Of a closing bracket. */
    bool pragma;
    bool ends_do;
} token;

/* The last token is empty. */
typedef struct {
    token *at;
    guint last;
} tokens;

static bool is(const tokens *t, guint i, const char *word)
{
    return i < t->last && t->at[i].length == strlen(word) &&
           memcmp(t->at[i].text, word, t->at[i].length) == 0;
}

/* The end of the word, literal, comment, directive or single character that starts at `p`. */
static const char *lexeme_end(const char *p)
{
    const char *end = p + 1;
    if (p[0] == '/' && p[1] == '*')
        return (end = strstr(p + 2, "*/")) != NULL ? end + 2 : p + strlen(p);
    if (*p == '#' || (p[0] == '/' && p[1] == '/')) {
        while (*end && (*end != '\n' || end[-1] == '\\') &&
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

static GArray *tokenize(const char *p)
{
    GArray *list = g_array_new(FALSE, TRUE, sizeof(token));
    bool in_operator = false; /* Between _Pragma and its closing parenthesis. */
    for (uint32_t line = 1; *p;) {
        const char *end = lexeme_end(p);
        token t = {.text = p, .length = (size_t)(end - p), .line = line};
        if (*p == '#') {
            add_pragma(list, after(p + 1, "pragma"), end, line);
        } else if (in_operator || after(p, "_Pragma") == end) {
            if (*p == '"')
                add_pragma(list, p + 1, end - 1, line);
            in_operator = *p != ')';
        } else if (!g_ascii_isspace(*p) && !(*p == '/' && t.length > 1)) {
            g_array_append_val(list, t);
        }
        for (; p < end; p++)
            line += *p == '\n';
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
        if (is(t, i, "(") || is(t, i, "{")) {
            t->at[i].partner = t->last;
            open[depth++] = i;
        } else if (depth > 0 && is(t, i, is(t, open[depth - 1], "(") ? ")" : "}")) {
            t->at[open[--depth]].partner = i;
            t->at[i].opener = open[depth];
        }
    }
}

static guint past(const tokens *t, guint i)
{
    return i < t->last ? MIN(t->at[i].partner + 1, t->last) : t->last;
}

/* The token after the statement that starts at `i`. */
static guint statement_end(const tokens *t, guint i, int depth)
{
    while (i < t->last && depth < DEEPEST) {
        if (t->at[i].pragma) {
            i++;
        } else if (is(t, i, "for") || is(t, i, "while") || is(t, i, "switch")) {
            i = past(t, i + 1);
        } else if (is(t, i, "do")) {
            i = statement_end(t, i + 1, depth + 1);
        } else if (is(t, i, "if")) {
            i = statement_end(t, past(t, i + 1), depth + 1);
            if (!is(t, i, "else"))
                return i;
            i++;
        } else {
            for (; i < t->last && !is(t, i, ";") && !is(t, i, "{"); i = past(t, i))
                continue;
            return past(t, i);
        }
    }
    return t->last;
}

static bool has_no_test(const tokens *t, guint open)
{
    guint close = t->at[open].partner;
    for (guint i = open + 1; i < close; i = past(t, i))
        if (is(t, i, ";"))
            return is(t, i + 1, ";");
    return close == open + 2 && (is(t, open + 1, "1") || is(t, open + 1, "true"));
}

/* Of several pragmas, as under #if and #else, the widest limits hold. */
static void read_pragmas(const tokens *t, guint i, source_loop *loop)
{
    loop->min = UINT64_MAX;
    loop->pragma_sound = true;
    while (i-- > 0 && t->at[i].pragma) {
        g_autofree char *text = g_strndup(t->at[i].text, t->at[i].length);
        uint64_t min = 0;
        uint64_t max = 0;
        loop->pragma_sound = facts_read_limits(text, &min, &max) && loop->pragma_sound;
        loop->pragma_line = t->at[i].line;
        loop->min = MIN(loop->min, min);
        loop->max = MAX(loop->max, max);
    }
}

/* Whether a name in capitals, with or without arguments, stands right before this token. */
static bool follows_macro(const tokens *t, guint i)
{
    if (i > 0 && is(t, i - 1, ")"))
        i = t->at[i - 1].opener;
    return i > 0 && !t->at[i - 1].pragma && g_ascii_isupper(*t->at[i - 1].text);
}

/* Whether a statement starts here that is a bare name, or looks like a call and is of no symbol. */
static bool may_be_macro(const tokens *t, guint i, const image *img)
{
    static const char *const keywords[] = {"if",   "for",   "while",    "switch",  "return", "do",
                                           "else", "break", "continue", "__asm__", "asm",    NULL};
    const token *at = &t->at[i];
    if (at->pragma || !(g_ascii_isalpha(*at->text) || *at->text == '_') ||
        !(is(t, i + 1, "(") || is(t, i + 1, ";") || is(t, i + 1, "{")) ||
        !(is(t, i - 1, ")") || is(t, i - 1, "{") || is(t, i - 1, "}") || is(t, i - 1, ";") ||
          is(t, i - 1, "else") || is(t, i - 1, "do")))
        return false;
    g_autofree char *name = g_strndup(at->text, at->length);
    uint32_t address = 0;
    return !g_strv_contains(keywords, name) && !image_symbol(img, name, &address, NULL);
}

/* Looks along the lines of the test, whose parentheses are `open` and `close`. */
static bool may_hide_loop(const tokens *t, guint open, guint close, const image *img)
{
    for (guint i = open - 1; i > 0 && t->at[i].line >= t->at[open].line && open - i < DEEPEST; i--)
        if (may_be_macro(t, i, img))
            return true;
    for (guint i = close + 1;
         i < t->last && t->at[i].line == t->at[close].line && i - close < DEEPEST; i++)
        if (may_be_macro(t, i, img))
            return true;
    return false;
}

static void add_loop(tokens *t, guint i, const image *img, GArray *loops)
{
    bool is_do = is(t, i, "do");
    guint keyword = is_do ? statement_end(t, i + 1, 0) : i;
    if (!is(t, keyword + 1, "(") || t->at[keyword + 1].partner == t->last)
        return;
    t->at[keyword].ends_do = is_do;
    guint close = t->at[keyword + 1].partner;
    source_loop loop = {.first = t->at[i].line,
                        .last = t->at[is_do ? close : statement_end(t, i, 0) - 1].line,
                        .test_first = t->at[keyword].line,
                        .test_last = t->at[close].line,
                        .endless = has_no_test(t, keyword + 1)};
    loop.body_first = is_do || loop.endless;
    loop.empty = is(t, close + 1, ";") || (is(t, close + 1, "{") && is(t, close + 2, "}"));
    loop.after_macro = follows_macro(t, i);
    loop.hides = may_hide_loop(t, keyword + 1, close, img);
    read_pragmas(t, i, &loop);
    if (!is_do || close != keyword + 3 || !is(t, keyword + 2, "0"))
        g_array_append_val(loops, loop);
}

static char *load(const char *path, const char *folder)
{
    for (const char *end = path; folder != NULL && end != NULL; end = strchr(end + 1, '/')) {
        g_autofree char *moved = g_build_filename(folder, end, NULL);
        if (g_file_test(moved, G_FILE_TEST_IS_REGULAR))
            return text_load(moved, LIMIT_BYTES, NULL);
    }
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? text_load(path, LIMIT_BYTES, NULL) : NULL;
}

GArray *source_loops_load(const char *path, const char *folder, const image *img)
{
    g_autofree char *text = *path ? load(path, folder) : NULL;
    if (text == NULL)
        return NULL;
    g_autoptr(GArray) list = tokenize(text);
    tokens t = {&g_array_index(list, token, 0), list->len - 1};
    pair_brackets(&t);
    GArray *loops = g_array_new(FALSE, FALSE, sizeof(source_loop));
    for (guint i = 0; i < t.last; i++)
        if (is(&t, i, "for") || is(&t, i, "do") || (is(&t, i, "while") && !t.at[i].ends_do))
            add_loop(&t, i, img, loops);
    return loops;
}
