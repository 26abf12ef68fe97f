/* SPDX-License-Identifier: Apache-2.0 */
/* Routes each event to just the monitors that name it. */
#include "host/analysis/rules/checker.h"

#include "host/analysis/rules/monitor.h"
#include "host/nearest.h"
#include "host/timeline/gaps.h"

#include <math.h>

#define KINDS 32
#define NAMED_FAULTS 5
#define SITUATION_EVENTS                                                                           \
    (EVENT_BIT(EVENT_INTERRUPT) | EVENT_BIT(EVENT_RESUME) | EVENT_BIT(EVENT_SWITCH))
#define ROSTER_EVENTS                                                                              \
    (SITUATION_EVENTS | EVENT_BIT(EVENT_RELEASE) | EVENT_BIT(EVENT_COMPLETE) |                     \
     EVENT_BIT(EVENT_ABANDON) | EVENT_BIT(EVENT_BLOCK) | EVENT_BIT(EVENT_UNBLOCK))
#define CALL_EVENTS (EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_EXIT))
#define TRAP_EVENTS (EVENT_BIT(EVENT_INTERRUPT) | EVENT_BIT(EVENT_RESUME))
#define ACCESS_EVENTS (EVENT_BIT(EVENT_READ) | EVENT_BIT(EVENT_WRITE))
#define BORDER_EVENTS (EVENT_BIT(EVENT_LOST) | EVENT_BIT(EVENT_END))
#define RARE_EVENTS (ROSTER_EVENTS | BORDER_EVENTS | EVENT_BIT(EVENT_TIME) | EVENT_DOUBTS)
#define LOST_EVENTS "events were lost"
#define UNJOINED "the parts of some values could not be joined"
#define LOST_NAMES "events were lost, and with them which task is which"

/* What a monitor asks to be told. */
typedef struct {
    monitor *m;
    touch effect; /* With no atom, for a duration. */
} interest;

/* A hook on a task or an interrupt, which the roster may name only later. */
typedef struct {
    const rule_name *name;
    event_kind kind;
    interest action;
    bool found;
    bool by_structure; /* It names a task's structure, whichever task that holds. */
} pending;

struct checker {
    const rule_set *set;
    GArray *bindings;
    const roster *tasks;
    monitor *monitors; /* By rule. */
    size_t monitor_count;
    hook **routes[KINDS]; /* By kind, then by object or roster index: a list, or NULL. */
    size_t route_counts[KINDS];
    GArray *pending;
    guint tasks_seen;
    uint32_t wanted;
    uint32_t rare; /* The kinds that are not just delivered: all of them, in a gap. */
    uint64_t first_cycle, last_cycle;
    bool opens_with_gap;
    bool any_nameless; /* Of the tasks. */
    bool doomed;       /* An open span is too long already, and will fail however it ends. */
    situation now;
    const rule_name *unsure; /* An `interrupt NAME` whose cause showed only at its end. */
};

static void add_route(checker *c, event_kind kind, size_t key, interest action)
{
    if (key >= c->route_counts[kind]) {
        c->routes[kind] = g_renew(hook *, c->routes[kind], 2 * key + 1);
        while (c->route_counts[kind] <= 2 * key)
            c->routes[kind][c->route_counts[kind]++] = NULL;
    }
    /* A monitor's interests come together, and the order among monitors does not matter. */
    hook *h = c->routes[kind][key];
    if (h == NULL || h->m != action.m || action.effect.atom == NULL) {
        hook *next = h;
        h = g_new(hook, 1);
        *h = (hook){.take = durations_taker(kind),
                    .m = action.m,
                    .next = next,
                    .least = HUGE_VAL,
                    .most = -HUGE_VAL};
    }
    if (action.effect.atom != NULL) {
        h = g_realloc(h, sizeof *h + (h->count + 1) * sizeof(touch));
        h->touches[h->count++] = action.effect;
        h->take = moments_taker(h, kind);
    }
    c->routes[kind][key] = h;
}

