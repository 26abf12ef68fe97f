/* SPDX-License-Identifier: Apache-2.0 */
/* Times with units. */
#include "host/error.h"
#include "host/units.h"

#include <inttypes.h>

#define CLOCK_HZ 50000000

static uint64_t cycles_of(const char *text, uint64_t clock_hz, units_rounding rounding)
{
    uint64_t cycles = 0;
    g_autoptr(GError) error = NULL;
    g_assert_true(units_parse_cycles(text, clock_hz, rounding, &cycles, &error));
    return cycles;
}

static void test_known_times(void)
{
    static const struct {
        const char *text;
        uint64_t cycles;
    } cases[] = {
        {"800us", 40000},
        {"1.5ms", 75000},
        {"1200cycles", 1200},
        {"1200", 1200},
        {" 2 S ", 100000000},
        {"20ns", 1},
        {".5s", 25000000},
        {"1\u00b5s", 50},
        {"0", 0},
        {"2min", 6000000000},
        {"18446744073709551615", UINT64_MAX},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpuint(cycles_of(cases[i].text, CLOCK_HZ, UNITS_EXACT), ==, cases[i].cycles);
    g_assert_cmpuint(cycles_of("30ns", CLOCK_HZ, UNITS_DOWN), ==, 1);
    g_assert_cmpuint(cycles_of("30ns", CLOCK_HZ, UNITS_UP), ==, 2);
}

static void test_refusals(void)
{
    static const char *const cases[] = {
        "",
        "ms",
        "-1ms",
        "1,5ms",
        "1.2.3s",
        "1e3",
        "5 parsecs",
        "30ns",
        "1.5",
        "0x10",
        "18446744073709551616",
        "999999999999999h",
        "340282366920938463463374607431768211457",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t cycles = 7;
        g_autoptr(GError) error = NULL;
        g_assert_false(units_parse_cycles(cases[i], CLOCK_HZ, UNITS_EXACT, &cycles, &error));
        g_assert_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT);
        g_assert_cmpuint(cycles, ==, 7);
    }
}

/* Beyond 2^53 a double would be off by some cycles. */
static void test_random_times_are_exact(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 10000; i++) {
        uint64_t cycles = (uint64_t)g_rand_int(random) << 27 ^ g_rand_int(random);
        g_autofree char *text =
            g_strdup_printf("%" PRIu64 ".%08" PRIu64 "s", cycles / CLOCK_HZ, cycles % CLOCK_HZ * 2);
        g_assert_cmpuint(cycles_of(text, CLOCK_HZ, UNITS_EXACT), ==, cycles);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/units/known", test_known_times);
    g_test_add_func("/units/refusals", test_refusals);
    g_test_add_func("/units/random", test_random_times_are_exact);
    return g_test_run();
}
