/* SPDX-License-Identifier: Apache-2.0 */
/* A linked firmware image: its segments, symbols and source lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Every error of extract/ is bad input. */
#define EXTRACT_ERROR (g_quark_from_static_string("bystander-extract-error"))

typedef struct image image;

typedef struct {
    uint32_t load_address;
    GBytes *bytes;       /* What the file holds. */
    uint32_t size_bytes; /* In memory, at load_address. */
} image_segment;

/* Refuses files that are missing, not ELF, relocatable, stripped or of an unknown ISA. DWARF is
 * read only when something asks for it. `name` stands for the file in messages. */
G_GNUC_WARN_UNUSED_RESULT image *image_load(const char *path, GError **error);
G_GNUC_WARN_UNUSED_RESULT image *image_from_bytes(GBytes *bytes, const char *name, GError **error);
void image_free(image *img);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(image, image_free)

const char *image_name(const image *img);

/* Names a folder of headers that DWARF does not. Call it before any selector is resolved. */
void image_add_header_folder(image *img, const char *folder);
GBytes *image_bytes(const image *img);
const char *image_isa(const image *img); /* "rv32", "rv64", "sparcv8" or "thumb". */
uint32_t image_entry(const image *img);
const image_segment *image_segments(const image *img, size_t *count);

/* Fails for a file that names functions but lacks their code (objcopy --only-keep-debug). Such an
 * image has entries and no transfers: check before running it or reading a trace with it. */
bool image_check_code(const image *img, GError **error);

/* Finds a symbol by its exact name, a global one before a static. `size_bytes` may be NULL. */
bool image_symbol(const image *img, const char *name, uint32_t *address, uint32_t *size_bytes);

bool image_is_big_endian(const image *img);

/* Copies what memory holds once start-up code has run: constants, initial values, and zeros for
 * .bss. Fails if any byte lies in no section, or in one such as .noinit that nothing sets. */
bool image_read_initial(const image *img, uint32_t address, uint32_t size_bytes, uint8_t *bytes);

/* The variable or function that holds an address, or a label just there; else NULL. The image owns
 * the name. A Thumb function's pointer has offset 0. */
const char *image_symbol_at(image *img, uint32_t address, uint32_t *offset_bytes);

/* "control (adc.c:42)", or as much of that as is known. The caller owns the result. */
char *image_describe(image *img, uint32_t address);
