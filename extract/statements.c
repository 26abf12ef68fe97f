/* SPDX-License-Identifier: Apache-2.0 */
/* A statement is a file, a line and a column, in one inlined copy. The line table gives that for
 * each instruction, but an optimiser merges instructions, and leaves some with no position.
 * And a macro or an unrolled loop gives one position to several, which only the source shows. */
#include "extract/statements.h"

#include "extract/debug.h"
#include "extract/operands.h"

#include <string.h>

#define WORD_BYTES 4U
#define MOST_APART 16U /* Accesses between two parts of a word. */
#define LONGEST_RUN_BYTES 4096U

typedef struct {
    uint32_t first, end;
    uint32_t next;             /* Where it can run on to, or CODE_NONE. */
    const code_transfer *exit; /* NULL if it ends where another begins. */
} block;

typedef struct {
    const machine_step *step;
    const source_line *line;  /* Or NULL. */
    const dwarf_entry *scope; /* The innermost inlined copy, or NULL. */
    uint32_t block;
    bool begins_row; /* So its position is its own. */
    bool is_fed;     /* An operand was made earlier in its row. */
} mover;

typedef struct {
    GArray *blocks;
    GArray *accesses; /* By address within each range. */
    bool has_lines;
    bool is_assembly;
} listing;

typedef struct {
    statements_pair pair;
    bool of_repeat;
    statements_relation answer;
} question;

struct statements {
    image *img;
    const code *code;
    machine *machine;
    const GArray *extents;
    GHashTable *listings; /* By function. */
    GHashTable *answers;  /* A set of question, owned. */
};

bool statements_copy_in(const code_function *f)
{
    static const char *const names[] = {"memcpy", "memmove", "memset",         "mempcpy",
                                        "bcopy",  "bzero",   "explicit_bzero", NULL};
    const char *name = f->name + strspn(f->name, "_");
    return g_strv_contains(names, name) || g_str_has_prefix(name, "aeabi_mem");
}

bool statements_may_call(const code_function *f)
{
    return g_str_has_prefix(f->name, "__") && !statements_copy_in(f);
}

static void free_listing(void *value)
{
    listing *o = value;
    g_array_unref(o->blocks);
    g_array_unref(o->accesses);
    g_free(o);
}

static guint hash_question(const void *item)
{
    const question *q = item;
    return q->pair.first * 31 + q->pair.second;
}

static gboolean equal_questions(const void *one, const void *other)
{
    const question *a = one;
    const question *b = other;
    return a->pair.first == b->pair.first && a->pair.second == b->pair.second &&
           a->pair.width_bits == b->pair.width_bits && a->pair.lead_bytes == b->pair.lead_bytes &&
           a->pair.shared == b->pair.shared && a->pair.turned == b->pair.turned &&
           a->pair.starting == b->pair.starting && a->of_repeat == b->of_repeat;
}

statements *statements_new(image *img, const code *c, machine *m, const GArray *extents)
{
    statements *s = g_new(statements, 1);
    *s = (statements){img,
                      c,
                      m,
                      extents,
                      g_hash_table_new_full(NULL, NULL, NULL, free_listing),
                      g_hash_table_new_full(hash_question, equal_questions, g_free, NULL)};
    return s;
}

void statements_free(statements *s)
{
    if (s == NULL)
        return;
    g_hash_table_unref(s->listings);
    g_hash_table_unref(s->answers);
    g_free(s);
}

static GPtrArray *steps_of(const statements *s, const code_function *f)
{
    GPtrArray *steps = g_ptr_array_new();
    for (const code_range *r = f->ranges; r < f->ranges + f->range_count; r++)
        for (const machine_step *step = machine_step_at(s->machine, r->first);
             step != NULL && step->address < r->end && step->next > step->address;
             step = machine_step_at(s->machine, step->next))
            g_ptr_array_add(steps, (void *)step);
    return steps;
}

static GHashTable *targets_of(const statements *s, const GPtrArray *steps)
{
    GHashTable *targets = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < steps->len; i++) {
        const code_transfer *t =
            code_transfer_at(s->code, ((const machine_step *)steps->pdata[i])->address);
        if (t != NULL)
            g_hash_table_add(targets, GUINT_TO_POINTER(t->target));
        for (uint32_t k = 0; t != NULL && k < t->table_count; k++)
            g_hash_table_add(targets, GUINT_TO_POINTER(t->table[k]));
    }
    return targets;
}