static void listen_to(checker *c, const rule_name *name, event_kind kind, interest action)
{
    c->wanted |= EVENT_BIT(kind);
    action.m->kinds |= EVENT_BIT(kind);
    action.effect.field = action.effect.element = BIND_ANY;
    if (EVENT_BIT(kind) & ROSTER_EVENTS) {
        pending later = {name, kind, action, .found = name->text == NULL};
        g_array_append_val(c->pending, later);
        c->wanted |= SITUATION_EVENTS;
        return;
    }
    const binding *b = &g_array_index(c->bindings, binding, name->index);
    const GArray *sources = b->sources;
    action.m->names_locals |= b->is_local;
    for (guint i = 0; i < sources->len; i++) {
        const bind_source *source = &g_array_index(sources, bind_source, i);
        action.effect.field = source->field;
        action.effect.element = source->element;
        if (EVENT_BIT(kind) & (ACCESS_EVENTS | EVENT_BIT(EVENT_SPAN)))
            action.m->joined |= TIMELINE_OBJECT_BIT(source->object);
        add_route(c, kind, source->object, action);
    }
}

static void wire_duration(checker *c, monitor *m, const rule_name *name)
{
    uint32_t kinds = EVENT_BIT(EVENT_ENTER) | EVENT_BIT(EVENT_EXIT) | EVENT_BIT(EVENT_UNFINISHED);
    if (name->kind == RULE_NAME_TASK)
        kinds = EVENT_BIT(EVENT_RELEASE) | EVENT_BIT(EVENT_COMPLETE) | EVENT_BIT(EVENT_ABANDON);
    else if (name->kind == RULE_NAME_INTERRUPT)
        kinds = EVENT_BIT(EVENT_RESUME);
    else if (g_array_index(c->bindings, binding, name->index).is_span)
        kinds = EVENT_BIT(EVENT_SPAN) | EVENT_BIT(EVENT_SPAN_CUT);
    for (unsigned kind = 0; kind < KINDS; kind++)
        if (kinds & EVENT_BIT(kind))
            listen_to(c, name, (event_kind)kind, (interest){.m = m});
    if (m->form == RULE_EXEC)
        c->wanted |= SITUATION_EVENTS;
}

static void wire(checker *c, monitor *m, const rule *r)
{
    if (r->form == RULE_QUOTA) {
        m->next_quota = c->monitors[r->base->index].quotas;
        c->monitors[r->base->index].quotas = m;
    } else if (!monitor_has_formulas(m)) {
        wire_duration(c, m, r->subject);
    }
    for (size_t i = 0; i < m->formulas.atom_count; i++) {
        logic_atom *atom = &m->formulas.atoms[i];
        if (atom->source->kind == FORMULA_EVENT)
            listen_to(c, atom->source->name, atom->source->event, (interest){m, {.atom = atom}});
        for (uint8_t side = 0; side < 2; side++)
            if (atom->sides[side].is_variable)
                listen_to(c, atom->sides[side].name, EVENT_WRITE,
                          (interest){m, {.atom = atom, .operand = &atom->sides[side]}});
    }
}

static bool names_entry(const rule_name *name, const roster *tasks, size_t index)
{
    return (roster_at(tasks, index)->kind == ROSTER_INTERRUPT) ==
               (name->kind == RULE_NAME_INTERRUPT) &&
           (name->text == NULL || roster_answers_to(tasks, index, name->text));
}

static void wire_new_tasks(checker *c)
{
    for (; c->tasks != NULL && c->tasks_seen < c->tasks->entries->len; c->tasks_seen++) {
        const roster_entry *entry = roster_at(c->tasks, c->tasks_seen);
        c->any_nameless |= entry->nameless;
        for (guint i = 0; i < c->pending->len; i++) {
            pending *p = &g_array_index(c->pending, pending, i);
            bool fits = names_entry(p->name, c->tasks, c->tasks_seen);
            p->found |= fits;
            p->by_structure |= fits && entry->nameless;
            /* An interrupt with no entry of its own is still an interrupt. */
            if (fits || p->name->text == NULL) {
                add_route(c, p->kind, c->tasks_seen, p->action);
            }
        }
    }
}

