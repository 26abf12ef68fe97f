/* SPDX-License-Identifier: Apache-2.0 */
/* Linked between the harness and the SoC with no observer: writes the bus to standard output as
 * VCD, as cheaply as that can be done. There is no clock, and one time step is a cycle. */
#include "sim/harness/model.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    unsigned word, low, bits; /* In a row of the witness log. */
} wire;

static const wire WIRES[] = {
    {"haddr", 0, 0, 32},  {"hwdata", 1, 0, 32}, {"hrdata", 2, 0, 32},
    {"htrans", 6, 0, 2},  {"hwrite", 6, 8, 1},  {"hsize", 6, 16, 3},
    {"hburst", 6, 24, 3}, {"hprot", 7, 0, 4},   {"hready", 7, 16, 1},
};
enum {
    WIRE_COUNT = sizeof WIRES / sizeof *WIRES,
    STEP_BYTES = 512,
    BUFFER_BYTES = 1 << 16
};

static void write_header(void)
{
    static char buffer[BUFFER_BYTES];
    (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    puts("$timescale 1ns $end\n$scope module soc $end");
    for (unsigned i = 0; i < WIRE_COUNT; i++)
        printf("$var wire %u %c %s $end\n", WIRES[i].bits, 'A' + i, WIRES[i].name);
    puts("$upscope $end\n$enddefinitions $end");
}

/* Eight digits at a time, without leading zeros. */
static char *put_binary(char *at, uint32_t value)
{
    unsigned digits = 32U - (unsigned)__builtin_clz(value | 1U);
    value <<= 32U - digits;
    for (unsigned done = 0; done < digits; done += 8, value <<= 8) {
        uint64_t spread = ((value >> 24) * 0x8040201008040201ULL >> 7) & 0x0101010101010101ULL;
        spread |= 0x3030303030303030ULL;
        memcpy(at + done, &spread, sizeof spread);
    }
    return at + digits;
}

static void write_step(const uint32_t *row)
{
    static uint32_t before[WIRE_COUNT];
    static uint32_t cycle;
    if (cycle == 0)
        write_header();
    char text[STEP_BYTES];
    char *const changes = text + sizeof "#4294967295\n";
    char *start = changes;
    *--start = '\n';
    for (uint32_t rest = cycle; rest > 0 || *start == '\n'; rest /= 10)
        *--start = (char)('0' + rest % 10);
    *--start = '#';
    char *at = changes;
    for (unsigned i = 0; i < WIRE_COUNT; i++) {
        uint32_t value = row[WIRES[i].word] >> WIRES[i].low & UINT32_MAX >> (32 - WIRES[i].bits);
        if (value == before[i] && cycle > 0)
            continue;
        before[i] = value;
        bool is_vector = WIRES[i].bits > 1;
        if (is_vector)
            *at++ = 'b';
        at = put_binary(at, value);
        if (is_vector)
            *at++ = ' ';
        *at++ = (char)('A' + i);
        *at++ = '\n';
    }
    cycle++;
    (void)fwrite_unlocked(start, 1, (size_t)(at - start), stdout);
}

void real_tick(model_clocks clocks, const model_inputs *in,
               model_outputs *out) __asm__("__real_model_tick");
void dumping_tick(model_clocks clocks, const model_inputs *in,
                  model_outputs *out) __asm__("__wrap_model_tick");

void dumping_tick(model_clocks clocks, const model_inputs *in, model_outputs *out)
{
    if (in->reset) {
        model_inputs logged = *in;
        logged.logging = 1;
        real_tick(clocks, &logged, out);
        return;
    }
    real_tick(clocks, in, out);
    model_details details;
    model_inspect(&details);
    write_step(details.witness);
}
