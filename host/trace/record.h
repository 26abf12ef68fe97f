/* SPDX-License-Identifier: Apache-2.0 */
/* What the observer reports, once decoded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RECORD_JUMP,      /* The instruction stream broke, from `from` to `to`. */
    RECORD_STEP,      /* Retire tap: `to`, a FILTER_PASS point, followed `from` with no break. */
    RECORD_FETCH,     /* Bus tap: `to`, a FILTER_PASS point, was fetched with no break. */
    RECORD_INTERRUPT, /* Taken before the instruction at `from`; the handler starts at `to`. */
    RECORD_EXCEPTION, /* Raised by the instruction at `from`; the handler starts at `to`. */
    RECORD_READ,      /* `size_bytes` at address `to` were read as `value`. */
    RECORD_WRITE,     /* `size_bytes` at address `to` were written with `value`. */
    RECORD_LOST,      /* `value` records were dropped here; 0 if damage hides how many. */
    RECORD_END,       /* The capture stopped at `cycle`. Nothing follows. */
    RECORD_TIME,      /* Only on request: every record before `cycle` has come. */
    /* From `value` cycles ago (or longer, if that is UINT32_MAX) up to the next RECORD_LOST or
     * RECORD_END, the record_untold in `size_bytes` may have happened with no record of it. */
    RECORD_UNTOLD,
    /* From the host's settling alone: what ran near `from` is not known, for the record_doubt in
     * `value`. Unless `to` is UINT32_MAX, control may have arrived there. */
    RECORD_DOUBT,
} record_kind;

#define RECORD_BIT(kind) (1U << (kind))
#define RECORD_ACCESSES (RECORD_BIT(RECORD_READ) | RECORD_BIT(RECORD_WRITE))
#define RECORD_TRAPS (RECORD_BIT(RECORD_INTERRUPT) | RECORD_BIT(RECORD_EXCEPTION))

typedef enum {
    RECORD_DOUBT_AMBIGUOUS,
    RECORD_DOUBT_TRAP,      /* One began that was not seen. */
    RECORD_DOUBT_CAUSE,     /* The next may be an interrupt or an exception. */
    RECORD_DOUBT_LONG_TRAP, /* One did not end in time. */
} record_doubt;

/* What a tap reports only some time after the cycle that it bears. */
typedef enum {
    RECORD_UNTOLD_TRAP,    /* Retire tap: it shows as the handler's first instruction retires. */
    RECORD_UNTOLD_MOVE,    /* With only the PC: so does any jump or step, at its target. */
    RECORD_UNTOLD_ARRIVAL, /* Bus tap: only the next jump shows that a fetched point ran. */
    RECORD_UNTOLD_STEP,    /* The same, of just the step from `from` to `to`. */
    RECORD_UNTOLD_ACCESS,  /* It shows as its transfer ends. */
} record_untold;

/* Records come in order of `cycle`, counted from the release of reset. A bus tap stamps the cycle
 * in which the bus accepts the address `to`. The retire tap stamps the last retirement before `to`.
 * On a bus whose core does not mark its jumps, `from` is only the last address fetched. */
typedef struct {
    uint64_t cycle;
    uint32_t from;
    uint32_t to;
    uint32_t value; /* Of an access: right-aligned, whatever the bus's byte order. */
    uint8_t kind;   /* A record_kind. */
    uint8_t size_bytes;
    uint8_t master; /* Of an access: 0 is the CPU. */
} record;

/* A trap's `value`. The host's settling may know of a trap only where it resumes, and gives that as
 * a RECORD_INTERRUPT whatever it was. */
typedef enum {
    RECORD_TRAP_AS_IT_SAYS,
    RECORD_TRAP_RAISED, /* An exception: its time belongs to the code that raised it. */
    RECORD_TRAP_EITHER, /* Whose time it is, is not known. */
} record_trap;

static inline bool record_is_interrupt(const record *r)
{
    return r->kind == RECORD_INTERRUPT && r->value == RECORD_TRAP_AS_IT_SAYS;
}

/* A jump's `value`, from settling alone: it returns from a trap, though its instruction need not
 * say so. */
#define RECORD_ENDS_TRAP 1

static inline bool record_ends_trap(const record *r)
{
    return r->kind == RECORD_JUMP && r->value == RECORD_ENDS_TRAP;
}

/* In a trap's `size_bytes`, from settling alone: no arrival at `from` has been reported, because
 * the trap resumed another task, and so did not show where it was taken. */
#define RECORD_ORIGIN_GUESSED 1
