/* SPDX-License-Identifier: Apache-2.0 */
/* A control loop with calls, recursion, variables and a local. */
#ifndef STEPS
#define STEPS 200
#endif

volatile int thrust;
volatile long long distance;
volatile struct {
    enum {
        IDLE,
        CLIMB
    } mode;
    short level[2];
} state;

__attribute__((noinline)) static int settle(int depth)
{
    return depth > 0 ? settle(depth - 1) + depth : 0;
}

__attribute__((noinline)) static void control(int step)
{
    volatile int gain = step * 3;
    thrust = gain - settle(step % 3);
    state.mode = step % 2 ? CLIMB : IDLE;
    state.level[step % 2] = (short)-step;
    distance += 0x7fffffff;
}

int main(void)
{
    for (int step = 0; step < STEPS; step++)
        control(step);
    return 0;
}
