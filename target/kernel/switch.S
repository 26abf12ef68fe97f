/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's traps. Each saves the task on its own stack, lets kernel.c choose, and resumes
 * kernel_current. */
#define FRAME_BYTES 128
#define FRAME_PC 0
#define FRAME_STATUS 8

    .option arch, +zicsr

    .macro registers operation
    .irp n, 1,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \operation x\n, 4 * \n(sp)
    .endr
    .endm

    .macro trap name, action
    .globl \name
    .type \name, @function
\name:
    addi sp, sp, -FRAME_BYTES
    registers sw
    csrr t0, mepc
    sw t0, FRAME_PC(sp)
    csrr t0, mstatus
    sw t0, FRAME_STATUS(sp)
    lw t0, kernel_current
    sw sp, 0(t0)
    mv a0, sp
    call \action
    j kernel_resume
    .size \name, . - \name
    .endm

    .text
    trap soc_timer_handler, kernel_on_timer
    trap soc_software_handler, kernel_on_software
    trap soc_exception_handler, kernel_on_exception

    .type kernel_resume, @function
kernel_resume:
    lw t0, kernel_current
    lw sp, 0(t0)
    lw t0, FRAME_PC(sp)
    csrw mepc, t0
    lw t0, FRAME_STATUS(sp)
    csrw mstatus, t0
    registers lw
    addi sp, sp, FRAME_BYTES
    mret
    .size kernel_resume, . - kernel_resume
