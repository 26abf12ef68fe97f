/* SPDX-License-Identifier: Apache-2.0 */
/* Bounds on calls, jobs, spans and interrupts, and the forms and times that the parser reads. */
#include "tests/rules/synthetic.h"

#define MAX_DEPTH 8

static void test_forms(void)
{
    static const struct {
        const char *text;
        rule_form form;
        rule_window window;
    } cases[] = {
        {"exec(control) <= 800us", RULE_EXEC, {0, 40000}},
        {"EXEC ( control ) < 800 US # why", RULE_EXEC, {0, 39999}},
        {"30ns < elapsed(a..b@w) < 90ns", RULE_ELAPSED, {2, 4}},
        {"elapsed(adc.c:read) > 7", RULE_ELAPSED, {8, RULES_FOREVER}},
        {"response(task sine) <= 50ms", RULE_JOB, {0, 2500000}},
        {"period(enter sample) = 1ms +- 20us", RULE_PERIOD, {49000, 51000}},
        {"period(hit a.c:4) = 110ns \u00b1 30ns", RULE_PERIOD, {4, 7}},
        {"enter adc_isr -> write pwm within 20us..200us", RULE_RESPONSE, {1000, 10000}},
        {"interrupt->t[2].x==0 within 1.5ms", RULE_RESPONSE, {0, 75000}},
        {"always 0 <= thrust <= 1000", RULE_RANGE, {0, 0}},
        {"read > -3", RULE_RANGE, {0, 0}},
        {"always 0 <= a and b <= 1", RULE_ALWAYS, {0, 0}},
        {"never enter send before exit init", RULE_ORDER, {0, 0}},
        {"enter fire -> (not write safe) since[0,5ms] write arm", RULE_IMPLIES, {0, 0}},
        {"at most 2 of 10 (exec(f) < 5) fail", RULE_QUOTA, {0, 0}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("r: ", cases[i].text, NULL);
        g_autoptr(GError) error = NULL;
        g_autoptr(rule_set) set = rule_set_parse(text, "test", 50000000, &error);
        g_assert_no_error(error);
        const rule *r = set->rules->pdata[0];
        g_assert_cmpint(r->form, ==, cases[i].form);
        g_assert_cmpuint(r->window.low_cycles, ==, cases[i].window.low_cycles);
        g_assert_cmpuint(r->window.high_cycles, ==, cases[i].window.high_cycles);
    }
}

/* Whatever is cut out of a sound file, it parses or is refused with its place. */
static void test_damaged_text(void)
{
    static const char sound[] =
        "a: 1 < exec('f g') <= 8 \u00b5s\nb: period(enter s) = 1ms +- 2us\n"
        "c: interrupt or x[1].y >= -0x10 -> !(hit a.c:1) since[0,5ms] once[1,] true within 1..2\n"
        "d: at most 2 of 10 (never exit f before switch task t) fail\ne: at most 1 of 2 a fail";
    for (size_t first = 0; first < sizeof sound; first++) {
        for (size_t end = first; end < sizeof sound; end += 1 + (end - first) / 4) {
            g_autofree char *text = g_strdup_printf("%.*s%s", (int)first, sound, sound + end);
            g_autoptr(GError) error = NULL;
            g_autoptr(rule_set) set = rule_set_parse(text, "t", 50000000, &error);
            g_assert_true(set != NULL || (end > first && g_str_has_prefix(error->message, "t:")));
        }
    }
}

/* Something of this length that begins at cycle 1000, in each of the ways that can be timed. */
static void check_length(uint64_t cycles)
{
    uint64_t end = 1000 + cycles;
    const event events[] = {
        {.cycle = 1000, .task = SYNTHETIC_TASK_A, .kind = EVENT_RELEASE},
        {.cycle = 1000, .task = SYNTHETIC_TIMER, .kind = EVENT_INTERRUPT},
        {.cycle = 1000, .kind = EVENT_ENTER},
        {.cycle = end, .value = cycles, .exec_cycles = cycles, .kind = EVENT_EXIT},
        {.cycle = end, .value = cycles, .object = 1, .kind = EVENT_SPAN},
        {.cycle = end, .value = cycles, .task = SYNTHETIC_TIMER, .kind = EVENT_RESUME},
        {.cycle = end, .value = cycles, .task = SYNTHETIC_TASK_A, .kind = EVENT_COMPLETE},
    };
    g_auto(synthetic) s = synthetic_new("a: 1us <= exec(f0) <= 2us\n"
                                        "b: 1us <= elapsed(f0) <= 2us\n"
                                        "c: 1us <= elapsed(s1) <= 2us\n"
                                        "d: 1us <= elapsed(interrupt timer) <= 2us\n"
                                        "e: 1us <= response(task a) <= 2us\n"
                                        "f: release a -> resume within 1us..2us\n"
                                        "g: exit f0 -> once[1us,2us] interrupt timer");
    synthetic_finish(&s, events, G_N_ELEMENTS(events), end + 1);
    for (size_t i = 0; i < s.set->rules->len; i++) {
        const verdict *v = checker_verdict(s.checker, i);
        g_assert_cmpint(v->kind, ==, cycles >= 50 && cycles <= 100 ? VERDICT_PASS : VERDICT_FAIL);
        g_assert_cmpuint(v->triggers, ==, 1);
        if (v->kind == VERDICT_FAIL)
            g_assert_cmpuint(v->cycle, ==, v->rule->form == RULE_IMPLIES ? end : MIN(end, 1101));
        else if (v->rule->form != RULE_IMPLIES)
            g_assert_true(v->has_margin && v->margin == MIN(cycles - 50, 100 - cycles));
    }
}

static void test_limits(void)
{
    static const uint64_t lengths[] = {49, 50, 51, 99, 100, 101, 102, UINT64_C(1) << 50};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++)
        check_length(lengths[i]);
}

