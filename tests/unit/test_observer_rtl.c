/* SPDX-License-Identifier: Apache-2.0 */
/* Stimulus goes through the real RTL and the real decoder, and must give the promised records. */
#include "host/trace/observer.h"
#include "host/trace/wire.h"
#include "host/trace/wire_format.h"
#include "tests/rtl/stimulus.h"

#include <gio/gio.h>
#include <string.h>

enum {
    ALL_FLAGS = 0xFF,
    NO_PASS = ALL_FLAGS & ~FILTER_PASS,
};

typedef struct {
    observer_identity sizes;
    unsigned link_period_ps, ready_percent;
    bool ignore_hold;
} bench;

static const bench usual = {
    {WIRE_VERSION, 1024, 4, 256, .retire_tap = true, .marked_jumps = true}, 13000, 100, false};

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static void add_commands(GString *script, GByteArray *commands)
{
    for (guint i = 0; i < commands->len; i++)
        g_string_append_printf(script, "c %02x\n", commands->data[i]);
    g_byte_array_set_size(commands, 0);
}

static void add_capture(GString *script, const bench *b, const stimulus *s, uint64_t first_cycle)
{
    g_autoptr(GByteArray) commands = g_byte_array_new();
    observer_identify(commands);
    g_assert_true(observer_configure(commands, &b->sizes, s->filter, NULL));
    observer_start(commands, first_cycle);
    add_commands(script, commands);
    g_string_append_printf(script, "w\n%s", s->script->str);
}

static GByteArray *play(const bench *b, const GString *script)
{
    g_autofree char *options = g_strdup_printf(
        "ghdl -r --std=08 observer_bench -gPOINTS=%u -gRANGES=%u -gBUFFER_RECORDS=%u "
        "-gWITH_RETIRE_TAP=%s -gMARKED_JUMPS=%s -gLINK_PERIOD_PS=%u -gREADY_PERCENT=%u "
        "-gOBEY_HOLD=%s --ieee-asserts=disable",
        b->sizes.points, b->sizes.ranges, b->sizes.buffer_records, truth(b->sizes.retire_tap),
        truth(b->sizes.marked_jumps), b->link_period_ps, b->ready_percent, truth(!b->ignore_hold));
    g_auto(GStrv) argv = g_strsplit(options, " ", -1);
    g_free(argv[0]);
    argv[0] = g_strdup(GHDL_PROGRAM);

    g_autoptr(GSubprocessLauncher) launcher =
        g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE);
    g_subprocess_launcher_set_cwd(launcher, BENCH_FOLDER);
    g_autoptr(GSubprocess) ghdl =
        g_subprocess_launcher_spawnv(launcher, (const char *const *)argv, NULL);
    g_autofree char *output = NULL;
    g_assert_true(g_subprocess_communicate_utf8(ghdl, script->str, NULL, &output, NULL, NULL));

    GByteArray *bytes = g_byte_array_new();
    const char *row = output;
    for (; g_ascii_isxdigit(row[0]) && g_ascii_isxdigit(row[1]) && row[2] == '\n'; row += 3) {
        uint8_t byte = (uint8_t)g_ascii_strtoull(row, NULL, 16);
        g_byte_array_append(bytes, &byte, 1);
    }
    if (!g_subprocess_get_successful(ghdl))
        g_error("the bench failed: %s", row);
    return bytes;
}

/* Checks the next answer, and removes all up to its end. */
static void take_answer(const bench *b, GByteArray *bytes)
{
    observer_identity found = {0};
    size_t used = 0;
    g_assert_true(observer_parse_identity(bytes->data, bytes->len, &found, &used, NULL));
    g_assert_cmpuint(found.points, ==, b->sizes.points);
    g_assert_cmpuint(found.ranges, ==, b->sizes.ranges);
    g_assert_cmpuint(found.buffer_records, ==, b->sizes.buffer_records);
    g_assert_cmpint(found.retire_tap, ==, b->sizes.retire_tap);
    g_assert_cmpint(found.marked_jumps, ==, b->sizes.marked_jumps);
    g_byte_array_remove_range(bytes, 0, (guint)used);
}

