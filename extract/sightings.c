/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the places in a function's code that stand for the nodes of an outline. */
#include "extract/survey.h"

bool survey_is_linked(image *img, const debug_function *f)
{
    const debug_tables *t = debug_entries(img);
    return debug_enclosing(t, f->entry, DW_TAG_compile_unit) !=
           debug_enclosing(t, debug_declaration(t, f->entry), DW_TAG_compile_unit);
}

/* Whether a row has the position of the one before it, which may be a mark with no code. */
static bool repeats_position(const image *img, const source_line *row, bool is_first)
{
    const GArray *all = img->debug->statements;
    const debug_statement *marks = ITEMS(all, debug_statement);
    uint32_t n = COUNT_BELOW(marks, all->len, address, row->first + 1ULL);
    if (n > 0 && marks[n - 1].address == row->first)
        return marks[n - 1].line == row->number && marks[n - 1].column == row->column;
    return !is_first && row->number == row[-1].number && row->column == row[-1].column;
}

/* GCC drops all marks of some functions at link time, and then flags each row as a statement,
 * but for one that repeats the position before it. */
static bool has_marks(image *img, const code_function *f, const source_line *row,
                      const source_line *end)
{
    for (const source_line *first = row; row < end && row->first < f->ranges[0].end; row++)
        if (!(row->flags & ROW_STATEMENT) && !repeats_position(img, row, row == first))
            return true;
    const debug_function *d = debug_function_at(img, f->entry);
    return !d || !survey_is_linked(img, d);
}

unsigned survey_flags(image *img, const code_function *f)
{
    uint32_t count = 0;
    const source_line *rows = source_lines(img, &count);
    uint32_t n = COUNT_BELOW(rows, count, end, f->entry + 1ULL);
    unsigned flags = n < count && rows[n].first < f->ranges[0].end ? rows[n].flags : 0;
    if (flags & ROW_MARKED && !has_marks(img, f, rows + n, rows + count))
        return flags & ~(unsigned)ROW_MARKED;
    if (!(flags & ROW_CLANG))
        return flags;
    /* With less than -g, Clang tells neither what it has optimised nor what it has inlined. */
    bool has_columns = false;
    for (; n < count && rows[n].first < f->ranges[0].end && !has_columns; n++)
        has_columns = rows[n].column != 0;
    const debug_function *described = debug_function_at(img, f->entry);
    if (!described || described->line == 0 || !has_columns)
        return 0;
    return described->entry->flags & ENTRY_OPTIMISED ? flags : flags | ROW_UNOPTIMISED;
}

const code_transfer *sightings_transfer(const survey *s, uint32_t address)
{
    uint32_t n = COUNT_BELOW(s->c->transfers, s->c->transfer_count, last, address);
    return n < s->c->transfer_count && s->c->transfers[n].function == s->host ? &s->c->transfers[n]
                                                                              : NULL;
}

static uint32_t joins_below(const survey *s, uint64_t address)
{
    return count_below(s->joins->data, sizeof(uint32_t), s->joins->len, address);
}

code_range sightings_block(const survey *s, uint32_t address)
{
    const code_function *f = &s->c->functions[s->host];
    code_range block = {address, address};
    for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++)
        block = address >= r->first && address < r->end ? *r : block;
    const code_transfer *all = s->c->transfers;
    uint32_t n = COUNT_BELOW(all, s->c->transfer_count, last, address);
    block.first = n > 0 ? MAX(block.first, MIN(all[n - 1].next, address)) : block.first;
    block.end = n < s->c->transfer_count ? MIN(block.end, all[n].last + 1) : block.end;
    const uint32_t *joins = ITEMS(s->joins, uint32_t);
    n = joins_below(s, address + 1ULL);
    block.first = n > 0 ? MAX(block.first, joins[n - 1]) : block.first;
    block.end = n < s->joins->len ? MIN(block.end, joins[n]) : block.end;
    return block;
}

