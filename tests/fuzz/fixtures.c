/* SPDX-License-Identifier: Apache-2.0 */
/* The traces that go with fuzzed text. Their images are parsed once, and lent to whoever opens
 * them again: each reading of DWARF costs a child process. */
#include "tests/fuzz/fuzz.h"

#define MOST_FIXTURES 64

/* NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): libFuzzer passes no context. */
static recording *recordings[MOST_FIXTURES];
static unsigned count;
/* NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables) */

void fixtures_load(void)
{
    for (; count < MOST_FIXTURES; count++) {
        g_autofree char *path = g_strdup_printf("traces/%u.trace", count);
        if (count > 0 && !g_file_test(path, G_FILE_TEST_EXISTS))
            break;
        g_autoptr(GError) error = NULL;
        recordings[count] = recording_open(path, &error);
        g_assert_no_error(error);
    }
}

const recording *fixtures_recording(unsigned number)
{
    return recordings[number % count];
}

const char *fixtures_path(unsigned number)
{
    return trace_file_name(recording_file(fixtures_recording(number)));
}

image *fixtures_image(unsigned number)
{
    return recording_setup(fixtures_recording(number))->img;
}

GBytes *fixtures_stand_in(unsigned number)
{
    return g_bytes_new(&(uint8_t){(uint8_t)(number % count)}, 1);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */
image *__real_image_from_bytes(GBytes *bytes, const char *name, GError **error);
image *__wrap_image_from_bytes(GBytes *bytes, const char *name, GError **error)
{
    if (g_bytes_get_size(bytes) == 1)
        return fixtures_image(*(const uint8_t *)g_bytes_get_data(bytes, NULL));
    for (unsigned i = 0; i < count; i++)
        if (g_bytes_equal(bytes, image_bytes(fixtures_image(i))))
            return fixtures_image(i);
    return __real_image_from_bytes(bytes, name, error);
}

void __real_image_free(image *img);
void __wrap_image_free(image *img)
{
    for (unsigned i = 0; i < count; i++)
        if (img == fixtures_image(i))
            return;
    __real_image_free(img);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */
