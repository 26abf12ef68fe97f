/* SPDX-License-Identifier: Apache-2.0 */
/* The reference SoC's registers, and the trap handlers that firmware may define. For C and
 * assembly. QEMU's virt machine has all but the control and DMA blocks. */
#ifndef BYSTANDER_SOC_H
#define BYSTANDER_SOC_H

#define SOC_FINISHER 0x00100000
#define SOC_FINISHER_PASS 0x5555
#define SOC_FINISHER_FAIL 0x3333 /* With the exit code in the upper half. */

/* The settings. Writing SOC_CACHE or SOC_CACHE_SEED empties the cache. */
#define SOC_PIPELINE 0x00102000
#define SOC_CACHE 0x00102004
#define SOC_CACHE_SEED 0x00102008
#define SOC_WAIT_STATES 0x0010200C
#define SOC_INTERRUPTS 0x00102010
#define SOC_CLOCK_HZ 0x00102014 /* Read-only. */

/* Writing SOC_DMA_WORDS starts a copy. Writing SOC_DMA_STATUS clears DONE and FAILED. */
#define SOC_DMA_SOURCE 0x00103000
#define SOC_DMA_DESTINATION 0x00103004
#define SOC_DMA_WORDS 0x00103008
#define SOC_DMA_STATUS 0x0010300C
#define SOC_DMA_BUSY 1
#define SOC_DMA_DONE 2
#define SOC_DMA_FAILED 4

/* The observer's bus slave, if it has monitors: see on_chip.h. It raises SOC_SOURCE_SPARE. */
#define SOC_OBSERVER 0x00110000

#define SOC_MSIP 0x02000000
#define SOC_MTIMECMP 0x02004000
#define SOC_MTIME 0x0200BFF8

#define SOC_PLIC_PRIORITY(source) (0x0C000000 + 4 * (source))
#define SOC_PLIC_PENDING 0x0C001000
#define SOC_PLIC_ENABLE 0x0C002000
#define SOC_PLIC_THRESHOLD 0x0C200000
#define SOC_PLIC_CLAIM 0x0C200004
#define SOC_SOURCE_UART 10
#define SOC_SOURCE_LOAD 12
#define SOC_SOURCE_DMA 13
#define SOC_SOURCE_SPARE 14

/* Byte registers. */
#define SOC_UART_DATA 0x10000000
#define SOC_UART_STATUS 0x10000005
#define SOC_UART_READY 0x20

#define SOC_MSTATUS_MIE 0x008
#define SOC_MIE_SOFTWARE 0x008
#define SOC_MIE_TIMER 0x080
#define SOC_MIE_EXTERNAL 0x800

/* The flags of a platform with another core define SOC_PICORV32 or SOC_VEXRISCV. */
#if defined(SOC_PICORV32) || defined(SOC_VEXRISCV)
#define SOC_FIXED_VECTOR 0x80000010
#endif

/* The function codes of PicoRV32's own instructions. */
#define SOC_GETQ 0
#define SOC_RETIRQ 2
#define SOC_MASKIRQ 3

#ifndef __ASSEMBLER__

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The register at an address above, as an lvalue. */
#define SOC_REG(address) (*(volatile uint32_t *)(address))
#define SOC_REG8(address) (*(volatile uint8_t *)(address))

/* GCC's assembler needs Zicsr named, and its libraries are found only when -march does not. */
#ifdef __clang__
#define SOC_ZICSR(text) text
#else
#define SOC_ZICSR(text) ".option push\n.option arch, +zicsr\n" text "\n.option pop"
#endif

/* Each is one instruction. csr is a bare name, such as mcycle. */
#define SOC_CSR_READ(csr)                                                                          \
    __extension__({                                                                                \
        uint32_t soc_value;                                                                        \
        __asm__ volatile(SOC_ZICSR("csrr %0, " #csr) : "=r"(soc_value));                           \
        soc_value;                                                                                 \
    })
#define SOC_CSR_CHANGE(operation, csr, value)                                                      \
    __asm__ volatile(SOC_ZICSR(#operation " " #csr ", %0") : : "r"(value) : "memory")
#define SOC_CSR_WRITE(csr, value) SOC_CSR_CHANGE(csrw, csr, value)
#define SOC_CSR_SET(csr, bits) SOC_CSR_CHANGE(csrs, csr, bits)
#define SOC_CSR_CLEAR(csr, bits) SOC_CSR_CHANGE(csrc, csr, bits)

/* Defining one of these installs it. The vector table jumps straight to it, so write SOC_HANDLER
 * before the definition too. A trap whose handler is not defined is reported as having none. */
#if defined(__riscv) && !defined(SOC_PICORV32)
#define SOC_HANDLER __attribute__((interrupt("machine")))
#else
#define SOC_HANDLER
#endif
SOC_HANDLER void soc_exception_handler(void);
SOC_HANDLER void soc_software_handler(void);
SOC_HANDLER void soc_timer_handler(void);

/* An ordinary function, called between claim and completion for each source but the load. */
void soc_device_handler(uint32_t source);

/* For a handler that cannot deal with its trap. Once the handler returns, the trap happens again
 * and is reported as having no handler. Two instructions. */
void soc_decline_trap(void);

/* How many load interrupts have been handled. */
extern volatile uint32_t soc_load_interrupts;

#ifdef __riscv
/* Enables just the interrupts in `lines`, a set of SOC_MIE bits, on any platform's core. Returns
 * the set that was enabled. At most three instructions; interrupts may call it. */
static inline uint32_t soc_select_interrupts(uint32_t lines)
{
    uint32_t before = 0;
#ifdef SOC_PICORV32
    __asm__ volatile(".insn r 0x0B, 0, %2, %0, %1, zero"
                     : "=r"(before)
                     : "r"(~lines), "i"(SOC_MASKIRQ)
                     : "memory");
    return ~before;
#else
    __asm__ volatile(SOC_ZICSR("csrrw %0, mie, %1") : "=r"(before) : "r"(lines) : "memory");
    return before;
#endif
}
#endif

/* Reads mtime. It repeats once if the low word wraps meanwhile. Interrupts may call it. */
static inline uint64_t soc_time(void)
{
    uint32_t high = SOC_REG(SOC_MTIME + 4);
    uint32_t low = SOC_REG(SOC_MTIME);
    if (SOC_REG(SOC_MTIME + 4) != high) {
        high = SOC_REG(SOC_MTIME + 4);
        low = SOC_REG(SOC_MTIME);
    }
    return (uint64_t)high << 32 | low;
}

/* Makes the timer interrupt pending from this mtime on. Three stores; interrupts may call it. */
static inline void soc_set_timer(uint64_t mtime)
{
    SOC_REG(SOC_MTIMECMP + 4) = UINT32_MAX;
    SOC_REG(SOC_MTIMECMP) = (uint32_t)mtime;
    SOC_REG(SOC_MTIMECMP + 4) = (uint32_t)(mtime >> 32);
}

#ifdef __cplusplus
}
#endif

#endif
#endif
