/* SPDX-License-Identifier: Apache-2.0 */
/* Turns watched objects, rules and triggers into monitors. */
#include "extract/sleep.h"
#include "host/chip/probes.h"
#include "host/error.h"
#include "host/shift_counter.h"
#include "host/timeline/settle/effects.h"

#define LANES 0xFU

typedef struct {
    chip_probes *probes;
    const GPtrArray *objects;
    const GArray *bindings;
    chip_source a, b;
    uint32_t mode;
} draft;

bool chip_refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error,
                      g_error_new_valist(HOST_ERROR, HOST_ERROR_BAD_INPUT, format, arguments));
    va_end(arguments);
    return false;
}

static bool is_data(chip_source s)
{
    return s.kind == WIRE_CHIP_SOURCE_ACCESS || s.kind == WIRE_CHIP_SOURCE_HOLDS;
}

static bool is_code(chip_source s)
{
    return s.kind == WIRE_CHIP_SOURCE_ENTER || s.kind == WIRE_CHIP_SOURCE_EXIT ||
           s.kind == WIRE_CHIP_SOURCE_HIT;
}

static bool span_end(draft *d, const GPtrArray *ends, chip_source *source, GError **error)
{
    const object *o = ends->pdata[0];
    if (o->field_count > 0 && ends->len > 1)
        return chip_refuse(error, "an end of it is several variables");
    if (o->field_count > 0)
        return chip_access_source(d->probes, o, NULL, o->access, source, error);
    return chip_code_source(d->probes, ends, (o->access & OBJECT_EXITS) != 0, source, error);
}

/* Times one span, or the calls of some functions. */
static bool time_objects(draft *d, const GPtrArray *timed, GError **error)
{
    d->mode |= CHIP_BIT(MODE_TIMED);
    const object *first = timed->pdata[0];
    if (first->kind == OBJECT_SPAN && timed->len == 1)
        return span_end(d, first->from, &d->a, error) && span_end(d, first->to, &d->b, error);
    for (guint i = 0; i < timed->len; i++) {
        const object *o = timed->pdata[i];
        if (o->kind != OBJECT_FUNCTION)
            return chip_refuse(error, "only functions that are called, and spans, are timed there");
        if (!chip_check_not_recursive(d->probes, o, error))
            return false;
    }
    d->mode |= CHIP_BIT(MODE_NESTED);
    return chip_code_source(d->probes, timed, false, &d->a, error) &&
           chip_code_source(d->probes, timed, true, &d->b, error);
}

/* What a name stands for, or NULL for a task or an interrupt. */
static GPtrArray *objects_of(const draft *d, const rule_name *name, GError **error)
{
    if (name->kind == RULE_NAME_TASK || name->kind == RULE_NAME_INTERRUPT) {
        chip_refuse(error, "monitors do not know tasks and interrupts: name a function instead");
        return NULL;
    }
    const GArray *sources = g_array_index(d->bindings, binding, name->index).sources;
    GPtrArray *objects = g_ptr_array_new();
    for (guint i = 0; i < sources->len; i++)
        g_ptr_array_add(objects, d->objects->pdata[g_array_index(sources, bind_source, i).object]);
    return objects;
}

static bool side(draft *d, const formula *f, chip_source *source, GError **error)
{
    if (f->kind != FORMULA_EVENT)
        return chip_condition_source(d->probes, f, d->bindings, d->objects, source, error);
    g_autoptr(GPtrArray) objects = objects_of(d, f->name, error);
    if (objects == NULL)
        return false;
    if (f->event != EVENT_READ && f->event != EVENT_WRITE)
        return chip_code_source(d->probes, objects, f->event == EVENT_EXIT, source, error);
    if (objects->len != 1)
        return chip_refuse(error, "%s is several variables", f->name->text);
    const GArray *sources = g_array_index(d->bindings, binding, f->name->index).sources;
    return chip_access_source(d->probes, objects->pdata[0], &g_array_index(sources, bind_source, 0),
                              f->event == EVENT_READ ? OBJECT_READS : OBJECT_WRITES, source, error);
}

static bool draft_implication(draft *d, const rule *r, GError **error)
{
    const formula *claim = r->claim;
    if (claim->kind == FORMULA_ONCE && claim->window.low_cycles == 0 &&
        claim->window.high_cycles == RULES_FOREVER) {
        d->mode |= CHIP_BIT(MODE_ONCE);
        claim = claim->left;
    } else if (claim->kind == FORMULA_EVENT) {
        return chip_refuse(error, "an event on the right needs 'within' or 'once'");
    }
    return side(d, r->trigger, &d->a, error) && side(d, claim, &d->b, error);
}

