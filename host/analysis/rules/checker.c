/* SPDX-License-Identifier: Apache-2.0 */
/* Routes each event to just the monitors that name it. */
#include "host/analysis/rules/checker.h"

#include "host/analysis/rules/monitor.h"
#include "host/nearest.h"

#define KINDS 32
#define NAMED_FAULTS 5
#define SITUATION_EVENTS                                                                           \
    (EVENT_BIT(EVENT_INTERRUPT) | EVENT_BIT(EVENT_RESUME) | EVENT_BIT(EVENT_SWITCH))
#define ROSTER_EVENTS                                                                              \
    (SITUATION_EVENTS | EVENT_BIT(EVENT_RELEASE) | EVENT_BIT(EVENT_COMPLETE) |                     \
     EVENT_BIT(EVENT_ABANDON) | EVENT_BIT(EVENT_BLOCK) | EVENT_BIT(EVENT_UNBLOCK))
#define TRAP_EVENTS (EVENT_BIT(EVENT_INTERRUPT) | EVENT_BIT(EVENT_RESUME))
#define BORDER_EVENTS (EVENT_BIT(EVENT_LOST) | EVENT_BIT(EVENT_END))
#define LOST_EVENTS "events were lost"

/* What an event does to one monitor. */
typedef struct {
    monitor *m;
    logic_atom *atom;        /* NULL for a duration. */
    uint32_t field, element; /* BIND_ANY, or the only scalar that counts. */
    uint8_t side;            /* Of a comparison. */
    bool assigns;
} hook;

typedef struct {
    hook *hooks; /* A monitor's stand together. */
    size_t count;
} route;

/* A hook on a task or an interrupt, which the roster may name only later. */
typedef struct {
    const rule_name *name;
    event_kind kind;
    hook action;
    bool found;
} pending;

struct checker {
    const rule_set *set;
    GArray *bindings;
    const roster *tasks;
    monitor *monitors; /* By rule. */
    size_t monitor_count;
    route *routes[KINDS]; /* By kind, then by object or roster index. */
    size_t route_counts[KINDS];
    GArray *pending;
    guint tasks_seen;
    uint32_t wanted;
    bool in_gap;
    uint64_t last_cycle;
    situation now;
    GPtrArray *enlisted;     /* The exec monitors that may have open calls. */
    const rule_name *unsure; /* An `interrupt NAME` whose cause showed only at its end. */
};

static void add_route(checker *c, event_kind kind, size_t key, hook action)
{
    if (key >= c->route_counts[kind]) {
        c->routes[kind] = g_renew(route, c->routes[kind], 2 * key + 1);
        while (c->route_counts[kind] <= 2 * key)
            c->routes[kind][c->route_counts[kind]++] = (route){0};
    }
    route *r = &c->routes[kind][key];
    r->hooks = g_renew(hook, r->hooks, r->count + 1);
    r->hooks[r->count++] = action;
}

static void listen_to(checker *c, const rule_name *name, event_kind kind, hook action)
{
    c->wanted |= EVENT_BIT(kind);
    action.m->names_calls |= kind == EVENT_ENTER || kind == EVENT_EXIT;
    action.field = action.element = BIND_ANY;
    if (EVENT_BIT(kind) & ROSTER_EVENTS) {
        pending later = {name, kind, action, .found = name->text == NULL};
        g_array_append_val(c->pending, later);
        c->wanted |= SITUATION_EVENTS;
        return;
    }
    const GArray *sources = g_array_index(c->bindings, binding, name->index).sources;
    for (guint i = 0; i < sources->len; i++) {
        const bind_source *source = &g_array_index(sources, bind_source, i);
        action.field = source->field;
        action.element = source->element;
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
            listen_to(c, name, (event_kind)kind, (hook){.m = m});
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
            listen_to(c, atom->source->name, atom->source->event, (hook){.m = m, .atom = atom});
        for (uint8_t side = 0; side < 2; side++)
            if (atom->sides[side].is_variable)
                listen_to(c, atom->sides[side].name, EVENT_WRITE,
                          (hook){.m = m, .atom = atom, .side = side, .assigns = true});
    }
}

