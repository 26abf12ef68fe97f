/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the functions that may return on another stack, or in another frame, than they began. */
#include "extract/code_private.h"

#include <string.h>

typedef struct {
    const code_store *store;
    bool *found; /* For each function. */
    const isa *arch;
    uint32_t function;
    uint32_t written;      /* Registers, so far in this function. */
    uint32_t foreign;      /* Registers loaded, since the last transfer, from outside the frame. */
    bool stack_is_address; /* The stack pointer holds the upper part of a variable's address. */
    bool stores_stack;
    bool takes_argument;
    uint32_t end; /* Of the span that `function` holds for. */
} scanner;

static void enter_span(scanner *sc, uint32_t address)
{
    const code_span *spans = ITEMS(sc->store->spans, code_span);
    uint32_t n = COUNT_BELOW(spans, sc->store->spans->len, first, address + 1ULL);
    *sc = (scanner){.store = sc->store,
                    .found = sc->found,
                    .arch = sc->arch,
                    .function = n > 0 ? spans[n - 1].function : CODE_NONE,
                    .end = n < sc->store->spans->len ? spans[n].first : CODE_NONE};
}

static void scan(const isa_insn *insn, void *data)
{
    scanner *sc = data;
    const uint8_t stack = sc->arch->stack;
    if (insn->address >= sc->end)
        enter_span(sc, insn->address);
    bool own_frame = (insn->rs1 == stack && !sc->stack_is_address) ||
                     (insn->rs1 == sc->arch->frame && !(sc->foreign & isa_mask(insn->rs1)));
    bool copies = insn->op == OP_ADD && insn->rs2 == ISA_ZERO;
    bool foreign =
        (insn->op == OP_LOAD && !own_frame) || (copies && (sc->foreign & isa_mask(insn->rs1)));
    bool sets_stack = insn->rd == stack && (insn->writes & isa_mask(stack));
    sc->stores_stack |= insn->op == OP_STORE && insn->rd == stack;
    sc->takes_argument |=
        sets_stack && copies && (isa_mask(insn->rs1) & sc->arch->call_clobbers & ~sc->written);
    if (sc->function != CODE_NONE &&
        ((sets_stack && foreign) || (sc->stores_stack && sc->takes_argument)))
        sc->found[sc->function] = true;
    sc->stack_is_address = sets_stack && insn->op == OP_UPPER;
    sc->written |= insn->writes;
    sc->foreign =
        insn->is_transfer ? 0 : (sc->foreign & ~insn->writes) | (foreign ? insn->writes : 0);
}

static bool *find_all(const code_store *store)
{
    /* libgcc's unwinder adds to the stack pointer, which shows nothing. SPARC's longjmp goes
     * through the frame pointer. */
    static const char *const known[] = {"_Unwind_RaiseException",
                                        "_Unwind_Resume",
                                        "_Unwind_ForcedUnwind",
                                        "_Unwind_Resume_or_Rethrow",
                                        "__restore_core_regs",
                                        "longjmp",
                                        "_longjmp",
                                        NULL};
    bool *found = g_new0(bool, store->functions->len);
    scanner sc = {.store = store, .found = found, .arch = store->sweep->img->isa};
    sweep_each(store->sweep, scan, &sc);
    for (uint32_t i = 0; i < store->names->len; i++) {
        const function_name *name = &ITEMS(store->names, function_name)[i];
        if (g_strv_contains(known, name->symbol->name))
            found[name->function] = true;
    }
    return found;
}

bool code_switches_stack(const code *c, uint32_t function)
{
    code_store *store = (code_store *)c;
    if (g_once_init_enter(&store->switches_stack))
        g_once_init_leave(&store->switches_stack, find_all(store));
    return store->switches_stack[function];
}