static GByteArray *capture_bytes(const bench *b, const stimulus *s, uint64_t first_cycle)
{
    g_autoptr(GString) script = g_string_new(NULL);
    add_capture(script, b, s, first_cycle);
    g_string_append(script, "e\np 0\nd\n");
    GByteArray *bytes = play(b, script);
    take_answer(b, bytes);
    return bytes;
}

/* Hands over the bytes in pieces, as a link would. */
static GArray *decode(const filter *f, const GByteArray *bytes)
{
    g_autoptr(wire_decoder) d = wire_decoder_new(f);
    GArray *all = g_array_new(FALSE, FALSE, sizeof(record));
    size_t done = 0;
    for (size_t arrived = 0;; arrived = MIN(bytes->len, arrived + 777)) {
        const record *records = NULL;
        size_t count = 0;
        bool at_end = arrived == bytes->len;
        size_t used = wire_decode(d, bytes->data + done, arrived - done, at_end, &records, &count);
        g_array_append_vals(all, records, (guint)count);
        done += used;
        if (at_end && used == 0 && count == 0)
            return all;
    }
}

static char *describe(const GArray *records, guint index)
{
    if (index >= records->len)
        return g_strdup("nothing");
    const record *r = &g_array_index(records, record, index);
    return g_strdup_printf("kind %u at %" G_GUINT64_FORMAT ": %08x to %08x, %u bytes %x by %u",
                           r->kind, r->cycle, r->from, r->to, r->size_bytes, r->value, r->master);
}

static bool same(const GArray *a, guint a_index, const GArray *b, guint b_index)
{
    g_autofree char *left = describe(a, a_index);
    g_autofree char *right = describe(b, b_index);
    return strcmp(left, right) == 0;
}

static void assert_promised(const stimulus *s, const GByteArray *bytes)
{
    g_autoptr(GArray) records = decode(s->filter, bytes);
    for (guint i = 0; i <= s->expected->len; i++) {
        g_autofree char *found = describe(records, i);
        g_autofree char *expected = describe(s->expected, i);
        g_assert_cmpstr(found, ==, expected);
    }
    g_test_message("%u records in %u bytes", records->len, bytes->len);
}

static void assert_same_bytes(const GByteArray *a, const GByteArray *b)
{
    g_assert_cmpuint(a->len, ==, b->len);
    g_assert_cmpint(memcmp(a->data, b->data, a->len), ==, 0);
}

static unsigned rounds(void)
{
    return g_getenv("BYSTANDER_LONG") != NULL ? 20 : 1;
}

typedef struct {
    const char *name;
    filter_tap tap;
    bool flow;
    unsigned most_wait_states, points;
    uint64_t first_cycle;
    observer_identity sizes;
} scene;

static const scene scenes[] = {
    {"bus",
     FILTER_TAP_BUS,
     false,
     0,
     800,
     0,
     {WIRE_VERSION, 1024, 4, 256, .retire_tap = true, .marked_jumps = true}},
    {"bus-waits",
     FILTER_TAP_BUS,
     false,
     2,
     200,
     0xFFFFFA00,
     {WIRE_VERSION, 256, 8, 128, .retire_tap = false, .marked_jumps = true}},
    {"bus-flow",
     FILTER_TAP_BUS,
     true,
     0,
     300,
     0x7FFFFFFFFFFFFA00,
     {WIRE_VERSION, 512, 0, 256, .retire_tap = false, .marked_jumps = true}},
    {"unmarked",
     FILTER_TAP_BUS,
     false,
     1,
     600,
     0x1FFA00,
     {WIRE_VERSION, 16384, 1, 4096, .retire_tap = false, .marked_jumps = false}},
    {"retire",
     FILTER_TAP_RETIRE,
     false,
     0,
     1024,
     0xFFFFFA00,
     {WIRE_VERSION, 1024, 4, 256, .retire_tap = true, .marked_jumps = true}},
    {"retire-flow",
     FILTER_TAP_RETIRE,
     true,
     3,
     500,
     0x1FFC00,
     {WIRE_VERSION, 2048, 2, 128, .retire_tap = true, .marked_jumps = false}},
};