typedef struct {
    uint64_t elapsed, exec;
    size_t depth;
} open_call;

/* Two tasks that recurse, are interrupted and switch, counted cycle by cycle. */
typedef struct {
    GArray *events;
    open_call calls[2][MAX_DEPTH];
    size_t open[2];
    size_t task, depth;
    uint64_t limit, first_cycles[2], failures[2], triggers; /* For elapsed, and for exec. */
} machine;

static void act(machine *m, uint64_t cycle, int choice)
{
    event e = {.cycle = cycle, .task = (uint16_t)(SYNTHETIC_TASK_A + m->task)};
    size_t *open = &m->open[m->task];
    bool in_call = *open > 0 && m->calls[m->task][*open - 1].depth == m->depth;
    if (choice <= 1 && *open < MAX_DEPTH) {
        m->calls[m->task][(*open)++] = (open_call){.depth = m->depth};
        m->triggers++;
        e.kind = EVENT_ENTER;
    } else if (choice <= 5 && in_call) {
        e.value = m->calls[m->task][--*open].elapsed;
        e.exec_cycles = m->calls[m->task][*open].exec;
        e.kind = EVENT_EXIT;
    } else if (choice == 6 || (choice <= 5 && m->depth > 0)) {
        m->depth = choice == 6 ? m->depth + 1 : m->depth - 1;
        e = (event){.cycle = cycle, .value = 1, .task = SYNTHETIC_TIMER};
        e.kind = choice == 6 ? EVENT_INTERRUPT : EVENT_RESUME;
    } else if (choice == 7 && m->depth == 0) {
        m->task ^= 1;
        e.task = (uint16_t)(SYNTHETIC_TASK_A + m->task);
        e.kind = EVENT_SWITCH;
    } else {
        return;
    }
    g_array_append_val(m->events, e);
}

static void tick(machine *m, uint64_t next_cycle)
{
    for (size_t i = 0; i < m->open[0] + m->open[1]; i++) {
        size_t task = i >= m->open[0];
        open_call *c = &m->calls[task][i - task * m->open[0]];
        bool runs = task == m->task && c->depth == m->depth;
        const bool late[] = {c->elapsed++ == m->limit, runs && c->exec++ == m->limit};
        for (size_t k = 0; k < 2; k++)
            if (late[k] && m->failures[k]++ == 0)
                m->first_cycles[k] = next_cycle;
    }
}

