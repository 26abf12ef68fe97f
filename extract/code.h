/* SPDX-License-Identifier: Apache-2.0 */
/* An image's functions, and every instruction in it that can break the flow of control. */
#pragma once

#include "extract/image.h"

#define CODE_NONE UINT32_MAX

typedef enum {
    TRANSFER_BRANCH,   /* To `target`, or on to `next`. */
    TRANSFER_JUMP,     /* To `target`; into another function, it is a tail call. */
    TRANSFER_INDIRECT, /* Through a register: a jump table, or a tail call. */
    TRANSFER_CALL, /* To `target`, or through a register; it returns to `next`, or into `table`. */
    TRANSFER_RETURN,      /* Through a link register. */
    TRANSFER_TRAP_RETURN, /* mret and its kin. */
    TRANSFER_TRAP,        /* ecall and its kin; the handler may resume at `next`. */
} transfer_kind;

typedef struct {
    uint32_t address;  /* Of the instruction. */
    uint32_t last;     /* Of the last instruction that runs before the break: a delay slot. */
    uint32_t next;     /* Where control goes on if it is not taken, or when a call returns. */
    uint32_t target;   /* Where the code fixes it (auipc and jalr too), else CODE_NONE. */
    uint32_t function; /* Index of the function that holds it, or CODE_NONE. */
    transfer_kind kind;
    bool conditional;
    bool by_table; /* A call of a Thumb-1 switch helper, or its return: to a case, not to `next`. */
    const uint32_t *table; /* Every target of a jump table that was resolved. */
    uint32_t table_count;
} code_transfer;

typedef struct {
    uint32_t first;
    uint32_t end; /* Exclusive. */
} code_range;

/* One for each distinct entry address: aliases and folded functions share it. */
typedef struct {
    const char *name; /* As results show it. */
    uint32_t entry;
    const code_range *ranges; /* Its body first, then cold parts. */
    uint32_t range_count;
    bool address_taken;     /* Data or code may hold its address. Errs towards true. */
    uint32_t falls_in_from; /* The instruction that can run on into the entry, or CODE_NONE. */
} code_function;

typedef struct {
    const code_function *functions; /* Sorted by entry. */
    uint32_t function_count;
    const code_transfer *transfers; /* Sorted by address; all executable sections. */
    uint32_t transfer_count;
} code;

/* Decodes the image on first use. The image owns the result. */
const code *code_of(image *img, GError **error);

/* The index of the function that holds an address (the innermost, if several do), or CODE_NONE. */
uint32_t code_function_at(const code *c, uint32_t address);

/* The transfer whose `last` is this address, or NULL. */
const code_transfer *code_transfer_at(const code *c, uint32_t last);

/* Whether a function may take up another stack or frame: longjmp, a context switch. */
bool code_switches_stack(const code *c, uint32_t function);

bool code_starts_instruction(const code *c, uint32_t address);

/* Whether control may come back from a call or a trap. */
bool code_call_returns(const code *c, const code_transfer *call);
