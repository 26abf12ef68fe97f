/* SPDX-License-Identifier: Apache-2.0 */
/* Serves RISC-V semihosting as a debugger would. */
#include "sim/harness/semihosting.h"

#include "sim/harness/model.h"
#include "sim/harness/ram.h"

#include <stdio.h>
#include <string.h>

enum {
    SYS_OPEN = 0x01,
    SYS_CLOSE = 0x02,
    SYS_WRITEC = 0x03,
    SYS_WRITE0 = 0x04,
    SYS_WRITE = 0x05,
    SYS_READ = 0x06,
    SYS_ISTTY = 0x09,
    SYS_SEEK = 0x0A,
    SYS_FLEN = 0x0C,
    SYS_CLOCK = 0x10,
    SYS_TIME = 0x11,
    SYS_ERRNO = 0x13,
    SYS_GET_CMDLINE = 0x15,
    SYS_EXIT = 0x18,
    SYS_EXIT_EXTENDED = 0x20,
    SYS_ELAPSED = 0x30,
    SYS_TICKFREQ = 0x31,

    APPLICATION_EXIT = 0x20026,
    HANDLE_CONSOLE = 1,
    HANDLE_FEATURES = 2,
    NO_SUCH_FILE = 2,
};
#define FAILED UINT32_MAX

/* A magic number, and the bit that announces SYS_EXIT_EXTENDED. */
static const uint8_t FEATURES[] = {'S', 'H', 'F', 'B', 0x01};

static bool holds(const semihosting *s, uint32_t address, const void *expected, size_t size_bytes)
{
    const uint8_t *bytes = ram_bytes(s->ram, address, size_bytes);
    return bytes && memcmp(bytes, expected, size_bytes) == 0;
}

static uint32_t field(const semihosting *s, uint32_t block, uint32_t index)
{
    uint32_t value = 0;
    const uint8_t *bytes = ram_bytes(s->ram, block + (4 * index), sizeof value);
    if (bytes)
        memcpy(&value, bytes, sizeof value);
    return value;
}

static bool store(const semihosting *s, uint32_t address, const void *source, size_t size_bytes)
{
    uint8_t *bytes = s->cached ? NULL : ram_bytes(s->ram, address, size_bytes);
    if (bytes)
        memcpy(bytes, source, size_bytes);
    return bytes != NULL;
}

/* Gives the number of bytes left unwritten. */
static uint32_t print(const semihosting *s, uint32_t address, uint32_t size_bytes)
{
    const uint8_t *bytes = ram_bytes(s->ram, address, size_bytes);
    return bytes ? size_bytes - (uint32_t)fwrite(bytes, 1, size_bytes, stdout) : size_bytes;
}

static uint32_t print_string(const semihosting *s, uint32_t address)
{
    while (!holds(s, address, "", 1) && print(s, address, 1) == 0)
        address++;
    return 0;
}

static uint32_t open_file(semihosting *s, uint32_t name)
{
    static const char features[] = ":semihosting-features";
    if (holds(s, name, ":tt", sizeof ":tt"))
        return HANDLE_CONSOLE;
    if (s->cached || !holds(s, name, features, sizeof features))
        return FAILED;
    s->feature_offset = 0;
    return HANDLE_FEATURES;
}

/* Gives the number of bytes left unread. The console is always at its end. */
static uint32_t read_file(semihosting *s, uint32_t handle, uint32_t address, uint32_t size_bytes)
{
    if (handle != HANDLE_FEATURES || s->feature_offset >= sizeof FEATURES)
        return size_bytes;
    uint32_t left = (uint32_t)sizeof FEATURES - s->feature_offset;
    uint32_t count = size_bytes < left ? size_bytes : left;
    if (!store(s, address, FEATURES + s->feature_offset, count))
        return size_bytes;
    s->feature_offset += count;
    return size_bytes - count;
}

static semihosting_answer served(uint32_t result)
{
    return (semihosting_answer){SEMIHOSTING_SERVED, result};
}

static semihosting_answer serve_file(semihosting *s, uint32_t operation, uint32_t block)
{
    uint32_t first = field(s, block, 0);
    uint32_t second = field(s, block, 1);
    uint32_t third = field(s, block, 2);
    switch (operation) {
    case SYS_OPEN:
        return served(open_file(s, first));
    case SYS_CLOSE:
        return served(0);
    case SYS_WRITE:
        return served(first == HANDLE_CONSOLE ? print(s, second, third) : third);
    case SYS_READ:
        return served(read_file(s, first, second, third));
    case SYS_ISTTY:
        return served(first == HANDLE_CONSOLE);
    case SYS_SEEK:
        if (first == HANDLE_FEATURES)
            s->feature_offset = second;
        return served(first == HANDLE_FEATURES ? 0 : FAILED);
    case SYS_FLEN:
        return served(first == HANDLE_FEATURES ? sizeof FEATURES : FAILED);
    default:
        return (semihosting_answer){SEMIHOSTING_UNSUPPORTED, operation};
    }
}

semihosting_answer semihosting_serve(semihosting *s, uint32_t pc, uint32_t operation,
                                     uint32_t argument, uint64_t cycles)
{
    /* slli x0, x0, 31; ebreak; srai x0, x0, 7 */
    static const uint32_t call[] = {0x01F01013, 0x00100073, 0x40705013};
    if (!holds(s, pc - 4, call, sizeof call))
        return (semihosting_answer){SEMIHOSTING_NONE, 0};

    switch (operation) {
    case SYS_WRITEC:
        return served(print(s, argument, 1));
    case SYS_WRITE0:
        return served(print_string(s, argument));
    case SYS_CLOCK:
        return served((uint32_t)(cycles / (MODEL_CLOCK_HZ / 100)));
    case SYS_TIME:
        return served((uint32_t)(cycles / MODEL_CLOCK_HZ));
    case SYS_TICKFREQ:
        return served(MODEL_CLOCK_HZ);
    case SYS_ELAPSED:
        if (store(s, argument, &cycles, sizeof cycles))
            return served(0);
        return (semihosting_answer){SEMIHOSTING_UNSUPPORTED, operation};
    case SYS_ERRNO:
        return served(NO_SUCH_FILE);
    case SYS_GET_CMDLINE:
        return served(FAILED);
    case SYS_EXIT:
        return (semihosting_answer){SEMIHOSTING_EXITED, argument != APPLICATION_EXIT};
    case SYS_EXIT_EXTENDED:
        return (semihosting_answer){SEMIHOSTING_EXITED, field(s, argument, 0) == APPLICATION_EXIT
                                                            ? field(s, argument, 1)
                                                            : 1};
    default:
        return serve_file(s, operation, argument);
    }
}