checker *checker_new_bound(const rule_set *set, GArray *bindings, const roster *tasks,
                           uint64_t first_cycle)
{
    checker *c = g_new(checker, 1);
    *c = (checker){.set = set,
                   .bindings = g_array_ref(bindings),
                   .tasks = tasks,
                   .monitors = g_new(monitor, set->rules->len),
                   .monitor_count = set->rules->len,
                   .pending = g_array_new(FALSE, FALSE, sizeof(pending)),
                   .wanted = BORDER_EVENTS | EVENT_DOUBTS,
                   .rare = RARE_EVENTS,
                   .first_cycle = first_cycle,
                   .now.enlisted = g_ptr_array_new()};
    for (size_t i = 0; i < c->monitor_count; i++)
        monitor_init(&c->monitors[i], set->rules->pdata[i], (binding *)(void *)bindings->data,
                     &c->now);
    for (size_t i = 0; i < c->monitor_count; i++)
        wire(c, &c->monitors[i], set->rules->pdata[i]);
    for (size_t i = 0; i < c->monitor_count; i++)
        if (monitor_has_formulas(&c->monitors[i]))
            moments_step(&c->monitors[i], first_cycle, MOMENT_START);
    return c;
}

checker *checker_new(const rule_set *set, const timeline_setup *setup, GError **error)
{
    g_autoptr(GArray) bindings = bind_names(set, setup->img, setup->objects, error);
    if (bindings == NULL)
        return NULL;
    checker *c = checker_new_bound(set, bindings, setup->roster, setup->first_cycle);
    /* Interrupts are sure to be traced only together with calls. */
    bool sees_traps = false;
    for (guint i = 0; i < setup->objects->len; i++)
        sees_traps |= ((const object *)setup->objects->pdata[i])->kind == OBJECT_FUNCTION;
    for (guint i = 0; i < c->pending->len; i++)
        g_array_index(c->pending, pending, i).found &= sees_traps;
    return c;
}

void checker_free(checker *c)
{
    if (c == NULL)
        return;
    for (size_t kind = 0; kind < KINDS; kind++) {
        for (size_t i = 0; i < c->route_counts[kind]; i++) {
            for (hook *h = c->routes[kind][i], *next = NULL; h != NULL; h = next) {
                next = h->next;
                g_free(h);
            }
        }
        g_free((void *)c->routes[kind]);
    }
    for (size_t i = 0; i < c->monitor_count; i++)
        monitor_clear(&c->monitors[i]);
    g_free(c->monitors);
    g_free(c->now.interrupts.items);
    g_ptr_array_unref(c->now.enlisted);
    g_array_unref(c->pending);
    g_array_unref(c->bindings);
    g_free(c);
}

static inline void deliver(const checker *c, const event *e, size_t key)
{
    if (key < c->route_counts[e->kind])
        for (hook *h = c->routes[e->kind][key]; h != NULL; h = h->next)
            h->take(h, e);
}

static void close_interrupt(checker *c, const event *e)
{
    pair begun = *ring_at(&c->now.interrupts, --c->now.interrupts.count);
    c->now.closed_cycles = e->cycle - begun.first;
    c->now.continued = begun.second == ROSTER_NONE;
    if (c->now.continued || begun.second == e->task || e->task >= c->route_counts[EVENT_INTERRUPT])
        return;
    for (const hook *h = c->routes[EVENT_INTERRUPT][e->task]; h != NULL; h = h->next)
        for (const touch *t = h->touches; t < h->touches + h->count; t++)
            if (t->atom->source->name->text != NULL)
                c->unsure = t->atom->source->name;
}

