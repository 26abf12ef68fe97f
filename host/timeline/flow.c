/* SPDX-License-Identifier: Apache-2.0 */
/* Passes each break in the flow of control on as an event, to sinks that ask for that. */
#include "host/timeline/flow.h"

static void *create(stage_site *site)
{
    if (!site->setup->filter->flow || (site->next->wanted & EVENT_FLOW) == 0)
        return NULL;
    site->records = RECORD_BIT(RECORD_JUMP) | RECORD_TRAPS;
    return site;
}

static inline void take_one(void *state, const record *r)
{
    const stage_site *site = state;
    event_kind kind = r->kind == RECORD_JUMP   ? EVENT_JUMP
                      : record_is_interrupt(r) ? EVENT_PREEMPT
                                               : EVENT_EXCEPTION;
    outlet_put(site->out, (event){.cycle = r->cycle,
                                  .value = (uint64_t)r->from << 32 | r->to,
                                  .object = EVENT_NO_OBJECT,
                                  .kind = (uint8_t)kind,
                                  .outermost = record_ends_trap(r)});
}

static void take(void *state, const record *first, const record *end)
{
    stage_take_each(state, state, first, end, take_one);
}

const stage flow_stage = {.create = create, .take = take};
