/* SPDX-License-Identifier: Apache-2.0 */
/* A shadow of the firmware's call stack. */
#include "host/timeline/frames.h"

#define FIRST_FRAMES 64
#define MAX_FRAMES ((size_t)1 << 20)

void frames_init(frames *f, size_t object_count, outlet *out)
{
    frame *bottom = g_new(frame, FIRST_FRAMES);
    *bottom = (frame){.back = FRAMES_NO_ADDRESS, .object = EVENT_NO_OBJECT, .kind = FRAME_BASE};
    *f = (frames){.bottom = bottom,
                  .top = bottom,
                  .last = bottom + FIRST_FRAMES - 1,
                  .open = g_new0(uint32_t, object_count),
                  .out = out};
}

void frames_clear(frames *f)
{
    g_free(f->bottom);
    g_free(f->open);
}

bool frames_grow(frames *f)
{
    size_t room = (size_t)(f->last - f->bottom) + 1;
    if (room >= MAX_FRAMES)
        return false;
    ptrdiff_t depth = f->top - f->bottom;
    f->bottom = g_renew(frame, f->bottom, 2 * room);
    f->top = f->bottom + depth;
    f->last = f->bottom + 2 * room - 1;
    return true;
}

void frames_unwind(frames *f, const frame *keep, uint64_t cycle)
{
    while (f->top > keep)
        frames_pop(f, cycle, false);
}

uint64_t frames_doubt_exec(frames *f)
{
    uint64_t count = 0;
    for (frame *fr = f->top; fr > f->bottom && fr->kind != FRAME_INTERRUPT && !fr->exec_unknown;
         fr--) {
        fr->exec_unknown = true;
        count += fr->object != EVENT_NO_OBJECT;
    }
    return count;
}
