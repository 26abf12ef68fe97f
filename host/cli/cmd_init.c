/* SPDX-License-Identifier: Apache-2.0 */
/* bystander init: writes a small project that runs. */
#include "host/cli/cli.h"
#include "host/results/draft.h"

#include <glib/gstdio.h>

#define TEMPLATE "target/examples/starter"

static const char *const files[] = {"bench.suite", "bench.c"};

static bool run(cli *c, GError **error)
{
    gboolean force = FALSE;
    const GOptionEntry entries[] = {
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Replace bench.suite and bench.c in DIR", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *template =
        cli_parse(c, entries, error) ? platform_data_path(TEMPLATE, error) : NULL;
    if (!template)
        return false;
    const char *place = c->arguments[0];
    for (size_t i = 0; i < G_N_ELEMENTS(files) && !force; i++) {
        g_autofree char *path = g_build_filename(place, files[i], NULL);
        GStatBuf unused;
        if (g_lstat(path, &unused) == 0) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "%s exists; name another folder, or replace it with --force", path);
            return false;
        }
    }
    if (g_mkdir_with_parents(place, 0777) != 0)
        return host_fail_errno(place, "make the folder", error);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *from = g_build_filename(template, files[i], NULL);
        g_autofree char *to = g_build_filename(place, files[i], NULL), *text = NULL;
        size_t size_bytes;
        if (!g_file_get_contents(from, &text, &size_bytes, error) ||
            !draft_save(to, text, size_bytes, error))
            return false;
    }
    g_autofree char *path = g_build_filename(place, files[0], NULL), *quoted = g_shell_quote(path);
    cli_note("wrote %s and %s; next: bystander run %s", files[0], files[1], quoted);
    return true;
}

const cli_command cmd_init = {
    .summary = "Write a suite and a benchmark to start from",
    .usage = "DIR",
    .example = "bystander init crc\n"
               "bystander run crc/bench.suite",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
