/* SPDX-License-Identifier: Apache-2.0 */
/* Past-time metric temporal logic, at a cost that follows events and never cycles. */
#include "host/analysis/rules/logic.h"

#include <float.h>

static const uint8_t negation[] = {
    [LOGIC_NO] = LOGIC_YES, [LOGIC_MAYBE] = LOGIC_MAYBE, [LOGIC_YES] = LOGIC_NO};
static const uint8_t yes = LOGIC_YES;

static inline uint8_t negate(uint8_t truth)
{
    return negation[truth];
}

/* With no lower bound, all stretches that are not over are one, and `until_cycle` stands for it. */
G_ALWAYS_INLINE static inline bool recent_step(history *h, rule_window w, uint64_t cycle, bool left,
                                               bool right)
{
    if (right)
        h->until_cycle = cycle + w.high_cycles + 1;
    else if (!left)
        h->until_cycle = 0;
    else if (h->right_rests && cycle > h->step_cycle)
        h->until_cycle = cycle + w.high_cycles;
    return h->until_cycle > cycle;
}

/* There must be room for a stretch. */
G_ALWAYS_INLINE static inline bool delayed_step(history *h, rule_window w, uint64_t cycle,
                                                bool left, bool right)
{
    ring *s = &h->stretches;
    pair *last = ring_at(s, s->count - 1); /* If there is any. */
    if (h->right_rests && cycle > h->step_cycle) {
        last->second = cycle - 1 + w.high_cycles;
        if (!h->left_rests)
            last->first = cycle - 1 + w.low_cycles;
    }
    if (!left)
        s->count = 0;
    if (right && s->count > 0 && cycle + w.low_cycles <= last->second + 1)
        last->second = cycle + w.high_cycles;
    else if (right)
        ring_push_in_room(s, cycle + w.low_cycles, cycle + w.high_cycles);
    for (; s->count > 0; ring_shift(s))
        if (ring_at(s, 0)->second >= cycle)
            return ring_at(s, 0)->first <= cycle;
    return false;
}

G_ALWAYS_INLINE static inline bool history_step(history *h, rule_window w, uint64_t cycle,
                                                bool left, bool right, bool rest)
{
    bool holds = w.low_cycles == 0 ? recent_step(h, w, cycle, left, right)
                                   : delayed_step(h, w, cycle, left, right);
    h->step_cycle = cycle;
    h->right_rests = rest && right;
    h->left_rests = rest && left;
    return holds;
}

static inline uint64_t history_next_change(const history *h, rule_window w, uint64_t cycle)
{
    if (!h->left_rests)
        return LOGIC_NEVER;
    if (w.low_cycles == 0)
        return h->right_rests || h->until_cycle <= cycle ? LOGIC_NEVER : h->until_cycle;
    if (h->stretches.count == 0)
        return LOGIC_NEVER;
    const pair *front = ring_at(&h->stretches, 0);
    if (front->first > cycle)
        return front->first;
    return h->right_rests && h->stretches.count == 1 ? LOGIC_NEVER : front->second + 1;
}

static inline uint8_t invert(const logic_operator *op, uint8_t truth)
{
    return op->kind == FORMULA_HISTORICALLY ? negate(truth) : truth;
}

/* From the first doubt on. */
static uint64_t step_split(logic_operator *op, uint64_t cycle, moment_kind kind)
{
    bool rest = kind == MOMENT_REST;
    uint8_t left = *op->left, right = invert(op, *op->right);
    ring_make_room(&op->surely.stretches);
    ring_make_room(&op->possibly.stretches);
    bool surely = history_step(&op->surely, op->window, cycle, left & 1, right & 1, rest);
    bool possibly = history_step(&op->possibly, op->window, cycle, left != 0, right != 0, rest);
    *op->truth = invert(op, surely ? LOGIC_YES : possibly ? LOGIC_MAYBE : LOGIC_NO);
    return MIN(history_next_change(&op->surely, op->window, cycle),
               history_next_change(&op->possibly, op->window, cycle));
}

static G_GNUC_NO_INLINE uint64_t split(logic_operator *op, uint64_t cycle, moment_kind kind)
{
    op->possibly = op->surely;
    op->possibly.stretches.items =
        g_memdup2(op->surely.stretches.items, op->surely.stretches.capacity * sizeof(pair));
    op->step = step_split;
    return step_split(op, cycle, kind);
}

/* Its callers fix what they know, and so get code for just their case. */
G_ALWAYS_INLINE static inline uint64_t step_sure(logic_operator *op, uint64_t cycle,
                                                 moment_kind kind, uint64_t low_cycles,
                                                 uint8_t left, bool inverted)
{
    uint8_t right = *op->right;
    if (G_UNLIKELY(left == LOGIC_MAYBE || right == LOGIC_MAYBE))
        return split(op, cycle, kind);
    rule_window w = {low_cycles, op->window.high_cycles};
    bool holds = history_step(&op->surely, w, cycle, left != LOGIC_NO,
                              (right != LOGIC_NO) != inverted, kind == MOMENT_REST);
    uint64_t next = history_next_change(&op->surely, w, cycle);
    *op->truth = holds != inverted ? LOGIC_YES : LOGIC_NO;
    return next;
}

