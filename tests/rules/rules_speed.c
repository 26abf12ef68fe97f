/* SPDX-License-Identifier: Apache-2.0 */
/* rules_speed RULE COPIES: prints the millions of events checked in a CPU second.
 * Each copy of the rule has objects of its own, and every event is some copy's. In
 * the rule, F stands for a function and V for a variable. */
#include "tests/rules/synthetic.h"

#include <stdio.h>
#include <time.h>

#define ROUND_EVENTS 6000
#define ROUNDS 3000

static char *copies_of(const char *pattern, uint32_t copies)
{
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < copies; i++) {
        g_string_append_printf(text, "\nr%u: ", i);
        for (const char *at = pattern; *at != '\0'; at++)
            if (*at == 'F' || *at == 'V')
                g_string_append_printf(text, *at == 'F' ? "f%u" : "v%u", 2 * i + (*at == 'V'));
            else
                g_string_append_c(text, *at);
    }
    return g_string_free(text, FALSE);
}

/* Calls that each write once, of random length and in random turn. Keeps what the rule wants. */
static uint64_t make_round(event *events, uint32_t copies, uint32_t wanted)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t cycle = 0;
    for (size_t count = 0; count < ROUND_EVENTS;) {
        uint32_t f = 2 * (g_rand_int(random) % copies);
        uint64_t cycles = 20 + g_rand_int(random) % 60;
        const event call[] = {
            {.cycle = cycle, .object = f, .kind = EVENT_ENTER},
            {.cycle = cycle + cycles / 2, .value = cycles, .object = f + 1, .kind = EVENT_WRITE},
            {.cycle = cycle + cycles,
             .value = cycles,
             .exec_cycles = cycles,
             .object = f,
             .kind = EVENT_EXIT}};
        for (size_t i = 0; i < G_N_ELEMENTS(call); i++)
            if (wanted & EVENT_BIT(call[i].kind))
                events[count++] = call[i];
        cycle += 100;
    }
    return cycle;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint32_t copies = MAX(1, (uint32_t)g_ascii_strtoull(argv[2], NULL, 10));
    g_autofree char *text = copies_of(argv[1], copies);
    g_auto(synthetic) s = synthetic_new(text);
    g_autofree event *events = g_new(event, ROUND_EVENTS);
    uint64_t round_cycles = make_round(events, copies, checker_wanted(s.checker));
    clock_t start = clock();
    for (size_t round = 0; round < ROUNDS; round++) {
        checker_take(s.checker, events, ROUND_EVENTS);
        for (size_t i = 0; i < ROUND_EVENTS; i++)
            events[i].cycle += round_cycles;
    }
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    synthetic_finish(&s, NULL, 0, events[0].cycle);
    g_assert_cmpint(checker_verdict(s.checker, 0)->kind, ==, VERDICT_PASS);
    printf("%f\n", ROUND_EVENTS * ROUNDS / seconds / 1e6);
    return 0;
}
