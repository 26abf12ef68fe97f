/* SPDX-License-Identifier: Apache-2.0 */
/* What the harness and a simulator's shim know of each other. The pins are sim_top's ports. */
#pragma once

#include <stdint.h>

#define MODEL_CLOCK_HZ 50000000

/* Every member is 32 bits wide, because sim/ghdl/ghdl_top.vhd sees these structures as records of
 * integers, in the same order. */

/* Each input is registered: it takes effect after the next edge of its clock. */
typedef struct {
    /* On the SoC's clock. */
    uint32_t reset;
    uint32_t alone;   /* The observer does not hold the SoC in reset. */
    uint32_t logging; /* model_details.witness is wanted. */
    uint32_t stop;
    uint32_t boot_address, pipeline, cache, cache_seed, wait_states, interrupts_hz;
    uint32_t ram_rdata;
    uint32_t ebreak_done, ebreak_served, ebreak_result;
    /* On the link's clock. */
    uint32_t rx_data, rx_valid, tx_ready;
} model_inputs;

/* What the harness needs in every cycle. */
typedef struct {
    uint32_t status;      /* Of model_status. */
    uint32_t ram_address; /* In words. */
    uint32_t ram_wdata;
    uint32_t tx_data;
} model_outputs;

typedef enum {
    MODEL_RAM_WRITE = 0xF, /* A bit for each byte. */
    MODEL_RAM_ENABLE = 1 << 4,
    MODEL_CONSOLE = 1 << 5,
    MODEL_FINISHED = 1 << 6,
    MODEL_TRAPPED = 1 << 7,
    MODEL_IN_RESET = 1 << 8,
    MODEL_HOLD = 1 << 9,
    MODEL_RX_READY = 1 << 10,
    MODEL_TX_VALID = 1 << 11,
    MODEL_LINK_IDLE = 1 << 12,
    MODEL_EBREAK = 1 << 13,    /* The core waits at one, for `ebreak_done`. */
    MODEL_MONITORED = 1 << 14, /* The link then needs the SoC's clock before and after a run. */
    MODEL_TRIGGERED = 1 << 15, /* A stop trigger has ended the capture. */
} model_status;

/* What it needs now and then. */
typedef struct {
    uint32_t console_data, exit_code, trap_cause, trap_pc, trap_value;
    uint32_t ebreak_pc, a0, a1;
    uint32_t witness[10]; /* A row of the witness log. */
} model_details;

typedef enum {
    MODEL_SOC_CLOCK = 1,
    MODEL_LINK_CLOCK = 2,
    MODEL_BOTH_CLOCKS = 3,
} model_clocks;

#ifdef __cplusplus
extern "C" {
#endif

/* From the shim: one active edge of `clocks`, and the outputs once they have settled. */
void model_tick(model_clocks clocks, const model_inputs *in, model_outputs *out);
void model_inspect(model_details *details);

/* From the harness: the whole run. Returns the exit status. */
int harness_main(int argc, char **argv);

#ifdef __cplusplus
}
#endif
