/* SPDX-License-Identifier: Apache-2.0 */
/* All of a macro's expansion has the position of its name, so a macro bears any claim out. */
#include "extract/claims.h"

#include "extract/survey.h"

#define KIND_BITS 2U
#define NONE UINT32_MAX

typedef struct {
    uint32_t token;
    uint32_t row; /* Among the image's lines. */
} placed_row;

struct claims {
    image *img;
    const code *c;
    GArray *all;   /* Of uint32_t: an index, above a claim_kind. */
    GArray *lines; /* Of uint32_t, ascending; made on first use. */
    GArray *rows;  /* Of placed_row, by token once `sorted`. */
    bool sorted;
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
    *k = (claims){img, c, g_array_new(false, false, sizeof(uint32_t)),
                  .rows = g_array_new(false, false, sizeof(placed_row))};
    return k;
}

void claims_free(claims *k)
{
    g_clear_pointer(&k->lines, g_array_unref);
    g_array_unref(k->rows);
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

static position position_of(const claims *k, uint32_t claim)
{
    uint32_t i = claim >> KIND_BITS;
    const debug_info *debug = k->img->debug;
    if (kind_of(claim) == CLAIM_ROW)
        return (position){row_of(k, i)->number, row_of(k, i)->column};
    if (kind_of(claim) == CLAIM_ENTRY)
        return (position){debug->entries->entries[i].line, debug->entries->entries[i].column};
    const debug_statement *mark = &ITEMS(debug->statements, debug_statement)[i];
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
    return tokens_is_name(m->t, i) && hidden_may_expand(m->macros, m->t, i);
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
        return before == ')' || before == '(';
    return tokens_among(&t->at[i - 1], ") ] : else do") || tokens_among(&t->at[i], "; }") ||
           is_in_loop_head(t, i, all[n].open) || may_be_macro(m, i);
}

static bool is_plain_name(const char *name)
{
    return *name && *name != '_' && strcmp(name, "this") != 0 &&
           name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")] == '\0';
}

static bool has_name(const matcher *m, guint i, position p, const dwarf_entry *e)
{
    const debug_tables *t = m->k->img->debug->entries;
    bool is_call = e->tag == DW_TAG_inlined_subroutine;
    const char *name = debug_text(t, is_call ? debug_complete(t, e).name : e->name);
    /* C++ puts a call at a bracket or an operator, and makes members at their class's name. */
    if (!name || (p.column > 0 && tokens_is(m->t, i, name)) || !is_plain_name(name) || m->is_cxx)
        return true;
    guint end = p.column > 0 ? i + 1 : m->starts[p.line + 1];
    for (guint k = i; k < end; k++)
        if (tokens_is(m->t, k, name))
            return true;
    for (guint k = i; k < end; k++)
        if (may_be_macro(m, k))
            return true;
    if (!is_call)
        return tokens_among(&m->t->at[i], "struct union enum {") && e->tag != DW_TAG_variable;
    /* GCC may give the position of a call to those in its arguments. And what is no function may
     * be a pointer to one, or an alias. */
    for (guint k = i; k < tokens_past(m->t, i + 1); k++)
        if (tokens_is(m->t, k, name) || (k > i && may_be_macro(m, k)))
            return true;
    g_autofree char *callee = g_strndup(m->t->at[i].text, m->t->at[i].length);
    uint32_t count = 0;
    return !debug_named(debug_functions(m->k->img), callee, &count) ||
           debug_first_named(m->k->img, callee) || hidden_is_member(m->t, i);
}

/* In a function that a pragma keeps from optimising, each row passes for a mark. */
static bool is_plain_row(const claims *k, uint32_t index)
{
    const debug_statement *mark = &ITEMS(k->img->debug->statements, debug_statement)[index];
    const source_line *row = source_line_at(k->img, mark->address);
    return row && row->flags & ROW_STATEMENT && row->number == mark->line &&
           row->column == mark->column;
}

static bool match(const matcher *m, uint32_t claim, position p)
{
    guint i = token_at(m, p);
    if (i == NONE)
        return false;
    uint32_t index = claim >> KIND_BITS;
    token *at = &m->t->at[i];
    if (kind_of(claim) == CLAIM_ENTRY) {
        const dwarf_entry *e = &m->k->img->debug->entries->entries[index];
        at->inlines |= e->tag == DW_TAG_inlined_subroutine && p.column > 0;
        at->claimed |= at->inlines;
        return has_name(m, i, p, e);
    }
    if (kind_of(claim) == CLAIM_ROW)
        g_array_append_vals(m->k->rows, &(placed_row){i, index}, 1);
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
    for (guint i = 0; i < k->all->len; i++) {
        uint32_t claim = ITEMS(k->all, uint32_t)[i];
        position p = position_of(k, claim);
        if (!match(&all, claim, p))
            misfit = MIN(misfit, p.line);
    }
    return misfit == NONE ? 0 : misfit;
}

/* Those of the tokens from `first` on. */
static const placed_row *rows_from(claims *k, guint first, const placed_row **end)
{
    if (!k->sorted)
        g_array_sort(k->rows, compare_words);
    k->sorted = true;
    const placed_row *all = ITEMS(k->rows, placed_row);
    *end = k->rows->len > 0 ? all + k->rows->len : NULL;
    return k->rows->len > 0 ? all + COUNT_BELOW(all, k->rows->len, token, first) : NULL;
}

unsigned claims_flags(claims *k, guint first, guint end)
{
    const placed_row *last = NULL;
    unsigned flags = ~0U;
    uint32_t seen = CODE_NONE;
    for (const placed_row *r = rows_from(k, first, &last); r != last && r->token < end; r++) {
        uint32_t host = code_function_at(k->c, row_of(k, r->row)->first);
        if (host == CODE_NONE || host == seen)
            continue;
        flags &= survey_flags(k->img, &k->c->functions[seen = host]);
    }
    return seen == CODE_NONE ? 0 : flags;
}

static bool is_call(const claims *k, const isa_insn *insn)
{
    const code_transfer *t = insn->is_transfer ? code_transfer_at(k->c, insn->address) : NULL;
    uint32_t callee = t ? code_function_at(k->c, t->target) : CODE_NONE;
    return t && (t->kind == TRANSFER_CALL || t->kind == TRANSFER_INDIRECT ||
                 (callee != CODE_NONE && callee != t->function));
}

static bool is_effect(const claims *k, const isa_insn *insn)
{
    if (insn->predicated || insn->conditional)
        return false;
    if (!insn->is_transfer)
        return insn->op == OP_STORE && insn->rs1 != k->img->isa->stack;
    const code_transfer *t = code_transfer_at(k->c, insn->address);
    uint32_t callee = t ? code_function_at(k->c, t->target) : CODE_NONE;
    if (callee == CODE_NONE)
        return t && t->kind == TRANSFER_CALL;
    /* The compiler's own helpers do arithmetic. */
    return callee != t->function && !g_str_has_prefix(k->c->functions[callee].name, "__");
}

static bool has_any(claims *k, guint first, guint end, bool (*is_sought)(const claims *, const isa_insn *))
{
    const placed_row *last = NULL;
    for (const placed_row *r = rows_from(k, first, &last); r != last && r->token < end; r++) {
        const source_line *row = row_of(k, r->row);
        isa_insn insn;
        for (uint32_t at = row->first; at < row->end && code_instruction_at(k->c, at, &insn);
             at += insn.size_bytes) {
            if (is_sought(k, &insn))
                return true;
            if (insn.is_transfer)
                break;
        }
    }
    return false;
}

bool claims_effect(claims *k, guint first, guint end)
{
    return has_any(k, first, end, is_effect);
}

bool claims_is_hearsay(claims *k, hidden *m, const tokens *t, guint i)
{
    if (!tokens_is_name(t, i) || hidden_is_known(m, &t->at[i]))
        return false;
    if (hidden_may_expand(m, t, i))
        return true;
    /* A macro may have stood in for a function. C++ puts a call at its bracket. */
    return hidden_is_call(t, i) && !t->at[i].inlines && !t->at[i + 1].inlines &&
           !has_any(k, i, i + 2, is_call);
}
