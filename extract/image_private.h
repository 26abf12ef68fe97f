/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of an image, for extract/ alone. */
#pragma once

#include "extract/isa.h"

typedef struct {
    uint32_t address;
    uint32_t size_bytes;
    const uint8_t *bytes;
    bool executable;
    bool writable;
    bool unset; /* It has no bytes, and start-up code does not clear it. */
} image_section;

typedef enum {
    SYMBOL_FUNCTION,
    SYMBOL_LABEL, /* Without a type. */
    SYMBOL_OBJECT,
    SYMBOL_CODE_FOLLOWS, /* The mapping symbols. */
    SYMBOL_DATA_FOLLOWS,
} symbol_kind;

typedef enum {
    BINDING_GLOBAL,
    BINDING_WEAK,
    BINDING_LOCAL,
} symbol_binding;

typedef struct {
    const char *name;
    const char *file; /* The source of a local symbol, or NULL. */
    uint32_t address;
    uint32_t size_bytes;
    symbol_kind kind;
    symbol_binding binding;
    bool in_code; /* It lies inside an executable section. */
} symbol;

typedef struct debug_info debug_info;
typedef struct code_store code_store;

struct image {
    char *name;
    GBytes *bytes;
    struct timespec written; /* Of its file; zeros if that is not known. */
    const isa *isa;
    uint32_t entry;
    GArray *segments; /* Of image_segment. */
    GArray *sections; /* Of image_section: those that are loaded from the file, by address. */
    GHashTable *thread_locals; /* Their symbols' names. */
    GArray *zeroed;            /* The same, without bytes: those that the file does not hold. */
    GArray *symbols;           /* Of symbol, by address, then kind, binding and name. */
    GStringChunk *strings;
    GPtrArray *header_folders; /* Of texts in `strings`. */
    GPtrArray *linked_files;   /* The same: what the symbol table calls each input. */
    bool has_dwarf;
    bool has_macros;
    bool zstd_dwarf;
    bool links_dwarf;           /* It names another file that holds debug information. */
    GHashTable **named_symbols; /* From a name to its most visible symbol; set on first use. */

    /* Made on first use, under the lock. */
    GRecMutex lock;
    code_store *code;
    debug_info *debug;
    GHashTable *shown_symbols; /* From a symbol to its name in the source. */
    GHashTable *frame_sizes;   /* From a function's index to a GArray of its sizes. */
};

/* Sets an error that begins with the image's name, and returns false. */
G_GNUC_PRINTF(3, 4) bool image_fail(const image *img, GError **error, const char *format, ...);

/* Replaces whatever is not printable UTF-8. */
void image_clean_text(char *text);

/* Copies text from the file into the image: printable UTF-8, of at most 4,096 bytes. */
const char *image_keep_text(image *img, const char *text);

/* The section that holds an address, or NULL. */
const image_section *image_section_at(const image *img, uint32_t address);

/* The same, among the zeroed sections too. */
const image_section *image_memory_at(const image *img, uint32_t address);

/* A symbol's name as the source has it: demangled, and without the compiler's suffix. */
const char *image_source_name(image *img, const symbol *sym);

/* Reads up to 8 bytes, in the image's byte order, from a section that is not plain writable data.
 * Gives the low 32 bits. */
bool image_read_constant(const image *img, uint32_t address, uint32_t size_bytes, uint32_t *value);

/* Of `count` items sorted by a uint32_t at `keys`, `stride` bytes apart: how many are below `key`.
 */
static inline uint32_t count_below(const void *keys, size_t stride, uint32_t count, uint64_t key)
{
    uint32_t low = 0;
    while (low < count) {
        uint32_t middle = low + (count - low) / 2;
        if (*(const uint32_t *)((const char *)keys + middle * stride) < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define COUNT_BELOW(items, count, member, key)                                                     \
    ((count) ? count_below(&(items)->member, sizeof *(items), (count), (key)) : 0)
#define ITEMS(array, type) ((type *)(void *)(array)->data)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Sorts anything that starts with a uint32_t. */
static inline int compare_words(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}
