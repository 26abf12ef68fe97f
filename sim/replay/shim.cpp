/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the harness to a Verilator model of an observer alone, whose pins follow the rows on
 * standard input. PINS names their list in pins.h. */
#include "host/platform/wave/pins.h"
#include "sim/harness/fail.h"
#include "sim/harness/model.h"

#include "Vmodel.h"

#include <cstdio>

#define AS_MEMBER(name, ...) uint32_t name;
#define AS_INPUT(name, ...) m.name##_i = now.name;

struct row {
    uint32_t head;
    PINS(AS_MEMBER)
};

/* NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): one model to a process. */
static Vmodel *top;
static row now, next; /* The cycle that the coming edge ends, and the one after it. */
/* NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables) */

static void advance()
{
    now = next;
    if (next.head != PINS_END && fread_unlocked(&next, sizeof next, 1, stdin) != 1)
        errx(FAIL_BAD_INPUT, "the waveform could not be read to its end");
}

void model_tick(model_clocks clocks, const model_inputs *in, model_outputs *out)
{
    Vmodel &m = *top;
    bool running = now.head != 0;
    if (clocks & MODEL_SOC_CLOCK) {
        PINS(AS_INPUT)
        m.clk_i ^= 1;
    }
    if (clocks & MODEL_LINK_CLOCK)
        m.link_clk_i ^= 1;
    m.eval_step();

    /* The harness expects its inputs to take effect after the edge. */
    if (clocks & MODEL_SOC_CLOCK)
        m.stop_i = in->stop;
    if (clocks & MODEL_LINK_CLOCK) {
        m.link_rst_i = in->reset;
        m.rx_data_i = in->rx_data;
        m.rx_valid_i = in->rx_valid;
        m.tx_ready_i = in->tx_ready;
        m.eval_step();
    }
    if (!running && !in->reset && !m.target_rst_o)
        advance();
    if (next.head != 0 && (!running || (clocks & MODEL_SOC_CLOCK)))
        advance();
    out->status = (now.head == 0 ? MODEL_IN_RESET : 0) |
                  (next.head == PINS_END ? MODEL_FINISHED : 0) | (m.hold_o ? MODEL_HOLD : 0) |
                  (m.rx_ready_o ? MODEL_RX_READY : 0) | (m.tx_valid_o ? MODEL_TX_VALID : 0) |
                  (m.link_idle_o ? MODEL_LINK_IDLE : 0);
    out->tx_data = m.tx_data_o;
}

void model_inspect(model_details *details)
{
    *details = {};
}

int main(int argc, char **argv)
{
    static char buffer[1 << 16];
    (void)setvbuf(stdin, buffer, _IOFBF, sizeof buffer);
    VerilatedContext context;
    context.threads(1);
    Vmodel model(&context);
    top = &model;
    model.eval();
    return harness_main(argc, argv);
}