G_ALWAYS_INLINE static inline uint64_t step_recent(logic_operator *op, uint64_t cycle,
                                                   moment_kind kind, uint8_t left, bool inverted)
{
    return kind == MOMENT_EVENT ? step_sure(op, cycle, MOMENT_EVENT, 0, left, inverted)
                                : step_sure(op, cycle, kind, 0, left, inverted);
}

static uint64_t step_once(logic_operator *op, uint64_t cycle, moment_kind kind)
{
    return step_recent(op, cycle, kind, LOGIC_YES, false);
}

static uint64_t step_historically(logic_operator *op, uint64_t cycle, moment_kind kind)
{
    return step_recent(op, cycle, kind, LOGIC_YES, true);
}

static uint64_t step_since(logic_operator *op, uint64_t cycle, moment_kind kind)
{
    return step_recent(op, cycle, kind, *op->left, false);
}

/* Any of those three, with a lower bound. */
static G_GNUC_NO_INLINE uint64_t step_delayed(logic_operator *op, uint64_t cycle, moment_kind kind)
{
    ring_make_room(&op->surely.stretches);
    return step_sure(op, cycle, kind, op->window.low_cycles, *op->left,
                     op->kind == FORMULA_HISTORICALLY);
}

static uint64_t step_delayed_once(logic_operator *op, uint64_t cycle, moment_kind kind)
{
    const history *h = &op->surely;
    if (kind != MOMENT_EVENT || h->right_rests || h->stretches.count == h->stretches.capacity ||
        op->window.low_cycles == 0)
        return step_delayed(op, cycle, kind);
    return step_sure(op, cycle, MOMENT_EVENT, op->window.low_cycles, LOGIC_YES, false);
}

static uint64_t step_previous(logic_operator *op, uint64_t cycle, moment_kind kind)
{
    uint64_t first = op->event_cycle + op->window.low_cycles;
    uint64_t last = op->event_cycle + op->window.high_cycles;
    *op->truth = op->blind ? LOGIC_MAYBE : cycle >= first && cycle <= last ? op->held : LOGIC_NO;
    if (kind == MOMENT_EVENT) {
        op->held = *op->left;
        op->event_cycle = cycle;
        op->blind = false;
        return LOGIC_NEVER;
    }
    return op->held == LOGIC_NO || cycle > last ? LOGIC_NEVER : cycle < first ? first : last + 1;
}

/* The operator's truth table has two bits for each pair of operands. */
static uint32_t table_of(formula_kind kind)
{
    static const uint8_t truths[] = {LOGIC_NO, LOGIC_MAYBE, LOGIC_YES};
    uint32_t table = 0;
    for (size_t i = 0; i < 9; i++) {
        uint8_t left = truths[i / 3], right = truths[i % 3];
        uint32_t truth = kind == FORMULA_NOT   ? negate(left)
                         : kind == FORMULA_AND ? left & right
                         : kind == FORMULA_OR  ? left | right
                                               : negate(left) | right;
        table |= truth << logic_table_shift(left, right);
    }
    return table;
}

/* NULL for an operator with no memory. */
static logic_stepper *stepper_of(const formula *f)
{
    if (f->kind <= FORMULA_PREVIOUS)
        return f->kind == FORMULA_PREVIOUS ? step_previous : NULL;
    if (f->window.low_cycles > 0)
        return f->kind == FORMULA_ONCE ? step_delayed_once : step_delayed;
    return f->kind == FORMULA_ONCE           ? step_once
           : f->kind == FORMULA_HISTORICALLY ? step_historically
                                             : step_since;
}

static long double exact_number(const logic_atom *atom, size_t side)
{
    const logic_operand *o = &atom->sides[side];
    if (!atom->wide || (o->type != NULL && value_is_real(o->type)))
        return o->number;
    if (o->type == NULL)
        return atom->source->number;
    return o->type->is_signed ? (long double)(int64_t)o->bits : (long double)o->bits;
}

long double logic_difference(const logic_atom *atom)
{
    return exact_number(atom, 1) - exact_number(atom, 0);
}

void logic_forget(logic *l, uint64_t cycle)
{
    for (logic_atom *atom = l->atoms; atom < l->atoms + l->atom_count; atom++) {
        if (atom->source->kind != FORMULA_COMPARE)
            continue;
        atom->sides[0].known = !atom->sides[0].is_variable;
        atom->sides[1].known = !atom->sides[1].is_variable;
        logic_compare(atom);
    }
    for (logic_operator *op = l->operators; op < l->operators_end; op++) {
        op->blind = true;
        if (op->kind <= FORMULA_PREVIOUS)
            continue;
        op->step = step_split;
        op->surely.until_cycle = 0;
        op->possibly.until_cycle = cycle + op->window.high_cycles + 1;
        op->surely.stretches.count = op->possibly.stretches.count = 0;
        op->surely.right_rests = op->possibly.right_rests = false;
        ring_push(&op->possibly.stretches, cycle, cycle + op->window.high_cycles);
    }
}