bool survey_is_straight(const survey *s, uint32_t a, uint32_t b, bool through_calls)
{
    uint32_t high = MAX(a, b);
    if (joins_below(s, MIN(a, b) + 1ULL) != joins_below(s, high + 1ULL))
        return false;
    for (const code_transfer *t = sightings_transfer(s, MIN(a, b)); t && t->last < high;
         t = sightings_transfer(s, t->next))
        if (!through_calls || t->kind != TRANSFER_CALL || t->conditional || t->table_count > 0)
            return false;
    return true;
}

/* GCC lets an instruction of no line, after a label too, pass for one of the line before. Clang
 * does that only to a prologue that it has moved there. */
static bool is_inherited(const survey *s, const source_line *row, uint32_t address)
{
    uint32_t joined = joins_below(s, address + 1ULL);
    if (joins_below(s, row->first + 1ULL) == joined)
        return false;
    isa_insn insn;
    return !(row->flags & ROW_CLANG) ||
           !code_instruction_at(s->c, ITEMS(s->joins, uint32_t)[joined - 1], &insn) ||
           insn.writes & isa_mask(s->img->isa->stack) || insn.stack_bytes != 0 ||
           (insn.is_transfer && insn.kind == TRANSFER_CALL && insn.rd == s->img->isa->second_link);
}

static uint32_t node_of(const survey *s, const char *file, uint32_t line, uint32_t column)
{
    return g_hash_table_contains(s->paths, file) ? outline_node_at(s->source, line, column)
                                                 : NODE_NONE;
}

/* The code of a function that is inlined into this one belongs to the statement that calls it. */
uint32_t sightings_node_at(const survey *s, uint32_t address)
{
    const debug_tables *t = s->img->debug->entries;
    if (s->copy && s->inlined && !debug_holds(t, s->copy, address))
        return NODE_NONE;
    const source_line *row = source_line_at(s->img, address);
    bool has_own_row = row && !is_inherited(s, row, address);
    /* An instruction inherits the inlined copy with the row. Unoptimised, nothing else shows that.
     */
    if (row && !has_own_row && !s->optimised)
        return NODE_NONE;
    for (const dwarf_entry *e = s->copy ? s->copy + 1 : NULL; e && e < t->entries + s->copy->end;) {
        bool is_call = e->tag == DW_TAG_inlined_subroutine;
        if (is_call && debug_holds(t, e, address))
            return outline_node_at(s->source, e->line, e->column);
        e = is_call ? t->entries + e->end : e + 1;
    }
    return has_own_row ? node_of(s, row->file, row->number, row->column) : NODE_NONE;
}

/* The first address from `at` on that matters: outside an inlined copy, only transfers do. */
static uint32_t skip_host(const survey *s, uint32_t at)
{
    if (!s->inlined || !s->copy)
        return at;
    const code_transfer *t = sightings_transfer(s, at);
    uint32_t next = t ? t->address : CODE_NONE;
    for (debug_places r = debug_places_of(s->img->debug->entries, s->copy); r.at < r.end; r.at++)
        next = r.at->end > at ? MIN(next, r.at->first) : next;
    return MAX(next, at);
}

typedef struct {
    uint32_t node, address;
} owned;

/* A block is decoded once, however many of its statements ask. */
static const GArray *owners_of(const survey *s, code_range block)
{
    GArray *all = g_hash_table_lookup(s->blocks, GUINT_TO_POINTER(block.first));
    if (all)
        return all;
    all = g_array_new(false, false, sizeof(owned));
    g_hash_table_insert(s->blocks, GUINT_TO_POINTER(block.first), all);
    isa_insn insn;
    for (uint32_t at = skip_host(s, block.first);
         at < block.end && code_instruction_at(s->c, at, &insn);
         at = skip_host(s, at + insn.size_bytes))
        if (!(insn.is_transfer && insn.kind == TRANSFER_JUMP && !insn.conditional))
            g_array_append_vals(all, &(owned){sightings_node_at(s, at), at}, 1);
    g_array_sort(all, compare_words);
    return all;
}

