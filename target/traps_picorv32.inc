/* SPDX-License-Identifier: Apache-2.0 */
/* For crt0.S: interrupts on PicoRV32, which has instructions of its own for them. Its lines are
 * numbered as mie's bits. Handlers are ordinary functions, and any fault halts the core. */

    .macro start_interrupts
    li t0, ~SOC_MIE_EXTERNAL
    .insn r 0x0B, 0, SOC_MASKIRQ, zero, t0, zero
    .endm

    .macro stop_interrupts
    li t0, -1
    .insn r 0x0B, 0, SOC_MASKIRQ, zero, t0, zero
    .endm

    .macro leave_handler
    ret
    .endm

    .macro install_vectors
    .endm

    .macro trap_functions
function soc_no_handler
    ebreak
end soc_no_handler

function soc_decline_trap
    ebreak
end soc_decline_trap
    .endm

    .macro serve line, handler
    .insn r 0x0B, 0, SOC_GETQ, t0, x1, zero
    srli t0, t0, \line
    andi t0, t0, 1
    beqz t0, 1f
    call \handler
1:
    .endm

    .macro vectors
function soc_vectors
    addi sp, sp, -64
    each sw, t0, t1, CALLER_SAVED
    serve 11, soc_external_handler
    serve 3, soc_software_handler
    serve 7, soc_timer_handler
    each lw, t0, t1, CALLER_SAVED
    addi sp, sp, 64
    .insn r 0x0B, 0, SOC_RETIRQ, zero, zero, zero
end soc_vectors
    .endm
