/* SPDX-License-Identifier: Apache-2.0 */
/* All of a macro's expansion has the position of its name, so a macro bears any claim out. */
#include "extract/claims.h"

#include "extract/outline.h"

#define KIND_BITS 2U
#define NONE UINT32_MAX
#define LONGEST_SEARCH 1024U /* In tokens, for a name that has no column. */

struct claims {
    image *img;
    const code *c;
    GArray *all;           /* Of uint32_t: an index, above a claim_kind. */
    GArray *lines;         /* Of uint32_t, ascending; made on first use. */
    guint *tokens;         /* Of each claim, once matched; or NONE. */
    GHashTable *functions; /* Of token: the names of those that the text declares. */
    GArray *places;        /* Of claims_place, by token; made on first use. */
    GArray *copies;        /* The same. */
};

typedef struct {
    uint32_t line, column;
} position;

typedef struct {
    claims *k;
    tokens *t;
    const GArray *outlines;
    hidden *macros;
    guint *starts; /* For each line, and one more: its first token, or the next line's. */
    uint32_t line_count;
    bool is_cxx;
} matcher;

claims *claims_new(image *img, const code *c)
{
    claims *k = g_new(claims, 1);
    *k = (claims){img, c, .all = g_array_new(false, false, sizeof(uint32_t)),
                  .functions = g_hash_table_new(tokens_hash, tokens_equal)};
    return k;
}

void claims_free(claims *k)
{
    g_clear_pointer(&k->lines, g_array_unref);
    g_clear_pointer(&k->places, g_array_unref);
    g_clear_pointer(&k->copies, g_array_unref);
    g_hash_table_unref(k->functions);
    g_free(k->tokens);
    g_array_unref(k->all);
    g_free(k);
}

void claims_add(claims *k, claim_kind kind, uint32_t index)
{
    uint32_t claim = index << KIND_BITS | kind;
    g_array_append_val(k->all, claim);
}

static claim_kind kind_of(uint32_t claim)
{
    return (claim_kind)(claim & ((1U << KIND_BITS) - 1));
}

static const source_line *row_of(const claims *k, uint32_t index)
{
    return &ITEMS(k->img->debug->lines, source_line)[index];
}

static const debug_statement *mark_of(const claims *k, uint32_t index)
{
    return &ITEMS(k->img->debug->statements, debug_statement)[index];
}

static position position_of(const claims *k, uint32_t claim)
{
    uint32_t i = claim >> KIND_BITS;
    const debug_info *debug = k->img->debug;
    if (kind_of(claim) == CLAIM_ROW)
        return (position){row_of(k, i)->number, row_of(k, i)->column};
    if (kind_of(claim) == CLAIM_ENTRY)
        return (position){debug->entries->entries[i].line, debug->entries->entries[i].column};
    const debug_statement *mark = mark_of(k, i);
    return (position){mark->line, mark->column};
}

bool claims_among_lines(claims *k, uint32_t first, uint32_t end)
{
    if (!k->lines) {
        k->lines = g_array_new(false, false, sizeof(uint32_t));
        for (guint i = 0, last = 0; i < k->all->len; i++) {
            uint32_t line = position_of(k, ITEMS(k->all, uint32_t)[i]).line;
            if (line != last)
                g_array_append_val(k->lines, line);
            last = line;
        }
        g_array_sort(k->lines, compare_words);
    }
    uint32_t n = count_below(k->lines->data, sizeof(uint32_t), k->lines->len, first);
    return n < k->lines->len && ITEMS(k->lines, uint32_t)[n] < end;
}

/* The token that starts at a position, or with no column the first of the line; or NONE. */
static guint token_at(const matcher *m, position p)
{
    if (p.line > m->line_count)
        return NONE;
    guint first = m->starts[p.line];
    guint count = m->starts[p.line + 1] - first;
    guint n = COUNT_BELOW(m->t->at + first, count, column, p.column);
    return n < count && (p.column == 0 || m->t->at[first + n].column == p.column) ? first + n
                                                                                  : NONE;
}

static bool may_be_macro(const matcher *m, guint i)
{
    return tokens_is_name(m->t, i) &&
           (hidden_may_expand(m->macros, m->t, i) || hidden_is_standard_call(m->t, i));
}

