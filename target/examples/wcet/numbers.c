/* SPDX-License-Identifier: Apache-2.0 */
/* Arithmetic. The filter and the matrix product have a single path. */
#include "study.h"

#define TAPS 8
#define OUTPUTS 12
#define SIDE 6

KERNEL unsigned crc16(unsigned crc, unsigned char byte)
{
    crc ^= byte;
#pragma loopbound min 8 max 8
    for (int bit = 0; bit < 8; bit++) {
        if (crc & 1)
            crc = crc >> 1 ^ 0xa001;
        else
            crc >>= 1;
    }
    return crc;
}

void crc16_trial(unsigned input)
{
    assert((crc16(0, (unsigned char)input) == 0xc0c1) == (input == 1));
}

KERNEL void fir(int *out, const short *in, const short *weights)
{
#pragma loopbound min 12 max 12
    for (int i = 0; i < OUTPUTS; i++) {
        int sum = 0;
#pragma loopbound min 8 max 8
        for (int tap = 0; tap < TAPS; tap++)
            sum += in[i + tap] * weights[tap];
        out[i] = sum;
    }
}

void fir_trial(unsigned input)
{
    static const short weights[TAPS] = {1, 3, 5, 7, 7, 5, 3, 1};
    static short in[OUTPUTS + TAPS];
    int out[OUTPUTS];
    in[3] = (short)input;
    fir(out, in, weights);
    assert(out[0] == 7 * (int)input);
}

KERNEL void matrix_multiply(int out[SIDE][SIDE], int a[SIDE][SIDE], int b[SIDE][SIDE])
{
#pragma loopbound min 6 max 6
    for (int row = 0; row < SIDE; row++) {
#pragma loopbound min 6 max 6
        for (int column = 0; column < SIDE; column++) {
            int sum = 0;
#pragma loopbound min 6 max 6
            for (int i = 0; i < SIDE; i++)
                sum += a[row][i] * b[i][column];
            out[row][column] = sum;
        }
    }
}

void matrix_multiply_trial(unsigned input)
{
    static int a[SIDE][SIDE];
    static int out[SIDE][SIDE];
    a[1][1] = (int)input;
    matrix_multiply(out, a, a);
    assert(out[1][1] == (int)(input * input));
}

/* For operands up to 16. */
KERNEL unsigned gcd(unsigned a, unsigned b)
{
#pragma loopbound min 0 max 6
    while (b != 0) {
        unsigned rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

void gcd_trial(unsigned input)
{
    unsigned a = input % 16 + 1;
    unsigned b = input / 16;
    unsigned divisor = gcd(a, b);
    assert(a % divisor == 0 && b % divisor == 0);
}
