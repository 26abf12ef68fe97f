/* SPDX-License-Identifier: Apache-2.0 */
/* Cuts a function's calls into runs, and charges each only with its own task's time. */
#include "host/analysis/wcet/runs.h"

#include "host/timeline/flow.h"

#include <inttypes.h>

#define LONGEST_INSTRUCTION_BYTES 4U

/* A call, or a trap that came while a call was open. */
typedef struct {
    event_kind kind; /* EVENT_ENTER, EVENT_PREEMPT or EVENT_EXCEPTION. */
    void *call;
    uint64_t open;         /* The call itself, and recursive ones. */
    uint64_t given_cycles; /* In its finished runs. */
    bool disturbed;
    run run;
} level;

typedef struct {
    const run_sink *sink;
    void *context;
    char **refusal;
    const code *code;
    uint32_t entry, object;
    GPtrArray *tasks;  /* Each a GArray of level. */
    GArray *current;   /* Of the task that holds the CPU. */
    GArray *closing;   /* Of the task whose top call ends with the next jump, or NULL. */
    event exit;        /* Of that call. */
    uint64_t entering; /* Entries whose jump is still to come. */
    uint64_t cycle;
} cutter;

static GArray *levels_of(cutter *c, uint16_t task)
{
    while (c->tasks->len <= task)
        g_ptr_array_add(c->tasks, g_array_new(FALSE, FALSE, sizeof(level)));
    return c->tasks->pdata[task];
}

static level *top_of(GArray *levels)
{
    return levels->len > 0 ? &g_array_index(levels, level, levels->len - 1) : NULL;
}

static level *top_call(GArray *levels)
{
    for (guint i = levels->len; i-- > 0;)
        if (g_array_index(levels, level, i).kind == EVENT_ENTER)
            return &g_array_index(levels, level, i);
    return NULL;
}

static void refuse(cutter *c, const char *reason)
{
    if (*c->refusal == NULL)
        *c->refusal = g_strdup_printf("at cycle %" PRIu64 ", %s", c->cycle, reason);
}

/* Exceptions stay in exec time, and interrupts do not. */
static void advance(cutter *c, const event *e)
{
    for (guint i = c->current->len; i-- > 0;) {
        level *l = &g_array_index(c->current, level, i);
        if (l->kind == EVENT_PREEMPT)
            break;
        l->run.cycles += e->cycle - c->cycle;
    }
    c->cycle = e->cycle;
}

static void disturb(GArray *levels)
{
    level *l = top_call(levels);
    if (l != NULL)
        l->disturbed = l->run.disturbed = true;
}

static void end_call(cutter *c, GArray *levels, const event *exit)
{
    level *l = top_call(levels);
    uint64_t exec_cycles = exit != NULL ? exit->exec_cycles : l->given_cycles;
    if (exec_cycles != l->given_cycles && !l->disturbed)
        refuse(c, "a call ended whose jumps do not account for its time");
    c->sink->end(c->context, l->call, exit, exec_cycles - MIN(exec_cycles, l->given_cycles));
    g_array_set_size(levels, (guint)(l - &g_array_index(levels, level, 0)));
}

static void take_jump(cutter *c, uint32_t origin, uint32_t target, bool ends_trap)
{
    GArray *levels = c->closing != NULL ? c->closing : c->current;
    level *l = top_of(levels);
    if (l == NULL)
        return;
    if (l->kind == EVENT_ENTER) {
        /* An instruction such as fence.i only fetches the next one again. */
        if (target - origin <= LONGEST_INSTRUCTION_BYTES &&
            code_transfer_at(c->code, origin) == NULL)
            return;
        l->run.origin = origin;
        l->run.target = target;
        c->sink->take(c->context, l->call, &l->run);
        l->given_cycles += l->run.cycles;
        l->run = (run){.start = target};
        if (c->closing == NULL)
            return;
    }
    if (c->closing != NULL)
        end_call(c, g_steal_pointer(&c->closing), &c->exit);
    l = top_of(c->current);
    const code_transfer *t = l != NULL ? code_transfer_at(c->code, origin) : NULL;
    if (t != NULL && (t->kind == TRANSFER_TRAP_RETURN || ends_trap) && l->kind != EVENT_ENTER)
        g_array_set_size(c->current, c->current->len - 1);
}

static void enter(cutter *c, uint32_t target)
{
    level *l = top_of(c->current);
    if (l != NULL && l->kind == EVENT_ENTER) {
        l->open += c->entering;
    } else if (target == c->entry) {
        level call = {EVENT_ENTER, c->sink->begin(c->context), c->entering, .run.start = target};
        g_array_append_val(c->current, call);
    } else {
        refuse(c, "the function was entered with no jump, so its first run has no time");
    }
    c->entering = 0;
}

static void leave(cutter *c, const event *e)
{
    if (c->entering > 0)
        enter(c, CODE_NONE);
    GArray *levels = levels_of(c, e->task);
    level *l = top_call(levels);
    if (l == NULL || l->open == 0 || --l->open > 0)
        return;
    if (e->kind == EVENT_UNFINISHED) {
        end_call(c, levels, NULL);
    } else {
        c->closing = levels;
        c->exit = *e;
    }
}

static void take_event(cutter *c, const event *e)
{
    if (e->kind == EVENT_ENTER) {
        c->entering += e->object == c->object;
        return;
    }
    if (e->kind == EVENT_EXIT || e->kind == EVENT_UNFINISHED) {
        if (e->object == c->object)
            leave(c, e);
        return;
    }
    advance(c, e);
    if (e->kind != EVENT_JUMP)
        disturb(c->current);
    c->current = levels_of(c, e->task);
    if (e->kind == EVENT_SWITCH)
        return;
    if (e->kind == EVENT_JUMP) {
        take_jump(c, flow_origin(e), flow_target(e), flow_ends_trap(e));
    } else if (c->current->len > 0) {
        level trap = {.kind = (event_kind)e->kind};
        g_array_append_val(c->current, trap);
    }
    if (c->entering > 0)
        enter(c, flow_target(e));
}

static bool take_events(void *context, const event *events, size_t count)
{
    cutter *c = context;
    for (size_t i = 0; i < count && *c->refusal == NULL; i++)
        take_event(c, &events[i]);
    return *c->refusal == NULL;
}

uint32_t runs_object(const recording *r, uint32_t entry)
{
    const GPtrArray *objects = recording_setup(r)->objects;
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->kind == OBJECT_FUNCTION && o->address == entry)
            return i;
    }
    return EVENT_NO_OBJECT;
}

bool runs_play(const wcet_request *request, uint32_t entry, const run_sink *sink, void *context,
               char **refusal, GError **error)
{
    const uint32_t wanted = EVENT_FLOW | EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_EXIT) |
                            EVENT_BIT(EVENT_UNFINISHED) | EVENT_BIT(EVENT_SWITCH);
    bool played = true;
    for (size_t i = 0; i < request->recording_count && played && *refusal == NULL; i++) {
        const recording *r = request->recordings[i];
        g_autoptr(GPtrArray) tasks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
        cutter c = {.sink = sink,
                    .context = context,
                    .refusal = refusal,
                    .code = recording_setup(r)->code,
                    .entry = entry,
                    .object = runs_object(r, entry),
                    .tasks = tasks};
        c.current = levels_of(&c, 0);
        timeline_summary summary;
        played = recording_play(r, wanted, take_events, &c, &summary, error);
        for (guint t = 0; t < tasks->len; t++)
            while (top_call(tasks->pdata[t]) != NULL)
                end_call(&c, tasks->pdata[t], NULL);
    }
    return played;
}
