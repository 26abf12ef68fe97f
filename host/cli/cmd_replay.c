/* SPDX-License-Identifier: Apache-2.0 */
/* bystander replay */
#include "host/cli/observing.h"

static bool run(cli *c, GError **error)
{
    return observing_run(c, true, error);
}

const cli_command cmd_replay = {
    .summary = "Run the observer over a simulator's waveform, and print its timings",
    .usage = "WAVE.vcd FW.elf -w SELECTOR... --platform NAME",
    .example = "bystander replay bus.vcd.gz fw.elf -w control --platform leon3 --scope tb.soc",
    .options = CLI_FORMAT | CLI_PLATFORM,
    .min_arguments = 2,
    .max_arguments = -1,
    .run = run,
};