static bool draft_rule(draft *d, const rule *r, GError **error)
{
    switch (r->form) {
    case RULE_ELAPSED:
    case RULE_EXEC:
    case RULE_JOB: {
        const chip_probes *p = d->probes;
        if (r->form == RULE_EXEC && !p->platform->no_quiet_faults &&
            effects_uses_lines(p->img, p->code))
            return chip_refuse(error, "PicoRV32 flags its faults as interrupts: say quiet_faults "
                                      "= no in the platform file if it halts on them");
        d->mode |= r->form == RULE_EXEC ? CHIP_BIT(MODE_PAUSES) : 0;
        g_autoptr(GPtrArray) timed = objects_of(d, r->subject, error);
        return timed != NULL && time_objects(d, timed, error);
    }
    case RULE_PERIOD:
        if (r->trigger->kind != FORMULA_EVENT)
            return chip_refuse(error, "a period there is that of one event");
        d->mode |= CHIP_BIT(MODE_TIMED);
        return side(d, r->trigger, &d->a, error) && side(d, r->trigger, &d->b, error);
    case RULE_RESPONSE:
        d->mode |= CHIP_BIT(MODE_TIMED);
        return side(d, r->trigger, &d->a, error) && side(d, r->claim, &d->b, error);
    case RULE_RANGE:
    case RULE_ALWAYS:
        if (r->claim->kind == FORMULA_NOT && r->claim->left->kind == FORMULA_EVENT)
            return side(d, r->claim->left, &d->a, error);
        d->a.kind = WIRE_CHIP_SOURCE_TRUE;
        return chip_condition_source(d->probes, r->claim, d->bindings, d->objects, &d->b, error);
    case RULE_ORDER:
    case RULE_IMPLIES:
        return draft_implication(d, r, error);
    case RULE_QUOTA:
        break;
    }
    return chip_refuse(error, "monitors do not count failures");
}

/* Says what happens when A and B come in one cycle. */
static bool settle_order(draft *d, GError **error)
{
    bool apart = is_code(d->a) && is_code(d->b) && (d->mode & CHIP_BIT(MODE_NESTED)) == 0 &&
                 (d->a.line != d->b.line || d->a.kind != d->b.kind);
    if (is_data(d->a) && is_data(d->b)) {
        const GArray *probes = d->probes->data_probes;
        const uint32_t *a = g_array_index(probes, chip_data_probe, d->a.line).registers;
        const uint32_t *b = g_array_index(probes, chip_data_probe, d->b.line).registers;
        apart = a[WIRE_CHIP_DATA_WORD] == b[WIRE_CHIP_DATA_WORD] &&
                ((a[WIRE_CHIP_DATA_FLAGS] ^ b[WIRE_CHIP_DATA_FLAGS]) & LANES) != 0;
        if (apart)
            return chip_refuse(error,
                               "its two variables share a word, so one store may change both");
    }
    d->mode |= apart ? CHIP_BIT(MODE_UNORDERED) : 0;
    if ((is_data(d->a) && is_code(d->b)) ||
        (d->b.kind == WIRE_CHIP_SOURCE_HOLDS && (d->mode & CHIP_BIT(MODE_TIMED)) != 0))
        d->mode |= CHIP_BIT(MODE_START_FIRST);
    return true;
}

static uint32_t age_of(uint64_t cycles)
{
    return (uint32_t)shift_counter_at(32, WIRE_CHIP_AGE_TAPS, cycles);
}

/* Returns the source's part of the mode. */
static uint32_t link_source(chip_program *chip, chip_source s, unsigned side)
{
    if (is_code(s))
        chip_connect_code(chip->probes, s, side, chip->monitors->len);
    return (s.kind << WIRE_CHIP_LINE_BITS | (is_data(s) ? s.line : 0)) << 8 * side;
}