static G_GNUC_NO_INLINE void reschedule(const checker *c, uint64_t cycle)
{
    for (guint i = c->now.enlisted->len; i-- > 0;) {
        monitor *m = c->now.enlisted->pdata[i];
        monitor_advance(m, cycle);
        durations_reschedule(m, cycle);
        m->enlisted = m->lane_count > 0;
        if (!m->enlisted)
            g_ptr_array_remove_index_fast(c->now.enlisted, i);
    }
}

static inline void change_situation(checker *c, const event *e)
{
    c->now.closed_cycles = 0;
    c->now.continued = e->kind == EVENT_INTERRUPT && e->continued;
    if (e->kind == EVENT_SWITCH)
        c->now.task = e->task;
    else if (e->kind == EVENT_INTERRUPT)
        ring_push(&c->now.interrupts, e->cycle, e->continued ? ROSTER_NONE : e->task);
    else if (c->now.interrupts.count > 0)
        close_interrupt(c, e);
    if (c->now.enlisted->len > 0)
        reschedule(c, e->cycle);
}

/* For an event of a task or an interrupt that is wired. */
G_ALWAYS_INLINE static inline void deliver_by_roster(checker *c, const event *e)
{
    if ((SITUATION_EVENTS >> e->kind & 1) != 0)
        change_situation(c, e);
    deliver(c, e, e->task);
}

/* For when every monitor has come up to the gap. */
static void note_gap(checker *c, uint64_t cycle)
{
    c->opens_with_gap |= cycle == c->first_cycle;
    for (monitor *m = c->monitors; m < c->monitors + c->monitor_count; m++)
        if (cycle > c->first_cycle)
            m->early_failures = MIN(m->early_failures, m->result.failures);
}

static void break_off(checker *c, const event *e)
{
    const char *reason = e->kind == EVENT_LOST ? LOST_EVENTS : "the trace ends with a request open";
    for (monitor *m = c->monitors; m < c->monitors + c->monitor_count; m++) {
        monitor_advance(m, e->cycle);
        if (e->kind == EVENT_LOST) {
            monitor_remember(m, e);
            monitor_doubt(m, reason);
            m->doubt = reason;
        }
        if (monitor_has_formulas(m))
            moments_abandon(m, reason);
        else
            durations_abandon(m, reason);
        /* The calls that were open give no more events of their locals. */
        m->blind_cycle = m->names_locals && m->form != RULE_RANGE ? e->cycle : LOGIC_NEVER;
    }
    if (e->kind == EVENT_LOST)
        note_gap(c, e->cycle);
    c->now.interrupts.count = 0;
    c->now.task = ROSTER_NONE;
    c->rare = UINT32_MAX;
}

static void foresee(checker *c, const event *e)
{
    if (e->object < c->route_counts[EVENT_SPAN])
        for (const hook *h = c->routes[EVENT_SPAN][e->object]; h != NULL; h = h->next)
            c->doomed |= h->m->result.rule->name != NULL && e->value > h->m->window.high_cycles;
}

/* To the rules that name such events, it is one more gap. */
static void miss(const checker *c, const event *e)
{
    for (monitor *m = c->monitors; m < c->monitors + c->monitor_count; m++) {
        if (c->rare == UINT32_MAX || !monitor_has_formulas(m) || (m->kinds & e->untold_kinds) == 0)
            continue;
        monitor_advance(m, e->cycle);
        monitor_doubt(m, LOST_EVENTS);
        moments_abandon(m, LOST_EVENTS);
        moments_resume(m, e->cycle);
    }
}

static void take_doubt(const checker *c, const event *e)
{
    if (e->kind == EVENT_MISSED) {
        miss(c, e);
        return;
    }
    if (e->kind == EVENT_UNTOLD) {
        for (monitor *m = c->monitors; m < c->monitors + c->monitor_count; m++)
            if (monitor_relies_on(m, e->untold_kinds))
                monitor_blind(m, e->value);
        return;
    }
    int kind = __builtin_ctz(e->untold_kinds);
    if (e->object < c->route_counts[kind])
        for (const hook *h = c->routes[kind][e->object]; h != NULL; h = h->next)
            (monitor_has_formulas(h->m) ? moments_take_unsure : durations_take_unsure)(h, e);
}

