/* SPDX-License-Identifier: Apache-2.0 */
/* Control code: a state machine with a jump table, and calls through pointers. */
#include "study.h"

#define SYMBOLS 4
#define STAGES 3

enum {
    IDLE,
    LENGTH,
    DATA,
    ESCAPE,
    CHECK
};

typedef struct {
    unsigned state, length, sum, frames;
} parser;

KERNEL void parse_frame(parser *p, const unsigned char *symbols)
{
#pragma loopbound min 4 max 4
    for (int i = 0; i < SYMBOLS; i++) {
        unsigned symbol = symbols[i];
        switch (p->state) {
        case IDLE:
            p->state = symbol == 1 ? LENGTH : IDLE;
            break;
        case LENGTH:
            p->length = symbol;
            p->sum = 0;
            p->state = DATA;
            break;
        case DATA:
            p->sum = p->sum * 33 + symbol;
            p->state = symbol == 2 ? ESCAPE : symbol == 3 ? CHECK : DATA;
            break;
        case ESCAPE:
            p->sum ^= symbol << p->length;
            p->state = DATA;
            break;
        case CHECK:
            p->frames += p->sum == symbol;
            p->state = IDLE;
            break;
        default:
            p->state = IDLE;
            p->frames = 0;
        }
    }
}

void parse_frame_trial(unsigned input)
{
    unsigned char symbols[SYMBOLS];
    for (int i = 0; i < SYMBOLS; i++)
        symbols[i] = input >> 2 * i & 3;
    parser p = {IDLE, 0, 0, 0};
    parse_frame(&p, symbols);
    assert(p.state <= CHECK && p.frames <= 1);
}

typedef int stage(int value);

KERNEL int amplify(int value)
{
    return value * 5;
}

KERNEL int attenuate(int value)
{
    return value / (value % 3 + 4);
}

KERNEL int offset(int value)
{
    return value + 100;
}

KERNEL int run_chain(stage *const *stages, int value)
{
#pragma loopbound min 3 max 3
    for (int i = 0; i < STAGES; i++)
        value = stages[i](value);
    return value;
}

void run_chain_trial(unsigned input)
{
    static stage *const all[] = {amplify, attenuate, offset};
    stage *const stages[STAGES] = {all[input % 3], all[input / 3 % 3], all[input / 9]};
    assert(run_chain(stages, 1000) > 0);
}