static void test_scene(const void *data)
{
    const scene *c = data;
    bench b = usual;
    b.sizes = c->sizes;
    for (unsigned round = 0; round < rounds(); round++) {
        g_autoptr(stimulus) s = stimulus_new(g_str_hash(c->name) + round, c->tap, c->first_cycle);
        s->marked = c->sizes.marked_jumps;
        s->most_wait_states = c->most_wait_states;
        s->filter->flow = c->flow;
        stimulus_scatter(s, c->points, c->sizes.ranges, ALL_FLAGS);
        stimulus_wander(s, 10000);
        stimulus_finish(s);
        g_assert_cmpuint(s->expected->len, >, 200);
        g_autoptr(GByteArray) bytes = capture_bytes(&b, s, c->first_cycle);
        assert_promised(s, bytes);
    }
}

static stimulus *busy_stimulus(uint32_t seed, filter_tap tap, uint64_t first_cycle, uint32_t flags)
{
    stimulus *s = stimulus_new(seed, tap, first_cycle);
    filter_range everything = {0, UINT32_MAX, FILTER_TO | FILTER_READ | FILTER_WRITE};
    stimulus_scatter(s, 100, 0, flags);
    g_array_append_val(s->filter->ranges, everything);
    return s;
}

/* The cycle after which the stream may lack such records, or UINT64_MAX. */
static uint64_t untold_since(const stimulus *s, const GByteArray *bytes, record_untold what)
{
    g_autoptr(wire_decoder) d = wire_decoder_new(s->filter);
    wire_tell_untold(d);
    const record *all = NULL;
    size_t count = 0;
    wire_decode(d, bytes->data, bytes->len, true, &all, &count);
    for (const record *r = all; r < all + count; r++)
        if (r->kind == RECORD_UNTOLD && r->size_bytes == what)
            return r->cycle - r->value;
    return UINT64_MAX;
}

/* The silence is of no cycles, of some, and reaches back into the epoch before. */
static void test_the_end_tells_of_a_silence(void)
{
    static const unsigned silences[] = {0, 0, 0, 2, 3, 500};
    uint64_t first_cycle = (1U << WIRE_EPOCH_BITS) - 300;
    for (uint32_t i = 0; i < G_N_ELEMENTS(silences); i++) {
        g_autoptr(stimulus) s = busy_stimulus(i, FILTER_TAP_RETIRE, first_cycle, ALL_FLAGS);
        stimulus_wander(s, 100);
        if (silences[i] > 0)
            stimulus_idle(s, silences[i]);
        g_autoptr(GByteArray) bytes = capture_bytes(&usual, s, first_cycle);
        g_assert_cmpuint(untold_since(s, bytes, RECORD_UNTOLD_TRAP), ==, s->retired_cycle);
    }
}

static void test_the_end_tells_of_an_open_access(void)
{
    uint64_t first_cycle = (1U << WIRE_EPOCH_BITS) - 60;
    for (uint32_t i = 0; i < 6; i++) {
        filter_tap tap = i % 2 == 0 ? FILTER_TAP_BUS : FILTER_TAP_RETIRE;
        bool open = i < 4;
        g_autoptr(stimulus) s = busy_stimulus(i, tap, first_cycle, ALL_FLAGS);
        stimulus_wander(s, 50);
        while (stimulus_is_open(s) != open)
            stimulus_wander(s, 1);
        g_autoptr(GByteArray) bytes = capture_bytes(&usual, s, first_cycle);
        g_assert_cmpuint(untold_since(s, bytes, RECORD_UNTOLD_ACCESS), ==,
                         open ? s->transfer.cycle : UINT64_MAX);
        stimulus_finish(s);
        assert_promised(s, bytes);
    }
}

static void test_link_timing_changes_no_byte(void)
{
    uint64_t first_cycle = (1U << WIRE_EPOCH_BITS) - 700;
    g_autoptr(stimulus) s = busy_stimulus(1, FILTER_TAP_RETIRE, first_cycle, ALL_FLAGS);
    stimulus_wander(s, 1500);
    stimulus_finish(s);
    bench fast = {usual.sizes, 3100, 100, false};
    bench slow = {usual.sizes, 47000, 60, false};
    g_autoptr(GByteArray) first = capture_bytes(&fast, s, first_cycle);
    g_autoptr(GByteArray) second = capture_bytes(&slow, s, first_cycle);
    assert_promised(s, first);
    assert_same_bytes(first, second);
}