/* Returns the kinds that need only deliver_by_roster, until the roster grows or this is called. */
static G_GNUC_NO_INLINE uint32_t take_rare(checker *c, const event *e)
{
    if ((EVENT_BIT(e->kind) & EVENT_DOUBTS) != 0) {
        take_doubt(c, e);
        return 0;
    }
    uint32_t bit = EVENT_BIT(e->kind) & c->wanted;
    if (e->kind == EVENT_TIME)
        foresee(c, e);
    if (bit & BORDER_EVENTS)
        break_off(c, e);
    if (bit == 0 || (bit & BORDER_EVENTS))
        return 0;
    for (size_t i = 0; c->rare == UINT32_MAX && i < c->monitor_count; i++)
        if (monitor_has_formulas(&c->monitors[i]))
            moments_resume(&c->monitors[i], e->cycle);
    c->rare = RARE_EVENTS;
    if ((bit & ROSTER_EVENTS) == 0) {
        deliver(c, e, e->object);
        return 0;
    }
    wire_new_tasks(c);
    deliver_by_roster(c, e);
    return c->wanted & ROSTER_EVENTS;
}

bool checker_take(void *context, const event *events, size_t count)
{
    checker *c = context;
    uint32_t wired = 0;
    for (const event *e = events, *end = events + count; e < end; e++) {
        if (G_LIKELY((c->rare >> e->kind & 1) == 0))
            deliver(c, e, e->object);
        else if ((wired >> e->kind & 1) != 0)
            deliver_by_roster(c, e);
        else
            wired = take_rare(c, e);
    }
    if (count > 0)
        c->last_cycle = events[count - 1].cycle;
    return true;
}

bool checker_has_failed(checker *c)
{
    for (size_t i = 0; i < c->monitor_count; i++)
        monitor_advance(&c->monitors[i], c->last_cycle);
    for (const monitor *m = c->monitors; m < c->monitors + c->monitor_count; m++)
        if (m->result.failures > 0 && m->result.rule->name != NULL)
            return true;
    return c->doomed;
}

static bool refuse_absent(const checker *c, const rule_name *name, GError **error)
{
    if (name->text == NULL)
        return rule_set_refuse(c->set, name, error,
                               "the trace shows no interrupts, and may not have watched them; "
                               "take it again with a function watched too, as with -w main");
    const char *word = name->kind == RULE_NAME_TASK ? "task" : "interrupt";
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 1; i < c->tasks_seen; i++)
        if (names_entry(&(rule_name){.kind = name->kind}, c->tasks, i))
            g_strv_builder_add(builder, roster_at(c->tasks, i)->name);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    const char *nearest = nearest_name(name->text, (const char *const *)names);
    if (nearest != NULL)
        return rule_set_refuse(c->set, name, error, "the trace has no %s '%s'; did you mean '%s'?",
                               word, name->text, nearest);
    return rule_set_refuse(c->set, name, error, "the trace has no %s '%s'; %s", word, name->text,
                           names[0] != NULL ? "'bystander stats --tasks' lists those that it has"
                                            : "it has none at all");
}

/* Why events that the monitor took may be wrong or missing with no gap to show it, or NULL. Even a
 * failure is then in doubt: a call may have returned unseen, long before it seemed to run late. */
static const char *distrust(const monitor *m, const timeline_summary *summary)
{
    if (summary->refused_calls > summary->execless_calls && (m->kinds & CALL_EVENTS))
        return "some calls could not be followed to their end";
    if (summary->execless_calls > 0 &&
        ((m->kinds & (CALL_EVENTS | TRAP_EVENTS)) || m->form == RULE_EXEC))
        return "the kind or the start of some traps is not known";
    if (summary->unseen_switches > 0 && (m->kinds & (CALL_EVENTS | ROSTER_EVENTS)))
        return "some switches of task were not seen";
    if (summary->lost_frames > 0 && m->names_locals)
        return "accesses to locals may be missing";
    if ((summary->unsure_objects & m->joined) != 0)
        return UNJOINED;
    return NULL;
}

