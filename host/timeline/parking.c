/* SPDX-License-Identifier: Apache-2.0 */
/* The call stacks of the tasks that do not have the CPU. */
#include "host/timeline/parking.h"

struct parking {
    GArray *places; /* Of parked, by task; a free one has no marks. */
};

static parked *place_of(const parking *p, uint16_t task)
{
    parked *place = task < p->places->len ? &g_array_index(p->places, parked, task) : NULL;
    return place != NULL && place->marks != NULL ? place : NULL;
}

static void clear_place(void *element)
{
    parked *place = element;
    if (place->marks != NULL)
        frames_clear(&place->stack);
    g_clear_pointer(&place->marks, g_array_unref);
}

parking *parking_new(void)
{
    parking *p = g_new(parking, 1);
    p->places = g_array_new(FALSE, TRUE, sizeof(parked));
    g_array_set_clear_func(p->places, clear_place);
    return p;
}

void parking_free(parking *p)
{
    if (p == NULL)
        return;
    g_array_unref(p->places);
    g_free(p);
}

void parking_put(parking *p, uint16_t task, const parked *state)
{
    parking_drop(p, task, state->cycle);
    for (const frame *fr = state->stack.top; fr > state->stack.bottom; fr--)
        if (fr->kind == FRAME_INTERRUPT)
            frames_put_resume(state->stack.out, fr, state->cycle, !fr->early);
    if (task >= p->places->len)
        g_array_set_size(p->places, task + 1U);
    g_array_index(p->places, parked, task) = *state;
}

const parked *parking_find(const parking *p, uint16_t task)
{
    return place_of(p, task);
}

parked parking_take(parking *p, uint16_t task, uint64_t cycle)
{
    parked *place = place_of(p, task);
    parked state = *place;
    place->marks = NULL;
    state.stack.stolen_cycles += cycle - state.cycle;
    return state;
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
    parked *place = place_of(p, task);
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
    for (guint task = 0; task < p->places->len; task++)
        parking_drop(p, (uint16_t)task, cycle);
}