static void test_every_delta_length(void)
{
    static const unsigned deltas[] = {127, 128, 129, 16383, 16384, 300};
    uint64_t first_cycle = (1ULL << 32) - 33300;
    bench b = {
        {WIRE_VERSION, 256, 0, 128, .retire_tap = false, .marked_jumps = true}, 90000, 100, false};
    g_autoptr(stimulus) s = stimulus_new(1, FILTER_TAP_BUS, first_cycle);
    s->filter->flow = true;
    stimulus_jump(s, 0x100, 0x200);
    for (size_t i = 0; i < G_N_ELEMENTS(deltas); i++) {
        stimulus_idle(s, deltas[i] - 2);
        stimulus_jump(s, 0x210, 0x200);
    }
    g_assert_cmpuint(s->cycle, >, 1ULL << 32);
    stimulus_finish(s);
    g_autoptr(GByteArray) bytes = capture_bytes(&b, s, first_cycle);
    assert_promised(s, bytes);
}

/* A live reader gets its records when the epoch ends, though the capture goes on. */
static void test_frame_ends_by_cycle(void)
{
    uint64_t first_cycle = (1U << WIRE_EPOCH_BITS) - 50;
    g_autoptr(stimulus) s = stimulus_new(1, FILTER_TAP_BUS, first_cycle);
    s->filter->flow = true;
    stimulus_jump(s, 0x100, 0x200);
    stimulus_idle(s, 100);
    g_autoptr(GString) script = g_string_new(NULL);
    add_capture(script, &usual, s, first_cycle);
    g_string_append(script, "d\n");
    g_autoptr(GByteArray) bytes = play(&usual, script);
    take_answer(&usual, bytes);
    record cut = {.kind = RECORD_LOST, .cycle = first_cycle + 1};
    g_array_append_val(s->expected, cut);
    assert_promised(s, bytes);
}

/* The link is blocked often: first across 2^32, and last until after the stop. */
static void test_overflow(const void *data)
{
    filter_tap tap = *(const filter_tap *)data;
    uint64_t first_cycle = (1ULL << 32) - 1000;
    bench b = {usual.sizes, 3100, 100, true};
    g_autoptr(stimulus) s = busy_stimulus(2, tap, first_cycle, NO_PASS);
    for (unsigned phase = 0; phase < 16; phase++) {
        g_string_append_printf(s->script, "p %u\n", phase % 2);
        stimulus_wander(s, phase == 0 ? 200 : 900);
    }
    while (stimulus_is_open(s)) /* Its record would be counted, and is not decoded. */
        stimulus_wander(s, 1);
    stimulus_finish(s);
    g_autoptr(GByteArray) bytes = capture_bytes(&b, s, first_cycle);
    g_autoptr(GArray) records = decode(s->filter, bytes);

    guint next = 0;
    guint lost = 0;
    guint gaps = 0;
    guint late = 0;
    for (guint i = 0; i < records->len; i++) {
        const record *r = &g_array_index(records, record, i);
        if (r->kind == RECORD_LOST) {
            g_assert_cmpuint(r->value, >, 0);
            lost += r->value;
            gaps++;
            next += tap == FILTER_TAP_BUS ? r->value : 0;
            continue;
        }
        /* With two taps, the edges of a gap interleave. */
        while (tap == FILTER_TAP_RETIRE && next < s->expected->len &&
               !same(records, i, s->expected, next))
            next++;
        g_assert_true(same(records, i, s->expected, next++));
        late += r->cycle > 1ULL << 32;
    }
    g_assert_cmpuint(gaps, >=, 8);
    g_assert_cmpuint(late, >, 200);
    g_assert_cmpuint(next, ==, s->expected->len);
    g_assert_cmpuint(records->len - gaps + lost, ==, s->expected->len);
}

