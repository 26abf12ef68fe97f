/* SPDX-License-Identifier: Apache-2.0 */
/* Statistics of each task's and interrupt's jobs. */
#include "host/analysis/jobs.h"

#include "host/error.h"
#include "host/nearest.h"
#include "host/timeline/gaps.h"
#include "host/timeline/kernel.h"

/* An interrupt's cause is sure only at its end. Until then its time is put down to its depth. */
#define BY_DEPTH(depth) ((uint32_t)ROSTER_NONE + (uint32_t)(depth))

typedef struct {
    uint32_t by;
    uint64_t preempted_cycles, blocked_cycles;
    bool unranked;          /* Those two may be mistaken for each other. */
    uint64_t waited_cycles; /* In the present wait for a mutex, while `by` was less urgent. */
} share;

typedef struct {
    uint16_t from, to;
} handover;

typedef struct {
    jobs_row row;
    uint16_t index; /* In the roster. */
    bool open, waiting;
    bool has_urgency;
    int32_t urgency;
    uint64_t era; /* Of the last release; a gap in the trace starts a new one. */
    uint64_t release_cycle, wait_cycle;
    uint64_t early_cycles; /* Of the last release. */
    uint64_t releases, preemptions;
    GArray *shares;    /* Of share. */
    GArray *handovers; /* Of handover: of any mutex, during the present wait. */
} track;

typedef struct {
    uint16_t vector;
    bool continued, untimed;
    uint64_t start_cycle, own_cycles, preemptions;
} handler;

typedef struct {
    const roster *roster;
    const taskset *set;
    GPtrArray *tracks;
    GPtrArray *open; /* The tracks with an open job. */
    GArray *handlers;
    uint16_t running;
    uint64_t cycle;
    uint64_t era;
} gatherer;

static void clear_row(void *element)
{
    jobs_row *row = element;
    g_clear_pointer(&row->worst, g_array_unref);
    g_clear_pointer(&row->inversions, g_array_unref);
}

static void free_track(void *element)
{
    track *t = element;
    clear_row(&t->row);
    g_array_unref(t->shares);
    g_array_unref(t->handovers);
    g_free(t);
}

static const task_spec *spec_of(const gatherer *g, size_t index)
{
    if (g->set == NULL)
        return NULL;
    const roster_entry *entry = roster_at(g->roster, index);
    const task_spec *own = taskset_find(g->set, entry->name);
    return own != NULL ? own : taskset_find(g->set, roster_at(g->roster, entry->namesake)->name);
}

static track *track_of(gatherer *g, size_t index)
{
    while (G_UNLIKELY(g->tracks->len <= index)) {
        track *t = g_new0(track, 1);
        t->row.exec.min_cycles = t->row.response.min_cycles = t->row.gap.min_cycles = UINT64_MAX;
        t->row.worst = g_array_new(FALSE, FALSE, sizeof(jobs_delay));
        t->row.inversions = g_array_new(FALSE, FALSE, sizeof(jobs_inversion));
        t->shares = g_array_new(FALSE, TRUE, sizeof(share));
        t->handovers = g_array_new(FALSE, FALSE, sizeof(handover));
        t->row.stray = ROSTER_NONE;
        const task_spec *spec = spec_of(g, g->tracks->len);
        t->row.period_cycles = spec != NULL ? (uint64_t)spec->cycles[TASK_PERIOD] : 0;
        t->row.deadline_cycles = spec != NULL ? (uint64_t)spec->cycles[TASK_DEADLINE] : 0;
        t->index = (uint16_t)g->tracks->len;
        g_ptr_array_add(g->tracks, t);
    }
    return g->tracks->pdata[index];
}

static share *share_of(track *t, uint32_t by)
{
    for (guint i = 0; i < t->shares->len; i++)
        if (g_array_index(t->shares, share, i).by == by)
            return &g_array_index(t->shares, share, i);
    share fresh = {.by = by};
    g_array_append_val(t->shares, fresh);
    return &g_array_index(t->shares, share, t->shares->len - 1);
}

static bool is_task(const gatherer *g, const track *t)
{
    return roster_at(g->roster, t->index)->kind == ROSTER_TASK;
}

