/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a function does anything that would keep a compiler from dropping a call of it. */
#include "extract/statements.h"
#include "extract/survey.h"

#define DEEPEST_TYPE 16
#define MOST_FUNCTIONS 64
#define WINDOW_FRAME_POINTER 30

/* What a scan in the order of addresses knows of where stores go. */
typedef struct {
    bool exposes_frame; /* Another register than the stack pointer has pointed into a frame. */
    uint32_t inside;    /* The registers that may do so now. */
    uint32_t fixed;     /* Those that hold a constant, or what was loaded from such an address. */
} bases;

static bool has_fixed_base(const bases *b, const isa_insn *insn, const isa *arch)
{
    return insn->rs2 == ISA_ZERO && (insn->rs1 == ISA_ZERO || insn->rs1 == arch->global_pointer ||
                                     b->fixed & isa_mask(insn->rs1));
}

static effects follow(bases *b, const isa_insn *insn, const isa *arch)
{
    uint32_t stack = isa_mask(arch->stack);
    bool derives = (b->inside | stack) & (isa_mask(insn->rs1) | isa_mask(insn->rs2));
    bool is_fixed = insn->op == OP_UPPER || insn->op == OP_CONST ||
                    (insn->upper_half && b->fixed & insn->writes) ||
                    (insn->op != OP_OTHER && has_fixed_base(b, insn, arch));
    /* What was not decoded may have read any register. */
    derives |= insn->op == OP_OTHER && insn->stores && b->exposes_frame;
    if (insn->op == OP_STORE)
        return is_fixed ? EFFECTS_LASTING : derives ? EFFECTS_NONE : EFFECTS_BY_POINTER;
    uint32_t written = insn->writes & ~stack;
    b->fixed = insn->is_transfer ? 0 : is_fixed ? b->fixed | written : b->fixed & ~written;
    if (insn->opens_window) {
        b->inside |= isa_mask(WINDOW_FRAME_POINTER);
    } else if (derives && (insn->op != OP_LOAD || b->exposes_frame)) {
        b->inside |= written;
        /* Clang sets up a frame pointer in each Thumb function that calls another. */
        b->exposes_frame |= (written & ~(arch == &isa_thumb ? isa_mask(arch->frame) : 0)) != 0;
    } else if (insn->op != OP_OTHER) {
        b->inside &= ~written;
    }
    return EFFECTS_NONE;
}

/* To a compiler, neither its own routines for arithmetic nor a call that never returns is an
 * effect: it still merges two calls of a function that may abort. */
static bool is_passed_over(const code *c, uint32_t callee)
{
    return !((const code_store *)c)->returns[callee] || statements_may_call(&c->functions[callee]);
}

static effects scan(const survey *s, code_range range, bases *b, GArray *functions)
{
    effects most = EFFECTS_NONE;
    isa_insn insn;
    for (uint32_t at = range.first; at < range.end && most != EFFECTS_LASTING;) {
        if (!code_instruction_at(s->c, at, &insn)) {
            at += s->img->isa->align_bytes;
            continue;
        }
        effects own = follow(b, &insn, s->img->isa);
        most = MAX(most, own);
        const code_transfer *t =
            insn.is_transfer ? code_transfer_at(s->c, at + insn.slot_bytes) : NULL;
        if (t && t->kind == TRANSFER_CALL && t->target == CODE_NONE)
            return EFFECTS_LASTING;
        uint32_t callee = t ? code_function_at(s->c, t->target) : CODE_NONE;
        for (guint i = 0; i < functions->len; i++)
            callee = ITEMS(functions, uint32_t)[i] == callee ? CODE_NONE : callee;
        if (callee != CODE_NONE && functions->len < MOST_FUNCTIONS && !is_passed_over(s->c, callee))
            g_array_append_val(functions, callee);
        at += insn.size_bytes;
    }
    return most;
}

effects effects_of(const survey *s, uint32_t function)
{
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(functions, function);
    bases b = {0};
    effects most = EFFECTS_NONE;
    for (guint i = 0; i < functions->len && most != EFFECTS_LASTING; i++) {
        b.inside = b.exposes_frame ? UINT32_MAX : 0;
        const code_function *f = &s->c->functions[ITEMS(functions, uint32_t)[i]];
        for (uint32_t n = 0; n < f->range_count; n++) {
            b.fixed = 0;
            effects found = scan(s, f->ranges[n], &b, functions);
            most = MAX(most, found);
        }
    }
    /* A pointer into a frame may come by a jump from further on. */
    return most == EFFECTS_BY_POINTER && b.exposes_frame ? EFFECTS_NONE : most;
}

bool effects_are_known(const char *name)
{
    static const char *const library =
        "memcpy mempcpy memmove memset memcmp memchr bcmp bcopy bzero strlen strnlen strcmp "
        "strncmp strchr strrchr strstr strspn strcspn strpbrk strcpy stpcpy strncpy strcat strncat "
        "abs labs llabs ffs malloc calloc free printf sprintf snprintf fprintf fputs isdigit "
        "isascii toascii tolower toupper";
    static const char *const mathematics =
        "fabs sqrt cbrt hypot sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 log log2 "
        "log10 pow floor ceil trunc round rint lround lrint fmod fmin fmax ldexp copysign signbit "
        "isnan isinf";
    token word = TOKEN_OF(name);
    token stem = {name,
                  .length = word.length - (word.length > 0 && strchr("fl", name[word.length - 1]))};
    return tokens_among(&word, library) || tokens_among(&word, mathematics) ||
           tokens_among(&stem, mathematics);
}

static bool is_number(const debug_tables *t, const dwarf_entry *e)
{
    uint32_t type = debug_complete(t, e).type;
    for (int depth = 0; type != 0 && depth < DEEPEST_TYPE; depth++) {
        uint16_t tag = t->entries[type].tag;
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type)
            return tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type;
        type = t->entries[type].type;
    }
    return type == 0;
}

bool effects_take_numbers(const image *img, const debug_function *f)
{
    if (!f)
        return false;
    const debug_tables *t = img->debug->entries;
    const dwarf_entry *own = debug_declaration(t, f->entry);
    for (const dwarf_entry *e = own + 1; e < t->entries + own->end; e = t->entries + e->end)
        if (e->tag == DW_TAG_formal_parameter && !is_number(t, e))
            return false;
    return !(own->flags & ENTRY_DECLARATION) && is_number(t, own);
}
