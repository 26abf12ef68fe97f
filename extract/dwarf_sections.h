/* SPDX-License-Identifier: Apache-2.0 */
/* The sections of an image that hold DWARF, uncompressed, and in place where they were plain. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DWARF_MOST_SECTIONS 32

typedef struct {
    char name[32]; /* As when it is not compressed. */
    uint8_t *bytes;
    uint64_t size_bytes, address;
} dwarf_section;

typedef struct {
    dwarf_section all[DWARF_MOST_SECTIONS]; /* The first is empty, as in ELF. */
    size_t count;
    uint64_t total_bytes;
    uint8_t pointer_bytes;
    bool big_endian;
} dwarf_sections;

/* May change the image. Leaves out what libelf cannot uncompress. */
bool sections_read(dwarf_sections *s, void *elf_file, size_t size_bytes);

/* NULL if there is none. */
const dwarf_section *sections_find(const dwarf_sections *s, const char *name);
