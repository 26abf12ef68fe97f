/* SPDX-License-Identifier: Apache-2.0 */
/* Evaluates one rule's formulas from moment to moment, in three values. The caller steps it at
 * each event, and at the end of just those cycles in which something can change. */
#pragma once

#include "host/analysis/rules/bind.h"
#include "host/analysis/rules/ring.h"

#define LOGIC_NEVER (UINT64_MAX - 1) /* As a cycle; the one after it exists too. */

/* Two bits, "surely" and "possibly", so that `and` and `or` work on bits. */
enum {
    LOGIC_NO = 0,
    LOGIC_MAYBE = 2,
    LOGIC_YES = 3,
};

typedef enum {
    MOMENT_START,
    MOMENT_EVENT,
    MOMENT_REST, /* The end of a cycle. It stands for those that follow, until the next step. */
} moment_kind;

typedef struct {
    const rule_name *name; /* NULL for a number. */
    const value_field *type;
    double number; /* Rounded, if the atom is wide. */
    uint64_t bits;
    bool known, is_variable;
} logic_operand;

/* An event or a comparison. */
typedef struct {
    const formula *source;
    uint8_t *truth;
    uint8_t present, absent; /* Of an event: its truths. A `not` before it swaps them. */
    unsigned relation;
    bool wide; /* It compares integers that a double may not hold. */
    logic_operand sides[2];
} logic_atom;

/* A two-valued `since`. Each moment at which its right side held makes it true for a stretch of
 * later cycles; stretches that touch are one, so few are kept. */
typedef struct {
    ring stretches;       /* First and last cycle. */
    uint64_t until_cycle; /* In their place, with no lower bound: the first at which it is false. */
    bool right_rests, left_rests; /* The last step was a rest, at which that side held. */
    uint64_t step_cycle;
} history;

typedef struct logic_operator logic_operator;

/* Sets a temporal operator's truth, and returns as logic_step does. */
typedef uint64_t logic_stepper(logic_operator *op, uint64_t cycle, moment_kind kind);

struct logic_operator {
    logic_stepper *step; /* If NULL, `table` gives the truth. */
    uint32_t table;
    formula_kind kind;
    uint8_t *truth;
    const uint8_t *left, *right;
    rule_window window;
    /* `since`, `once` and `historically`. */
    history surely, possibly; /* Until the first doubt, `surely` serves for both. */
    /* `previous`. */
    uint8_t held;
    bool blind; /* The previous event may have been lost. */
    uint64_t event_cycle;
};

typedef struct {
    uint8_t *truths; /* By node. */
    logic_atom *atoms;
    logic_operator *operators, *operators_end; /* Operands first. */
    size_t node_count, atom_count;
    bool rests_matter;     /* Else no operator remembers anything from the end of a cycle. */
    bool remembers_events; /* Some temporal operator is not eventless. */
} logic;

/* Either formula may be NULL. `roots` takes the places of their values. */
void logic_init(logic *l, const formula *const formulas[2], const binding *bindings,
                const uint8_t *roots[2]);
void logic_clear(logic *l);

/* Whether it speaks of nothing but the variables' present values. */
bool logic_is_timeless(const formula *f);

/* Whether it names no event and has no `previous`, so that it is the same at the end of a cycle as
 * at the moment before. A step at such a moment may then be a MOMENT_REST. */
bool logic_is_eventless(const formula *f);

/* The right side of a comparison, less its left. */
long double logic_difference(const logic_atom *atom);

/* Anything may have happened up to this cycle. */
void logic_forget(logic *l, uint64_t cycle);

/* Appends "altitude = 120, thrust = 5". */
void logic_describe(const logic *l, GString *text);

static inline void logic_set(logic_operand *o, uint64_t bits, bool known)
{
    o->bits = bits;
    o->known = known;
    o->number = value_as_double(o->type, bits);
}

G_ALWAYS_INLINE static inline void logic_compare(logic_atom *atom)
{
    double a = atom->sides[0].number, b = atom->sides[1].number;
    if (G_UNLIKELY(atom->wide)) {
        a = 0;
        b = (double)logic_difference(atom);
    }
    unsigned outcome = a > b    ? RULE_GREATER
                       : a < b  ? RULE_LESS
                       : a == b ? RULE_EQUAL
                                : RULE_UNORDERED;
    *atom->truth = G_UNLIKELY(!atom->sides[0].known || !atom->sides[1].known) ? LOGIC_MAYBE
                   : (outcome & atom->relation) != 0                          ? LOGIC_YES
                                                                              : LOGIC_NO;
}

static inline unsigned logic_table_shift(uint8_t left, uint8_t right)
{
    return 2U * (4U * left + right);
}

/* The truths of event atoms are the caller's to set, and to reset. After a MOMENT_REST, returns
 * the next cycle at whose end a value may change unless an event comes first, or LOGIC_NEVER. */
G_ALWAYS_INLINE static inline uint64_t logic_step(logic *l, uint64_t cycle, moment_kind kind)
{
    uint64_t next = LOGIC_NEVER;
    for (logic_operator *op = l->operators; op < l->operators_end; op++) {
        if (op->step == NULL) {
            *op->truth = (op->table >> logic_table_shift(*op->left, *op->right)) & LOGIC_YES;
        } else {
            uint64_t change = op->step(op, cycle, kind);
            next = MIN(next, change);
        }
    }
    return next;
}
