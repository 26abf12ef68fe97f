/* SPDX-License-Identifier: Apache-2.0 */
/* DWARF as flat tables, which is how it comes from the process that reads it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define DWARF_NO_ADDRESS UINT32_MAX

enum {
    ENTRY_EXTERNAL = 1 << 0,
    ENTRY_DECLARATION = 1 << 1,
    ENTRY_HAS_VALUE = 1 << 2,
    ENTRY_CONSTANT = 1 << 3,  /* The compiler knew its value. */
    ENTRY_IN_FRAME = 1 << 4,  /* Its places are left to DWARF_PLACES. */
    ENTRY_VARYING = 1 << 5,   /* A bound or an offset that is computed at run time. */
    ENTRY_SKELETON = 1 << 6,  /* A unit whose entries are in a .dwo file. */
    ENTRY_OPTIMISED = 1 << 7, /* A function that lists its calls, which Clang's do not at -O0. */
};

/* Entries stand in the order of a walk: children follow their parent, up to its `end`. Entry 0
 * holds the units, and as a reference means none. Texts are offsets, and 0 is none. */
typedef struct {
    /* An enumerator's value, a member's offset in bits, a subrange's count, a scalar's encoding, or
     * the address at which code is entered (0 if it was discarded). */
    uint64_t value;
    uint32_t key; /* Finds it again in the file. */
    uint32_t parent, end;
    uint32_t type, origin; /* `origin` is the entry that this one completes or copies. */
    uint32_t name, linkage_name;
    uint32_t file, line; /* Of its declaration; of an inlined copy, its call; a unit's source. */
    uint32_t size_bytes;
    uint32_t first_place, place_count;
    uint16_t column, width_bits;
    uint16_t tag, flags;
} dwarf_entry;

typedef enum {
    PLACE_CODE,       /* Only `first` and `end`: a range of a function or a block. */
    PLACE_ADDRESS,    /* At `number`. */
    PLACE_FLAG,       /* A byte at `number` holds n, for the value n * scale + bias. */
    PLACE_FRAME_BASE, /* At the function's frame base + number. */
    PLACE_CFA,
    PLACE_INDIRECT, /* At register `base` + number. */
    PLACE_REGISTER, /* In register `base`. */
    PLACE_THREAD,
    PLACE_COMPUTED,
} place_kind;

/* Where some bytes of a variable are, while the code in [first, end) runs. */
typedef struct {
    uint64_t scale, bias;
    uint32_t first, end;
    uint32_t offset_bytes, size_bytes; /* A size of 0 is all of it. */
    uint32_t number;
    uint16_t base;
    uint8_t kind;
    uint8_t unlinked; /* The linker gave it 0 or -1, as it does to what it discards. */
} dwarf_place;

enum {
    ROW_STATEMENT = 1 << 0,
    ROW_SEQUENCE_END = 1 << 1,
    ROW_MARKED = 1 << 2, /* Its compiler flags just the start of each statement. */
    ROW_CLANG = 1 << 3,  /* From Clang, which tells by ENTRY_OPTIMISED what it optimised. */
    ROW_UNOPTIMISED = 1 << 4,
    ROW_SCALAR = 1 << 5, /* Its compiler's options rule out vectorised loops. */
    ROW_ASSEMBLY = 1 << 6,
    ROW_AFTER_MARK = 1 << 7, /* From GCC, at the address of a statement's row before it. */
    ROW_CXX = 1 << 8,        /* From GCC's compiler of C++. */
    ROW_BRANCHES = 1 << 9,   /* From -Og, which turns no branch into arithmetic. */
};

typedef struct {
    uint32_t address;
    uint32_t file, line;
    uint16_t column, flags;
} dwarf_row;

typedef enum {
    /* Every entry of use but members, with its ranges or static places; and the lines, unless they
     * are damaged. */
    DWARF_ENTRIES,
    DWARF_MEMBERS, /* For each key asked: a record and its members, each with its type's key. */
    DWARF_LINES,
    DWARF_PLACES,  /* For each key asked: an entry with its places, or with its frame base. */
    DWARF_FRAMES,  /* For each pair of addresses asked: the places of the CFA between them. */
    DWARF_SOURCES, /* Entries with the tags below. */
} dwarf_part;

enum {
    SOURCES_SUM = 1, /* `name` is the MD5 sum of `file`, in hexadecimal. */
    SOURCES_MACROS,  /* The unit `file` saw the definitions in `size_bytes` of texts from `name`. */
    SOURCES_NO_MACROS,   /* The unit `file` has recorded none that can be read. */
    SOURCES_LOST_MACROS, /* The linker has discarded some of its lists. */
};

typedef struct {
    dwarf_part part;
    const uint32_t *words;
    uint32_t word_count;
} dwarf_request;

/* The reader writes each table in this order, and then the size of each as a uint64_t. */
enum {
    TABLE_OF_ENTRIES,
    TABLE_OF_PLACES,
    TABLE_OF_ROWS,
    TABLE_OF_TEXTS,
    TABLE_COUNT
};
