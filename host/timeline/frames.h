/* SPDX-License-Identifier: Apache-2.0 */
/* A shadow of the firmware's call stack, and the accounting of time on it. */
#pragma once

#include "host/timeline/outlet.h"

#define FRAMES_NO_ADDRESS UINT32_MAX

typedef enum {
    FRAME_BASE, /* Code whose caller is unknown. The lowest frame is one. */
    FRAME_CALL,
    FRAME_TAIL, /* It ends together with the frame below it. */
    FRAME_INTERRUPT,
    FRAME_EXCEPTION,
} frame_kind;

typedef struct {
    uint64_t start_cycle;
    uint64_t stolen_cycles; /* The stack's count when it began. */
    uint64_t callee_cycles; /* The exec time of the watched calls made from it. */
    uint32_t back;          /* Where it returns to, or FRAMES_NO_ADDRESS. */
    uint32_t object;        /* Or EVENT_NO_OBJECT. */
    uint32_t resume;        /* Of a trap: the instruction that it was taken at. */
    uint16_t cause;         /* Of an interrupt: an index into the roster. */
    uint8_t kind;           /* A frame_kind. */
    bool arrived : 1;       /* Of a trap: the arrival at `resume` has been counted. */
    bool exec_unknown : 1;  /* A trap came in it, whose time may or may not be its own. */
    bool early : 1;         /* It may have begun after `start_cycle`, so it gets no times. */
} frame;

typedef struct {
    frame *bottom;
    frame *top;
    frame *last;            /* The highest that there is room for. */
    uint32_t *open;         /* By object: how many of its calls are on the stack. */
    uint64_t stolen_cycles; /* Spent in interrupts that have ended, nested ones counted once. */
    uint32_t interrupts;    /* How many of the frames are theirs. */
    outlet *out;
} frames;

void frames_init(frames *f, size_t object_count, outlet *out);
void frames_clear(frames *f);

/* Makes room for more frames. Returns false at the limit on depth. */
bool frames_grow(frames *f);

/* Takes off every frame above `keep`, as unfinished. Their time until `cycle` is not their
 * caller's own. */
void frames_unwind(frames *f, const frame *keep, uint64_t cycle);

/* Makes the exec of the calls above the innermost interrupt unknown. Returns how many more watched
 * ones that is. */
uint64_t frames_doubt_exec(frames *f);

/* The lowest frame of the tail chain that `top` belongs to. */
static inline frame *frames_chain_start(frame *top)
{
    while (top->kind == FRAME_TAIL)
        top--;
    return top;
}

/* What a trap's return needs to know of it. */
typedef struct {
    uint32_t resume;
    uint8_t kind; /* A frame_kind; FRAME_BASE stands for no trap. */
    bool arrived;
} frames_ended;

static inline frames_ended frames_ended_of(const frame *trap)
{
    return (frames_ended){trap->resume, trap->kind, trap->arrived};
}

static inline bool frames_is_trap(const frame *fr)
{
    return fr->kind == FRAME_INTERRUPT || fr->kind == FRAME_EXCEPTION;
}

/* The innermost open trap, or NULL. */
static inline frame *frames_trap(const frames *f)
{
    for (frame *fr = f->top; fr > f->bottom; fr--)
        if (frames_is_trap(fr))
            return fr;
    return NULL;
}

/* The innermost open interrupt, or NULL. */
static inline frame *frames_interrupt(const frames *f)
{
    if (f->interrupts == 0)
        return NULL;
    frame *fr = f->top;
    while (fr->kind != FRAME_INTERRUPT)
        fr--;
    return fr;
}

/* A clock that runs only while this stack has the CPU, outside interrupts. */
static inline uint64_t frames_own_clock(const frames *f, uint64_t cycle)
{
    if (f->interrupts == 0)
        return cycle - f->stolen_cycles;
    const frame *fr = f->bottom;
    while (fr->kind != FRAME_INTERRUPT)
        fr++;
    return fr->start_cycle - fr->stolen_cycles;
}

typedef struct {
    uint64_t elapsed_cycles, exec_cycles, self_cycles;
    bool outermost;
} frames_times;

/* Fills in a call's event, but for its times. */
static inline void frames_name_call(event *e, event_kind kind, uint32_t object, uint16_t task,
                                    uint64_t cycle)
{
    e->cycle = cycle;
    e->object = object;
    e->task = task;
    e->kind = (uint8_t)kind;
}

