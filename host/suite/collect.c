/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the boots' results into one file, in the order of the configurations. */
#include "host/suite/collect.h"

#include "host/results/draft.h"
#include "host/suite/execute.h"
#include "host/suite/fault.h"

/* Copies the line at `offset`, and moves `offset` past it. */
static bool copy_line(const char *path, long *offset, FILE *out, GError **error)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return draft_fail(path, "read it", error);
    g_autofree char *line = NULL;
    size_t room = 0;
    ssize_t length = fseek(in, *offset, SEEK_SET) == 0 ? getline(&line, &room, in) : -1;
    fclose(in);
    if (length <= 0 || line[length - 1] != '\n')
        return SUITE_FAULT(error, "%s is cut short; remove it, and run again with --resume", path);
    *offset += length;
    fputs(line, out);
    return true;
}

/* Where ranges lie within the stepped one, as many boots as its stride are read in turn. */
static bool collect_sweep(const sweep *w, const folder *f, FILE *out, GError **error)
{
    uint64_t stride = schedule_boot(w, 0).stride;
    g_autofree long *offsets = g_new0(long, stride);
    for (uint64_t configuration = 0; configuration < w->count; configuration++) {
        boot b = schedule_boot_of(w, configuration);
        long *offset = &offsets[configuration % stride];
        if (b.first == configuration)
            *offset = 0;
        g_autofree char *path = execute_results_path(f, &b);
        if (!copy_line(path, offset, out, error))
            return false;
    }
    return true;
}

bool collect_results(const suite *s, const folder *f, GError **error)
{
    g_autofree char *path = folder_path(f, FOLDER_CONFIGURATIONS);
    g_autoptr(draft) all = draft_new(path, error);
    if (!all)
        return false;
    for (size_t i = 0; i < s->sweeps->len; i++)
        if (!collect_sweep(s->sweeps->pdata[i], f, all->file, error))
            return false;
    return draft_publish(all, error);
}
