/* SPDX-License-Identifier: Apache-2.0 */
/* Finds loops in source text by its keywords and brackets. */
#include "host/analysis/wcet/source_loops.h"

#include "extract/tokens.h"
#include "host/analysis/wcet/facts.h"
#include "host/text.h"

#define LIMIT_BYTES ((size_t)64 << 20)
#define DEEPEST 256

/* The token after the statement that starts at `i`. */
static guint statement_end(const tokens *t, guint i, int depth)
{
    while (i < t->last && depth < DEEPEST) {
        if (t->at[i].pragma) {
            i++;
        } else if (tokens_is(t, i, "for") || tokens_is(t, i, "while") ||
                   tokens_is(t, i, "switch")) {
            i = tokens_past(t, i + 1);
        } else if (tokens_is(t, i, "do")) {
            i = statement_end(t, i + 1, depth + 1);
        } else if (tokens_is(t, i, "if")) {
            i = statement_end(t, tokens_past(t, i + 1), depth + 1);
            if (!tokens_is(t, i, "else"))
                return i;
            i++;
        } else {
            for (; i < t->last && !tokens_is(t, i, ";") && !tokens_is(t, i, "{");
                 i = tokens_past(t, i))
                continue;
            return tokens_past(t, i);
        }
    }
    return t->last;
}

static bool has_no_test(const tokens *t, guint open)
{
    guint close = t->at[open].partner;
    for (guint i = open + 1; i < close; i = tokens_past(t, i))
        if (tokens_is(t, i, ";"))
            return tokens_is(t, i + 1, ";");
    return close == open + 2 && (tokens_is(t, open + 1, "1") || tokens_is(t, open + 1, "true"));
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
    if (i > 0 && tokens_is(t, i - 1, ")"))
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
        !(tokens_is(t, i + 1, "(") || tokens_is(t, i + 1, ";") || tokens_is(t, i + 1, "{")) ||
        !(tokens_is(t, i - 1, ")") || tokens_is(t, i - 1, "{") || tokens_is(t, i - 1, "}") ||
          tokens_is(t, i - 1, ";") || tokens_is(t, i - 1, "else") || tokens_is(t, i - 1, "do")))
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
    bool is_do = tokens_is(t, i, "do");
    guint keyword = is_do ? statement_end(t, i + 1, 0) : i;
    if (!tokens_is(t, keyword + 1, "(") || t->at[keyword + 1].partner == t->last)
        return;
    t->at[keyword].ends_do = is_do;
    guint close = t->at[keyword + 1].partner;
    source_loop loop = {.first = t->at[i].line,
                        .last = t->at[is_do ? close : statement_end(t, i, 0) - 1].line,
                        .test_first = t->at[keyword].line,
                        .test_last = t->at[close].line,
                        .endless = has_no_test(t, keyword + 1)};
    loop.body_first = is_do || loop.endless;
    loop.empty = tokens_is(t, close + 1, ";") ||
                 (tokens_is(t, close + 1, "{") && tokens_is(t, close + 2, "}"));
    loop.after_macro = follows_macro(t, i);
    loop.hides = may_hide_loop(t, keyword + 1, close, img);
    read_pragmas(t, i, &loop);
    if (!is_do || close != keyword + 3 || !tokens_is(t, keyword + 2, "0"))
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
    g_auto(tokens) t = tokens_read(text, true);
    GArray *loops = g_array_new(FALSE, FALSE, sizeof(source_loop));
    for (guint i = 0; i < t.last; i++)
        if (tokens_is(&t, i, "for") || tokens_is(&t, i, "do") ||
            (tokens_is(&t, i, "while") && !t.at[i].ends_do))
            add_loop(&t, i, img, loops);
    return loops;
}