static bool add(chip_program *chip, draft *d, chip_monitor m, rule_window window, GError **error)
{
    if ((d->mode & CHIP_BIT(MODE_TIMED)) == 0)
        window = (rule_window){0, RULES_FOREVER};
    if (window.low_cycles >= UINT32_MAX ||
        (window.high_cycles >= UINT32_MAX && window.high_cycles != RULES_FOREVER))
        return chip_refuse(error, "its bounds must be below %u cycles", UINT32_MAX);
    if (!settle_order(d, error))
        return false;
    m.monitors_needed = MAX(chip->monitors->len + 1, d->probes->data_probes->len);
    if (m.monitors_needed > CHIP_MOST_MONITORS)
        return chip_refuse(error, "no observer has more than %d monitors", CHIP_MOST_MONITORS);
    /* A trigger must act while the records of its cycle are still on their way. */
    if (m.role == CHIP_ROLE_START || m.role == CHIP_ROLE_STOP)
        d->mode |= CHIP_BIT(MODE_PROMPT);
    else if (d->probes->platform->tap == FILTER_TAP_RETIRE &&
             ((d->mode & CHIP_BIT(MODE_PAUSES)) != 0 || d->a.may_trap || d->b.may_trap))
        d->mode |= CHIP_BIT(MODE_PATIENT);
    if ((d->mode & CHIP_BIT(MODE_PATIENT)) != 0 && !d->probes->platform->sleep_shows &&
        sleep_is_in(d->probes->img, d->probes->code))
        return chip_refuse(error, "a trap's time may include the sleep before it: say sleep_shows "
                                  "= yes in the platform file if the retire tap sees a sleep end");
    m.mode = d->mode | link_source(chip, d->a, 0) | link_source(chip, d->b, 1) |
             (window.low_cycles > 0 ? CHIP_BIT(MODE_LEAST) : 0);
    m.low_age = window.low_cycles > 0 ? age_of(window.low_cycles - 1) : 0;
    m.high_age = window.high_cycles != RULES_FOREVER ? age_of(window.high_cycles) : 0;
    if (!chip_place_code(d->probes, error))
        return false;
    m.name = g_strdup(m.name);
    g_array_append_val(chip->monitors, m);
    return true;
}

bool chip_add_tallies(chip_program *chip, const GPtrArray *objects, GError **error)
{
    for (guint i = 0; i < objects->len; i++) {
        object *o = objects->pdata[i];
        g_autoptr(GPtrArray) timed = g_ptr_array_new();
        g_ptr_array_add(timed, o);
        draft d = {.probes = chip->probes, .mode = CHIP_BIT(MODE_TALLY)};
        if (!time_objects(&d, timed, error) ||
            !add(chip, &d, (chip_monitor){.name = o->name, .role = CHIP_ROLE_TALLY},
                 (rule_window){0, RULES_FOREVER}, error)) {
            g_prefix_error(error, "%s does not fit on the chip: ", o->name);
            return false;
        }
    }
    return true;
}

static bool add_set(chip_program *chip, const rule_set *set, chip_role role, GError **error)
{
    image *img = chip->probes->img;
    g_autoptr(GPtrArray) objects = bind_watch(set, img, (const char *const[]){NULL}, error);
    g_autoptr(GArray) bindings = objects != NULL ? bind_names(set, img, objects, error) : NULL;
    for (guint i = 0; bindings != NULL && i < set->rules->len; i++) {
        const rule *r = set->rules->pdata[i];
        draft d = {.probes = chip->probes, .objects = objects, .bindings = bindings};
        chip_monitor m = {.name = r->name, .role = role, .rule = role == CHIP_ROLE_RULE ? r : NULL};
        if (r->name != NULL && (!draft_rule(&d, r, error) || !add(chip, &d, m, r->window, error))) {
            g_prefix_error(error, "%s:%u: %s does not fit on the chip: ", set->path, r->line,
                           r->name);
            return false;
        }
    }
    return bindings != NULL;
}

bool chip_add_rules(chip_program *chip, const rule_set *set, GError **error)
{
    return add_set(chip, set, CHIP_ROLE_RULE, error);
}

bool chip_add_trigger(chip_program *chip, chip_role role, const char *text, GError **error)
{
    const char *option = role == CHIP_ROLE_START ? "--start" : "--stop";
    g_autofree char *line = g_strdup_printf("%s: never (%s)", option + 2, text);
    g_autoptr(rule_set) set = rule_set_parse(g_strdelimit(line, "\r\n", ' '), option,
                                             chip->probes->platform->clock_hz, error);
    if (set != NULL)
        return add_set(chip, set, role, error);
    g_prefix_error(error,
                   "%s takes an event or a condition, such as 'enter main' or 'x > 3': ", option);
    return false;
}
