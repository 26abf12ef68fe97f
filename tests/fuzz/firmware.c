/* SPDX-License-Identifier: Apache-2.0 */
/* Harnesses for the firmware's own files: its C source, and its image. */
#include "tests/fuzz/fuzz.h"

#include "extract/counts.h"
#include "extract/statements.h"
#include "host/analysis/wcet/source_loops.h"

/* The text stands in for the first fixture's source, as if it was edited after the build. */
void fuzz_source(const fuzz_input *in)
{
    static const char *const selectors[][2] = {
        {"bump"}, {"main.c:25"}, {"main.c:23"}, {"main.c:26"}, {"*"}};
    const char *path = fuzz_save(in, "plain/main.c");
    g_autoptr(GArray) loops = source_loops_load(path, NULL, fixtures_image(0));
    g_assert_true(loops == NULL || loops->len <= in->size_bytes);
    GError *error = NULL;
    g_autoptr(GPtrArray) objects =
        selector_resolve(fixtures_image(0), FUZZ_PICK(selectors, in->way), &error);
    fuzz_judge(objects != NULL, &error);
    /* The image would keep what it has made of this text. */
    g_clear_pointer(&fixtures_image(0)->code->resolver->counts, counts_free);
    g_array_unref(statements_read_sources(fixtures_image(0), code_of(fixtures_image(0), NULL)));
}

/* Symbols and control flow. DWARF is libdwarf's to parse, in a child process. */
void fuzz_image(const fuzz_input *in)
{
    GError *error = NULL;
    g_autoptr(image) img = image_load(fuzz_save(in, "input.elf"), &error);
    if (fuzz_judge(img != NULL, &error))
        fuzz_judge(code_of(img, &error) != NULL, &error);
}
