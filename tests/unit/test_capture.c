/* SPDX-License-Identifier: Apache-2.0 */
/* Captures from the reference simulator: each ending, loading, threads, and no process left. */
#include "host/error.h"
#include "host/platform/capture.h"
#include "host/trace/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#define BASE 0x80000000U
#define DATA (BASE + 0x100)

static const uint32_t SPIN[] = {0x0000006F};                /* j . */
static const uint32_t ILLEGAL[] = {0x00000013, 0xFFFFFFFF}; /* nop */
/* Exits with the word at DATA as its code. */
static const uint32_t EXIT_WITH_DATA[] = {
    0x00000297, /* auipc t0, 0 */
    0x1002A303, /* lw t1, 0x100(t0) */
    0x01031313, /* slli t1, t1, 16 */
    0x000033B7, /* lui t2, 3 */
    0x33338393, /* addi t2, t2, 0x333 */
    0x00736333, /* or t1, t1, t2 */
    0x001002B7, /* lui t0, 0x100 */
    0x0062A023, /* sw t1, 0(t0) */
    0x0000006F, /* j . */
};

typedef struct boot boot;
struct boot {
    platform *platform;
    capture_segment segments[3];
    capture_request request;
    void (*on_bytes)(boot *b);
    GByteArray *stream;
    capture_outcome outcome;
    GError *error;
    uint64_t jumps, lost, end_cycle;
};

static void add_segment(boot *b, uint32_t address, const void *bytes, size_t file_bytes,
                        uint32_t size_bytes)
{
    b->segments[b->request.segment_count++] =
        (capture_segment){address, g_bytes_new(bytes, file_bytes), size_bytes};
}

static boot *boot_new(const uint32_t *code, uint32_t size_bytes, uint64_t limit_cycles)
{
    boot *b = g_new0(boot, 1);
    b->platform = platform_load(NULL, NULL);
    b->request = (capture_request){
        b->platform, b->segments, 0, BASE, limit_cycles, -1, .cancel = g_cancellable_new()};
    b->stream = g_byte_array_new();
    add_segment(b, BASE, code, size_bytes, size_bytes);
    return b;
}

