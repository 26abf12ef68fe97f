/* SPDX-License-Identifier: Apache-2.0 */
/* Connects picolibc's standard streams to the UART, and its signals to the finisher. Firmware may
 * define any of these names itself. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "soc.h"

enum {
    SIGNAL_EXIT_BASE = 128
};

/* Waits for the transmitter, which on the reference SoC is always ready. */
static int console_put(char byte, FILE *stream)
{
    (void)stream;
    while (!(SOC_REG8(SOC_UART_STATUS) & SOC_UART_READY))
        continue;
    SOC_REG8(SOC_UART_DATA) = (uint8_t)byte;
    return (uint8_t)byte;
}

static int console_get(FILE *stream)
{
    (void)stream;
    return _FDEV_EOF;
}

static FILE console = FDEV_SETUP_STREAM(console_put, console_get, NULL, _FDEV_SETUP_RW);

/* `used` keeps them through link-time optimisation, which cannot see the library's references. */
#define REPLACEABLE __attribute__((weak, used))

REPLACEABLE FILE *const stdin = &console;
REPLACEABLE FILE *const stdout = &console;
REPLACEABLE FILE *const stderr = &console;

REPLACEABLE pid_t getpid(void)
{
    return 1;
}

/* Ends the program, as abort() and a failed assert() ask. */
REPLACEABLE int kill(pid_t process, int number)
{
    (void)process;
    _exit(SIGNAL_EXIT_BASE + number);
}
