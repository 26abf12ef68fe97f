/* SPDX-License-Identifier: Apache-2.0 */
/* Plays a serial adapter to a board, bit by bit: standard input goes to its receiving pin, and
 * its other pin to standard output. The argument is the adapter's bit time in cycles, nominally 10.
 */
#include "Vmodel.h"

#include <cstdio>
#include <cstdlib>
#include <poll.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const double bit_cycles = argc > 1 ? std::strtod(argv[1], nullptr) : 10;
    VerilatedContext context;
    context.threads(1);
    Vmodel m(&context);
    m.uart_rx_i = 1;
    m.eval();

    uint8_t input[256];
    ssize_t count = 0, next = 0;
    unsigned sending = 0, heard = 0, heard_bits = 0, last_heard = 0;
    double send_at = 100, sample_at = 0;
    bool resting = false; /* By its last status, no capture is going on. */
    for (uint64_t cycle = 0;; cycle++) {
        double now = static_cast<double>(cycle);
        if (now >= send_at) {
            if (sending == 0 && next == count) {
                std::fflush(stdout);
                pollfd host = {STDIN_FILENO, POLLIN, 0};
                count = next = 0;
                if (poll(&host, 1, resting ? 2 : 0) > 0 &&
                    (count = read(STDIN_FILENO, input, sizeof input)) <= 0)
                    return 0;
                resting = false;
            }
            if (sending == 0 && next < count)
                sending = 0x200U | input[next++] << 1U;
            m.uart_rx_i = sending == 0 || (sending & 1) != 0;
            send_at += sending != 0 ? bit_cycles : 400 * bit_cycles;
            sending >>= 1;
        }
        m.clk_i ^= 1;
        m.eval_step();
#ifdef RISING_EDGES /* The model's clock was not folded to count both. */
        m.clk_i ^= 1;
        m.eval_step();
#endif

        if (heard_bits == 0 && m.uart_tx_o == 0) {
            heard_bits = 9;
            sample_at = now + 1.5 * bit_cycles - 1;
        } else if (heard_bits > 0 && now >= sample_at) {
            sample_at += bit_cycles;
            heard = heard >> 1 | m.uart_tx_o << 8;
            if (--heard_bits > 0)
                continue;
            heard &= 0xFF;
            std::putchar(static_cast<int>(heard));
            resting |= last_heard == 0xDF && heard < 0x80 && (heard & 3) != 1;
            last_heard = heard;
        }
    }
}
