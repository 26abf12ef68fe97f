/* SPDX-License-Identifier: Apache-2.0 */
/* A checker with no firmware. */
#include "tests/rules/synthetic.h"

static void clear_binding(void *b)
{
    g_array_unref(((binding *)b)->sources);
}

synthetic synthetic_new(const char *rules)
{
    static const value_field word = {
        .size_bytes = 4, .width_bits = 32, .kind = VALUE_SIGNED, .is_signed = true};
    g_autoptr(GError) error = NULL;
    synthetic s = {.set = rule_set_parse(rules, "test", 50000000, &error), .tasks = roster_new()};
    if (s.set == NULL)
        g_error("%s in %s", error->message, rules);
    roster_enrol(s.tasks, "a", ROSTER_TASK, 1);
    roster_enrol(s.tasks, "b", ROSTER_TASK, 2);
    roster_enrol(s.tasks, "timer", ROSTER_INTERRUPT, 3);
    g_autoptr(GArray) bindings = g_array_new(FALSE, TRUE, sizeof(binding));
    g_array_set_clear_func(bindings, clear_binding);
    for (guint i = 0; i < s.set->names->len; i++) {
        const rule_name *name = s.set->names->pdata[i];
        const char *text = name->text != NULL ? name->text : "-";
        bind_source source = {(uint32_t)g_ascii_strtoull(text + 1, NULL, 10), BIND_ANY, BIND_ANY};
        binding b = {.sources = g_array_new(FALSE, FALSE, sizeof source),
                     .is_span = *text == 's',
                     .type = &word,
                     .known = true,
                     .initial = SYNTHETIC_INITIAL};
        g_array_append_val(b.sources, source);
        g_array_append_val(bindings, b);
    }
    s.checker = checker_new_bound(s.set, bindings, s.tasks, 0);
    return s;
}

void synthetic_finish(synthetic *s, const event *events, size_t count, uint64_t end_cycle)
{
    if (count > 0)
        checker_take(s->checker, events, count);
    checker_take(s->checker, &(event){.cycle = end_cycle, .kind = EVENT_END}, 1);
    g_assert_true(checker_finish(s->checker, &(timeline_summary){0}, NULL));
}

void synthetic_clear(synthetic *s)
{
    checker_free(s->checker);
    roster_free(s->tasks);
    rule_set_free(s->set);
}
