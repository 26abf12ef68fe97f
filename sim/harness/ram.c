/* SPDX-License-Identifier: Apache-2.0 */
/* The SoC's main RAM. */
#include "sim/harness/ram.h"

#include "sim/harness/fail.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "RAM is kept in the SoC's byte order");

uint8_t *ram_bytes(uint32_t *ram, uint32_t address, size_t size_bytes)
{
    uint32_t offset = address - RAM_BASE;
    if (offset >= RAM_BYTES || size_bytes > RAM_BYTES - offset)
        return NULL;
    return (uint8_t *)ram + offset;
}

static void read_at(int fd, const char *path, void *bytes, size_t size_bytes, off_t offset)
{
    ssize_t got = pread(fd, bytes, size_bytes, offset);
    if (got < 0)
        err(FAIL_BAD_INPUT, "%s", path);
    if ((size_t)got != size_bytes)
        errx(FAIL_BAD_INPUT, "%s: not a whole ELF file", path);
}

uint32_t *ram_load(const char *path, uint32_t *entry)
{
    uint32_t *ram = mmap(NULL, RAM_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (ram == MAP_FAILED)
        err(FAIL_TARGET, "cannot map the SoC's RAM");
    /* Clearing a huge page takes longer than a short run. */
    madvise(ram, RAM_BYTES, MADV_NOHUGEPAGE);

    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(FAIL_BAD_INPUT, "%s", path);
    Elf32_Ehdr header;
    read_at(fd, path, &header, sizeof header, 0);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS32 ||
        header.e_machine != EM_RISCV || header.e_type != ET_EXEC)
        errx(FAIL_BAD_INPUT, "%s: not a linked 32-bit RISC-V ELF file", path);

    for (off_t i = 0; i < header.e_phnum; i++) {
        Elf32_Phdr segment;
        read_at(fd, path, &segment, sizeof segment, header.e_phoff + i * header.e_phentsize);
        if (segment.p_type != PT_LOAD || segment.p_filesz == 0)
            continue;
        uint8_t *bytes = ram_bytes(ram, segment.p_paddr, segment.p_filesz);
        if (!bytes)
            errx(FAIL_BAD_INPUT, "%s: the segment at 0x%08x is outside RAM (0x%08x..0x%08x)", path,
                 segment.p_paddr, RAM_BASE, RAM_BASE + RAM_BYTES - 1);
        read_at(fd, path, bytes, segment.p_filesz, segment.p_offset);
    }
    close(fd);
#ifdef MODEL_FIXED_ENTRY
    if (header.e_entry != MODEL_FIXED_ENTRY)
        errx(FAIL_BAD_INPUT, "the image starts at 0x%08x, but this core always starts at 0x%08x",
             header.e_entry, MODEL_FIXED_ENTRY);
#endif
    *entry = header.e_entry;
    return ram;
}