/* The first capture is abandoned with a full buffer, an open frame and half a command. */
static void test_second_capture(void)
{
    bench b = {usual.sizes, 4300, 100, true};
    g_autoptr(stimulus) first = busy_stimulus(3, FILTER_TAP_RETIRE, 12345, ALL_FLAGS);
    stimulus_wander(first, 100);
    g_string_append(first->script, "p 1\n");
    stimulus_wander(first, 800);
    g_autoptr(stimulus) second = stimulus_new(4, FILTER_TAP_BUS, 0);
    stimulus_scatter(second, 200, 0, ALL_FLAGS);
    stimulus_wander(second, 1500);
    stimulus_finish(second);

    g_autoptr(GString) script = g_string_new(NULL);
    add_capture(script, &b, first, 12345);
    g_string_append(script, "e\nc 55\np 0\n");
    add_capture(script, &b, second, 0);
    g_string_append(script, "e\nd\n");
    g_autoptr(GByteArray) bytes = play(&b, script);
    take_answer(&b, bytes);
    take_answer(&b, bytes);
    assert_promised(second, bytes);
    g_autoptr(GByteArray) alone = capture_bytes(&b, second, 0);
    assert_same_bytes(bytes, alone);
}

static void test_stop_command(void)
{
    g_autoptr(stimulus) s = busy_stimulus(5, FILTER_TAP_BUS, 0, ALL_FLAGS);
    stimulus_wander(s, 100);
    stimulus_idle(s, 5);
    g_autoptr(GString) script = g_string_new(NULL);
    add_capture(script, &usual, s, 0);
    g_autoptr(GByteArray) commands = g_byte_array_new();
    observer_stop(commands);
    add_commands(script, commands);
    g_string_append(script, "d\ni 32\nd\n");
    s->cycle += 2; /* The command crosses into the SoC's clock. */
    stimulus_finish(s);
    g_autoptr(GByteArray) bytes = play(&usual, script);
    take_answer(&usual, bytes);
    assert_promised(s, bytes);
}

/* Calls nest deeper than the return stack, then return; then shallow calls fill several frames. */
static void test_calls_are_compact(void)
{
    g_autoptr(stimulus) s = stimulus_new(6, FILTER_TAP_BUS, 0);
    const filter_point points[] = {
        {0x1000, 0, FILTER_TO},
        {0x1010, 0x1000, FILTER_FROM | FILTER_DIRECT | FILTER_CALL},
        {0x1014, 0, FILTER_TO},
        {0x1020, 0x9000, FILTER_FROM | FILTER_DIRECT | FILTER_CALL | FILTER_SHORT},
        {0x1022, 0, FILTER_TO},
        {0x1030, 0, FILTER_FROM | FILTER_CALL},
        {0x1034, 0, FILTER_TO},
    };
    g_array_append_vals(s->filter->points, points, G_N_ELEMENTS(points));
    for (unsigned i = 0; i < 600; i++)
        stimulus_jump(s, i < 300 ? 0x1010 : 0x1040, i < 300 ? 0x1000 : 0x1014);
    for (unsigned i = 0; i < 400; i++) {
        stimulus_jump(s, 0x1020, 0x9000);
        stimulus_jump(s, 0x9040, 0x1022);
        stimulus_jump(s, 0x1030, i % 16 == 0 ? 0x9010 : 0x9020);
        stimulus_jump(s, 0x9040, 0x1034);
    }
    stimulus_finish(s);
    g_autoptr(GByteArray) bytes = capture_bytes(&usual, s, 0);
    assert_promised(s, bytes);
    g_assert_cmpfloat(bytes->len, <=, 2.5 * s->expected->len);
}

int main(int argc, char **argv)
{
    static const filter_tap bus = FILTER_TAP_BUS;
    static const filter_tap retire = FILTER_TAP_RETIRE;
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++) {
        g_autofree char *path = g_strconcat("/observer/random/", scenes[i].name, NULL);
        g_test_add_data_func(path, &scenes[i], test_scene);
    }
    g_test_add_func("/observer/silent-end", test_the_end_tells_of_a_silence);
    g_test_add_func("/observer/open-end", test_the_end_tells_of_an_open_access);
    g_test_add_func("/observer/link-timing", test_link_timing_changes_no_byte);
    g_test_add_func("/observer/delta-lengths", test_every_delta_length);
    g_test_add_func("/observer/frame-ends-by-cycle", test_frame_ends_by_cycle);
    g_test_add_data_func("/observer/overflow/bus", &bus, test_overflow);
    g_test_add_data_func("/observer/overflow/retire", &retire, test_overflow);
    g_test_add_func("/observer/second-capture", test_second_capture);
    g_test_add_func("/observer/stop-command", test_stop_command);
    g_test_add_func("/observer/compact-calls", test_calls_are_compact);
    return g_test_run();
}