static void add_access(const statements *s, listing *o, const GPtrArray *steps, guint index)
{
    const machine_step *step = steps->pdata[index];
    mover a = {step, source_line_at(s->img, step->address), .block = o->blocks->len - 1};
    /* GCC's mark for the start of a statement does not say where the code after it came from. */
    if (a.line != NULL && (~a.line->flags & (ROW_MARKED | ROW_STATEMENT)) != 0) {
        a.begins_row = a.line->first == step->address;
        for (const machine_step *before;
             !a.is_fed && index-- > 0 && (before = steps->pdata[index])->address >= a.line->first;)
            a.is_fed = machine_feeds(before, step);
    }
    g_array_append_val(o->accesses, a);
}

static bool ends_block(const code *c, const code_transfer *t)
{
    uint32_t callee =
        t != NULL && t->kind == TRANSFER_CALL ? code_function_at(c, t->target) : CODE_NONE;
    return t != NULL && (callee == CODE_NONE || !statements_may_call(&c->functions[callee]));
}

static const listing *listing_of(statements *s, uint32_t function)
{
    listing *o = g_hash_table_lookup(s->listings, GUINT_TO_POINTER(function));
    if (o != NULL)
        return o;
    const code_function *f = &s->code->functions[function];
    g_autoptr(GPtrArray) steps = steps_of(s, f);
    /* Clang may begin a function with code that has no position. */
    const source_line *line = NULL;
    for (guint i = 0; i < steps->len && line == NULL; i++)
        line = source_line_at(s->img, ((const machine_step *)steps->pdata[i])->address);
    o = g_new(listing, 1);
    *o = (listing){g_array_new(FALSE, FALSE, sizeof(block)),
                   g_array_new(FALSE, FALSE, sizeof(mover)), line != NULL,
                   line != NULL && g_regex_match_simple("\\.(s|sx|asm|inc)$", line->file,
                                                        G_REGEX_CASELESS | G_REGEX_RAW, 0)};
    g_hash_table_insert(s->listings, GUINT_TO_POINTER(function), o);
    g_autoptr(GHashTable) targets = targets_of(s, steps);
    block *b = NULL;
    for (guint i = 0; i < steps->len; i++) {
        const machine_step *step = steps->pdata[i];
        if (b == NULL || b->exit != NULL || b->next != step->address ||
            g_hash_table_contains(targets, GUINT_TO_POINTER(step->address))) {
            g_array_append_vals(o->blocks, &(block){.first = step->address}, 1);
            b = &g_array_index(o->blocks, block, o->blocks->len - 1);
        }
        const code_transfer *t = code_transfer_at(s->code, step->address);
        b->end = step->next;
        b->exit = ends_block(s->code, t) ? t : NULL;
        b->next = b->exit == NULL || t->conditional ? step->next : CODE_NONE;
        if (step->access_bytes > 0)
            add_access(s, o, steps, i);
    }
    for (guint i = 0; i < o->accesses->len; i++) {
        mover *a = &g_array_index(o->accesses, mover, i);
        a->scope = a->line != NULL ? debug_copy_at(s->img, f->entry, a->step->address) : NULL;
    }
    return o;
}

static const mover *access_at(const listing *o, uint32_t address)
{
    for (guint i = 0; i < o->accesses->len; i++)
        if (g_array_index(o->accesses, mover, i).step->address == address)
            return &g_array_index(o->accesses, mover, i);
    return NULL;
}

static bool same_position(const mover *a, const mover *b)
{
    return a->line != NULL && b->line != NULL && a->scope == b->scope &&
           a->line->number == b->line->number && a->line->column == b->line->column &&
           g_strcmp0(a->line->file, b->line->file) == 0;
}

static bool leads_to(const listing *o, const mover *from, const mover *to)
{
    const block *b = &g_array_index(o->blocks, block, from->block);
    uint32_t first = g_array_index(o->blocks, block, to->block).first;
    return b->next == first || (b->exit != NULL && b->exit->target == first);
}

/* Branches that end or begin alike share that code, which bears the position of only one of them,
 * or none. Then the rest of that one's statement lies in a branch that did not run. */
static bool is_shared_by_branches(const listing *o, const mover *a, const mover *b)
{
    if (!leads_to(o, a, b))
        return false;
    for (guint i = 0; i < o->accesses->len; i++) {
        const mover *x = &g_array_index(o->accesses, mover, i);
        if (x->block == a->block || x->block == b->block || x->step->stores != a->step->stores)
            continue;
        if ((leads_to(o, x, b) && (b->line == NULL || same_position(x, b))) ||
            (leads_to(o, a, x) && (a->line == NULL || same_position(x, a))))
            return true;
    }
    return false;
}

