/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the stack by the symbols that linker scripts give it, and watches all of it. */
#include "host/timeline/depth.h"

#include "host/error.h"

static const char *const TOPS[] = {"__stack", "__stack_top", "_stack_top", "__StackTop",
                                   "_estack", "_fstack",     "_sp",        NULL};
static const char *const BOTTOMS[] = {
    "__stack_bottom", "_stack_bottom", "__stack_limit", "__StackLimit",
    "_sstack",        "__heap_end",    "_heap_end",     NULL};
static const char *const HEAPS[] = {"sbrk", "_sbrk", "malloc", NULL};

typedef struct {
    const stage_site *site;
    uint32_t object;
    uint32_t bottom;
    uint32_t deepest;
} depth;

static bool find_any(const image *img, const char *const *names, uint32_t *address)
{
    for (; *names != NULL; names++)
        if (image_symbol(img, *names, address, NULL))
            return true;
    return false;
}

/* Where the highest segment that starts below `top` ends. */
static uint32_t end_of_data(const image *img, uint32_t top)
{
    size_t count = 0;
    const image_segment *segments = image_segments(img, &count);
    uint32_t end = 0;
    for (size_t i = 0; i < count; i++)
        if (segments[i].load_address < top)
            end = MAX(end, segments[i].load_address + segments[i].size_bytes);
    uint32_t symbol = 0;
    static const char *const ends[] = {"_end",        "__noinit_end", "__bss_end",
                                       "__bss_end__", "_ebss",        NULL};
    return find_any(img, ends, &symbol) && symbol < top ? symbol : end;
}

bool depth_find_stack(const image *img, uint32_t *bottom, uint32_t *top, GError **error)
{
    uint32_t low = 0;
    uint32_t high = 0;
    uint32_t heap = 0;
    if (!find_any(img, TOPS, &high)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s does not say where its stack is: define __stack, its top, in the linker "
                    "script",
                    image_name(img));
        return false;
    }
    /* With no heap in the way, a stack can overflow as far as the data. */
    bool has_limit = find_any(img, BOTTOMS, &low) && low < high;
    if (!find_any(img, HEAPS, &heap) && end_of_data(img, high) < (has_limit ? low : high)) {
        low = end_of_data(img, high);
    } else if (!has_limit) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s does not say where its stack ends: define __stack_bottom in the linker "
                    "script",
                    image_name(img));
        return false;
    }
    *bottom = low;
    *top = high;
    return true;
}

static bool plan(const timeline_setup *setup, needs *n, GError **error)
{
    for (guint i = 0; i < setup->objects->len; i++) {
        const object *o = setup->objects->pdata[i];
        uint32_t bottom = 0;
        uint32_t top = 0;
        /* Nothing on a stack is read before it is written. */
        if (o->kind == OBJECT_STACK &&
            (!depth_find_stack(setup->img, &bottom, &top, error) ||
             !needs_data(n, "the stack", bottom, top - 1, FILTER_WRITE, error)))
            return false;
    }
    return true;
}

static void *create(stage_site *site)
{
    for (guint i = 0; i < site->setup->objects->len; i++) {
        depth d = {.site = site, .object = i};
        if (((const object *)site->setup->objects->pdata[i])->kind == OBJECT_STACK &&
            depth_find_stack(site->setup->img, &d.bottom, &d.deepest, NULL)) {
            site->records = RECORD_BIT(RECORD_WRITE);
            return g_memdup2(&d, sizeof d);
        }
    }
    return NULL;
}

static inline void take_one(void *state, const record *r)
{
    depth *d = state;
    if (r->to < d->bottom || r->to >= d->deepest)
        return;
    d->deepest = r->to;
    outlet_put(
        d->site->out,
        (event){.cycle = r->cycle, .value = r->to, .object = d->object, .kind = EVENT_DEEPER});
}

static void take(void *state, const record *first, const record *end)
{
    stage_take_each(((depth *)state)->site, state, first, end, take_one);
}

const stage depth_stage = {.plan = plan, .create = create, .take = take, .destroy = g_free};
