/* SPDX-License-Identifier: Apache-2.0 */
/* Cuts source text into words, literals and single characters. */
#include "extract/tokens.h"

#include <sys/mman.h>

#define DEEPEST_CONDITIONAL 64 /* Keeps the time linear. */
#define MOST_RESERVED_TOKENS (1U << 20)
#define HUGE_PAGE_BYTES (2U << 20)
#define BATCH_TOKENS 64
#define SPLICE_BLANKS " \t\r"
#define JUMPS "return break continue goto case default"
#define STRUCTURES "if else for while do switch"

/* Compilers allow blanks after the backslash. The line must follow something else. */
static bool is_continued(const char *line_end)
{
    while (strchr(SPLICE_BLANKS, line_end[-1]))
        line_end--;
    return line_end[-1] == '\\';
}

/* The length of the backslash and line end at `p`, or 0. */
static size_t splice_length(const char *p)
{
    size_t length = *p == '\\' ? 2 + strspn(p + 1, SPLICE_BLANKS) : 0;
    return length > 0 && p[length - 1] == '\n' ? length : 0;
}

static bool is_blank(const char *p)
{
    return g_ascii_isspace(*p) || *p == '\v' || splice_length(p) > 0;
}

/* The end of the word, literal, comment, directive or single character that starts at `p`. */
G_ALWAYS_INLINE static inline const char *lexeme_end(const char *p)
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
            end += end[0] == '\\' && end[1] ? MAX(splice_length(end), 2) : 1;
        end += *end == *p;
    } else if (g_ascii_isalnum(*p) || *p == '_') {
        while (g_ascii_isalnum(*end) || *end == '_' || (*end == '\'' && g_ascii_isdigit(*p)))
            end++;
    }
    return end;
}

/* A directive goes on past its comments. */
static const char *directive_end(const char *p)
{
    while (*p && (*p != '\n' || is_continued(p)))
        p = *p == '#' ? p + 1 : lexeme_end(p);
    return p;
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
        t.length = (uint32_t)(end - limits);
        g_array_append_val(list, t);
    }
}

typedef struct {
    guint first; /* Token. */
    uint32_t line;
    guint rank;       /* 0 for the #if's own. */
    const char *name; /* Of its directive. */
} arm;