/* Whether the statement that `owner` seems to be from moves the part of `other` as well, but only
 * in another block. Then shared code has been copied back into a branch, with the wrong position.
 */
static bool moves_elsewhere(const listing *o, const mover *owner, const mover *other)
{
    bool found = false;
    for (guint i = 0; i < o->accesses->len; i++) {
        const mover *x = &g_array_index(o->accesses, mover, i);
        if (x->step->offset != other->step->offset || x->step->stores != other->step->stores ||
            x->step->access_bytes != other->step->access_bytes || !same_position(x, owner))
            continue;
        if (x->block == owner->block)
            return false;
        found = true;
    }
    return found;
}

/* Whether GCC says that a statement on this line begins in the access's block. */
static bool begins_here(const statements *s, const listing *o, const mover *a)
{
    const block *b = &g_array_index(o->blocks, block, a->block);
    const GArray *marks = s->img->debug->statements;
    const debug_statement *all = ITEMS(marks, debug_statement);
    for (uint32_t i = COUNT_BELOW(all, marks->len, address, b->first);
         i < marks->len && all[i].address < b->end; i++)
        if (all[i].line == a->line->number)
            return true;
    return false;
}

/* How many marks in [first, end) may begin the statement of an access: all that are at the nearest
 * column before it, `*column`. That rises as nearer ones are met. */
static uint32_t count_marks(const statements *s, const mover *a, uint32_t first, uint32_t end,
                            uint16_t *column)
{
    const GArray *marks = s->img->debug->statements;
    const debug_statement *all = ITEMS(marks, debug_statement);
    uint32_t count = 0;
    for (uint32_t i = COUNT_BELOW(all, marks->len, address, first);
         i < marks->len && all[i].address < end; i++) {
        if (!all[i].marked || all[i].line != a->line->number || all[i].column < *column ||
            all[i].column > a->line->column || g_strcmp0(all[i].file, a->line->file) != 0)
            continue;
        count = all[i].column > *column ? 1 : count + 1;
        *column = all[i].column;
    }
    return count;
}

static const block *block_of(const listing *o, const mover *a)
{
    return &g_array_index(o->blocks, block, a->block);
}

/* How many runs of an access's statement GCC marks in its block. That is 0 for a macro, whose code
 * and many marks all have one column. */
static uint32_t count_turns(const statements *s, const listing *o, const mover *a)
{
    uint16_t column = 0;
    const block *b = block_of(o, a);
    uint32_t count = a->line != NULL ? count_marks(s, a, b->first, b->end, &column) : 0;
    return count > 0 && column < a->line->column ? count : 0;
}

/* Whether two accesses with one position may be from two turns of an unrolled loop: GCC marks
 * a turn between them, and as many turns as there are such accesses. */
static bool may_be_two_turns(const statements *s, const listing *o, const mover *a, const mover *b)
{
    uint16_t column = 0;
    bool follows = a->block == b->block && a->step->address < b->step->address;
    uint32_t first = follows ? a->step->next : block_of(o, b)->first;
    count_marks(s, b, block_of(o, b)->first, block_of(o, b)->end, &column);
    if (count_marks(s, b, first, b->step->next, &column) == 0)
        return false;
    uint32_t in_first = 0;
    uint32_t in_second = 0;
    for (guint i = 0; i < o->accesses->len; i++) {
        const mover *x = &g_array_index(o->accesses, mover, i);
        bool alike = x->step->stores == a->step->stores && same_position(x, a);
        in_first += alike && x->block == a->block;
        in_second += alike && x->block == b->block;
    }
    return in_first == count_turns(s, o, a) && in_second == count_turns(s, o, b);
}

/* For two accesses of one block, whose positions differ. */
static statements_relation relate_straight(const statements *s, const listing *o, const mover *a,
                                           const mover *b)
{
    if (a->line == NULL && b->line == NULL)
        return STATEMENTS_SAME;
    if (moves_elsewhere(o, a, b) || moves_elsewhere(o, b, a))
        return STATEMENTS_SAME;
    if (a->begins_row || b->begins_row)
        return a->line != NULL && b->line != NULL ? STATEMENTS_OTHER : STATEMENTS_UNSURE;
    /* A store that the compiler has made for several assignments has no position, and so seems to
     * have that of whatever comes before it. */
    if (!a->is_fed || !b->is_fed)
        return STATEMENTS_SAME;
    return (b->line->flags & ROW_MARKED) == 0 || begins_here(s, o, b) ? STATEMENTS_OTHER
                                                                      : STATEMENTS_UNSURE;
}

/* By the line table alone. */
static statements_relation relate_positions(const statements *s, const listing *o, const mover *a,
                                            const mover *b, bool shared)
{
    if (a == b)
        return STATEMENTS_OTHER;
    if (same_position(a, b))
        return may_be_two_turns(s, o, a, b) ? STATEMENTS_MAY_BE_PARTS : STATEMENTS_SAME;
    if (a->block != b->block)
        return is_shared_by_branches(o, a, b) ? STATEMENTS_SAME : STATEMENTS_OTHER;
    if (a->step->address > b->step->address)
        return STATEMENTS_OTHER;
    return shared ? STATEMENTS_SAME : relate_straight(s, o, a, b);
}

/* How many bytes in a row the position of `b` moves in its block, from `edge` upwards or downwards.
 */
static uint32_t run_from(const listing *o, const mover *b, uint32_t edge, bool upwards)
{
    uint32_t run = 0;
    for (uint32_t before = 1; run != before && run < LONGEST_RUN_BYTES;) {
        before = run;
        for (guint i = 0; i < o->accesses->len; i++) {
            const mover *x = &g_array_index(o->accesses, mover, i);
            uint32_t gap =
                upwards ? x->step->offset - edge : edge - x->step->offset - x->step->access_bytes;
            if (gap == run && x->block == b->block && x->step->stores == b->step->stores &&
                same_position(x, b))
                run += x->step->access_bytes;
        }
    }
    return run;
}

/* Whether two lvalues of `bits` may each hold a part of the scalar. Then its parts come from two
 * turns of a loop, or bytes beside it are moved too that do not make up whole lvalues. */
static bool may_straddle(const listing *o, const mover *a, const mover *b, statements_pair pair,
                         unsigned bits)
{
    uint32_t grain = MIN(bits, OPERAND_WIDEST_BITS) / 8;
    if (bits >= OPERAND_OWN_BITS || grain == 0)
        return false;
    /* Only a bit-field has a reason to move bits beside it. */
    if (pair.shared)
        return bits != pair.width_bits || (bits & (bits - 1)) == 0;
    if (a->block == b->block && pair.turned)
        return true;
    uint32_t size = (pair.width_bits + 7U) / 8;
    uint32_t first = b->step->offset - pair.lead_bytes;
    uint32_t below = run_from(o, b, first, false);
    uint32_t above = run_from(o, b, first + size, true);
    /* Where the two have different bases, offsets do not tell whose those bytes are. */
    if (a->step->offset - first >= size && below + above > 0)
        return true;
    below %= grain;
    above %= grain;
    /* Of a struct, only the members need be moved. */
    if (bits == OPERAND_RECORD_BITS)
        return below + size > grain && (below + size + above) % grain == 0;
    return MAX(below, above) + size > grain;
}

/* For accesses that look like one statement's. They are, if neither can be from an lvalue that is
 * narrower than the scalar, or if both are from the same run of the same lvalue. */
static statements_relation ask_source(const statements *s, const listing *o, const mover *a,
                                      const mover *b, statements_pair pair)
{
    const extent *x = extents_at(s->extents, a->step->address);
    const extent *y = extents_at(s->extents, b->step->address);
    if (x == NULL || y == NULL)
        return STATEMENTS_NO_SOURCE;
    unsigned bits = MIN(x->whole_bits, y->whole_bits);
    if (bits >= pair.width_bits && !may_straddle(o, a, b, pair, bits))
        return STATEMENTS_SAME;
    if (x->single && y->single && same_position(a, b) &&
        (x->most_bits == 0 || (a < b && !pair.turned)))
        return STATEMENTS_SAME;
    /* Unoptimised, a transfer that is as large as its lvalue can be is all of that. */
    return x->most_bits > 0 && x->most_bits <= 8 * a->step->access_bytes ? STATEMENTS_OTHER
                                                                         : STATEMENTS_MAY_BE_PARTS;
}

