/* SPDX-License-Identifier: Apache-2.0 */
/* Any 1,024 addresses fit the point table, and what cannot be configured is refused. */
#include "host/error.h"
#include "host/trace/observer.h"
#include "host/trace/placement.h"

#include <stdlib.h>
#include <string.h>

enum {
    INDEX_BITS = 10,
    POINTS = 1 << INDEX_BITS,
};

static void assert_fits(const uint32_t *addresses)
{
    placement_hash hash = {.index_bits = INDEX_BITS};
    uint8_t ways[POINTS];
    bool used[PLACEMENT_WAYS][POINTS] = {0};
    if (!placement_find(&hash, addresses, POINTS, ways))
        g_error("no place for %08x, %08x ... %08x", addresses[0], addresses[1],
                addresses[POINTS - 1]);
    for (size_t i = 0; i < POINTS; i++) {
        bool *slot = &used[ways[i]][placement_index(&hash, ways[i], addresses[i])];
        g_assert_false(*slot);
        *slot = true;
    }
}

static void test_random(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned set = 0; set < 1000; set++) {
        uint32_t addresses[POINTS];
        uint32_t most_halfwords = 1U << (set % 22);
        uint32_t address = g_rand_int(random) & ~1U;
        for (size_t i = 0; i < POINTS; i++) {
            address += 2 + 2 * (g_rand_int(random) % most_halfwords);
            addresses[i] = address;
        }
        assert_fits(addresses);
    }
}

static void test_strided(void)
{
    uint32_t addresses[POINTS];
    for (uint32_t odd = 1; odd < 64; odd += 2) {
        for (uint32_t stride = 2 * odd; stride <= 1U << 22; stride *= 2) {
            for (uint32_t i = 0; i < POINTS; i++)
                addresses[i] = 0x80000000 + odd * 0x1234 + i * stride;
            assert_fits(addresses);
        }
    }
}

/* All combinations of ten address bits: the hardest kind of set for a linear hash. */
static void test_bit_patterns(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (unsigned set = 0; set < (g_getenv("BYSTANDER_LONG") != NULL ? 100000 : 1000); set++) {
        uint32_t mask = 0;
        while (__builtin_popcount(mask) < INDEX_BITS)
            mask |= 1U << g_rand_int_range(random, 1, 32);
        uint32_t addresses[POINTS] = {0};
        for (size_t i = 1; i < POINTS; i++)
            addresses[i] = (addresses[i - 1] - mask) & mask;
        assert_fits(addresses);
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Appends the distinct, even addresses that start the lines of a tool's output. */
static void add_listed(GArray *addresses, const char *command)
{
    g_autofree char *text = NULL;
    g_assert_true(g_spawn_command_line_sync(command, &text, NULL, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (char **line = lines; *line != NULL; line++) {
        uint32_t address = (uint32_t)g_ascii_strtoull(*line, NULL, 16) & ~1U;
        if (address > 0xFFF && g_hash_table_add(seen, GUINT_TO_POINTER(address)))
            g_array_append_val(addresses, address);
    }
    g_array_sort(addresses, compare);
}

/* The symbols of the libraries that this test runs on: neighbours, and scattered picks. */
static void test_real_symbols(void)
{
    g_autofree char *maps = NULL;
    g_assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    const char *const patterns[] = {"/\\S*/libc\\.so\\S*", "/\\S*/libglib-2\\S*"};
    for (size_t library = 0; library < G_N_ELEMENTS(patterns); library++) {
        g_autoptr(GRegex) pattern = g_regex_new(patterns[library], 0, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        g_assert_true(g_regex_match(pattern, maps, 0, &match));
        g_autofree char *path = g_match_info_fetch(match, 0);
        g_autofree char *command = g_strdup_printf("nm -D --defined-only '%s'", path);
        g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        add_listed(all, command);
        g_assert_cmpuint(all->len, >, POINTS + 250);

        uint32_t *addresses = &g_array_index(all, uint32_t, 0);
        for (size_t first = 0; first < 250; first++)
            assert_fits(addresses + first * (all->len - POINTS) / 250);
        for (unsigned set = 0; set < 250; set++) {
            for (gint32 i = 0; i < POINTS; i++) {
                uint32_t *other = &addresses[g_rand_int_range(random, i, (gint32)all->len)];
                uint32_t picked = *other;
                *other = addresses[i];
                addresses[i] = picked;
            }
            assert_fits(addresses);
        }
    }
}

static void assert_refused(const filter *f, const char *words)
{
    const observer_identity identity = {WIRE_VERSION,        POINTS, 1, 256, .retire_tap = false,
                                        .marked_jumps = true};
    g_autoptr(GByteArray) commands = g_byte_array_new();
    g_autoptr(GError) error = NULL;
    g_assert_false(observer_configure(commands, &identity, f, &error));
    g_assert_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT);
    g_assert_nonnull(strstr(error->message, words));
    g_assert_cmpuint(commands->len, ==, 0);
}

static void test_refusals(void)
{
    g_autoptr(filter) f = filter_new(FILTER_TAP_RETIRE);
    assert_refused(f, "no retire tap");
    f->tap = FILTER_TAP_BUS;
    for (uint32_t i = 0; i <= PLACEMENT_WAYS * POINTS; i++) {
        filter_point point = {.address = 4 * i, .flags = FILTER_TO};
        g_array_append_val(f->points, point);
    }
    assert_refused(f, "2049 points do not fit");
    g_array_index(f->points, filter_point, 1).address = 0;
    assert_refused(f, "repeated");
    const filter_range ranges[2] = {0};
    g_array_append_vals(f->ranges, ranges, G_N_ELEMENTS(ranges));
    assert_refused(f, "2 address ranges");
}

static void test_answer(void)
{
    uint8_t bytes[] = "old Byst Bystander\x01\x0a\x04\x08\x01\x00\x00";
    size_t size_bytes = sizeof bytes - 1;
    observer_identity identity = {0};
    size_t used = 1;
    for (size_t cut = 0; cut <= size_bytes; cut++) {
        g_assert_true(observer_parse_identity(bytes, cut, &identity, &used, NULL));
        g_assert_cmpuint(used, ==, cut == size_bytes ? cut : 0);
    }
    g_assert_cmpuint(identity.points, ==, 1024);
    g_assert_true(identity.retire_tap && !identity.marked_jumps);

    for (size_t field = WIRE_ANSWER_VERSION; field <= WIRE_ANSWER_MARKED; field++) {
        g_autoptr(GError) error = NULL;
        bytes[size_bytes - WIRE_ANSWER_BYTES + field] ^= 0x40;
        g_assert_false(observer_parse_identity(bytes, size_bytes, &identity, &used, &error));
        g_assert_error(error, HOST_ERROR, HOST_ERROR_TARGET);
        bytes[size_bytes - WIRE_ANSWER_BYTES + field] ^= 0x40;
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/placement/random", test_random);
    g_test_add_func("/placement/strided", test_strided);
    g_test_add_func("/placement/real-symbols", test_real_symbols);
    g_test_add_func("/placement/refusals", test_refusals);
    g_test_add_func("/placement/answer", test_answer);
    g_test_add_func("/placement/bit-patterns", test_bit_patterns);
    return g_test_run();
}