uint32_t sightings_first_of(const survey *s, uint32_t node, uint32_t near)
{
    const GArray *all = owners_of(s, sightings_block(s, near));
    const owned *by_node = ITEMS(all, owned);
    uint32_t n = COUNT_BELOW(by_node, all->len, node, node);
    return n < all->len && by_node[n].node == node ? by_node[n].address : CODE_NONE;
}

static bool is_move(const isa_insn *insn)
{
    int operands = (insn->rs1 != ISA_ZERO) + (insn->rs2 != ISA_ZERO) + (insn->imm != 0);
    return !insn->predicated &&
           (insn->op == OP_CONST || insn->op == OP_UPPER ||
            ((insn->op == OP_ADD || insn->op == OP_OR) && insn->shift == 0 && operands <= 1));
}

rest sightings_rest_of(const survey *s, uint32_t node, uint32_t near)
{
    code_range block = sightings_block(s, near);
    const GArray *all = owners_of(s, block);
    const owned *by_node = ITEMS(all, owned);
    rest most = REST_NONE;
    for (uint32_t n = COUNT_BELOW(by_node, all->len, node, node);
         n < all->len && by_node[n].node == node && most != REST_WORK; n++) {
        const source_line *row = source_line_at(s->img, by_node[n].address);
        isa_insn insn;
        most = row && row->first < block.first &&
                       code_instruction_at(s->c, by_node[n].address, &insn) && is_move(&insn)
                   ? REST_MOVES
                   : REST_WORK;
    }
    return most;
}

uint32_t sightings_owner(const survey *s, uint32_t address)
{
    const debug_tables *t = s->img->debug->entries;
    uint32_t node = sightings_node_at(s, address);
    const source_line *row = node == NODE_NONE ? source_line_at(s->img, address) : NULL;
    for (const dwarf_entry *e = row ? debug_copy_at(s->img, s->c->functions[s->host].entry, address)
                                    : NULL;
         e && node == NODE_NONE; e = debug_enclosing(t, e, DW_TAG_inlined_subroutine))
        node = outline_node_at(s->source, e->line, e->column);
    return node;
}

bool sightings_may_branch(const survey *s, const sighting *seen)
{
    return s->source->nodes[seen->node].hides & ~(unsigned)(HIDES_ACCESS | HIDES_CALL) ||
           (seen->row &&
            (!g_hash_table_contains(s->paths, seen->row->file) ||
             outline_node_at(s->source, seen->row->number, seen->row->column) == NODE_NONE));
}

uint32_t sightings_before(const survey *s, uint32_t join)
{
    isa_insn insn;
    code_range block = sightings_block(s, join - 1);
    for (uint32_t at = block.first; block.end == join && code_instruction_at(s->c, at, &insn) &&
                                    !insn.is_transfer && at < join;
         at += insn.size_bytes)
        if (at + insn.size_bytes == join)
            return at;
    return CODE_NONE;
}

/* Whether a position of the image is outside the function, or else starts a token. */
static bool fits(const survey *s, const char *file, uint32_t line, uint32_t column)
{
    const outline *o = s->source;
    if (column == 0 || line <= o->text->at[o->open].line || line > o->text->at[o->close].line ||
        !g_hash_table_contains(s->paths, file))
        return true;
    const token *at = &o->text->at[tokens_from(o->text, line, column)];
    return at->line == line && at->column == column;
}

static void add_marks(survey *s, code_range range)
{
    const GArray *all = s->img->debug->statements;
    const debug_statement *marks = ITEMS(all, debug_statement);
    for (uint32_t i = COUNT_BELOW(marks, all->len, address, range.first);
         i < all->len && marks[i].address < range.end; i++) {
        if (!g_hash_table_contains(s->paths, marks[i].file))
            continue;
        sighting seen = {marks[i].address,
                         .node = outline_node_at(s->source, marks[i].line, marks[i].column)};
        if (seen.node == NODE_NONE || seen.node == NODE_CLOSE)
            continue;
        seen.leads = tokens_from(s->source->text, marks[i].line, marks[i].column) ==
                     s->source->nodes[seen.node].first;
        /* The mark of a bare `for (;;)` lies inside the loop. */
        const outline_node *node = &s->source->nodes[seen.node];
        if (node->kind == NODE_LOOP && node->test == seen.node + 1 &&
            node->end <= node->first + 3 && node[1].kind == NODE_ENDLESS)
            seen.node = node->test;
        g_array_append_val(s->sightings, seen);
    }
}

