/* SPDX-License-Identifier: Apache-2.0 */
/* The call tracker's share in jumps that may change stacks. */
#pragma once

#include "host/timeline/tracker.h"

/* Gives up on every task's calls. */
void switching_forget_tasks(calls *c, uint64_t cycle);

/* A call of setjmp, which returns to `back`. */
void switching_add_mark(calls *c, uint32_t back);

/* A longjmp, if just one open frame can have set it up; otherwise another stack. */
void switching_take_jump(calls *c, const record *r);

/* A return from a trap, made at `here`. */
void switching_take_trap_return(calls *c, const record *r, const site *here);