static bool names_entry(const rule_name *name, const roster_entry *entry)
{
    return (entry->kind == ROSTER_INTERRUPT) == (name->kind == RULE_NAME_INTERRUPT) &&
           (name->text == NULL || g_str_equal(name->text, entry->name));
}

static void wire_new_tasks(checker *c)
{
    for (; c->tasks != NULL && c->tasks_seen < c->tasks->entries->len; c->tasks_seen++) {
        for (guint i = 0; i < c->pending->len; i++) {
            pending *p = &g_array_index(c->pending, pending, i);
            const roster_entry *entry = roster_at(c->tasks, c->tasks_seen);
            bool fits = names_entry(p->name, entry);
            p->found |= fits;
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
                   .wanted = BORDER_EVENTS,
                   .enlisted = g_ptr_array_new()};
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
        for (size_t i = 0; i < c->route_counts[kind]; i++)
            g_free(c->routes[kind][i].hooks);
        g_free(c->routes[kind]);
    }
    for (size_t i = 0; i < c->monitor_count; i++)
        monitor_clear(&c->monitors[i]);
    g_free(c->monitors);
    g_free(c->now.interrupts.items);
    g_ptr_array_unref(c->enlisted);
    g_array_unref(c->pending);
    g_array_unref(c->bindings);
    g_free(c);
}

static inline void take_duration(checker *c, monitor *m, const event *e)
{
    monitor_advance(m, e->cycle);
    monitor_remember(m, e);
    if (G_UNLIKELY(c->now.task == ROSTER_NONE) && e->kind == EVENT_ENTER)
        c->now.task = e->task;
    durations_take(m, e);
    if (m->form == RULE_EXEC && !m->enlisted) {
        m->enlisted = true;
        g_ptr_array_add(c->enlisted, m);
    }
}

static inline bool concerns(const hook *h, const event *e)
{
    return h->field == BIND_ANY || (h->field == e->field && h->element == e->element);
}

/* Neither an end that was not seen, nor the rest of an interrupt that a switch cut short. */
static inline bool is_real_trap(const situation *now, const event *e)
{
    return !now->continued && (e->kind != EVENT_RESUME || e->value != 0);
}

/* Applies one monitor's hooks, and returns the next monitor's. */
static inline const hook *take_moment(const hook *first, const hook *end, const event *e)
{
    monitor *m = first->m;
    bool named = false;
    monitor_advance(m, e->cycle);
    if (m->form == RULE_RANGE && concerns(first, e) && moments_take_familiar(m, e))
        return first + m->formulas.atom_count;
    const hook *h = first;
    for (; h < end && h->m == m; h++) {
        if (!concerns(h, e))
            continue;
        named = true;
        if (h->assigns)
            logic_assign(h->atom, h->side, e);
        else
            *h->atom->truth = LOGIC_YES;
    }
    if (named && (!(EVENT_BIT(e->kind) & TRAP_EVENTS) || is_real_trap(m->now, e))) {
        monitor_remember(m, e);
        moments_step(m, e->cycle, MOMENT_EVENT);
    }
    for (; first < h; first++)
        if (!first->assigns)
            *first->atom->truth = LOGIC_NO;
    return h;
}

static inline void deliver(checker *c, const event *e, size_t key)
{
    if (key >= c->route_counts[e->kind] || c->routes[e->kind][key].count == 0)
        return;
    const route *r = &c->routes[e->kind][key];
    for (const hook *h = r->hooks, *end = h + r->count; h < end;) {
        if (h->atom == NULL)
            take_duration(c, h++->m, e);
        else
            h = take_moment(h, end, e);
    }
}

