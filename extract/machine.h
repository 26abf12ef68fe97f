/* SPDX-License-Identifier: Apache-2.0 */
/* Works out a core's registers, from the instructions that it ran and what they loaded. */
#pragma once

#include "extract/code.h"

/* Registers have their DWARF numbers. After them come a zero, and mscratch or SPARC's Y. */
enum {
    MACHINE_STACK = 2, /* On RISC-V. */
    MACHINE_REGISTERS = 34,
};

typedef struct {
    uint32_t value[MACHINE_REGISTERS]; /* The last that was known. */
    uint64_t known;
    uint64_t guessed; /* Those of the known that are all off by one amount, which is not. */
    uint32_t guess;   /* Tells one such amount from the next. */
} machine_registers;

typedef struct {
    uint32_t address;
    uint32_t next;
    uint32_t function;    /* Or CODE_NONE. */
    uint32_t offset;      /* Of an access: the constant in its address. */
    uint8_t access_bytes; /* Of a load or a store; else 0. */
    uint8_t condition;    /* In an IT block: 2 plus its code, so bit 0 negates it. Else 0. */
    bool stores;
    bool swaps;     /* It loads, and then stores. */
    bool optional;  /* It may not run, or its access may not show, and no register tells. */
    bool transfers; /* Control may break after it. */
    bool calls;
    bool returns; /* From a function or a trap. */
    bool ends_trap;
    bool moves_stack; /* It computes the stack pointer from itself. */
    bool
        plain; /* It only computes a register, not the stack pointer, and is no function's entry. */
} machine_step;

typedef struct machine machine;

/* Borrows both. No register is known at first. */
machine *machine_new(const image *img, const code *c);
void machine_free(machine *m);
void machine_forget(machine *m);
const machine_registers *machine_state(const machine *m);
uint32_t machine_stack(const machine *m); /* The number of the stack pointer. */

/* The instruction at an address, or NULL where the image has none. The machine owns it. */
const machine_step *machine_step_at(machine *m, uint32_t address);

/* Where control goes after a branch or a jump that has not run yet, if the registers tell;
 * else the next instruction. */
uint32_t machine_successor(const machine *m, const machine_step *step);

/* Whether an instruction sets a register that a later load or store uses. */
bool machine_feeds(const machine_step *step, const machine_step *access);

/* Whether the registers tell which way a branch goes. */
bool machine_decides(const machine *m, const machine_step *step);

/* Of a load or a store: the register that it moves and, if the result is true, its address. */
bool machine_operands(const machine *m, const machine_step *step, uint32_t *address,
                      uint32_t *number);

void machine_set(machine *m, uint32_t number, bool known, uint32_t value);

/* Runs an instruction whose access, if it makes one, is not seen. */
void machine_run(machine *m, const machine_step *step);

/* Runs plain instructions from this one on, within its function and up to `end`, while nothing is
 * guessed. Returns the first that it has not run. */
const machine_step *machine_run_plain(machine *m, const machine_step *step, uint32_t end);

/* Goes past an optional instruction, of which no sign was seen. */
void machine_pass(machine *m, const machine_step *step, bool accesses_show);

/* From now on, a stack pointer that is moved by an unknown amount, as by alloca, gets a guess.
 * The next access that depends on the guess corrects it. */
void machine_guess_stack(machine *m);

/* Whether a guess has been corrected since the last call, and by how much. */
bool machine_take_correction(machine *m, uint32_t *bytes);

/* Adds to the registers that were guessed or, unless `sure`, makes them unknown. */
void machine_correct(machine_registers *r, bool sure, uint32_t bytes);

/* Enters a trap's handler. */
void machine_trap(machine *m);

/* Runs the word, or less, of an access that follows its first `done_bytes`, and that moved `value`
 * at `address`. Returns false if the registers say otherwise. */
bool machine_access(machine *m, const machine_step *step, uint32_t done_bytes, uint32_t address,
                    uint32_t value);

/* The same for a load whose core read the whole word at `address`. */
bool machine_load_from_word(machine *m, const machine_step *step, uint32_t address, uint32_t word);

static inline bool machine_read(const machine_registers *registers, uint32_t number,
                                uint32_t *value)
{
    if (number >= MACHINE_REGISTERS || (registers->known >> number & 1) == 0)
        return false;
    *value = registers->value[number];
    return true;
}
