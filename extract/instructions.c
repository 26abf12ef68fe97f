/* SPDX-License-Identifier: Apache-2.0 */
/* What instructions do besides breaking the flow of control. */
#include "extract/instructions.h"

#include "extract/image_private.h"

#include <string.h>

bool instructions_at(const image *img, uint32_t address, instruction *out)
{
    const image_section *s = image_section_at(img, address);
    if (!s || !s->executable)
        return false;
    uint8_t window[ISA_WINDOW_BYTES] = {0};
    uint32_t offset = address - s->address;
    memcpy(window, s->bytes + offset, MIN(sizeof window, s->size_bytes - offset));
    isa_insn insn = {.address = address, .target = CODE_NONE};
    img->isa->decode(img->isa, window, NULL, &insn);
    *out = (instruction){insn.size_bytes, insn.op == OP_LOAD, insn.op == OP_STORE || insn.stores};
    return insn.size_bytes > 0;
}

static bool holds_code_of(const image *a, const image *b)
{
    for (guint i = 0; i < b->sections->len; i++) {
        const image_section *y = &ITEMS(b->sections, image_section)[i];
        const image_section *x = image_section_at(a, y->address);
        if (y->executable && (!x || x->address != y->address || x->size_bytes != y->size_bytes ||
                              memcmp(x->bytes, y->bytes, y->size_bytes) != 0))
            return false;
    }
    return true;
}

bool instructions_equal(const image *a, const image *b)
{
    return a->isa == b->isa && holds_code_of(a, b) && holds_code_of(b, a);
}
