/* SPDX-License-Identifier: Apache-2.0 */
/* What happened on the target, in the firmware's own terms. Every analysis reads these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EVENT_NO_OBJECT UINT32_MAX

typedef enum {
    EVENT_ENTER,      /* A call of `object` began. */
    EVENT_EXIT,       /* The latest open call of `object` ended; `value` is its elapsed time. */
    EVENT_UNFINISHED, /* The latest open call of `object` will get no exit; see event_is_timed. */
    EVENT_INTERRUPT,  /* An interrupt's handler began, at address `value`. */
    EVENT_RESUME,     /* The latest open interrupt ended, after `value` cycles; 0 if not seen. */
    /* Only with a kernel. Each is about `task`; docs/tasks.md defines the words. */
    EVENT_SWITCH,   /* It took the CPU from task `value`. */
    EVENT_RELEASE,  /* A job of it began: it was made ready. */
    EVENT_COMPLETE, /* Its job ended; `value` is the response time. */
    EVENT_ABANDON,  /* Its job will get no completion: records were lost, or the trace ends. */
    EVENT_BLOCK,    /* Its job began to wait for a mutex. */
    EVENT_UNBLOCK,  /* That wait ended, by the act of task `value`, or of ROSTER_NONE. */
    EVENT_URGENCY,  /* From here on it has the urgency `value`; the roster may be further on. */
    EVENT_HIT,      /* Control arrived at a line or an inlined copy, at address `value`. */
    EVENT_READ,     /* A scalar of `object` was read as `value`. */
    EVENT_WRITE,    /* A scalar of `object` was written, and now holds `value`. */
    EVENT_SPAN,     /* The span `object` ended here, after `value` cycles. */
    EVENT_SPAN_CUT, /* The span `object` began `value` cycles ago, and will get no end. */
    EVENT_DEEPER,   /* The stack `object` was touched at `value`, lower than ever before. */
    /* Only in a flow trace; flow.h reads their origin and target from `value`. */
    EVENT_JUMP,      /* A jump, taken branch, call or return. */
    EVENT_PREEMPT,   /* The jump to an interrupt's handler. */
    EVENT_EXCEPTION, /* The jump to an exception's handler. */
    /* Only for a live reader, once in an epoch: every earlier event has come. With an `object`,
     * that span has been open for `value` cycles. */
    EVENT_TIME,
    /* After cycle `value`, and up to the next EVENT_LOST or EVENT_END, events of `untold_kinds` may
     * be missing: the tap had not yet shown them. */
    EVENT_UNTOLD,
    /* An event of `object` and of `untold_kinds` may have happened here, and the trace cannot tell.
     * Of a span, EVENT_SPAN_CUT stands for a start. With `untimed`, such an event does follow. */
    EVENT_UNSURE,
    /* What began in or before a gap may have ended here: an event of `untold_kinds` may be missing.
     */
    EVENT_MISSED,
    EVENT_LOST, /* `value` records are missing here; 0 if the number is unknown. */
    EVENT_END,  /* The trace ends. Always the last event. */
} event_kind;

#define EVENT_BIT(kind) (1U << (kind))
#define EVENT_FLOW (EVENT_BIT(EVENT_JUMP) | EVENT_BIT(EVENT_PREEMPT) | EVENT_BIT(EVENT_EXCEPTION))
#define EVENT_JOBS                                                                                 \
    (EVENT_BIT(EVENT_RELEASE) | EVENT_BIT(EVENT_COMPLETE) | EVENT_BIT(EVENT_BLOCK) |               \
     EVENT_BIT(EVENT_UNBLOCK))
/* The others come only when asked for by name. */
#define EVENT_DOUBTS (EVENT_BIT(EVENT_UNTOLD) | EVENT_BIT(EVENT_UNSURE) | EVENT_BIT(EVENT_MISSED))
#define EVENT_ALL                                                                                  \
    (UINT32_MAX & ~(EVENT_FLOW | EVENT_BIT(EVENT_TIME) | EVENT_BIT(EVENT_URGENCY) | EVENT_DOUBTS))

/* Events come in order of cycle. Of calls that end together, the callee's exit comes first. */
typedef struct {
    uint64_t cycle;
    uint64_t value; /* Of an access: as value_decode gives it (extract/value.h). */
    /* Each member fills all of it, since an initialiser need clear only the one that it names. */
    union {
        struct {
            uint64_t exec_cycles; /* Of an exit or a completion. */
            uint64_t self_cycles; /* Of an exit. */
        };
        struct {              /* Of an access, but for the last three. */
            uint32_t field;   /* An index into the object's fields. */
            uint32_t element; /* Which of that field's scalars, if it is in an array. */
            uint8_t master;   /* 0 is the CPU. */
            bool unknown;     /* Some of the bits were never seen, so `value` means nothing. */
            bool untimed;     /* See event_is_untimed. */
            bool continued;   /* Of an interrupt: a switch cut it short, and this is the rest. */
            uint32_t untold_kinds; /* The EVENT_BIT of each. */
        };
    };
    uint32_t object; /* An index into the watched objects, or EVENT_NO_OBJECT. */
    /* An index into the roster (roster.h): the task that holds the CPU, or that was interrupted.
     * Of EVENT_INTERRUPT and EVENT_RESUME: the interrupt. Only EVENT_RESUME is sure of its cause.
     */
    uint16_t task;
    uint8_t kind;   /* An event_kind. */
    bool outermost; /* Of an exit: no other call of this object is open. */
} event;

_Static_assert(offsetof(event, untold_kinds) + sizeof(uint32_t) == offsetof(event, object),
               "a member of the union is short");

/* Whether `value` is the elapsed time of a call or a span. A call that returned, but whose exec is
 * not known, is an EVENT_UNFINISHED that has one. */
static inline bool event_is_timed(const event *e)
{
    return e->kind == EVENT_EXIT || e->kind == EVENT_SPAN ||
           (e->kind == EVENT_UNFINISHED && e->value != 0);
}

/* Whether a trap that ended a hidden sleep (waking.h) caused it, so that its cycle is not known. */
static inline bool event_is_waking(const event *e)
{
    return (e->kind == EVENT_ENTER || e->kind == EVENT_INTERRUPT || e->kind == EVENT_HIT) &&
           e->untimed;
}

/* The same; or it is an access whose last part may be missing, and then belongs later. */
static inline bool event_is_untimed(const event *e)
{
    return event_is_waking(e) || ((e->kind == EVENT_READ || e->kind == EVENT_WRITE) && e->untimed);
}

/* The EVENT_UNSURE that stands for an event, or that comes before it if it is untimed. */
static inline event event_unsure(event e)
{
    e.untold_kinds = EVENT_BIT(e.kind);
    e.kind = EVENT_UNSURE;
    return e;
}

/* Takes the next events. Returning false says that it wants no more. */
typedef bool event_sink(void *context, const event *events, size_t count);