/* Unoptimised code keeps the jump of each jump statement, and the one that starts a loop. */
static bool is_telling_jump(const survey *s, const code_transfer *t, sighting *seen)
{
    const outline_node *node = &s->source->nodes[seen->node];
    if (node->kind == NODE_TEST && node->loop + 1 == seen->node)
        seen->node = node->loop;
    return node->kind == NODE_JUMP ||
           (s->source->nodes[seen->node].kind == NODE_LOOP && t->target > t->address &&
            !(t > s->c->transfers && t[-1].conditional && t[-1].next == t->address) &&
            (t->target == t->next || !(seen->row->flags & ROW_CLANG)));
}

static bool is_sighted(const survey *s, const isa_insn *insn, sighting *seen)
{
    const code_transfer *t = insn->is_transfer ? sightings_transfer(s, insn->address) : NULL;
    bool is_local = t && t->kind == TRANSFER_JUMP && !t->conditional &&
                    code_function_at(s->c, t->target) == s->host;
    /* An instruction that is not decoded in full only may store. */
    bool anchors = t ? !is_local && t->kind != TRANSFER_RETURN : insn->op == OP_STORE;
    /* A store or a call that has a condition of its own passes when its statement does not run. */
    bool is_skippable = t ? t->conditional && (t->kind == TRANSFER_CALL ||
                                               code_function_at(s->c, t->target) != s->host)
                          : insn->predicated;
    if ((!anchors || is_skippable) && s->optimised)
        return false;
    seen->node = sightings_node_at(s, insn->address);
    seen->row = source_line_at(s->img, insn->address);
    if (seen->node == NODE_NONE)
        return t && anchors && s->inlined && s->copy &&
               !debug_holds(s->img->debug->entries, s->copy, t->address);
    if (!seen->row || seen->node == NODE_ENTRY || (seen->node == NODE_CLOSE && s->optimised))
        return false;
    const outline_node *node = &s->source->nodes[seen->node];
    if (is_local)
        return is_telling_jump(s, t, seen);
    /* Clang gives the branch of a loop's test the position of its keyword. */
    if (t && t->conditional && node->kind == NODE_LOOP &&
        tokens_from(s->source->text, seen->row->number, seen->row->column) <= node->first + 1)
        seen->node = node->test;
    return true;
}

static void add_anchors(survey *s, code_range range)
{
    isa_insn insn;
    for (uint32_t at = range.first; (at = skip_host(s, at)) < range.end;) {
        if (!code_instruction_at(s->c, at, &insn)) {
            at += s->img->isa->align_bytes;
            continue;
        }
        sighting seen = {.address = at};
        if (is_sighted(s, &insn, &seen))
            g_array_append_val(s->sightings, seen);
        at += insn.size_bytes;
    }
}

static void add_joins(survey *s, code_range range)
{
    for (const code_transfer *t = sightings_transfer(s, range.first); t && t->last < range.end;
         t = sightings_transfer(s, t->last + 1)) {
        if (t->kind != TRANSFER_CALL && t->target != CODE_NONE && t->target != t->next)
            g_array_append_val(s->joins, t->target);
        g_array_append_vals(s->joins, t->table, t->table_count);
    }
}