static bool are_ranked(const gatherer *g, const track *t, const track *other)
{
    return is_task(g, other) && other->has_urgency && t->has_urgency;
}

/* Whether it is not known which of the two the scheduler would put first. */
static bool is_unranked(const gatherer *g, const track *t, const track *other)
{
    if (is_task(g, other))
        return !are_ranked(g, t, other);
    return roster_at(g->roster, other->index)->kind == ROSTER_START && other->index != ROSTER_MAIN;
}

/* Whether the scheduler would put `other` after `t`, were no mutex held. */
static bool is_below(const gatherer *g, const track *t, const track *other)
{
    if (!are_ranked(g, t, other))
        return !is_task(g, other) || t->waiting;
    return other->urgency < t->urgency || (t->waiting && other->urgency == t->urgency);
}

/* Puts the time since the last event down to what had the CPU. */
static void charge(gatherer *g, uint64_t cycle)
{
    uint64_t cycles = cycle - g->cycle;
    g->cycle = cycle;
    guint depth = g->handlers->len;
    if (depth > 0)
        g_array_index(g->handlers, handler, depth - 1).own_cycles += cycles;
    else
        track_of(g, g->running)->row.cycles += cycles;
    for (guint i = 0; i < g->open->len && cycles > 0; i++) {
        track *t = g->open->pdata[i];
        if (depth == 0 && t->index == g->running)
            continue;
        share *s = share_of(t, depth > 0 ? BY_DEPTH(depth) : g->running);
        const track *other = track_of(g, g->running);
        s->unranked |= depth == 0 && is_unranked(g, t, other);
        if (depth == 0 && is_below(g, t, other)) {
            s->blocked_cycles += cycles;
            if (t->waiting && are_ranked(g, t, other) && other->urgency < t->urgency)
                s->waited_cycles += cycles;
        } else {
            s->preempted_cycles += cycles;
        }
    }
}

static void count_release(gatherer *g, track *t, uint64_t cycle)
{
    /* A task's first release is its creation, which says nothing of its period. */
    bool after_creation = t->releases++ == 1 && is_task(g, t);
    if (t->era == g->era && !after_creation && cycle >= t->release_cycle) {
        uint64_t gap = cycle - t->release_cycle;
        uint64_t owed = t->early_cycles + t->row.period_cycles;
        t->row.gap_count++;
        stats_widen(&t->row.gap, gap);
        t->early_cycles = owed > gap ? owed - gap : 0;
        t->row.early_cycles = MAX(t->row.early_cycles, t->early_cycles);
    } else {
        t->early_cycles = 0;
    }
    t->era = g->era;
    t->release_cycle = cycle;
}

/* Returns true if it is the worst so far. */
static bool count_job(track *t, uint64_t exec, uint64_t response, uint64_t preemptions)
{
    jobs_row *row = &t->row;
    bool worst = row->finished++ == 0 || response > row->response.max_cycles;
    stats_widen(&row->exec, exec);
    stats_widen(&row->response, response);
    row->preemptions += preemptions;
    row->misses += row->deadline_cycles != 0 && response > row->deadline_cycles;
    if (worst)
        row->worst_release_cycle = t->release_cycle;
    return worst;
}

static void count_unfinished(track *t, uint64_t age)
{
    t->row.unfinished++;
    t->row.open_max_cycles = MAX(t->row.open_max_cycles, age);
    t->row.misses += t->row.deadline_cycles != 0 && age > t->row.deadline_cycles;
}

static void settle_cause(track *t, guint depth, uint16_t cause)
{
    for (guint i = 0; i < t->shares->len; i++) {
        share s = g_array_index(t->shares, share, i);
        if (s.by == BY_DEPTH(depth) && s.preempted_cycles > 0) {
            g_array_index(t->shares, share, i).preempted_cycles = 0;
            share_of(t, cause)->preempted_cycles += s.preempted_cycles;
        }
    }
}