static inline void frames_time_call(event *e, frames_times times)
{
    e->value = times.elapsed_cycles;
    e->exec_cycles = times.exec_cycles;
    e->self_cycles = times.self_cycles;
    e->outermost = times.outermost;
}

static inline void frames_put_call(outlet *out, event_kind kind, uint32_t object, uint64_t cycle,
                                   frames_times times)
{
    event *e = outlet_claim(out, kind);
    if (e == NULL)
        return;
    frames_name_call(e, kind, object, out->task, cycle);
    frames_time_call(e, times);
    outlet_send(out);
}

/* Pushes a frame, and makes no event. There must be room. */
static inline void frames_open(frames *f, frame_kind kind, uint32_t back, uint32_t object,
                               uint64_t cycle)
{
    *++f->top = (frame){.start_cycle = cycle,
                        .stolen_cycles = f->stolen_cycles,
                        .back = back,
                        .object = object,
                        .kind = (uint8_t)kind};
    if (object != EVENT_NO_OBJECT)
        f->open[object]++;
    if (kind == FRAME_INTERRUPT)
        f->interrupts++;
}

/* Takes off the top frame, which is no interrupt's and has no object. */
static inline void frames_close_unwatched(frames *f)
{
    f->top--;
    f->top->callee_cycles += f->top[1].callee_cycles;
}

/* Takes off the top frame, which is no interrupt's, and makes no event. Returns its times, if it
 * has an object. `first_end` is the outlet's. */
G_ALWAYS_INLINE static inline frames_times frames_close(frames *f, uint64_t cycle,
                                                        uint32_t first_end)
{
    uint32_t object = f->top->object;
    if (object == EVENT_NO_OBJECT) {
        frames_close_unwatched(f);
        return (frames_times){0};
    }
    const frame *fr = f->top--;
    uint64_t elapsed = cycle - fr->start_cycle, callees = fr->callee_cycles;
    uint64_t exec = elapsed - (f->stolen_cycles - fr->stolen_cycles);
    f->top->callee_cycles += object < first_end ? exec : callees;
    return (frames_times){elapsed, exec, exec - callees, --f->open[object] == 0};
}

/* There must be room. */
static inline frame *frames_push(frames *f, frame_kind kind, uint32_t back, uint32_t object,
                                 uint64_t cycle)
{
    frames_open(f, kind, back, object, cycle);
    if (object != EVENT_NO_OBJECT)
        frames_put_call(f->out, EVENT_ENTER, object, cycle, (frames_times){0});
    return f->top;
}

static inline void frames_put_resume(outlet *out, const frame *fr, uint64_t cycle, bool finished)
{
    outlet_put_as_is(out, (event){.cycle = cycle,
                                  .value = finished ? cycle - fr->start_cycle : 0,
                                  .object = EVENT_NO_OBJECT,
                                  .task = fr->cause,
                                  .kind = EVENT_RESUME});
}

/* Takes off the top frame, which is not the lowest. */
G_ALWAYS_INLINE static inline void frames_pop(frames *f, uint64_t cycle, bool finished)
{
    const frame *fr = f->top;
    finished = finished && !fr->early;
    if (G_UNLIKELY(fr->kind == FRAME_INTERRUPT)) {
        f->top--;
        f->interrupts--;
        f->stolen_cycles = fr->stolen_cycles + (cycle - fr->start_cycle);
        frames_put_resume(f->out, fr, cycle, finished);
        return;
    }
    frames_times times = frames_close(f, cycle, f->out->first_end);
    if (fr->object == EVENT_NO_OBJECT)
        return;
    if (G_LIKELY(finished && !fr->exec_unknown))
        frames_put_call(f->out, EVENT_EXIT, fr->object, cycle, times);
    else
        frames_put_call(f->out, EVENT_UNFINISHED, fr->object, cycle,
                        (frames_times){finished ? times.elapsed_cycles : 0, 0, 0, times.outermost});
}

/* Whether a return to `address` just ends the top frame, which frames_close can then take off. */
static inline bool frames_ends_plainly(const frames *f, uint32_t address)
{
    return f->top->back == address && f->top->kind == FRAME_CALL && !f->top->exec_unknown;
}

/* Finishes the top tail chain, and the frame that it began with unless that is a base. */
G_ALWAYS_INLINE static inline void frames_finish_chain(frames *f, uint64_t cycle)
{
    for (bool tail = true; tail && f->top->kind != FRAME_BASE;) {
        tail = f->top->kind == FRAME_TAIL;
        frames_pop(f, cycle, true);
    }
}