/* GCC's scheduler may lift a call over the marks before it, its own included. */
static void find_late_marks(survey *s, const code_transfer *call)
{
    const source_line *row = source_line_at(s->img, call->address);
    uint32_t node = sightings_node_at(s, call->address);
    const GArray *all = s->img->debug->statements;
    const debug_statement *marks = ITEMS(all, debug_statement);
    uint32_t last = 0;
    for (uint32_t i = COUNT_BELOW(marks, all->len, address, call->next);
         row && last == 0 && i < all->len && code_function_at(s->c, marks[i].address) == s->host &&
         survey_is_straight(s, call->address, MAX(call->next, marks[i].address - 1), true);
         i++) {
        const debug_statement *m = &marks[i];
        bool is_own = node == NODE_NONE ? m->line == row->number && m->column <= row->column
                                        : tokens_from(s->source->text, m->line, m->column) ==
                                              s->source->nodes[node].first;
        last = is_own && g_str_equal(m->file, row->file) ? m->address : last;
    }
    sighting *seen = ITEMS(s->sightings, sighting);
    for (uint32_t i = COUNT_BELOW(seen, s->sightings->len, address, call->next);
         i < s->sightings->len && seen[i].address <= last; i++)
        seen[i].is_late = node == NODE_NONE || seen[i].node <= node;
}

/* A function that has a symbol may still be inlined here, or its call be gone. */
void sightings_find_calls(survey *s)
{
    const outline *o = s->source;
    s->hides = g_new(unsigned, o->count);
    s->callees = g_new0(uint32_t, o->count);
    bool has_calls = false;
    for (uint32_t n = 0; n < o->count; n++) {
        s->hides[n] = o->nodes[n].hides | (o->nodes[n].hides & HIDES_CALL ? HIDES_INLINED : 0U);
        has_calls |= s->hides[n] != o->nodes[n].hides;
    }
    const code_function *f = &s->c->functions[s->host];
    const debug_tables *all = s->img->debug->entries;
    for (const code_range *r = f->ranges; r < f->ranges + f->range_count && has_calls; r++) {
        for (const code_transfer *t = sightings_transfer(s, r->first); t && t->last < r->end;
             t = sightings_transfer(s, t->last + 1)) {
            uint32_t callee = code_function_at(s->c, t->target);
            const source_line *row =
                t->kind == TRANSFER_CALL || (callee != s->host && callee != CODE_NONE)
                    ? source_line_at(s->img, t->address)
                    : NULL;
            uint32_t n = row ? node_of(s, row->file, row->number, row->column) : NODE_NONE;
            if (n == NODE_NONE || (s->copy && !debug_holds(all, s->copy, t->address)))
                continue;
            s->hides[n] = o->nodes[n].hides;
            s->callees[n] = callee + 1;
        }
    }
    const debug_function *host = has_calls ? debug_function_at(s->img, f->entry) : NULL;
    const dwarf_entry *scope = !host ? NULL : s->copy ? s->copy : host->entry;
    for (const dwarf_entry *e = scope; e && e < all->entries + scope->end; e++) {
        uint32_t n = e != scope && e->tag == DW_TAG_inlined_subroutine
                         ? node_of(s, debug_text(all, e->file), e->line, e->column)
                         : NODE_NONE;
        if (n != NODE_NONE)
            s->hides[n] |= HIDES_INLINED;
    }
}

bool sightings_find(survey *s)
{
    const code_function *f = &s->c->functions[s->host];
    uint32_t count = 0;
    const source_line *rows = source_lines(s->img, &count);
    for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++) {
        for (uint32_t n = COUNT_BELOW(rows, count, first, r->first);
             n < count && rows[n].first < r->end; n++)
            if (!fits(s, rows[n].file, rows[n].number, rows[n].column))
                return false;
        add_joins(s, *r);
    }
    g_array_sort(s->joins, compare_words);
    for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++)
        (s->marked ? add_marks : add_anchors)(s, *r);
    g_array_sort(s->sightings, compare_words);
    for (guint i = 0; i < s->wary_flows->leavers->len && s->marked; i++)
        if (((const code_transfer *)s->wary_flows->leavers->pdata[i])->kind == TRANSFER_CALL)
            find_late_marks(s, s->wary_flows->leavers->pdata[i]);
    return true;
}
