/* SPDX-License-Identifier: Apache-2.0 */
/* Runs the shards of a suite as a Slurm job array. */
#include "host/suite/slurm.h"

#include "host/error.h"
#include "host/results/draft.h"

#define SCRIPT_NAME "bystander-job.sh"

/* The folder, the count and the command come as arguments, so no user's text is in the script. */
static const char script[] = "#!/bin/sh\n"
                             "shard=$1/$SLURM_ARRAY_TASK_ID count=$2\n"
                             "shift 2\n"
                             "exec \"$@\" --resume --shard \"$SLURM_ARRAY_TASK_ID/$count\" -o "
                             "\"$shard\" >\"$shard.log\" 2>&1\n";

bool slurm_prepare(const char *place, folder_mode mode, GError **error)
{
    g_autofree char *path = g_build_filename(place, SCRIPT_NAME, NULL);
    bool ours = g_file_test(path, G_FILE_TEST_EXISTS);
    if (ours ? mode == FOLDER_KEEP : g_file_test(place, G_FILE_TEST_EXISTS)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s %s", place,
                    ours ? "holds an earlier job's shards; finish them with --resume, or replace "
                           "them with --force"
                         : "is in the way of the shards; move it, or name another folder with -o");
        return false;
    }
    if (mode == FOLDER_REPLACE && !folder_remove_tree(place, error))
        return false;
    if (g_mkdir_with_parents(place, 0777) != 0)
        return host_fail_errno(place, "make the folder", error);
    return draft_save(path, script, strlen(script), error);
}

static void cancel_job(const char *id)
{
    g_autoptr(GSubprocess) child =
        g_subprocess_new(G_SUBPROCESS_FLAGS_NONE, NULL, "scancel", id, NULL);
    if (child)
        g_subprocess_wait(child, NULL, NULL);
}

static GSubprocess *submit(char **command, unsigned count, const char *place, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(place, NULL);
    g_autofree char *path = g_build_filename(absolute, SCRIPT_NAME, NULL);
    g_autofree char *array = g_strdup_printf("--array=1-%u", count),
                    *total = g_strdup_printf("%u", count);
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    g_strv_builder_add_many(list, "sbatch", "--wait", "--parsable", "--requeue",
                            "--job-name=bystander", "--output=/dev/null", array, path, absolute,
                            total, NULL);
    g_strv_builder_addv(list, (const char **)command);
    g_auto(GStrv) words = g_strv_builder_end(list);
    g_autoptr(GError) fault = NULL;
    GSubprocess *sbatch =
        g_subprocess_newv((const char *const *)words, G_SUBPROCESS_FLAGS_STDOUT_PIPE, &fault);
    if (!sbatch)
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "%s; install slurm-client, or use --shard", fault->message);
    return sbatch;
}

bool slurm_run(char **command, unsigned count, const char *place, GCancellable *cancel,
               GError **error)
{
    g_autoptr(GSubprocess) sbatch = submit(command, count, place, error);
    if (!sbatch)
        return false;
    g_autoptr(GDataInputStream) printed =
        g_data_input_stream_new(g_subprocess_get_stdout_pipe(sbatch));
    g_autofree char *id = g_data_input_stream_read_line(printed, NULL, NULL, NULL);
    if (id)
        id[strspn(id, G_CSET_DIGITS)] = '\0';
    if (g_subprocess_wait_check(sbatch, cancel, NULL))
        return true;
    if (g_cancellable_set_error_if_cancelled(cancel, error)) {
        if (id && *id)
            cancel_job(id);
        g_subprocess_force_exit(sbatch);
    } else if (!id) {
        g_set_error(
            error, HOST_ERROR, HOST_ERROR_TARGET,
            "sbatch refused the job; set its options through SBATCH_PARTITION and the like");
    } else {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "a task of Slurm job %s failed or was killed; see the logs in %s, and run "
                    "again with --resume",
                    id, place);
    }
    return false;
}
