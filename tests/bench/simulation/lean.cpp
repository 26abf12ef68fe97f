/* SPDX-License-Identifier: Apache-2.0 */
/* Runs lean.v, whose registers take both clock edges, and prints how many cycles that took. */
#include "Vmodel.h"

#include <cstdio>

int main()
{
    constexpr unsigned FINISHER_PASS = 0x5555;
    VerilatedContext context;
    context.threads(1);
    Vmodel m(&context);
    m.eval();
    unsigned long cycles = 0;
    for (; !m.finished_o; cycles++) {
        m.clk_i ^= 1U;
        m.eval_step();
    }
    std::printf("%lu\n", cycles);
    return m.status_o == FINISHER_PASS ? 0 : 1;
}
