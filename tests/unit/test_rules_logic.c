/* SPDX-License-Identifier: Apache-2.0 */
/* The checker against a naive evaluator, on random rules and traces. */
#include "tests/rules/naive.h"
#include "tests/rules/synthetic.h"

#define QUOTA_MOST 1
#define QUOTA_AMONG 3

typedef struct {
    event events[NAIVE_MAX_EVENTS];
    size_t count;
    uint64_t end_cycle;
    GString *text; /* The rule, and a quota over it. */
    naive_result expected;
} trial;

static void trial_clear(trial *t)
{
    g_string_free(t->text, TRUE);
    g_array_unref(t->expected.failures);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trial, trial_clear)

static uint32_t trial_count(void)
{
    return g_getenv("BYSTANDER_LONG") != NULL ? 400000 : 20000;
}

static void make_trial(trial *t, GRand *random)
{
    t->end_cycle = (uint64_t)g_rand_int_range(random, 1, NAIVE_MAX_CYCLES);
    int spacing = g_rand_int_range(random, 2, 14);
    for (uint64_t cycle = 0; t->count < NAIVE_MAX_EVENTS;) {
        cycle +=
            g_rand_int_range(random, 0, 4) ? (uint64_t)g_rand_int_range(random, 0, spacing) : 0;
        if (cycle >= t->end_cycle)
            break;
        uint32_t o = g_rand_int(random) % NAIVE_OBJECTS;
        t->events[t->count++] = (event){.cycle = cycle,
                                        .value = (uint64_t)g_rand_int_range(random, -1, 3),
                                        .object = o,
                                        .kind = o < NAIVE_FUNCTIONS ? EVENT_ENTER : EVENT_WRITE};
    }
    t->text = g_string_new("r: ");
    g_autofree naive_rule *r = naive_random(random, t->text);
    g_string_append_printf(t->text, "\nq: at most %d of %d r fail", QUOTA_MOST, QUOTA_AMONG);
    t->expected = naive_check(r, t->events, t->count, t->end_cycle);
}

/* The first failure that is one too many, or NULL. */
static const naive_failure *quota_failure(const GArray *failures)
{
    for (guint i = QUOTA_MOST; i < failures->len; i++) {
        const naive_failure *f = &g_array_index(failures, naive_failure, i);
        if (f->trigger - f[-QUOTA_MOST].trigger < QUOTA_AMONG)
            return f;
    }
    return NULL;
}

static bool agrees(const naive_result *expected, const verdict *v, const verdict *quota)
{
    const GArray *failures = expected->failures;
    verdict_kind unfailed = expected->open           ? VERDICT_INCONCLUSIVE
                            : expected->triggers > 0 ? VERDICT_PASS
                                                     : VERDICT_VACUOUS;
    const naive_failure *excess = quota_failure(failures);
    if (v->triggers != expected->triggers || v->failures != failures->len ||
        (excess ? quota->kind != VERDICT_FAIL || quota->cycle != excess->cycle
                : quota->kind != unfailed))
        return false;
    if (failures->len > 0)
        return v->kind == VERDICT_FAIL &&
               v->cycle == g_array_index(failures, naive_failure, 0).cycle;
    return v->kind == unfailed && (!expected->has_margin || v->margin == expected->margin_cycles);
}

static void explain(const trial *t, uint32_t seed, const verdict *v)
{
    for (size_t i = 0; i < t->count; i++)
        g_printerr("%d: kind %d, object %u, value %d\n", (int)t->events[i].cycle, t->events[i].kind,
                   t->events[i].object, (int)t->events[i].value);
    g_error(
        "seed %u, end %d: %s\ngot verdict %d at %d, %d triggers, %d failures; naive has %d and %u",
        seed, (int)t->end_cycle, t->text->str, v->kind, (int)v->cycle, (int)v->triggers,
        (int)v->failures, (int)t->expected.triggers, t->expected.failures->len);
}

static void test_agreement(void)
{
    size_t kinds[VERDICT_INCONCLUSIVE + 1] = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t seed = 0; seed < trial_count(); seed++) {
        g_auto(trial) t = {0};
        make_trial(&t, random);
        g_auto(synthetic) s = synthetic_new(t.text->str);
        /* As in a live run, which asks after every batch. */
        size_t early = g_rand_int(random) % (t.count + 1);
        checker_take(s.checker, t.events, early);
        if (checker_has_failed(s.checker))
            g_assert_cmpuint(t.expected.failures->len, >, 0);
        synthetic_finish(&s, t.events + early, t.count - early, t.end_cycle);
        const verdict *v = checker_verdict(s.checker, 0);
        if (!agrees(&t.expected, v, checker_verdict(s.checker, 1)))
            explain(&t, seed, v);
        kinds[v->kind]++;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        g_assert_cmpuint(kinds[i], >, trial_count() / 100);
}

/* With some events lost, nothing passes, and whatever fails is violated in the whole trace too. */
static void test_gaps(void)
{
    size_t failures_after_gaps = 0;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (uint32_t seed = 0; seed < trial_count(); seed++) {
        g_auto(trial) t = {0};
        make_trial(&t, random);
        if (t.count == 0)
            continue;
        size_t first = g_rand_int(random) % t.count;
        size_t end = first + 1 + g_rand_int(random) % MIN(4, t.count - first);
        event gap = {.cycle = first > 0 ? t.events[first - 1].cycle : 0, .kind = EVENT_LOST};
        g_auto(synthetic) s = synthetic_new(t.text->str);
        checker_take(s.checker, t.events, first);
        checker_take(s.checker, &gap, 1);
        synthetic_finish(&s, t.events + end, t.count - end, t.end_cycle);
        const verdict *v = checker_verdict(s.checker, 0), *quota = checker_verdict(s.checker, 1);
        bool sound = v->kind == VERDICT_FAIL ? t.expected.broken_at[v->cycle]
                                             : v->kind == VERDICT_INCONCLUSIVE;
        if (!sound || (quota->kind == VERDICT_FAIL ? quota_failure(t.expected.failures) == NULL
                                                   : quota->kind != VERDICT_INCONCLUSIVE))
            explain(&t, seed, v);
        failures_after_gaps += v->kind == VERDICT_FAIL && v->cycle > gap.cycle;
    }
    g_assert_cmpuint(failures_after_gaps, >, trial_count() / 100);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rules/agreement", test_agreement);
    g_test_add_func("/rules/gaps", test_gaps);
    return g_test_run();
}
