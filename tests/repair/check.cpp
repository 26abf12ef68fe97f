/* SPDX-License-Identifier: Apache-2.0 */
/* Checks that constructs.vhd means the same after its way through Verilog. */
#include "Vmodel.h"

#include <cinttypes>
#include <cstdio>

static int differs(const char *name, uint64_t found, uint64_t expected)
{
    if (found != expected)
        std::printf("%s is 0x%" PRIx64 ", not 0x%" PRIx64 "\n", name, found, expected);
    return found != expected ? 1 : 0;
}

static int check_step(const Vmodel &m, uint64_t sum)
{
    const unsigned s = m.select_i;
    const uint32_t v = m.value_i;
    const uint64_t to_port[] = {v, 1, 2, 2, v};
    const uint64_t to_net[] = {~v, 1, v, ~v, ~v};
    const uint64_t to_bit[] = {1, 0, v & 1, 1, 1};
    const bool listed = s == 1 || s == 2;
    const uint64_t wide = s == 1 ? 0x12 : 0;
    return differs("shifted", m.shifted_o, static_cast<uint32_t>(static_cast<int32_t>(v) >> s)) +
           differs("to_port", m.to_port_o, to_port[s]) + differs("to_net", m.to_net_o, to_net[s]) +
           differs("to_bit", m.to_bit_o, to_bit[s]) +
           differs("to_wide", m.to_wide_o, listed ? wide : 0x8000000001) +
           differs("to_ones", m.to_ones_o, listed ? wide : 0xFFFFFFFFFF) +
           differs("register", m.register_o, sum);
}

int main()
{
    Vmodel m;
    m.eval();
    int faults = 0;
    uint64_t sum = 0;
    for (uint32_t step = 0; step < 50; step++) {
        m.select_i = step % 5;
        m.value_i = step * 0x9E3779B9U;
        m.clk_i ^= 1U;
        m.eval();
        sum = m.select_i == 0 ? 0xF000000000000001 : sum + m.value_i;
        faults += check_step(m, sum);
    }
    return faults == 0 ? 0 : 1;
}
