/* SPDX-License-Identifier: Apache-2.0 */
/* vcd-calls ADDRESS... <VCD: the calls and the longest call of each function, in a dump of dump.c.
 * It is made for that one job: it knows the signals' letters, and no interrupts or tail calls. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HADDR = 'A',
    HTRANS = 'D',
    HBURST = 'G',
    HPROT = 'H',
    HREADY = 'I'
};
enum {
    MARK_JUMP = 1,
    MOST = 64,
    BUFFER_BYTES = 1 << 16
};

typedef struct {
    uint32_t address;
    uint64_t calls, longest_cycles;
} function;

typedef struct {
    function *callee;
    uint32_t origin;
    uint64_t cycle;
} call;

typedef struct {
    char address_digits[32]; /* Converted only at a jump. */
    size_t address_bits;
    unsigned low_bits[UINT8_MAX + 1];
    uint64_t cycle;
    bool jumping;
    uint32_t origin;
    function functions[MOST];
    call stack[MOST];
    int count, depth;
} scanner;

static uint32_t binary(const char *digits, size_t count)
{
    uint32_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 1 | (digits[i] == '1');
    return value;
}

static void arrive(scanner *s, uint32_t address)
{
    const call *top = &s->stack[s->depth];
    if (s->depth > 0 && (address == top->origin + 2 || address == top->origin + 4)) {
        if (s->cycle - top->cycle > top->callee->longest_cycles)
            top->callee->longest_cycles = s->cycle - top->cycle;
        s->depth--;
    }
    for (int i = 0; i < s->count; i++) {
        if (s->functions[i].address == address && s->depth + 1 < MOST) {
            s->functions[i].calls++;
            s->stack[++s->depth] = (call){&s->functions[i], s->origin, s->cycle};
        }
    }
}

static void end_cycle(scanner *s)
{
    s->cycle++;
    if (!s->low_bits[HREADY] || (s->low_bits[HPROT] & 1))
        return;
    if (s->low_bits[HTRANS] == 0 && s->low_bits[HBURST] == MARK_JUMP) {
        s->jumping = true;
        s->origin = binary(s->address_digits, s->address_bits);
    } else if (s->low_bits[HTRANS] != 0 && s->jumping) {
        s->jumping = false;
        arrive(s, binary(s->address_digits, s->address_bits));
    }
}

static void take_line(scanner *s, const char *line, size_t length)
{
    uint8_t letter = (uint8_t)line[length - 1];
    if (*line == '#') {
        end_cycle(s);
    } else if (letter == HREADY) {
        s->low_bits[letter] = binary(line, 1);
    } else if (letter == HADDR && length - 3 <= sizeof s->address_digits) {
        s->address_bits = length - 3;
        memcpy(s->address_digits, line + 1, s->address_bits);
    } else if (letter == HTRANS || letter == HBURST || letter == HPROT) {
        s->low_bits[letter] = binary(line + 1, length - 3);
    }
}

int main(int argc, char **argv)
{
    static scanner s;
    static char text[BUFFER_BYTES];
    for (; s.count + 1 < argc && s.count < MOST; s.count++)
        s.functions[s.count].address = (uint32_t)strtoul(argv[s.count + 1], NULL, 16);
    for (size_t kept = 0; !feof(stdin) && !ferror(stdin);) {
        const char *stop = text + kept + fread(text + kept, 1, sizeof text - kept, stdin);
        const char *line = text;
        for (const char *end; (end = memchr(line, '\n', (size_t)(stop - line))); line = end + 1)
            take_line(&s, line, (size_t)(end - line));
        kept = (size_t)(stop - line);
        memmove(text, line, kept);
    }
    for (int i = 0; i < s.count; i++)
        printf("%lu %lu\n", s.functions[i].calls, s.functions[i].longest_cycles);
    return EXIT_SUCCESS;
}