static void end_interrupt(gatherer *g, const event *e)
{
    guint depth = g->handlers->len;
    handler h = g_array_index(g->handlers, handler, depth - 1);
    g_array_set_size(g->handlers, depth - 1);
    for (guint i = 0; i < g->open->len; i++)
        settle_cause(g->open->pdata[i], depth, e->task);
    track *t = track_of(g, e->task);
    t->row.cycles += h.own_cycles;
    if (h.continued)
        return;
    if (h.untimed)
        t->era = 0;
    else
        count_release(g, t, h.start_cycle);
    if (e->value != 0)
        count_job(t, h.own_cycles, e->cycle - h.start_cycle, h.preemptions);
    else
        count_unfinished(t, e->cycle - h.start_cycle);
}

static int longer_delay(const void *a, const void *b)
{
    uint64_t x = ((const jobs_delay *)a)->cycles;
    uint64_t y = ((const jobs_delay *)b)->cycles;
    return (x < y) - (x > y);
}

static void keep_worst(gatherer *g, track *t)
{
    for (guint depth = g->handlers->len; depth > 0; depth--)
        settle_cause(t, depth, g_array_index(g->handlers, handler, depth - 1).vector);
    g_array_set_size(t->row.worst, 0);
    for (guint i = 0; i < t->shares->len; i++) {
        const share *s = &g_array_index(t->shares, share, i);
        jobs_delay delays[] = {
            {(uint16_t)s->by, JOBS_PREEMPTED, s->preempted_cycles},
            {(uint16_t)s->by, JOBS_BLOCKED, s->blocked_cycles},
            {(uint16_t)s->by, JOBS_DELAYED, s->preempted_cycles + s->blocked_cycles}};
        for (size_t k = 0; k < G_N_ELEMENTS(delays); k++)
            if (delays[k].cycles > 0 && s->unranked == (delays[k].kind == JOBS_DELAYED))
                g_array_append_val(t->row.worst, delays[k]);
    }
    g_array_sort(t->row.worst, longer_delay);
}

static void end_job(gatherer *g, track *t, const event *e)
{
    if (e->kind == EVENT_ABANDON) {
        count_unfinished(t, e->cycle - t->release_cycle);
    } else {
        uint64_t blocked = 0;
        for (guint i = 0; i < t->shares->len; i++) {
            blocked += g_array_index(t->shares, share, i).blocked_cycles;
            t->row.blocking_unsure |= g_array_index(t->shares, share, i).unranked;
        }
        t->row.blocking_max_cycles = MAX(t->row.blocking_max_cycles, blocked);
        if (count_job(t, e->exec_cycles, e->value, t->preemptions))
            keep_worst(g, t);
    }
    t->open = t->waiting = false;
    g_ptr_array_remove_fast(g->open, t);
}

static void count_inversion(track *t, uint16_t holder, const share *s)
{
    GArray *all = t->row.inversions;
    guint i = 0;
    while (i < all->len && (g_array_index(all, jobs_inversion, i).holder != holder ||
                            g_array_index(all, jobs_inversion, i).by != s->by))
        i++;
    if (i == all->len) {
        jobs_inversion fresh = {.holder = holder, .by = (uint16_t)s->by};
        g_array_append_val(all, fresh);
    }
    jobs_inversion *inversion = &g_array_index(all, jobs_inversion, i);
    inversion->count++;
    if (s->waited_cycles > inversion->longest_cycles) {
        inversion->longest_cycles = s->waited_cycles;
        inversion->cycle = t->wait_cycle;
    }
}

/* The holder had to run, and so had any task that handed a mutex to one that had to. */
static void find_inversions(track *t, uint16_t holder)
{
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    g_hash_table_add(needed, GUINT_TO_POINTER(holder));
    for (guint i = t->handovers->len; i > 0; i--) {
        const handover *h = &g_array_index(t->handovers, handover, i - 1);
        if (g_hash_table_contains(needed, GUINT_TO_POINTER(h->to)))
            g_hash_table_add(needed, GUINT_TO_POINTER(h->from));
    }
    for (guint i = 0; i < t->shares->len; i++) {
        const share *s = &g_array_index(t->shares, share, i);
        if (s->waited_cycles > 0 && !g_hash_table_contains(needed, GUINT_TO_POINTER(s->by)))
            count_inversion(t, holder, s);
    }
}

