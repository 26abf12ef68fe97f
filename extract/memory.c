/* SPDX-License-Identifier: Apache-2.0 */
/* What an image says of an address: its first contents, and its name. */
#include "extract/code_private.h"

#include <string.h>

/* Labels and mapping symbols may lie between an address and the symbol that holds it. */
#define MAX_SYMBOLS_PASSED 256

bool image_is_big_endian(const image *img)
{
    return img->isa->big_endian;
}

const image_section *image_memory_at(const image *img, uint32_t address)
{
    const image_section *section = image_section_at(img, address);
    for (uint32_t i = 0; !section && i < img->zeroed->len; i++) {
        const image_section *zeros = &ITEMS(img->zeroed, image_section)[i];
        if (address - zeros->address < zeros->size_bytes)
            section = zeros;
    }
    return section;
}

bool image_read_initial(const image *img, uint32_t address, uint32_t size_bytes, uint8_t *bytes)
{
    while (size_bytes > 0) {
        const image_section *section = image_memory_at(img, address);
        if (!section || section->unset)
            return false;
        uint32_t offset = address - section->address;
        uint32_t count = MIN(size_bytes, section->size_bytes - offset);
        if (section->bytes)
            memcpy(bytes, section->bytes + offset, count);
        else
            memset(bytes, 0, count);
        bytes += count;
        address += count;
        size_bytes -= count;
    }
    return true;
}

const char *image_source_name(image *img, const symbol *sym)
{
    g_rec_mutex_lock(&img->lock);
    const char *name = g_hash_table_lookup(img->shown_symbols, sym);
    if (!name) {
        size_t length = names_stem_length(sym->name);
        name = sym->name[length]
                   ? g_string_chunk_insert_len(img->strings, sym->name, (gssize)length)
                   : sym->name;
        name = names_demangle(img, name, false);
        g_hash_table_insert(img->shown_symbols, (void *)sym, (void *)name);
    }
    g_rec_mutex_unlock(&img->lock);
    return name;
}

const char *image_symbol_at(image *img, uint32_t address, uint32_t *offset_bytes)
{
    const symbol *symbols = ITEMS(img->symbols, symbol);
    uint32_t n = COUNT_BELOW(symbols, img->symbols->len, address, address + 1ULL);
    const symbol *best = NULL;
    for (uint32_t passed = 0; n > 0 && passed < MAX_SYMBOLS_PASSED; passed++) {
        const symbol *sym = &symbols[--n];
        if (best && best->size_bytes > 0 && sym->address != best->address)
            break;
        bool label = sym->kind <= SYMBOL_OBJECT && sym->address == address &&
                     (!best || best->size_bytes == 0) && image_memory_at(img, address);
        if (address - sym->address < sym->size_bytes || label)
            best = sym;
    }
    if (!best)
        return NULL;
    *offset_bytes = address - best->address;
    if (best->kind == SYMBOL_FUNCTION)
        *offset_bytes &= ~img->isa->mode_bit;
    return image_source_name(img, best);
}
