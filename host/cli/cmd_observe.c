/* SPDX-License-Identifier: Apache-2.0 */
/* bystander observe */
#include "host/cli/observing.h"

static bool run(cli *c, GError **error)
{
    return observing_run(c, false, error);
}

const cli_command cmd_observe = {
    .summary = "Run firmware under the observer, and print its timings",
    .usage = "FW.elf -w SELECTOR...",
    .example = "bystander observe fw.elf -w control 'dsp_*' -o run.trace --for 100ms",
    .options = CLI_FORMAT | CLI_TARGET,
    .min_arguments = 1,
    .max_arguments = -1,
    .run = run,
};