static void end_wait(gatherer *g, track *t, uint16_t holder)
{
    t->waiting = false;
    if (holder != ROSTER_NONE)
        find_inversions(t, holder);
    for (guint i = 0; i < t->shares->len; i++)
        g_array_index(t->shares, share, i).waited_cycles = 0;
    handover h = {holder, t->index};
    for (guint i = 0; i < g->open->len; i++) {
        track *other = g->open->pdata[i];
        if (!other->waiting)
            continue;
        /* Only the latest of equal handovers is kept, so that a long wait takes no more memory. */
        for (guint k = other->handovers->len; k > 0; k--)
            if (memcmp(&g_array_index(other->handovers, handover, k - 1), &h, sizeof h) == 0)
                g_array_remove_index(other->handovers, k - 1);
        g_array_append_val(other->handovers, h);
    }
}

static void take_task_event(gatherer *g, track *t, const event *e)
{
    if (e->kind == EVENT_SWITCH) {
        track *old = track_of(g, g->running);
        old->preemptions += old->open && !old->waiting;
        g->running = e->task;
    } else if (e->kind == EVENT_RELEASE) {
        count_release(g, t, e->cycle);
        t->open = true;
        t->preemptions = 0;
        t->shares->len = 0;
        g_ptr_array_add(g->open, t);
    } else if (e->kind == EVENT_BLOCK) {
        t->waiting = true;
        t->wait_cycle = e->cycle;
        t->handovers->len = 0;
    } else if (e->kind == EVENT_URGENCY) {
        t->has_urgency = true;
        t->urgency = (int32_t)e->value;
    } else if (e->kind == EVENT_UNBLOCK) {
        end_wait(g, t, (uint16_t)e->value);
    } else {
        end_job(g, t, e);
    }
}

static bool gather(void *context, const event *events, size_t count)
{
    gatherer *g = context;
    for (const event *e = events; e < events + count; e++) {
        charge(g, e->cycle);
        if (e->kind == EVENT_INTERRUPT) {
            if (g->handlers->len > 0)
                g_array_index(g->handlers, handler, g->handlers->len - 1).preemptions++;
            handler h = {.vector = e->task, .continued = e->continued, .start_cycle = e->cycle};
            h.untimed = e->untimed;
            g_array_append_val(g->handlers, h);
        } else if (e->kind == EVENT_RESUME) {
            end_interrupt(g, e);
        } else if (e->kind == EVENT_LOST) {
            g->era++;
            for (guint i = 0; i < g->tracks->len; i++)
                track_of(g, i)->has_urgency = false;
        } else if (e->kind != EVENT_END) {
            take_task_event(g, track_of(g, e->task), e);
        }
    }
    return true;
}

static bool check_names(const timeline_setup *setup, const taskset *set, bool gaps, GError **error)
{
    const roster *all = setup->roster;
    for (guint i = 0; set != NULL && i < set->tasks->len; i++) {
        const char *name = taskset_at(set, i)->name;
        if (taskset_at(set, i)->unlisted)
            continue;
        uint16_t index = roster_find(all, name);
        const roster_entry *entry = index != ROSTER_NONE ? roster_at(all, index) : NULL;
        if (entry != NULL ? entry->has_jobs || entry->kind == ROSTER_INTERRUPT : gaps)
            continue;
        if (entry != NULL) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                        "the trace shows no jobs of '%s': %s", name,
                        entry->kind == ROSTER_TASK ? setup->kernel->no_jobs
                                                   : "it is no ordinary task");
            return false;
        }
        g_autofree const char **names = g_new0(const char *, all->entries->len + 1);
        for (guint k = 0; k < all->entries->len; k++)
            names[k] = roster_at(all, k)->name;
        const char *meant = nearest_name(name, names);
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "the trace has no task '%s': %s%s%s",
                    name,
                    meant != NULL ? "did you mean '" : "stats --tasks lists those that it has",
                    meant != NULL ? meant : "", meant != NULL ? "'?" : "");
        return false;
    }
    return true;
}

