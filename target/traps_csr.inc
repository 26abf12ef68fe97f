/* SPDX-License-Identifier: Apache-2.0 */
/* For crt0.S: traps on a core with RISC-V's machine mode. */
#define MTVEC_VECTORED 1
#define CAUSE_TIMER 7
#define VEXRISCV_EXTERNAL_MASK 0xBC0

    .macro start_interrupts
    li t0, SOC_MIE_EXTERNAL
    csrw mie, t0
    csrsi mstatus, SOC_MSTATUS_MIE
    .endm

    .macro stop_interrupts
    csrci mstatus, SOC_MSTATUS_MIE
    .endm

    .macro leave_handler
    mret
    .endm

    .macro trap_functions
/* With mtvec outside RAM, the same trap is taken again and the SoC reports it. No register or
 * stack is needed, so this works whatever went wrong. */
function soc_no_handler
    csrw mtvec, zero
    mret
end soc_no_handler

function soc_decline_trap
    csrw mtvec, zero
    ret
end soc_decline_trap
    .endm

#ifdef SOC_VEXRISCV

    .macro install_vectors
    la t0, soc_vectors
    csrw mtvec, t0
    csrwi VEXRISCV_EXTERNAL_MASK, 1
    .endm

    .macro go_to handler
    lw t0, 0(sp)
    addi sp, sp, 16
    j \handler
    .endm

    /* VexRiscv has no vectored mode and no mscratch, so this needs a stack. */
    .macro vectors
function soc_vectors
    addi sp, sp, -16
    sw t0, 0(sp)
    csrr t0, mcause
    bgez t0, 3f
    andi t0, t0, 15
    addi t0, t0, -CAUSE_TIMER
    bltz t0, 2f
    beqz t0, 1f
    go_to soc_external_handler
1:  go_to soc_timer_handler
2:  go_to soc_software_handler
3:  go_to soc_exception_handler
end soc_vectors
    .endm

#else

    .macro install_vectors
    la t0, soc_vectors + MTVEC_VECTORED
    csrw mtvec, t0
    .endm

    .macro vectors
    .balign 4
    .option push
    .option norvc
    .option norelax
function soc_vectors
    j soc_exception_handler
    .rept 2
    j soc_no_handler
    .endr
    j soc_software_handler
    .rept 3
    j soc_no_handler
    .endr
    j soc_timer_handler
    .rept 3
    j soc_no_handler
    .endr
    j soc_external_handler
end soc_vectors
    .option pop
    .endm

#endif