static void boot_free(boot *b)
{
    for (size_t i = 0; i < b->request.segment_count; i++)
        g_bytes_unref(b->segments[i].bytes);
    platform_free(b->platform);
    g_object_unref(b->request.cancel);
    g_byte_array_unref(b->stream);
    g_clear_error(&b->error);
    g_free(b);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(boot, boot_free)

static bool keep(void *context, const uint8_t *bytes, size_t size_bytes, GError **error)
{
    (void)error;
    boot *b = context;
    g_byte_array_append(b->stream, bytes, (guint)size_bytes);
    if (b->on_bytes && b->stream->len == size_bytes)
        b->on_bytes(b);
    return true;
}

static void decode(boot *b, const filter *f)
{
    g_autoptr(wire_decoder) decoder = wire_decoder_new(f);
    for (size_t offset = 0, used = 1, count = 1; used > 0 || count > 0; offset += used) {
        const record *records = NULL;
        used = wire_decode(decoder, b->stream->data + offset, b->stream->len - offset, true,
                           &records, &count);
        for (size_t i = 0; i < count; i++) {
            b->jumps += records[i].kind == RECORD_JUMP;
            b->lost += records[i].kind == RECORD_LOST ? MAX(records[i].value, 1) : 0;
            b->end_cycle = records[i].kind == RECORD_END ? records[i].cycle : 0;
        }
    }
}

static void *run(void *context)
{
    boot *b = context;
    g_autoptr(filter) f = filter_new(FILTER_TAP_BUS);
    f->flow = true;
    capture_capacity capacity;
    g_autoptr(capture) c = capture_open(&b->request, &capacity, &b->error);
    if (c && capture_run(c, f, keep, b, &b->outcome, &b->error))
        g_assert_no_error(b->error);
    if (b->stream->len > 0)
        decode(b, f);
    return NULL;
}

static void assert_no_children(void)
{
    g_assert_cmpint(waitpid(-1, NULL, WNOHANG), ==, -1);
    g_assert_cmpint(errno, ==, ECHILD);
}

static void assert_whole(const boot *b, capture_ending ending)
{
    g_assert_no_error(b->error);
    g_assert_cmpint(b->outcome.ending, ==, ending);
    g_assert_cmpuint(b->lost, ==, 0);
    g_assert_cmpuint(b->end_cycle, ==, b->outcome.cycles);
    assert_no_children();
}

static void test_patches(void)
{
    const uint32_t code = 0x0107;
    g_autoptr(boot) b = boot_new(EXIT_WITH_DATA, sizeof EXIT_WITH_DATA, 1000);
    add_segment(b, DATA, &code, 4, 4);
    add_segment(b, DATA, "\x09", 1, 4); /* Its zeros cover the earlier segment too. */
    run(b);
    assert_whole(b, CAPTURE_EXITED);
    g_assert_cmpuint(b->outcome.exit_code, ==, 9);
}

static void test_trap(void)
{
    g_autoptr(boot) b = boot_new(ILLEGAL, sizeof ILLEGAL, 1000);
    run(b);
    assert_whole(b, CAPTURE_TRAPPED);
    g_assert_cmpuint(b->outcome.cause, ==, 2);
    g_assert_cmpuint(b->outcome.pc, ==, BASE + 4);
    g_assert_cmpuint(b->outcome.trap_value, ==, 0xFFFFFFFF);
}

static void test_limit_and_slow_link(void)
{
    g_autoptr(boot) held = boot_new(SPIN, sizeof SPIN, 20000);
    run(held);
    assert_whole(held, CAPTURE_LIMIT);
    g_assert_cmpuint(held->outcome.cycles, ==, 20000);

    g_autoptr(boot) slow = boot_new(SPIN, sizeof SPIN, 20000);
    g_assert_true(platform_apply(slow->platform, "slow_link=50", NULL));
    run(slow);
    g_assert_no_error(slow->error);
    g_assert_cmpuint(slow->lost, >, 0);
    g_assert_cmpuint(slow->jumps + slow->lost, ==, held->jumps);
}

static void cancel(boot *b)
{
    g_cancellable_cancel(b->request.cancel);
}

static void test_cancel(void)
{
    g_autoptr(boot) running = boot_new(SPIN, sizeof SPIN, UINT64_MAX);
    running->on_bytes = cancel;
    run(running);
    assert_whole(running, CAPTURE_CANCELLED);

    g_autoptr(boot) early = boot_new(SPIN, sizeof SPIN, UINT64_MAX);
    cancel(early);
    run(early);
    assert_whole(early, CAPTURE_CANCELLED);
}

static void test_abandoned(void)
{
    g_autoptr(boot) b = boot_new(SPIN, sizeof SPIN, UINT64_MAX);
    capture_capacity capacity;
    capture *c = capture_open(&b->request, &capacity, NULL);
    g_assert_nonnull(c);
    g_assert_cmpuint(capacity.points, >=, 1024);
    capture_free(c);
    assert_no_children();
}

static void test_outside_ram(void)
{
    const uint32_t places[][2] = {{0x20000000, 4}, {0x87FFFFFC, 8}, {0x87FFFFFC, 0x80000000}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autoptr(boot) b = boot_new(SPIN, sizeof SPIN, 100);
        add_segment(b, places[i][0], "abcd", 4, places[i][1]);
        run(b);
        g_assert_error(b->error, HOST_ERROR, HOST_ERROR_BAD_INPUT);
        g_assert_nonnull(strstr(b->error->message, "outside RAM"));
    }
}

static void test_threads(void)
{
    boot *boots[8];
    GThread *threads[G_N_ELEMENTS(boots)];
    for (uint32_t i = 0; i < G_N_ELEMENTS(boots); i++) {
        boots[i] = boot_new(EXIT_WITH_DATA, sizeof EXIT_WITH_DATA, 1000);
        uint32_t code = i + 1;
        add_segment(boots[i], DATA, &code, 4, 4);
        threads[i] = g_thread_new("boot", run, boots[i]);
    }
    for (uint32_t i = 0; i < G_N_ELEMENTS(boots); i++)
        g_thread_join(threads[i]);
    for (uint32_t i = 0; i < G_N_ELEMENTS(boots); i++) {
        assert_whole(boots[i], CAPTURE_EXITED);
        g_assert_cmpuint(boots[i]->outcome.exit_code, ==, i + 1);
        boot_free(boots[i]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/capture/patches", test_patches);
    g_test_add_func("/capture/trap", test_trap);
    g_test_add_func("/capture/limit-and-slow-link", test_limit_and_slow_link);
    g_test_add_func("/capture/cancel", test_cancel);
    g_test_add_func("/capture/abandoned", test_abandoned);
    g_test_add_func("/capture/outside-ram", test_outside_ram);
    g_test_add_func("/capture/threads", test_threads);
    return g_test_run();
}