/* A gap may hide the creation of a task, so after one each task goes by its structure's name. */
static void distrust_names(const checker *c)
{
    for (guint i = 0; i < c->pending->len; i++) {
        const pending *p = &g_array_index(c->pending, pending, i);
        monitor *m = p->action.m;
        if (p->name->kind != RULE_NAME_TASK || p->by_structure || m->result.failures == 0)
            continue;
        (c->opens_with_gap && c->any_nameless ? monitor_retract : monitor_retract_late)(m,
                                                                                        LOST_NAMES);
    }
}

bool checker_finish(checker *c, const timeline_summary *summary, GError **error)
{
    wire_new_tasks(c);
    for (guint i = 0; i < c->pending->len && !gaps_exist(summary); i++)
        if (!g_array_index(c->pending, pending, i).found)
            return refuse_absent(c, g_array_index(c->pending, pending, i).name, error);
    if (c->unsure != NULL)
        return rule_set_refuse(
            c->set, c->unsure, error,
            "'%s' shares its vector, so its start cannot be told from another's; "
            "write 'enter HANDLER' or 'resume %s'",
            c->unsure->text, c->unsure->text);
    distrust_names(c);
    for (monitor *m = c->monitors; m < c->monitors + c->monitor_count; m++) {
        if (m->form == RULE_QUOTA)
            continue;
        if (summary->refused_calls > 0 || summary->ending_missing)
            monitor_doubt(m, "the trace is incomplete");
        if (summary->unsure_values > 0 && (m->kinds & ACCESS_EVENTS))
            monitor_doubt(m, UNJOINED);
        const char *reason = distrust(m, summary);
        if (reason != NULL)
            monitor_retract(m, reason);
        monitor_conclude(m);
    }
    return true;
}

checker *checker_play(const rule_set *set, const recording *r, timeline_summary *summary,
                      GError **error)
{
    g_autoptr(checker) c = checker_new(set, recording_setup(r), error);
    if (c == NULL || !recording_play(r, c->wanted, checker_take, c, summary, error) ||
        !checker_finish(c, summary, error))
        return NULL;
    return g_steal_pointer(&c);
}

char *checker_faults(const checker *c, bool strict)
{
    GString *text = g_string_new(NULL);
    size_t count = 0;
    for (const monitor *m = c->monitors; m < c->monitors + c->monitor_count; m++) {
        const verdict *v = &m->result;
        if (v->rule->name == NULL || v->kind == VERDICT_PASS ||
            (v->kind == VERDICT_VACUOUS && (v->rule->optional || !strict)) ||
            count++ >= NAMED_FAULTS)
            continue;
        g_string_append_printf(text, "%srule %s ", count > 1 ? "; " : "", v->rule->name);
        if (v->kind == VERDICT_FAIL)
            g_string_append_printf(text, "failed at cycle %" G_GUINT64_FORMAT, v->cycle);
        else if (v->kind == VERDICT_VACUOUS)
            g_string_append_printf(
                text, "was never triggered (if that may be, write 'optional %s:')", v->rule->name);
        else
            g_string_append(text, "is inconclusive");
    }
    if (count > NAMED_FAULTS)
        g_string_append_printf(text, "; and %zu more", count - NAMED_FAULTS);
    return g_string_free(text, count == 0);
}

uint32_t checker_wanted(const checker *c)
{
    return c->wanted;
}

const rule_set *checker_rules(const checker *c)
{
    return c->set;
}

void checker_adopt(checker *c, verdict v)
{
    g_free(c->monitors[v.rule->index].result.reason);
    c->monitors[v.rule->index].result = v;
}

const verdict *checker_verdict(const checker *c, size_t index)
{
    return &c->monitors[index].result;
}
