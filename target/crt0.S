/* SPDX-License-Identifier: Apache-2.0 */
/* Start-up, exit and trap entry for the reference SoC. It touches only what QEMU's virt has too.
 * What differs from core to core is in traps_*.inc, as macros. */
#include "soc.h"

#define CALLER_SAVED ra, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7

    .option arch, +zicsr

    .macro function name, binding=globl
    .\binding \name
    .type \name, @function
\name:
    .endm

    .macro end name
    .size \name, . - \name
    .endm

    /* Applies lw or sw to each register in turn, from 0(sp) up. */
    .macro each operation, registers:vararg
    .set .Loffset, 0
    .irp register, \registers
    \operation \register, .Loffset(sp)
    .set .Loffset, .Loffset + 4
    .endr
    .endm

#ifdef SOC_PICORV32
#include "traps_picorv32.inc"
#else
#include "traps_csr.inc"
#endif

    .section .text.init.enter, "ax", @progbits
#ifdef SOC_FIXED_VECTOR
    .option push
    .option norelax
    .option norvc
function _start
    j soc_start
end _start
    .skip SOC_FIXED_VECTOR - 0x80000004
    .option pop
    vectors
#define _start soc_start
#endif

function _start
    .option push
    .option norelax
    la gp, __global_pointer$
    .option pop
    la sp, __stack
    la tp, __tls_base

    la t0, __bss_start
    la t1, __bss_end
1:  sw zero, 0(t0)
    sw zero, 4(t0)
    sw zero, 8(t0)
    sw zero, 12(t0)
    addi t0, t0, 16
    bltu t0, t1, 1b

    install_vectors
    li t0, SOC_PLIC_PRIORITY(SOC_SOURCE_LOAD)
    li t1, 1
    sw t1, 0(t0)
    li t0, SOC_PLIC_ENABLE
    li t1, 1 << SOC_SOURCE_LOAD
    sw t1, 0(t0)
    start_interrupts

    call __libc_init_array
    li a0, 0
    la a1, .Lno_arguments
    call main
    call exit
end _start

    .text
function _exit, weak
    stop_interrupts
    li t0, SOC_FINISHER_PASS
    beqz a0, 1f
    slli a0, a0, 16
    li t0, SOC_FINISHER_FAIL
    or t0, t0, a0
1:  li t1, SOC_FINISHER
    sw t0, 0(t1)
2:  j 2b
end _exit

#ifndef SOC_FIXED_VECTOR
    vectors
#endif
    trap_functions

    .weak soc_exception_handler, soc_software_handler, soc_timer_handler, soc_device_handler
    .set soc_exception_handler, soc_no_handler
    .set soc_software_handler, soc_no_handler
    .set soc_timer_handler, soc_no_handler
    .set soc_device_handler, soc_decline_trap

/* Serves one source. The load only counts, and saves two registers to do so. */
function soc_external_handler, weak
    addi sp, sp, -80
    sw t0, 64(sp)
    sw t1, 68(sp)
    li t0, SOC_PLIC_CLAIM
    lw t1, 0(t0)
    sw t1, 72(sp)
    addi t0, t1, -SOC_SOURCE_LOAD
    bnez t0, 2f
    lui t0, %hi(soc_load_interrupts)
    lw t1, %lo(soc_load_interrupts)(t0)
    addi t1, t1, 1
    sw t1, %lo(soc_load_interrupts)(t0)
1:  li t0, SOC_PLIC_CLAIM
    lw t1, 72(sp)
    sw t1, 0(t0)
    lw t0, 64(sp)
    lw t1, 68(sp)
    addi sp, sp, 80
    leave_handler
2:  beqz t1, 1b
    each sw, CALLER_SAVED
    mv a0, t1
    call soc_device_handler
    each lw, CALLER_SAVED
    j 1b
end soc_external_handler

    .section .sbss, "aw", @nobits
    .balign 4
    .globl soc_load_interrupts
    .type soc_load_interrupts, @object
soc_load_interrupts:
    .zero 4
end soc_load_interrupts
.Lno_arguments:
    .zero 4
