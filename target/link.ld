/* SPDX-License-Identifier: Apache-2.0 */
/* Lays firmware out in the reference SoC's RAM: code, data, heap, and the stack at the top. Put
 * -Wl,--defsym=__ram_size=N or --defsym=__stack_size=N before -T to change a size. */
OUTPUT_ARCH(riscv)
ENTRY(_start)

MEMORY
{
    ram : ORIGIN = 0x80000000, LENGTH = DEFINED(__ram_size) ? __ram_size : 64M
}

PHDRS
{
    text PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
    tls PT_TLS;
}

SECTIONS
{
    .text : {
        KEEP(*(.text.init.enter))
        *(.text .text.*)
    } >ram :text

    .rodata : {
        *(.rodata .rodata.* .srodata .srodata.*)
        *(.eh_frame .gcc_except_table .gcc_except_table.*)
    } >ram :text

    .init_array : ALIGN(4) {
        __bothinit_array_start = .; /* Later picolibc runs the two arrays as one. */
        __preinit_array_start = .;
        KEEP(*(.preinit_array))
        __preinit_array_end = .;
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        __init_array_end = .;
        __bothinit_array_end = .;
        __fini_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array))
        __fini_array_end = .;
    } >ram :text

    .data : ALIGN(16) {
        *(.data .data.* .got .got.*)
        __global_pointer$ = . + 0x800;
        *(.sdata .sdata.*)
    } >ram :data

    /* The one thread uses its variables in place. */
    .tdata : { *(.tdata .tdata.*) } >ram :data :tls
    .tbss : ALIGN(16) { *(.tbss .tbss.* .tcommon) } >ram :data :tls
    __tls_base = SIZEOF(.tdata) ? ADDR(.tdata) : ADDR(.tbss);

    /* .tbss takes no addresses of its own, so .bss leaves room for it. Start-up clears both, in
     * blocks of 16 bytes that may run on into the heap. */
    .bss (NOLOAD) : ALIGN(16) {
        . += SIZEOF(.tbss) + ALIGNOF(.tbss);
        *(.sbss .sbss.* .bss .bss.* COMMON)
        . = ALIGN(16);
        __bss_end = .;
    } >ram :data

    /* Nothing sets these, so they keep their values over a reset. */
    .noinit (NOLOAD) : ALIGN(16) {
        *(.noinit .noinit.*)
        . = ALIGN(16);
        __noinit_end = .;
    } >ram :data

    __bss_start = MIN(ADDR(.tbss), ADDR(.bss));
    __stack = ORIGIN(ram) + LENGTH(ram);
    __heap_start = __noinit_end;
    __heap_end = __stack - (DEFINED(__stack_size) ? __stack_size : LENGTH(ram) / 8);
    ASSERT(__heap_start <= __heap_end, "the firmware leaves no room in RAM for its stack")
}
