/* SPDX-License-Identifier: Apache-2.0 */
/* Joins the harness to a Verilator model of sim_top, in either form that sim/fold/ writes. */
#include "sim/harness/model.h"

#include "Vmodel.h"

#include <cstring>

#ifdef MODEL_STEPPED
#include "Vmodel_sim_top.h"
using pins = Vmodel_sim_top;

static pins *start(Vmodel &model)
{
    model.sim_top->settle();
    return model.sim_top;
}

static void step(pins &m, model_clocks clocks)
{
    if (clocks == MODEL_SOC_CLOCK)
        m.edge_clk_i();
    else if (clocks == MODEL_LINK_CLOCK)
        m.edge_link_clk_i();
    else
        m.edge_all();
}

static void inspect(pins &m)
{
    m.inspect();
}
#else
using pins = Vmodel;

static pins *start(Vmodel &model)
{
    return &model;
}

static void step(pins &m, model_clocks clocks)
{
    if (clocks & MODEL_SOC_CLOCK)
        m.clk_i ^= 1;
    if (clocks & MODEL_LINK_CLOCK)
        m.link_clk_i ^= 1;
    m.eval_step();
}

static void inspect(pins & /*m*/)
{
}
#endif

/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): one model to a process. */
static pins *top;

static inline void set_soc_inputs(pins &m, const model_inputs *in)
{
    m.reset_i = in->reset;
    m.stop_i = in->stop;
    m.ram_rdata_i = in->ram_rdata;
    m.ebreak_done_i = in->ebreak_done;
    m.ebreak_served_i = in->ebreak_served;
    m.ebreak_result_i = in->ebreak_result;
}

[[gnu::noinline]] static void tick_any(pins &m, model_clocks clocks, const model_inputs *in)
{
    if (in->reset) {
        m.alone_i = in->alone;
        m.logging_i = in->logging;
        m.boot_address_i = in->boot_address;
        m.pipeline_i = in->pipeline;
        m.cache_i = in->cache;
        m.cache_seed_i = in->cache_seed;
        m.wait_states_i = in->wait_states;
        m.interrupts_hz_i = in->interrupts_hz;
    }
    if (clocks & MODEL_SOC_CLOCK)
        set_soc_inputs(m, in);
    if (clocks & MODEL_LINK_CLOCK) {
        m.rx_data_i = in->rx_data;
        m.rx_valid_i = in->rx_valid;
        m.tx_ready_i = in->tx_ready;
    }
    step(m, clocks);
}

void model_tick(model_clocks clocks, const model_inputs *in, model_outputs *out)
{
    pins &m = *top;
    if (clocks == MODEL_SOC_CLOCK && !in->reset) {
        set_soc_inputs(m, in);
        step(m, MODEL_SOC_CLOCK);
    } else {
        tick_any(m, clocks, in);
    }
    *out = {m.status_o, m.ram_address_o, m.ram_wdata_o, m.tx_data_o};
}

void model_inspect(model_details *details)
{
    pins &m = *top;
    inspect(m);
    *details = {m.console_data_o, m.exit_code_o, m.trap_cause_o, m.trap_pc_o, m.trap_value_o,
                m.ebreak_pc_o,    m.a0_o,        m.a1_o,         {}};
    std::memcpy(details->witness, m.witness_o.data(), sizeof details->witness);
}

int main(int argc, char **argv)
{
    VerilatedContext context;
    context.threads(1);
    Vmodel model(&context);
    model.eval();
    top = start(model);
    return harness_main(argc, argv);
}