static void test_random_calls(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < 5000; trial++) {
        g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(event));
        machine m = {.events = events, .limit = g_rand_int(random) % 40};
        act(&m, 0, 7);
        uint64_t end = 1 + g_rand_int(random) % 200;
        for (uint64_t cycle = 0; cycle < end; tick(&m, ++cycle))
            while (g_rand_int_range(random, 0, 3) == 0)
                act(&m, cycle, g_rand_int_range(random, 0, 8));
        g_autofree char *text =
            g_strdup_printf("a: elapsed(f0) <= %d\nb: exec(f0) <= %d", (int)m.limit, (int)m.limit);
        g_auto(synthetic) s = synthetic_new(text);
        synthetic_finish(&s, (event *)(void *)events->data, events->len, end);
        for (size_t k = 0; k < 2; k++) {
            const verdict *v = checker_verdict(s.checker, k);
            g_assert_cmpuint(v->triggers, ==, m.triggers);
            g_assert_cmpuint(v->failures, ==, m.failures[k]);
            g_assert_cmpuint(v->cycle, ==, m.first_cycles[k]);
            if (v->failures == 0)
                g_assert_true((v->kind == VERDICT_INCONCLUSIVE) == (m.open[0] + m.open[1] > 0));
        }
    }
}

/* A job's exec time starts only when its task gets the CPU. */
static void test_job_exec(void)
{
    const event events[] = {{.cycle = 10, .task = SYNTHETIC_TASK_A, .kind = EVENT_RELEASE},
                            {.cycle = 50, .task = SYNTHETIC_TASK_A, .kind = EVENT_SWITCH},
                            {.cycle = 55, .task = SYNTHETIC_TASK_B, .kind = EVENT_SWITCH},
                            {.cycle = 90, .task = SYNTHETIC_TASK_A, .kind = EVENT_SWITCH}};
    g_auto(synthetic) s = synthetic_new("a: exec(task a) <= 20");
    synthetic_finish(&s, events, G_N_ELEMENTS(events), 1000);
    g_assert_cmpuint(checker_verdict(s.checker, 0)->cycle, ==, 106);
}

static void test_unfollowed_calls(void)
{
    const event events[] = {{.cycle = 10, .kind = EVENT_ENTER},
                            {.cycle = 500, .kind = EVENT_UNFINISHED},
                            {.cycle = 600, .kind = EVENT_END}};
    g_auto(synthetic) s = synthetic_new("a: exec(f0) <= 20\nb: at most 0 of 1 a fail");
    checker_take(s.checker, events, G_N_ELEMENTS(events));
    g_assert_true(checker_finish(s.checker, &(timeline_summary){.refused_calls = 1}, NULL));
    for (size_t i = 0; i < 2; i++)
        g_assert_cmpint(checker_verdict(s.checker, i)->kind, ==, VERDICT_INCONCLUSIVE);
}

static void test_jobs_that_cannot_be_trusted(void)
{
    const event events[] = {{.cycle = 10, .task = SYNTHETIC_TASK_A, .kind = EVENT_RELEASE},
                            {.cycle = 50, .task = SYNTHETIC_TASK_A, .kind = EVENT_SWITCH},
                            {.cycle = 600, .kind = EVENT_END}};
    static const struct {
        timeline_summary summary;
        verdict_kind exec, response;
    } cases[] = {{{.lost_frames = 1}, VERDICT_FAIL, VERDICT_FAIL},
                 {{.refused_calls = 1, .execless_calls = 1}, VERDICT_INCONCLUSIVE, VERDICT_FAIL},
                 {{.unseen_switches = 1}, VERDICT_INCONCLUSIVE, VERDICT_INCONCLUSIVE}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(synthetic) s = synthetic_new("a: exec(task a) <= 20\nb: response(task a) <= 20");
        checker_take(s.checker, events, G_N_ELEMENTS(events));
        g_assert_true(checker_finish(s.checker, &cases[i].summary, NULL));
        g_assert_cmpint(checker_verdict(s.checker, 0)->kind, ==, cases[i].exec);
        g_assert_cmpint(checker_verdict(s.checker, 1)->kind, ==, cases[i].response);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rules/forms", test_forms);
    g_test_add_func("/rules/damaged-text", test_damaged_text);
    g_test_add_func("/rules/limits", test_limits);
    g_test_add_func("/rules/random-calls", test_random_calls);
    g_test_add_func("/rules/job-exec", test_job_exec);
    g_test_add_func("/rules/untrusted-jobs", test_jobs_that_cannot_be_trusted);
    g_test_add_func("/rules/unfollowed-calls", test_unfollowed_calls);
    return g_test_run();
}
