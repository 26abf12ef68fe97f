/* SPDX-License-Identifier: Apache-2.0 */
/* The trace container gives back what was put in, or says that it cannot. */
#include "host/error.h"
#include "host/trace/trace_file.h"

#include <glib/gstdio.h>

static const uint8_t STREAM[] = "the bytes of the link, END\n and more";
static const char IMAGE[] = "an image, an image, an image";

static char *make_trace(const char *folder)
{
    char *path = g_build_filename(folder, "a run.trace", NULL);
    g_unlink(path);
    g_autoptr(json_t) description = json_pack("{si}", "answer", 42);
    g_autoptr(GBytes) image = g_bytes_new_static(IMAGE, sizeof IMAGE);
    g_autoptr(trace_file) t = trace_file_create(path, false, description, image, NULL);
    g_assert_true(trace_file_append(t, STREAM, sizeof STREAM, NULL));
    g_assert_true(trace_file_finish(t, description, NULL));
    return path;
}

static void check_header(const trace_file *t)
{
    g_assert_cmpint(json_integer_value(json_object_get(trace_file_description(t), "answer")), ==,
                    42);
    g_assert_cmpstr(g_bytes_get_data(trace_file_image(t), NULL), ==, IMAGE);
}

static trace_file *reopen(const char *path, const char *content, size_t size_bytes, GError **error)
{
    g_assert_cmpint(g_unlink(path), ==, 0);
    g_assert_true(g_file_set_contents_full(path, content, (gssize)size_bytes,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return trace_file_open(path, error);
}

static void test_round_trip(const void *folder)
{
    g_autofree char *path = make_trace(folder);
    g_autoptr(trace_file) t = trace_file_open(path, NULL);
    check_header(t);
    uint8_t stream[sizeof STREAM];
    g_assert_cmpuint(trace_file_stream_bytes(t), ==, sizeof STREAM);
    g_assert_true(trace_file_read(t, 0, stream, sizeof stream, NULL));
    g_assert_cmpstr((const char *)stream, ==, (const char *)STREAM);
    g_assert_true(json_equal(trace_file_ending(t), trace_file_description(t)));
}

static void test_never_replaced_unasked(const void *folder)
{
    g_autofree char *path = make_trace(folder);
    g_autoptr(json_t) other = json_object();
    g_autoptr(GError) error = NULL;
    g_assert_null(trace_file_create(path, false, other, NULL, &error));
    g_assert_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT);
    g_autoptr(trace_file) kept = trace_file_open(path, NULL);
    check_header(kept);

    trace_file_free(trace_file_create(path, true, other, NULL, NULL));
    g_autoptr(trace_file) replaced = trace_file_open(path, NULL);
    g_assert_null(trace_file_image(replaced));
    g_assert_null(trace_file_ending(replaced));
}

static void test_cut_and_changed(const void *folder)
{
    g_autofree char *path = make_trace(folder);
    g_autofree char *content = NULL;
    size_t size_bytes = 0;
    g_assert_true(g_file_get_contents(path, &content, &size_bytes, NULL));
    size_t header_bytes =
        (size_t)((char *)memmem(content, size_bytes, STREAM, sizeof STREAM) - content);
    for (size_t i = 0; i < size_bytes; i++) {
        g_autoptr(trace_file) cut = reopen(path, content, i, NULL);
        g_assert_true((cut != NULL) == (i >= header_bytes));
        g_assert_true(cut == NULL || trace_file_ending(cut) == NULL);

        content[i] = (char)~content[i];
        g_autoptr(trace_file) changed = reopen(path, content, size_bytes, NULL);
        content[i] = (char)~content[i];
        g_assert_true((changed != NULL) == (i >= header_bytes));
        if (i >= header_bytes + sizeof STREAM)
            g_assert_null(trace_file_ending(changed));
    }
}

static void test_later_format(const void *folder)
{
    g_autofree char *path = make_trace(folder);
    g_autoptr(GError) error = NULL;
    static const char later[] = "Bystander trace 27\n";
    g_assert_null(reopen(path, later, sizeof later, &error));
    g_assert_nonnull(strstr(error->message, "format 27"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autofree char *folder = g_dir_make_tmp("trace-file-XXXXXX", NULL);
    g_test_add_data_func("/trace-file/round-trip", folder, test_round_trip);
    g_test_add_data_func("/trace-file/never-replaced-unasked", folder, test_never_replaced_unasked);
    g_test_add_data_func("/trace-file/cut-and-changed", folder, test_cut_and_changed);
    g_test_add_data_func("/trace-file/later-format", folder, test_later_format);
    int status = g_test_run();
    g_autofree char *path = g_build_filename(folder, "a run.trace", NULL);
    g_unlink(path);
    g_rmdir(folder);
    return status;
}