static logic_operand operand_of(const rule_name *name, const binding *bindings)
{
    const binding *b = &bindings[name->index];
    logic_operand o = {.name = name, .type = b->type, .is_variable = b->sources->len > 0};
    logic_set(&o, b->initial, b->known);
    return o;
}

static void init_comparison(logic_atom *atom, const binding *bindings)
{
    const formula *f = atom->source;
    atom->relation = f->relation;
    atom->sides[0] = operand_of(f->name, bindings);
    /* So that a float that was given 0.1 equals 0.1. */
    double number = atom->sides[0].type->kind == VALUE_FLOAT ? (float)f->number : (double)f->number;
    atom->sides[1] = f->other != NULL ? operand_of(f->other, bindings)
                                      : (logic_operand){.number = number, .known = true};
    for (size_t i = 0; i < 2; i++) {
        const value_field *type = atom->sides[i].type;
        atom->wide |= type != NULL && !value_is_real(type) && type->width_bits > DBL_MANT_DIG;
    }
    logic_compare(atom);
}

static size_t count_nodes(const formula *f)
{
    return f == NULL ? 0 : 1 + count_nodes(f->left) + count_nodes(f->right);
}

bool logic_is_timeless(const formula *f)
{
    return f == NULL || (f->kind != FORMULA_EVENT && f->kind < FORMULA_PREVIOUS &&
                         logic_is_timeless(f->left) && logic_is_timeless(f->right));
}

bool logic_is_eventless(const formula *f)
{
    return f == NULL || (f->kind != FORMULA_EVENT && f->kind != FORMULA_PREVIOUS &&
                         logic_is_eventless(f->left) && logic_is_eventless(f->right));
}

static bool remembers_rests(const formula *f)
{
    if (f->kind == FORMULA_SINCE)
        return !formula_holds_between_events(f->left) || !formula_is_event(f->right);
    if (f->kind == FORMULA_HISTORICALLY)
        return !formula_holds_between_events(f->left);
    return f->kind == FORMULA_ONCE && !formula_is_event(f->left);
}

static const uint8_t *compile(logic *l, const formula *f, const binding *bindings)
{
    if (f == NULL || f->kind == FORMULA_TRUE)
        return &yes;
    uint8_t *truth = &l->truths[l->node_count++];
    bool negated = f->kind == FORMULA_NOT && f->left->kind == FORMULA_EVENT;
    if (f->kind == FORMULA_EVENT || f->kind == FORMULA_COMPARE || negated) {
        logic_atom *atom = &l->atoms[l->atom_count++];
        *atom = (logic_atom){.source = negated ? f->left : f, .truth = truth};
        *truth = atom->absent = negated ? LOGIC_YES : LOGIC_NO;
        atom->present = negate(atom->absent);
        if (f->kind == FORMULA_COMPARE)
            init_comparison(atom, bindings);
        return truth;
    }
    const uint8_t *left = compile(l, f->left, bindings), *right = compile(l, f->right, bindings);
    bool from_true = f->kind == FORMULA_ONCE || f->kind == FORMULA_HISTORICALLY;
    *l->operators_end++ = (logic_operator){.step = stepper_of(f),
                                           .table = table_of(f->kind),
                                           .kind = f->kind,
                                           .truth = truth,
                                           .left = from_true ? &yes : left,
                                           .right = from_true ? left : right,
                                           .window = f->window};
    l->remembers_events |= f->kind >= FORMULA_PREVIOUS && !logic_is_eventless(f);
    l->rests_matter |= remembers_rests(f);
    return truth;
}

void logic_init(logic *l, const formula *const formulas[2], const binding *bindings,
                const uint8_t *roots[2])
{
    size_t most = 1 + count_nodes(formulas[0]) + count_nodes(formulas[1]);
    *l = (logic){.truths = g_new0(uint8_t, most),
                 .atoms = g_new(logic_atom, most),
                 .operators = g_new(logic_operator, most)};
    l->operators_end = l->operators;
    for (size_t i = 0; i < 2; i++)
        roots[i] = compile(l, formulas[i], bindings);
}

void logic_clear(logic *l)
{
    for (logic_operator *op = l->operators; op != l->operators_end; op++) {
        g_free(op->surely.stretches.items);
        g_free(op->possibly.stretches.items);
    }
    g_free(l->operators);
    g_free(l->atoms);
    g_free(l->truths);
}

void logic_describe(const logic *l, GString *text)
{
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < 2 * l->atom_count; i++) {
        const logic_operand *o = &l->atoms[i / 2].sides[i % 2];
        if (!o->is_variable || !g_hash_table_add(told, o->name->text))
            continue;
        g_string_append_printf(text, "%s%s = ", g_hash_table_size(told) > 1 ? ", " : "",
                               o->name->text);
        if (o->known)
            value_append(text, o->type, o->bits, NULL);
        else
            g_string_append(text, "unknown");
    }
}
