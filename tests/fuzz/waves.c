/* SPDX-License-Identifier: Apache-2.0 */
/* The harness for waveforms: all of `replay` up to the rows that its simulator would read. */
#include "tests/fuzz/fuzz.h"

#include "host/platform/wave/feed.h"

#include <unistd.h>
#include <zlib.h>

static const char *save_packed(const fuzz_input *in, const char *path)
{
    gzFile file = gzopen(path, "wb1");
    g_assert_true(gzwrite(file, in->bytes, (unsigned)in->size_bytes) == (int)in->size_bytes &&
                  gzclose(file) == Z_OK);
    return path;
}

void fuzz_vcd(const fuzz_input *in)
{
    static const char *const names[] = {"reference", "picorv32", "leon3", "vexriscv"};
    static const char *const choices[][3] = {
        {NULL}, {"clock=tb.clk", "reset=tb.rst_n"}, {"haddr=tb.haddr"}, {"hready=1"}};
    static platform *platforms[G_N_ELEMENTS(names)];
    platform **p = &FUZZ_PICK(platforms, in->fixture);
    *p = *p != NULL ? *p : platform_load(FUZZ_PICK(names, in->fixture), NULL);
    g_assert_nonnull(*p);

    GError *error = NULL;
    g_autoptr(vcd) v = vcd_open(
        in->way >= 0xE0 ? save_packed(in, "input.gz") : fuzz_save(in, "input.vcd"), &error);
    if (!fuzz_judge(v != NULL, &error))
        return;
    platform chosen = **p;
    chosen.tap = in->fixture & 4 ? FILTER_TAP_RETIRE : chosen.tap;
    wiring_request request = {&chosen, in->way & 4 ? "tb" : NULL, FUZZ_PICK(choices, in->way / 8),
                              .code = !(in->way & 1), .data = !(in->way & 2)};
    g_autoptr(wiring) w = wiring_new(v, &request, &error);
    if (!fuzz_judge(w != NULL, &error))
        return;
    feed *f = feed_start(v, w, 0, &error);
    g_assert_no_error(error);
    char rows[4096];
    while (read(feed_fd(f), rows, sizeof rows) > 0)
        continue;
    bool filled = false;
    fuzz_judge(feed_finish(f, &filled, &error), &error);
}
