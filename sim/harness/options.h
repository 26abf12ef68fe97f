/* SPDX-License-Identifier: Apache-2.0 */
/* A simulator's command line. */
#pragma once

#include "sim/harness/model.h"

typedef struct {
    const char *image;
    uint64_t limit_cycles;
    int link_fd;        /* -1 when the simulator runs alone. */
    uint32_t slow_link; /* SoC cycles for each byte; 0 holds the SoC's clock instead. */
} options;

/* Puts the SoC's settings in `in`. Ends the process on bad usage. */
options options_parse(int argc, char **argv, model_inputs *in);