static void close_interrupt(checker *c, const event *e)
{
    pair begun = *ring_at(&c->now.interrupts, --c->now.interrupts.count);
    c->now.closed_cycles = e->cycle - begun.first;
    c->now.continued = begun.second == ROSTER_NONE;
    if (c->now.continued || begun.second == e->task || e->task >= c->route_counts[EVENT_INTERRUPT])
        return;
    const route *r = &c->routes[EVENT_INTERRUPT][e->task];
    for (size_t i = 0; i < r->count; i++)
        if (r->hooks[i].atom->source->name->text != NULL)
            c->unsure = r->hooks[i].atom->source->name;
}

static void change_situation(checker *c, const event *e)
{
    c->now.closed_cycles = 0;
    c->now.continued = e->kind == EVENT_INTERRUPT && e->continued;
    if (e->kind == EVENT_SWITCH)
        c->now.task = e->task;
    else if (e->kind == EVENT_INTERRUPT)
        ring_push(&c->now.interrupts, e->cycle, e->continued ? ROSTER_NONE : e->task);
    else if (c->now.interrupts.count > 0)
        close_interrupt(c, e);
    for (guint i = c->enlisted->len; i-- > 0;) {
        monitor *m = c->enlisted->pdata[i];
        monitor_advance(m, e->cycle);
        durations_reschedule(m, e->cycle);
        m->enlisted = m->lane_count > 0;
        if (!m->enlisted)
            g_ptr_array_remove_index_fast(c->enlisted, i);
    }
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
    }
    c->now.interrupts.count = 0;
    c->now.task = ROSTER_NONE;
    c->in_gap = true;
}

static void take_rare(checker *c, const event *e)
{
    uint32_t bit = EVENT_BIT(e->kind) & c->wanted;
    if (bit & BORDER_EVENTS)
        break_off(c, e);
    if (bit == 0 || (bit & BORDER_EVENTS))
        return;
    for (size_t i = 0; c->in_gap && i < c->monitor_count; i++)
        if (monitor_has_formulas(&c->monitors[i]))
            moments_resume(&c->monitors[i], e->cycle);
    c->in_gap = false;
    if (bit & ROSTER_EVENTS)
        wire_new_tasks(c);
    if (bit & SITUATION_EVENTS)
        change_situation(c, e);
    deliver(c, e, bit & ROSTER_EVENTS ? e->task : e->object);
}

bool checker_take(void *context, const event *events, size_t count)
{
    checker *c = context;
    for (const event *e = events; e < events + count; e++) {
        if (G_UNLIKELY((EVENT_BIT(e->kind) & (ROSTER_EVENTS | BORDER_EVENTS)) || c->in_gap))
            take_rare(c, e);
        else
            deliver(c, e, e->object);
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
    return false;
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
        if (names_entry(&(rule_name){.kind = name->kind}, roster_at(c->tasks, i)))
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

bool checker_finish(checker *c, const timeline_summary *summary, GError **error)
{
    wire_new_tasks(c);
    for (guint i = 0; i < c->pending->len; i++)
        if (!g_array_index(c->pending, pending, i).found)
            return refuse_absent(c, g_array_index(c->pending, pending, i).name, error);
    if (c->unsure != NULL)
        return rule_set_refuse(
            c->set, c->unsure, error,
            "'%s' shares its vector, so its start cannot be told from another's; "
            "write 'enter HANDLER' or 'resume %s'",
            c->unsure->text, c->unsure->text);
    for (monitor *m = c->monitors; m < c->monitors + c->monitor_count; m++) {
        if (m->form == RULE_QUOTA)
            continue;
        if (summary->refused_calls > 0 || summary->ending_missing)
            monitor_doubt(m, "the trace is incomplete");
        /* Such a call may have returned unseen, long before it seemed to run late. */
        if (summary->refused_calls > 0 && m->names_calls)
            monitor_retract(m, "some calls could not be followed to their end");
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