/* Whether a gap may hide that `other` is the task that is listed. That is NULL if none had its
 * name. */
static bool may_be(const kernel *k, const roster_entry *listed, const roster_entry *other)
{
    if (other->kind != ROSTER_TASK || (listed != NULL && listed->kind != ROSTER_TASK))
        return false;
    if (listed != NULL && listed->nameless)
        return other->address == listed->address;
    return other->nameless && k->task_name.size_bytes > 0;
}

static void find_strays(gatherer *g, const kernel *k, bool gaps)
{
    g_autoptr(GPtrArray) unlisted = g_ptr_array_new();
    for (guint i = 0; i < g->roster->entries->len; i++) {
        track *t = track_of(g, i);
        const task_spec *own = taskset_find(g->set, roster_at(g->roster, i)->name);
        if ((own == NULL || own->unlisted) && t->row.finished + t->row.unfinished > 0)
            g_ptr_array_add(unlisted, t);
    }
    for (guint i = 0; i < g->set->tasks->len; i++) {
        const task_spec *spec = taskset_at(g->set, i);
        uint16_t index = roster_find(g->roster, spec->name);
        const roster_entry *listed = index != ROSTER_NONE ? roster_at(g->roster, index) : NULL;
        for (guint n = unlisted->len;
             n-- > 0 && !spec->background && spec->cycles[TASK_DEADLINE] > 0;) {
            track *t = unlisted->pdata[n];
            const roster_entry *other = roster_at(g->roster, t->index);
            bool hidden = gaps && may_be(k, listed, other);
            t->row.unjudged |= hidden && t->row.deadline_cycles == 0;
            if (listed != NULL && (hidden || other->namesake == index))
                track_of(g, index)->row.stray = t->index;
        }
    }
}

GArray *jobs_of(const recording *r, const taskset *set, timeline_summary *summary, GError **error)
{
    const uint32_t wanted = EVENT_BIT(EVENT_INTERRUPT) | EVENT_BIT(EVENT_RESUME) |
                            EVENT_BIT(EVENT_SWITCH) | EVENT_BIT(EVENT_RELEASE) |
                            EVENT_BIT(EVENT_COMPLETE) | EVENT_BIT(EVENT_ABANDON) |
                            EVENT_BIT(EVENT_BLOCK) | EVENT_BIT(EVENT_UNBLOCK) |
                            EVENT_BIT(EVENT_URGENCY) | EVENT_BIT(EVENT_LOST) | EVENT_BIT(EVENT_END);
    const timeline_setup *setup = recording_setup(r);
    g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func(free_track);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GArray) handlers = g_array_new(FALSE, FALSE, sizeof(handler));
    gatherer g = {setup->roster, set, tracks, open, handlers, ROSTER_MAIN, setup->first_cycle, 1};
    if (!recording_play(r, wanted, gather, &g, summary, error) ||
        !check_names(setup, set, gaps_exist(summary), error))
        return NULL;
    if (set != NULL)
        find_strays(&g, setup->kernel, summary->gaps > 0);
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(jobs_row));
    g_array_set_clear_func(rows, clear_row);
    for (guint i = 0; i < setup->roster->entries->len; i++) {
        track *t = track_of(&g, i);
        t->row.exec_unknown = summary->execless_calls > 0;
        if (t->row.exec_unknown)
            g_array_set_size(t->row.worst, 0);
        g_array_append_val(rows, t->row);
        t->row = (jobs_row){0};
    }
    return rows;
}

char *jobs_describe_unjudged(const GArray *rows, const roster *all)
{
    uint64_t count = 0;
    const char *first = NULL;
    for (guint i = rows->len; i-- > 0;) {
        const jobs_row *row = &g_array_index(rows, jobs_row, i);
        count += row->unjudged ? row->finished + row->unfinished : 0;
        first = row->unjudged ? roster_at(all, i)->name : first;
    }
    if (first == NULL)
        return NULL;
    return g_strdup_printf("%" G_GUINT64_FORMAT
                           " %s not judged, as a gap hides which task is which: "
                           "list rows such as '%s' in the task file too",
                           count, count == 1 ? "job was" : "jobs were", first);
}
