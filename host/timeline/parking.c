/* SPDX-License-Identifier: Apache-2.0 */
/* The call stacks of the tasks that do not have the CPU. */
#include "host/timeline/parking.h"

static void clear_place(parked *place)
{
    if (place->marks != NULL)
        frames_clear(&place->stack);
    g_clear_pointer(&place->marks, g_array_unref);
}

void parking_clear(parking *p)
{
    for (size_t task = 0; task < p->count; task++)
        clear_place(&p->places[task]);
    g_free(p->places);
}

void parking_make_room(parking *p, uint16_t task, uint64_t cycle)
{
    parking_drop(p, task, cycle);
    if (task < p->count)
        return;
    size_t count = MIN(2 * (size_t)task, UINT16_MAX) + 1;
    p->places = g_renew(parked, p->places, count);
    while (p->count < count)
        p->places[p->count++] = (parked){0};
}

void parking_suspend(const frames *stack, uint64_t cycle)
{
    for (const frame *fr = stack->top; fr > stack->bottom; fr--)
        if (fr->kind == FRAME_INTERRUPT)
            frames_put_resume(stack->out, fr, cycle, !fr->early);
}

void parking_continue(frames *stack, uint64_t cycle)
{
    for (frame *fr = stack->bottom; fr <= stack->top; fr++) {
        if (fr->kind != FRAME_INTERRUPT)
            continue;
        fr->stolen_cycles += cycle - fr->start_cycle;
        fr->start_cycle = cycle;
        outlet_put_as_is(stack->out, (event){.cycle = cycle,
                                             .continued = true,
                                             .object = EVENT_NO_OBJECT,
                                             .task = fr->cause,
                                             .kind = EVENT_INTERRUPT});
    }
}

void parking_drop(parking *p, uint16_t task, uint64_t cycle)
{
    parked *place = parking_find(p, task);
    if (place == NULL)
        return;
    for (const frame *fr = place->stack.top; fr > place->stack.bottom; fr--)
        if (fr->object != EVENT_NO_OBJECT)
            outlet_put_as_is(place->stack.out, (event){.cycle = cycle,
                                                       .object = fr->object,
                                                       .task = task,
                                                       .kind = EVENT_UNFINISHED});
    clear_place(place);
}

void parking_drop_all(parking *p, uint64_t cycle)
{
    for (size_t task = 0; task < p->count; task++)
        parking_drop(p, (uint16_t)task, cycle);
}
