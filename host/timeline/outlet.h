/* SPDX-License-Identifier: Apache-2.0 */
/* Gathers events, and hands them to a sink in batches. */
#pragma once

#include "host/timeline/event.h"

#include <glib.h>

#define OUTLET_BATCH_EVENTS 256

typedef struct {
    event_sink *sink;
    void *context;
    uint32_t wanted;    /* Of EVENT_BIT. */
    bool closed;        /* The sink wants no more. */
    bool trap_unseen;   /* A gap may hide the trap whose code the last return from one resumed. */
    uint16_t task;      /* Holds the CPU. */
    uint32_t first_end; /* Objects from this index on are only ends of spans. */
    size_t count;
    event batch[OUTLET_BATCH_EVENTS];
} outlet;

void outlet_flush(outlet *o);

/* Hands on events that are all wanted, with no copy. */
static inline void outlet_forward(outlet *o, const event *events, size_t count)
{
    outlet_flush(o);
    o->closed = o->closed || !o->sink(o->context, events, count);
}

/* The place of the next event, to be filled in and then sent; NULL if its kind is not wanted. This
 * is for the hottest paths, since a compiler builds an event that is passed whole on the stack. */
static inline event *outlet_claim(outlet *o, event_kind kind)
{
    return (o->wanted & EVENT_BIT(kind)) != 0 ? &o->batch[o->count] : NULL;
}

static inline void outlet_send(outlet *o)
{
    if (G_UNLIKELY(++o->count == OUTLET_BATCH_EVENTS))
        outlet_flush(o);
}

/* Fills in the next event, which has no more than these, and sends it. Its kind must be wanted. */
G_ALWAYS_INLINE static inline void outlet_put_brief(outlet *o, event_kind kind, uint32_t object,
                                                    uint64_t cycle, uint64_t value)
{
    size_t count = o->count;
    event *e = &o->batch[count];
    e->cycle = cycle;
    e->value = value;
    e->exec_cycles = e->self_cycles = 0;
    e->object = object;
    e->task = o->task;
    e->kind = (uint8_t)kind;
    e->outermost = false;
    o->count = count;
    outlet_send(o);
}

/* For an event that names its own task. */
static inline void outlet_put_as_is(outlet *o, event e)
{
    event *place = outlet_claim(o, e.kind);
    if (place != NULL) {
        *place = e;
        outlet_send(o);
    }
}

static inline void outlet_put(outlet *o, event e)
{
    e.task = o->task;
    outlet_put_as_is(o, e);
}

static inline void outlet_put_missed(outlet *o, uint64_t cycle, uint32_t kinds)
{
    outlet_put(o, (event){.cycle = cycle,
                          .untold_kinds = kinds,
                          .object = EVENT_NO_OBJECT,
                          .kind = EVENT_MISSED});
}
