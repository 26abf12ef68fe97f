/* SPDX-License-Identifier: Apache-2.0 */
/* DWARF as a flat run of rows. libdwarf can crash or hang on a damaged file, so the writers below
 * run in a process of their own. They use no GLib, whose locks another thread may have held at the
 * fork, and they leave memory to the process's end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define ROW_NONE UINT32_MAX

typedef enum {
    ROW_TEXT,         /* `number` bytes follow, the last a NUL. Texts are numbered from 0. */
    ROW_LINE,         /* address, number, file */
    ROW_SEQUENCE_END, /* address */
    ROW_FUNCTION,     /* address (or none), name, file, unit; `number` is 1 if it is external. */
    ROW_INLINED,      /* The same, for a copy inside the last ROW_FUNCTION with code. */
    ROW_END,
} row_kind;

typedef struct {
    uint32_t kind;
    uint32_t address;
    uint32_t number;
    uint32_t name, file, unit; /* Texts, or ROW_NONE. */
} dwarf_row;

typedef enum {
    ROWS_OF_LINES,
    ROWS_OF_FUNCTIONS,
} dwarf_part;

/* Writes one part of the ELF file at `fd`, and ROW_END unless it is absent or damaged. */
void dwarf_rows_write(int fd, dwarf_part part, FILE *out);

/* A unit's files: those of index `first_index` on are the texts from `first_text` on. */
typedef struct {
    uint32_t first_index;
    uint32_t first_text;
    uint32_t count;
} dwarf_files;

static inline uint32_t dwarf_file_text(const dwarf_files *files, uint64_t index)
{
    uint64_t place = index - files->first_index;
    return place < files->count ? files->first_text + (uint32_t)place : ROW_NONE;
}

typedef struct {
    const uint8_t *bytes;
    size_t size_bytes;
    bool big_endian;
} line_section;

bool line_section_read(int fd, line_section *section);

/* Writes the rows of the line program at `offset`. */
bool line_program_write(const line_section *section, uint64_t offset, dwarf_files *files,
                        FILE *out);
