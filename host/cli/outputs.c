/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps a command's outputs off its other files. */
#include "host/cli/outputs.h"

#include "host/error.h"

#include <sys/stat.h>

static bool are_one_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    g_autofree char *first_name = g_canonicalize_filename(a, NULL);
    g_autofree char *second_name = g_canonicalize_filename(b, NULL);
    return g_str_equal(first_name, second_name);
}

bool outputs_check_apart(const char *output, const char *const *files, size_t count, GError **error)
{
    for (size_t i = 0; output != NULL && i < count; i++) {
        if (files[i] != NULL && are_one_file(output, files[i])) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "this command uses %s already: choose another name for the output", output);
            return false;
        }
    }
    return true;
}
