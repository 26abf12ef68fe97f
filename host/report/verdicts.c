/* SPDX-License-Identifier: Apache-2.0 */
/* A finished check of rules, for people and for programs. */
#include "host/report/verdicts.h"

#include "host/report/junit.h"
#include "host/units.h"

#include <inttypes.h>
#include <math.h>

static const char *const verdict_words[] = {[VERDICT_PASS] = "pass",
                                            [VERDICT_FAIL] = "fail",
                                            [VERDICT_VACUOUS] = "vacuous",
                                            [VERDICT_INCONCLUSIVE] = "inconclusive"};

/* Names come from files and from the firmware, and must not steer a terminal. */
static void append_plain(GString *text, const char *words)
{
    g_autofree char *valid = g_utf8_make_valid(words, -1);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        g_string_append_unichar(text, g_unichar_iscntrl(c) ? ' ' : c);
    }
}

static void append_event(GString *text, const event *e, const timeline_setup *setup)
{
    static const char *const others[] = {[EVENT_UNFINISHED] = "unfinished",
                                         [EVENT_ABANDON] = "unfinished",
                                         [EVENT_SPAN] = "span",
                                         [EVENT_SPAN_CUT] = "unfinished",
                                         [EVENT_LOST] = "lost events"};
    const char *word = formula_event_word(e->kind);
    g_string_append(text, word != NULL ? word : others[e->kind]);
    if (e->kind == EVENT_LOST)
        return;
    const object *o = e->object != EVENT_NO_OBJECT ? setup->objects->pdata[e->object] : NULL;
    g_string_append_printf(text, " %s", o ? o->name : roster_at(setup->roster, e->task)->name);
    if (o != NULL && (e->kind == EVENT_READ || e->kind == EVENT_WRITE)) {
        const value_field *field = &o->fields[e->field];
        value_append_path(text, field, e->element);
        g_string_append(text, e->unknown ? " = unknown" : " = ");
        if (!e->unknown)
            value_append(text, field, e->value, setup->img);
    } else if (e->kind == EVENT_EXIT || e->kind == EVENT_COMPLETE) {
        g_string_append_printf(text, " after %" PRIu64 " cycles (exec %" PRIu64 ")", e->value,
                               e->exec_cycles);
    } else if (e->kind == EVENT_SPAN || (e->kind == EVENT_RESUME && e->value != 0)) {
        g_string_append_printf(text, " after %" PRIu64 " cycles", e->value);
    }
}

char *verdicts_headline(const rule_set *set, const verdict *v)
{
    if (v->kind == VERDICT_INCONCLUSIVE)
        return g_strdup_printf("is inconclusive: %s", v->reason);
    if (v->kind == VERDICT_VACUOUS)
        return g_strdup("was never triggered");
    if (v->kind == VERDICT_PASS)
        return g_strdup_printf("held (triggers: %" PRIu64 ")", v->triggers);
    g_autofree char *time = units_format_time(v->cycle, set->clock_hz);
    return g_strdup_printf("failed at cycle %" PRIu64 " (%s): %s", v->cycle, time, v->reason);
}

char *verdicts_details(const rule_set *set, const verdict *v, const timeline_setup *setup)
{
    GString *text = g_string_new("  ");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s:%u: %s", set->path, v->rule->line, v->rule->text);
    append_plain(text, line->str);
    for (size_t i = 0; i < v->leading_count; i++) {
        g_string_printf(line, "%14" PRIu64 "  ", v->leading[i].cycle);
        append_event(line, &v->leading[i], setup);
        g_string_append_c(text, '\n');
        append_plain(text, line->str);
    }
    return g_string_free(text, FALSE);
}

static void put_row(table *t, const verdict *v, const timeline_setup *setup)
{
    table_text(t, v->rule->name);
    table_text(t, verdict_words[v->kind]);
    table_unsigned(t, v->triggers);
    if (v->kind == VERDICT_FAIL)
        table_unsigned(t, v->cycle);
    else
        table_empty(t);
    if (v->kind == VERDICT_FAIL && v->failures == 0)
        table_empty(t); /* The chip does not count them. */
    else
        table_unsigned(t, v->failures);
    if (!v->has_margin)
        table_empty(t);
    else if (v->margin == floorl(v->margin) && fabsl(v->margin) <= INT64_MAX)
        table_signed(t, (int64_t)v->margin);
    else
        table_real(t, (double)v->margin);
    table_text(t, v->reason);
    g_autoptr(GString) events = g_string_new(NULL);
    for (size_t i = 0; i < v->leading_count; i++) {
        g_string_append_printf(events, "%s%" PRIu64 " ", i > 0 ? "; " : "", v->leading[i].cycle);
        append_event(events, &v->leading[i], setup);
    }
    table_text(t, events->len > 0 ? events->str : NULL);
    table_text(t, v->rule->text);
    table_end_row(t);
}

bool verdicts_write(const checker *c, const timeline_setup *setup, FILE *out, table_format format,
                    GError **error)
{
    static const table_column columns[] = {{.name = "rule", .flags = TABLE_LEFT},
                                           {.name = "verdict", .flags = TABLE_LEFT},
                                           {.name = "triggers"},
                                           {.name = "cycle", .flags = TABLE_OPTIONAL},
                                           {.name = "failures", .flags = TABLE_UNLESS_ZERO},
                                           {.name = "margin"},
                                           {.name = "reason", .flags = TABLE_DATA_ONLY},
                                           {.name = "events", .flags = TABLE_DATA_ONLY},
                                           {.name = "text", .flags = TABLE_DATA_ONLY}};
    const rule_set *set = checker_rules(c);
    g_autoptr(table) t = table_new(out, format, columns, G_N_ELEMENTS(columns));
    g_autoptr(GString) notes = g_string_new(NULL);
    for (guint i = 0; i < set->rules->len; i++) {
        const verdict *v = checker_verdict(c, i);
        if (v->rule->name == NULL)
            continue;
        put_row(t, v, setup);
        if (format != TABLE_ALIGNED || v->reason == NULL)
            continue;
        g_autofree char *head = verdicts_headline(set, v);
        g_autofree char *body = verdicts_details(set, v, setup);
        g_string_append_printf(notes, "\n%s ", v->rule->name);
        append_plain(notes, head);
        g_string_append_printf(notes, "\n%s\n", body);
    }
    if (!table_finish(t, error))
        return false;
    table_write_prose(out, notes->str);
    return true;
}

bool verdicts_save_junit(const checker *c, const timeline_setup *setup, const char *path,
                         GError **error)
{
    const junit_outcome outcomes[] = {[VERDICT_PASS] = JUNIT_PASSED,
                                      [VERDICT_FAIL] = JUNIT_FAILED,
                                      [VERDICT_VACUOUS] = JUNIT_ERROR,
                                      [VERDICT_INCONCLUSIVE] = JUNIT_ERROR};
    const rule_set *set = checker_rules(c);
    g_autofree char *name = g_path_get_basename(set->path);
    g_autoptr(junit) j = junit_new(name);
    for (guint i = 0; i < set->rules->len; i++) {
        const verdict *v = checker_verdict(c, i);
        if (v->rule->name == NULL)
            continue;
        g_autofree char *head = verdicts_headline(set, v);
        g_autofree char *body = verdicts_details(set, v, setup);
        junit_add(j, v->rule->name,
                  v->kind == VERDICT_VACUOUS && v->rule->optional ? JUNIT_SKIPPED
                                                                  : outcomes[v->kind],
                  head, body);
    }
    return junit_save(j, path, error);
}