typedef struct {
    tokens_witness witness; /* Or blank, to keep every arm. */
    GArray *arms;           /* Of the conditionals that are open. */
    guint depth;
    bool once;
    guint unsure_at, unsure_else_at; /* A token that is yet to come; or G_MAXUINT. */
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

/* Whether the flow of control around an arm is the same with it and without. */
static bool is_self_contained(const GArray *list, const arm *a, guint before)
{
    const token *at = (const token *)(const void *)list->data;
    bool has_statements = false;
    for (guint i = a->first; i < a[1].first; i++) {
        if (tokens_among(&at[i], JUMPS))
            return false;
        has_statements |= tokens_among(&at[i], "; { } " STRUCTURES);
    }
    return !has_statements ||
           (count_open(list, a->first, a[1].first) == 0 &&
            (before == 0 || tokens_among(&at[before - 1], "; { } :")) &&
            !tokens_among(&at[a->first], "else }") && tokens_among(&at[a[1].first - 1], "; }"));
}

static void keep_only(conditionals *c, GArray *list, const arm *arms, const arm *kept)
{
    bool ends_unsure = c->unsure_at == list->len && kept[1].first == list->len;
    ends_unsure |= kept[1].first < list->len && g_array_index(list, token, kept[1].first).unsure;
    g_array_set_size(list, kept[1].first);
    g_array_remove_range(list, arms->first, kept->first - arms->first);
    c->unsure_at = ends_unsure ? list->len : G_MAXUINT;
}

static bool is_zero(const char *condition)
{
    condition = condition != NULL ? after(condition, "0") : NULL;
    return condition != NULL && strchr("\r\n/", condition[strspn(condition, " \t")]) != NULL;
}

static bool has_failed(const conditionals *c, const arm *a)
{
    const char *first = a->name - 1;
    token directive = {first, .length = (uint32_t)(directive_end(first) - first)};
    return c->witness.has_failed(c->witness.context, &directive);
}

/* `arms[count]` is the #endif. Arms that each open or close the same brackets would pair them
 * wrongly, so one is kept even if none has code: the shortest is the likeliest. */
static void choose_arm(conditionals *c, GArray *list, const arm *arms, guint count)
{
    int open = count_open(list, arms[0].first, arms[1].first);
    bool are_rivals = open != 0 && count > 1;
    bool contained = true;
    const arm *kept = arms;
    guint with_code = 0;
    for (const arm *a = arms; a < arms + count; a++) {
        are_rivals &= count_open(list, a->first, a[1].first) == open;
        contained &= is_self_contained(list, a, arms->first);
        bool has_code = c->witness.has_code(c->witness.context, a->line, a[1].line);
        with_code += has_code;
        if (has_code || (with_code == 0 && a[1].first - a->first < kept[1].first - kept->first))
            kept = a;
    }
    bool steers = false;
    for (guint i = arms->first; i < arms[count].first && are_rivals; i++)
        steers |= tokens_among(&g_array_index(list, token, i), JUMPS " " STRUCTURES);
    /* Rivals that differ in plain statements alone have the same flow. */
    bool is_sure = (with_code == 1 && c->once) || (are_rivals && with_code <= 1 && !steers);
    bool is_dead = count == 1 && (is_zero(after(arms->name, "if")) ||
                                  (with_code == 0 && !contained && has_failed(c, arms)));
    if (is_dead)
        keep_only(c, list, arms, (arm[]){*arms, *arms});
    else if (is_sure || (are_rivals && with_code <= 1))
        keep_only(c, list, arms, kept);
    for (guint i = arms->first; i < list->len && !(with_code == 1 && c->once); i++)
        g_array_index(list, token, i).optional = true;
    if (is_sure || is_dead)
        return;
    c->unsure_else_at = list->len;
    if (!contained && arms->first < list->len)
        g_array_index(list, token, arms->first).unsure = true;
}

static void take_directive(conditionals *c, GArray *list, const char *name, uint32_t line)
{
    bool ends = after(name, "endif") != NULL;
    arm next = {list->len, line, 0, name};
    if (after(name, "include") != NULL)
        c->unsure_at = list->len;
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
    if (c->depth > DEEPEST_CONDITIONAL)
        c->unsure_at = list->len;
    else if (c->witness.has_code != NULL)
        choose_arm(c, list, &g_array_index(c->arms, arm, first), next.rank);
    g_array_set_size(c->arms, first);
    c->depth--;
}

/* What becomes a token, besides a directive. */
typedef enum {
    KEEP_NOTHING,
    KEEP_CODE,
    KEEP_PRAGMAS, /* And code. */
} keeping;

/* Appending tokens singly would take a third of the time. */
typedef struct {
    GArray *list;
    guint count;
    token at[BATCH_TOKENS];
} batch;

static GArray *flush(batch *b)
{
    g_array_append_vals(b->list, b->at, b->count);
    b->count = 0;
    return b->list;
}

static void add_code(batch *b, const conditionals *open, token t)
{
    guint index = b->list->len + b->count;
    token *added = &b->at[b->count];
    *added = t;
    if (index == open->unsure_at || (index == open->unsure_else_at && tokens_among(added, "else")))
        added->unsure = true;
    if (++b->count == BATCH_TOKENS)
        flush(b);
}

/* Few texts have more tokens, and room that is not touched costs nothing. In a long text, page
 * faults would take more time than the reading. */
static GArray *new_list(size_t text_bytes)
{
    guint room = (guint)MIN(text_bytes / 2 + 1, MOST_RESERVED_TOKENS);
    GArray *list = g_array_sized_new(FALSE, FALSE, sizeof(token), room);
    size_t lead_bytes = -(uintptr_t)list->data % HUGE_PAGE_BYTES;
    if (room * sizeof(token) >= lead_bytes + HUGE_PAGE_BYTES)
        madvise(list->data + lead_bytes, room * sizeof(token) - lead_bytes, MADV_HUGEPAGE);
    return list;
}

static GArray *tokenize(const char *p, keeping kept, conditionals open, GArray *directives)
{
    g_autoptr(GArray) arms = g_array_new(FALSE, FALSE, sizeof(arm));
    open.arms = arms;
    open.unsure_at = open.unsure_else_at = G_MAXUINT;
    batch b = {.list = new_list(kept == KEEP_NOTHING ? 0 : strlen(p))};
    bool in_operator = false; /* Between _Pragma and its closing parenthesis. */
    const char *margin = p;
    bool pragmas = kept == KEEP_PRAGMAS;
    const char *last = kept == KEEP_NOTHING ? strrchr(p, '#') : strchr(p, '\0');
    for (uint32_t line = 1; *p && last != NULL && p <= last;) {
        if (*p == ' ') {
            p++;
            continue;
        }
        const char *end = lexeme_end(p);
        token t = {.text = p, .length = (uint32_t)(end - p), .line = line};
        t.column = (uint32_t)(p - margin) + 1;
        if (*p == '#') {
            add_pragma(flush(&b), pragmas ? after(p + 1, "pragma") : NULL, end, line);
            take_directive(&open, b.list, p + 1, line);
            end = directive_end(p);
            t.length = (uint32_t)(end - p);
            g_array_append_val(directives, t);
        } else if (in_operator || (*p == '_' && after(p, "_Pragma") == end)) {
            if (*p == '"' && pragmas)
                add_pragma(flush(&b), p + 1, end - 1, line);
            in_operator = *p != ')';
        } else if (kept != KEEP_NOTHING && !is_blank(p) && !(*p == '/' && t.length > 1)) {
            add_code(&b, &open, t);
            p = *p == '"' || *p == '\'' ? p : end; /* Only a literal can span lines. */
        }
        for (; p < end; p++) {
            line += *p == '\n';
            margin = *p == '\n' ? p + 1 : margin;
        }
    }
    return g_array_append_vals(flush(&b), &(token){0}, 1);
}

static void pair_brackets(tokens *t)
{
    g_autofree guint *open = g_new(guint, t->last + 1);
    guint depth = 0;
    for (guint i = 0; i <= t->last; i++) {
        t->at[i].partner = i;
        char c = t->at[i].length == 1 ? *t->at[i].text : '\0';
        if (c == '(' || c == '{') {
            t->at[i].partner = t->last;
            open[depth++] = i;
        } else if (depth > 0 && c == (*t->at[open[depth - 1]].text == '(' ? ')' : '}')) {
            t->at[open[--depth]].partner = i;
            t->at[i].opener = open[depth];
        }
    }
}

static tokens tokens_of(const char *text, keeping kept, conditionals open)
{
    tokens t = {.directives = g_array_new(FALSE, FALSE, sizeof(token))};
    GArray *list = tokenize(text, kept, open, t.directives);
    t.last = list->len - 1;
    t.at = (token *)(void *)g_array_free(list, FALSE);
    pair_brackets(&t);
    return t;
}

tokens tokens_read(const char *text, bool pragmas)
{
    return tokens_of(text, pragmas ? KEEP_PRAGMAS : KEEP_CODE, (conditionals){0});
}

tokens tokens_read_directives(const char *text)
{
    return tokens_of(text, KEEP_NOTHING, (conditionals){0});
}

tokens tokens_read_compiled(const char *text, bool once, tokens_witness witness)
{
    return tokens_of(text, KEEP_CODE, (conditionals){witness, .once = once});
}

void tokens_clear(tokens *t)
{
    g_clear_pointer(&t->at, g_free);
    g_clear_pointer(&t->directives, g_array_unref);
}

guint tokens_hash(const void *key)
{
    const token *t = key;
    guint hash = 0;
    for (size_t i = 0; i < t->length; i++)
        hash = hash * 33 + (guchar)t->text[i];
    return hash;
}

gboolean tokens_equal(const void *a, const void *b)
{
    const token *one = a;
    const token *other = b;
    return one->length == other->length && memcmp(one->text, other->text, one->length) == 0;
}

bool tokens_among(const token *t, const char *words)
{
    for (const char *at = words; t->length > 0 && (at = strchr(at, *t->text)) != NULL; at++)
        if ((at == words || at[-1] == ' ') && strncmp(at, t->text, t->length) == 0 &&
            (at[t->length] == ' ' || at[t->length] == '\0'))
            return true;
    return false;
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