/* Whether a token is the second character of an operator. */
static bool is_inside_operator(const tokens *t, guint i)
{
    const char *text = t->at[i].text;
    if (i == 0 || t->at[i - 1].text + 1 != text || !strchr("=<>&|", *text))
        return false;
    bool after_step = i > 1 && strchr("+-", text[-1]) && text[-2] == text[-1];
    if (*text == '=')
        return !after_step && strchr("+-*/%&|^<>=!", text[-1]);
    return text[-1] == *text || (*text == '>' && text[-1] == '-' && !after_step);
}

static bool is_in_loop_head(const tokens *t, guint i, guint open)
{
    for (i += tokens_is(t, i, "("); i-- > open;) {
        if (tokens_is(t, i, "{") || tokens_is(t, i, "}"))
            return false;
        if (tokens_is(t, i, ")"))
            i = MIN(i, t->at[i].opener);
        else if (tokens_is(t, i, "(") && tokens_among(&t->at[i - 1], "for while"))
            return true;
    }
    return false;
}

static bool may_be_marked(const matcher *m, guint i)
{
    const tokens *t = m->t;
    char before = i > 0 ? *t->at[i - 1].text : ';';
    char sign = *t->at[i].text;
    if (m->is_cxx || (sign != '{' && (before == ';' || before == '{' || before == '}')))
        return true;
    const outline *all = ITEMS(m->outlines, outline);
    uint32_t n = COUNT_BELOW(all, m->outlines->len, close, i);
    if (n == m->outlines->len || i <= all[n].open || t->at[i - 1].optional ||
        may_be_macro(m, i - 1))
        return true;
    if (sign == '{')
        return !strchr(";{}", before);
    return tokens_among(&t->at[i - 1], ") ] : else do __extension__") ||
           tokens_among(&t->at[i], "; }") || is_in_loop_head(t, i, all[n].open) ||
           may_be_macro(m, i);
}

static bool is_plain_name(const char *name)
{
    return *name && *name != '_' && strcmp(name, "this") != 0 &&
           name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")] == '\0';
}

/* Of the tokens from `i` on, among which a declaration's name is sought. */
static guint search_end(const matcher *m, guint i, position p)
{
    return p.column > 0 ? i + 1 : MIN(m->starts[p.line + 1], i + LONGEST_SEARCH);
}

static bool has_name(const matcher *m, guint i, position p, const dwarf_entry *e)
{
    const char *name = debug_text(m->k->img->debug->entries, e->name);
    /* C++ makes members at the name of their class. An inlined call has no name here: it may be one
     * of an identical function, or by a pointer. */
    if (!name || (p.column > 0 && tokens_is(m->t, i, name)) || !is_plain_name(name) || m->is_cxx)
        return true;
    guint end = search_end(m, i, p);
    if (end - i == LONGEST_SEARCH)
        return true;
    for (guint k = i; k < end; k++)
        if (tokens_is(m->t, k, name))
            return true;
    for (guint k = i; k < end; k++)
        if (may_be_macro(m, k))
            return true;
    /* A parameter whose type is left out has the position of its function. */
    if (e->tag == DW_TAG_formal_parameter)
        return tokens_is(m->t, i + 1, "(");
    return e->tag != DW_TAG_variable && tokens_among(&m->t->at[i], "struct union enum {");
}

/* In a function that a pragma keeps from optimising, each row passes for a mark. */
static bool is_plain_row(const claims *k, uint32_t index)
{
    const debug_statement *mark = mark_of(k, index);
    const source_line *row = source_line_at(k->img, mark->address);
    return row && row->flags & ROW_STATEMENT && row->number == mark->line &&
           row->column == mark->column;
}

static void add_function(const matcher *m, guint i, position p, const char *name)
{
    for (guint k = i; k < search_end(m, i, p); k++) {
        if (tokens_is(m->t, k, name)) {
            g_hash_table_add(m->k->functions, &m->t->at[k]);
            return;
        }
    }
}

static bool match(const matcher *m, uint32_t claim, position p, guint i)
{
    if (i == NONE)
        return false;
    uint32_t index = claim >> KIND_BITS;
    token *at = &m->t->at[i];
    if (kind_of(claim) == CLAIM_ENTRY) {
        const dwarf_entry *e = &m->k->img->debug->entries->entries[index];
        at->inlines |= e->tag == DW_TAG_inlined_subroutine && p.column > 0;
        at->claimed |= at->inlines;
        if (e->tag == DW_TAG_subprogram && e->name)
            add_function(m, i, p, debug_text(m->k->img->debug->entries, e->name));
        return has_name(m, i, p, e);
    }
    bool is_new = kind_of(claim) == CLAIM_MARK ? !at->marked : !at->claimed;
    at->claimed = true;
    at->marked |= kind_of(claim) == CLAIM_MARK;
    if (p.column == 0 || !is_new)
        return true;
    return (m->is_cxx || !is_inside_operator(m->t, i)) &&
           (kind_of(claim) == CLAIM_ROW || may_be_marked(m, i) || is_plain_row(m->k, index));
}

