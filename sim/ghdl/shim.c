/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the harness to ghdl_top. GHDL wants to be the caller and so does the harness, which
 * therefore runs as a coroutine. */
#include "sim/harness/fail.h"
#include "sim/harness/model.h"

#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

typedef struct {
    uint32_t clocks;
    model_inputs inputs;
    model_outputs outputs;
    model_details details;
} exchange;

/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): one model to a process. */
static struct {
    int argc;
    char **argv;
    exchange *pins;
    ucontext_t ghdl, harness;
    char stack[256 * 1024];
} shim;

/* The C library passes the command line to a library's constructors. Ours follows GHDL's "--". */
__attribute__((constructor)) static void keep_arguments(int argc, char **argv)
{
    int first = 0;
    while (first < argc - 1 && strcmp(argv[first], "--") != 0)
        first++;
    shim.argc = argc - first;
    shim.argv = argv + first;
}

void model_tick(model_clocks clocks, const model_inputs *in, model_outputs *out)
{
    shim.pins->clocks = clocks;
    shim.pins->inputs = *in;
    swapcontext(&shim.harness, &shim.ghdl);
    *out = shim.pins->outputs;
}

void model_inspect(model_details *details)
{
    *details = shim.pins->details;
}

static void run_harness(void)
{
    exit(harness_main(shim.argc, shim.argv));
}

__attribute__((visibility("default"))) void shim_exchange(exchange *pins)
{
    if (!shim.pins) {
        if (getcontext(&shim.harness) != 0)
            err(FAIL_TARGET, "cannot start the harness");
        shim.harness.uc_stack = (stack_t){.ss_sp = shim.stack, .ss_size = sizeof shim.stack};
        makecontext(&shim.harness, run_harness, 0);
    }
    shim.pins = pins;
    swapcontext(&shim.ghdl, &shim.harness);
}