static statements_relation relate(statements *s, statements_pair pair)
{
    uint32_t function = code_function_at(s->code, pair.first);
    if (function == CODE_NONE)
        return pair.starting ? STATEMENTS_SAME : STATEMENTS_NO_LINES;
    if (function != code_function_at(s->code, pair.second))
        return STATEMENTS_OTHER;
    const listing *o = listing_of(s, function);
    const mover *a = access_at(o, pair.first);
    const mover *b = access_at(o, pair.second);
    if (a == NULL || b == NULL)
        return STATEMENTS_UNSURE;
    if (o->is_assembly || !o->has_lines)
        return pair.starting && (o->is_assembly || a == b) ? STATEMENTS_SAME : STATEMENTS_NO_LINES;
    statements_relation relation = relate_positions(s, o, a, b, pair.shared);
    return relation == STATEMENTS_SAME ? ask_source(s, o, a, b, pair) : relation;
}

static statements_relation answer(statements *s, question q,
                                  statements_relation (*ask)(statements *, statements_pair))
{
    const question *known = g_hash_table_lookup(s->answers, &q);
    if (known != NULL)
        return known->answer;
    q.answer = ask(s, q.pair);
    g_hash_table_add(s->answers, g_memdup2(&q, sizeof q));
    return q.answer;
}

statements_relation statements_relate(statements *s, statements_pair pair)
{
    return answer(s, (question){.pair = pair}, relate);
}

static bool may_be_one(const listing *o, const mover *a, const mover *b)
{
    return a->block == b->block && (!o->has_lines || o->is_assembly || same_position(a, b));
}

static statements_relation relate_repeat(statements *s, statements_pair pair)
{
    uint32_t function = code_function_at(s->code, pair.first);
    if (function == CODE_NONE || function != code_function_at(s->code, pair.second))
        return STATEMENTS_OTHER;
    const listing *o = listing_of(s, function);
    const mover *a = access_at(o, pair.first);
    const mover *b = access_at(o, pair.second);
    const extent *x = extents_at(s->extents, pair.second);
    bool whole = pair.width_bits > 0 && x != NULL && x->whole_bits >= pair.width_bits;
    return a != NULL && b != NULL && may_be_one(o, a, b) && !whole ? STATEMENTS_UNSURE
                                                                   : STATEMENTS_OTHER;
}

bool statements_repeat(statements *s, uint32_t first, uint32_t second, uint8_t whole_bits)
{
    question q = {{first, second, .width_bits = whole_bits}, .of_repeat = true};
    return first < second && answer(s, q, relate_repeat) != STATEMENTS_OTHER;
}

GArray *statements_read_sources(image *img, const code *c)
{
    machine *m = machine_new(img, c);
    statements *s = statements_new(img, c, m, NULL);
    extents *reader = extents_new(img, c);
    GArray *all = g_array_new(FALSE, FALSE, sizeof(extent));
    for (uint32_t f = 0; f < c->function_count; f++) {
        const GArray *movers = listing_of(s, f)->accesses;
        g_autofree extents_access *accesses = g_new(extents_access, movers->len);
        for (guint i = 0; i < movers->len; i++) {
            const mover *a = &ITEMS(movers, mover)[i];
            accesses[i] = (extents_access){a->step->address, a->step->access_bytes, a->step->stores,
                                           a->scope};
        }
        extents_read(reader, &c->functions[f], accesses, movers->len, all);
    }
    extents_pack(all);
    extents_free(reader);
    statements_free(s);
    machine_free(m);
    return all;
}

static bool is_part(const mover *a, bool stores)
{
    return a->step->stores == stores && a->step->access_bytes < WORD_BYTES;
}

static bool splits_words(const listing *o, bool stores, bool copies)
{
    const mover *all = ITEMS(o->accesses, mover);
    for (guint i = 0; i < o->accesses->len; i++) {
        if (!is_part(&all[i], stores))
            continue;
        if (copies)
            return true;
        for (guint k = i - MIN(i, MOST_APART); k < i; k++)
            if (is_part(&all[k], stores) && may_be_one(o, &all[k], &all[i]))
                return true;
    }
    return false;
}

bool statements_split_words(image *img, const code *c, bool stores, bool with_copies)
{
    machine *m = machine_new(img, c);
    statements *s = statements_new(img, c, m, NULL);
    bool found = false;
    for (uint32_t f = 0; f < c->function_count && !found; f++) {
        bool copies = statements_copy_in(&c->functions[f]);
        found = (with_copies || !copies) && splits_words(listing_of(s, f), stores, copies);
    }
    statements_free(s);
    machine_free(m);
    return found;
}