static bool is_cxx(const claims *k)
{
    for (guint i = 0; i < k->all->len; i++) {
        uint32_t claim = ITEMS(k->all, uint32_t)[i];
        if (kind_of(claim) == CLAIM_ROW && row_of(k, claim >> KIND_BITS)->flags & ROW_CXX)
            return true;
        if (kind_of(claim) == CLAIM_ENTRY &&
            k->img->debug->entries->entries[claim >> KIND_BITS].linkage_name)
            return true;
    }
    return false;
}

uint32_t claims_match(claims *k, tokens *text, const GArray *outlines, hidden *m)
{
    uint32_t line_count = text->last > 0 ? text->at[text->last - 1].line : 0;
    g_autofree guint *starts = g_new(guint, line_count + 2);
    for (guint line = 0, i = 0; line <= line_count + 1; line++) {
        while (i < text->last && text->at[i].line < line)
            i++;
        starts[line] = i;
    }
    const matcher all = {k, text, outlines, m, starts, line_count, is_cxx(k)};
    uint32_t misfit = NONE;
    k->tokens = g_new(guint, k->all->len);
    for (guint i = 0; i < k->all->len; i++) {
        uint32_t claim = ITEMS(k->all, uint32_t)[i];
        position p = position_of(k, claim);
        k->tokens[i] = token_at(&all, p);
        if (!match(&all, claim, p, k->tokens[i]))
            misfit = MIN(misfit, p.line);
    }
    return misfit == NONE ? 0 : misfit;
}

bool claims_declare(const claims *k, const token *name)
{
    return g_hash_table_contains(k->functions, name);
}

static claims_places among(const GArray *places, guint first, guint end)
{
    const claims_place *all = ITEMS(places, claims_place);
    uint32_t count = places->len;
    return count == 0 ? (claims_places){0}
                      : (claims_places){all + COUNT_BELOW(all, count, token, first),
                                        all + COUNT_BELOW(all, count, token, end)};
}

claims_places claims_places_of(claims *k, guint first, guint end)
{
    if (!k->places) {
        k->places = g_array_new(false, false, sizeof(claims_place));
        for (guint i = 0; i < k->all->len; i++) {
            uint32_t claim = ITEMS(k->all, uint32_t)[i];
            claims_place place = {k->tokens[i], .end = 0};
            if (kind_of(claim) == CLAIM_ENTRY || place.token == NONE)
                continue;
            const source_line *row =
                kind_of(claim) == CLAIM_ROW ? row_of(k, claim >> KIND_BITS) : NULL;
            place.first = row ? row->first : mark_of(k, claim >> KIND_BITS)->address;
            place.end = row ? row->end : place.first;
            g_array_append_val(k->places, place);
        }
        g_array_sort(k->places, compare_words);
    }
    return among(k->places, first, end);
}

static void add_copy(claims *k, guint call, const dwarf_entry *e)
{
    const dwarf_place *ranges = &k->img->debug->entries->places[e->first_place];
    for (const dwarf_place *p = ranges; p < ranges + e->place_count; p++) {
        claims_place place = {call, p->first, p->end};
        if (p->kind == PLACE_CODE && !p->unlinked)
            g_array_append_val(k->copies, place);
    }
}

claims_places claims_copies_of(claims *k, guint first, guint end)
{
    if (!k->copies) {
        k->copies = g_array_new(false, false, sizeof(claims_place));
        for (guint i = 0; i < k->all->len; i++) {
            uint32_t claim = ITEMS(k->all, uint32_t)[i];
            if (kind_of(claim) != CLAIM_ENTRY || k->tokens[i] == NONE)
                continue;
            const dwarf_entry *e = &k->img->debug->entries->entries[claim >> KIND_BITS];
            if (e->tag == DW_TAG_inlined_subroutine && e->column > 0)
                add_copy(k, k->tokens[i], e);
        }
        g_array_sort(k->copies, compare_words);
    }
    return among(k->copies, first, end);
}

image *claims_image(const claims *k)
{
    return k->img;
}

const code *claims_code(const claims *k)
{
    return k->c;
}
