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
    unsigned relation;
    bool wide; /* It compares integers that a double may not hold. */
    logic_operand sides[2];
} logic_atom;

typedef struct logic_operator logic_operator;

typedef struct {
    uint8_t *truths; /* By node. */
    logic_atom *atoms;
    logic_operator *operators; /* Operands first. */
    size_t node_count, atom_count, operator_count;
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

/* Gives one side of a comparison the value that was written. */
void logic_assign(logic_atom *atom, size_t side, const event *e);

/* The truths of event atoms are the caller's to set, and to reset. After a MOMENT_REST, returns
 * the next cycle at whose end a value may change unless an event comes first, or LOGIC_NEVER. */
uint64_t logic_step(logic *l, uint64_t cycle, moment_kind kind);

/* Anything may have happened up to this cycle. */
void logic_forget(logic *l, uint64_t cycle);

/* Appends "altitude = 120, thrust = 5". */
void logic_describe(const logic *l, GString *text);

static inline bool logic_is_real(const value_field *type)
{
    return type->kind == VALUE_FLOAT || type->kind == VALUE_DOUBLE;
}

static inline double logic_number(const value_field *type, uint64_t bits)
{
    return G_LIKELY(!logic_is_real(type) && type->width_bits < 64) ? (double)(int64_t)bits
                                                                   : value_as_double(type, bits);
}
