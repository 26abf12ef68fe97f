/* SPDX-License-Identifier: Apache-2.0 */
/* Finds instructions by following control from what the symbols vouch for. Bytes that only may be
 * code (labels without a type, gaps) are taken on trial: all that they lead to must be sound. */
#include "extract/sweep.h"

#include <string.h>

#define MARK_USED (MARK_START | MARK_INSIDE | MARK_DATA)

typedef struct {
    sweep *s;
    GArray *stack;        /* Addresses still to follow in this walk. */
    GArray *undo;         /* Of change: what a trial has marked. */
    GArray *resumes;      /* Addresses after calls that may never return. */
    int64_t trial_budget; /* Instructions; keeps failing trials linear in the image. */
    bool on_trial;
} walker;

typedef struct {
    uint16_t *mark;
    uint16_t old;
} change;

static uint16_t *mark_in(const sweep *s, const image_section *section, uint32_t address)
{
    uint16_t *marks = section ? s->marks[section - ITEMS(s->img->sections, image_section)] : NULL;
    return marks ? &marks[address / 2 - section->address / 2] : NULL;
}

static uint16_t *mark_at(const sweep *s, uint32_t address)
{
    return address % 2 ? NULL : mark_in(s, image_section_at(s->img, address), address);
}

unsigned sweep_marks(const sweep *s, uint32_t address)
{
    const uint16_t *mark = mark_at(s, address);
    return mark ? *mark : 0;
}

void sweep_add_marks(sweep *s, uint32_t address, unsigned marks)
{
    uint16_t *mark = mark_at(s, address);
    if (mark)
        *mark |= (uint16_t)marks;
}

static uint32_t end_of(const image_section *section)
{
    return section->address + section->size_bytes;
}

static bool decode(const sweep *s, const image_section *section, uint32_t address,
                   const isa_insn *before, isa_insn *insn)
{
    if (address >= end_of(section))
        return false;
    uint32_t left_bytes = end_of(section) - address;
    const uint8_t *bytes = section->bytes + (address - section->address);
    uint8_t tail[ISA_WINDOW_BYTES] = {0};
    if (left_bytes < sizeof tail)
        bytes = memcpy(tail, bytes, left_bytes);
    *insn = (isa_insn){.address = address, .target = CODE_NONE};
    s->img->isa->decode(s->img->isa, bytes, before, insn);
    return insn->size_bytes <= left_bytes;
}

static uint32_t start_before(const sweep *s, uint32_t address)
{
    return address - (sweep_marks(s, address - 2) & MARK_INSIDE ? 4 : 2);
}

bool sweep_insn_at(const sweep *s, uint32_t address, isa_insn *insn)
{
    const image_section *section = image_section_at(s->img, address);
    const uint16_t *mark = address % 2 ? NULL : mark_in(s, section, address);
    if (!mark || !(*mark & MARK_START))
        return false;
    uint32_t at = address;
    for (uint32_t i = 0; i < s->img->isa->look_back && !(*mark & (MARK_TARGET | MARK_ENTRY)); i++) {
        uint32_t back_bytes = at - section->address >= 2 && mark[-1] & MARK_INSIDE ? 4 : 2;
        if (at - section->address < back_bytes)
            break;
        mark -= back_bytes / 2;
        if ((*mark & (MARK_START | MARK_SLOT | MARK_FILL)) != MARK_START)
            break;
        at -= back_bytes;
    }
    decode(s, section, at, NULL, insn);
    while (insn->address < address) {
        isa_insn before = *insn;
        if (!decode(s, section, before.address + before.size_bytes, &before, insn))
            return false;
    }
    return true;
}

bool sweep_insn_before(const sweep *s, uint32_t address, isa_insn *insn)
{
    return sweep_insn_at(s, start_before(s, address), insn) &&
           insn->address + insn->size_bytes == address;
}

void sweep_each(const sweep *s, void (*visit)(const isa_insn *insn, void *data), void *data)
{
    for (uint32_t i = 0; i < s->img->sections->len; i++) {
        const image_section *section = &ITEMS(s->img->sections, image_section)[i];
        isa_insn pair[2];
        const isa_insn *before = NULL;
        for (uint32_t at = section->address & ~1U; s->marks[i] && at < end_of(section);) {
            unsigned marks = s->marks[i][at / 2 - section->address / 2];
            if ((marks & (MARK_START | MARK_FILL)) != MARK_START) {
                before = NULL;
                at += 2;
                continue;
            }
            isa_insn *insn = &pair[before == pair];
            decode(s, section, at, marks & (MARK_TARGET | MARK_ENTRY) ? NULL : before, insn);
            visit(insn, data);
            before = marks & MARK_SLOT ? NULL : insn;
            at += insn->size_bytes;
        }
    }
}

static void set_marks(walker *w, uint16_t *mark, unsigned add)
{
    if (w->on_trial)
        g_array_append_vals(w->undo, &(change){mark, *mark}, 1);
    *mark = (uint16_t)((*mark | add) & (add & MARK_START ? ~(unsigned)MARK_FILL : ~0U));
}

/* Fails if the instruction would overlap data, another instruction or a function's entry. */
static bool claim(walker *w, uint16_t *mark, const isa_insn *insn, unsigned extra)
{
    bool wide = insn->size_bytes == 4;
    if (!(*mark & MARK_START) &&
        ((*mark & MARK_USED) || (wide && mark[1] & (MARK_USED | MARK_ENTRY))))
        return false;
    if (w->on_trial && (insn->unlikely || --w->trial_budget < 0))
        return false;
    set_marks(w, mark, MARK_START | extra);
    if (wide)
        set_marks(w, mark + 1, MARK_INSIDE);
    return true;
}

static bool follow_target(walker *w, const isa_insn *insn)
{
    uint16_t *mark = mark_at(w->s, insn->target);
    if (!mark) /* Code in a ROM, or a weak symbol that is not defined. */
        return insn->folded || insn->target == 0;
    if (w->on_trial && insn->kind == TRANSFER_CALL &&
        (*mark & (MARK_BODY | MARK_ENTRY | MARK_CALLED)) == MARK_BODY)
        return false;
    set_marks(w, mark, MARK_TARGET | (insn->kind == TRANSFER_CALL ? MARK_CALLED : 0));
    g_array_append_val(w->stack, insn->target);
    return true;
}

/* Follows one straight run of instructions. Returns whether it is sound. */
static bool follow(walker *w, uint32_t address)
{
    const image_section *section = image_section_at(w->s->img, address);
    if (!mark_in(w->s, section, address) || address % w->s->img->isa->align_bytes != 0)
        return false;
    isa_insn pair[2];
    for (const isa_insn *before = NULL;;) {
        uint16_t *mark = mark_in(w->s, section, address);
        if ((*mark & (MARK_START | MARK_FILL | MARK_SLOT)) == MARK_START)
            return true;
        isa_insn *insn = &pair[before == pair];
        if (!decode(w->s, section, address, before, insn) || !claim(w, mark, insn, 0))
            return false;
        *mark &= (uint16_t)~MARK_SLOT;
        if (insn->op == OP_CONST && insn->folded)
            sweep_add_marks(w->s, insn->imm & ~w->s->img->isa->mode_bit, MARK_TAKEN);
        if (insn->target != CODE_NONE && !follow_target(w, insn) && w->on_trial)
            return false;
        isa_insn slot;
        if (insn->slot_bytes > 0 &&
            decode(w->s, section, address + insn->size_bytes, insn, &slot) &&
            !(mark[2] & MARK_START) && !claim(w, mark + 2, &slot, MARK_SLOT))
            return false;
        address = isa_next(insn);
        before = insn->slot_bytes > 0 ? NULL : insn;
        if (!isa_runs_on(insn) && !isa_resumes(insn))
            return true;
        if (address >= end_of(section)) {
            if (isa_runs_on(insn))
                g_array_append_val(w->stack, address);
            return true;
        }
        if (!isa_runs_on(insn) && !(*mark_in(w->s, section, address) & MARK_BODY)) {
            if (!(*mark & MARK_SIZED)) /* Else the function ends here, and constants may follow. */
                g_array_append_val(w->resumes, address);
            return true;
        }
    }
}

static bool walk(walker *w, uint32_t seed, bool on_trial)
{
    uint32_t resume_count = w->resumes->len;
    bool sound = true;
    w->on_trial = on_trial;
    g_array_set_size(w->undo, 0);
    g_array_append_val(w->stack, seed);
    while (w->stack->len > 0 && sound) {
        uint32_t address = ITEMS(w->stack, uint32_t)[w->stack->len - 1];
        g_array_set_size(w->stack, w->stack->len - 1);
        sound = follow(w, address) || !on_trial;
    }
    if (!sound) {
        g_array_set_size(w->stack, 0);
        g_array_set_size(w->resumes, resume_count);
        for (uint32_t i = w->undo->len; i-- > 0;)
            *ITEMS(w->undo, change)[i].mark = ITEMS(w->undo, change)[i].old;
    }
    return sound;
}

static void try_resumes(walker *w)
{
    for (uint32_t i = 0; i < w->resumes->len; i++)
        walk(w, ITEMS(w->resumes, uint32_t)[i], true);
    g_array_set_size(w->resumes, 0);
}

/* Returns the first address from `address` on that is not padding. Padding before code is marked.
 */
static uint32_t skip_padding(sweep *s, const image_section *section, uint32_t address)
{
    isa_insn insn;
    while (decode(s, section, address, NULL, &insn) && insn.padding) {
        uint16_t *mark = mark_in(s, section, address);
        bool wide = insn.size_bytes == 4;
        if ((mark[0] & MARK_USED) || (wide && (mark[1] & MARK_USED)))
            break;
        if (!insn.stops) {
            mark[0] |= MARK_START | MARK_FILL;
            mark[1] |= wide ? MARK_INSIDE : 0;
        }
        address += insn.size_bytes;
    }
    return address;
}

/* Code that nothing is seen to reach: cases of a switch, landing pads, slots of a vector table. */
static void fill_gaps(walker *w, const image_section *section)
{
    const uint32_t step = w->s->img->isa->align_bytes;
    uint32_t code_end = end_of(section) & ~1U;
    while (code_end > section->address && !(sweep_marks(w->s, code_end - 2) & MARK_START))
        code_end -= 2;
    bool after_code = false;
    for (uint32_t at = (section->address + step - 1) & ~(step - 1); at < end_of(section);) {
        unsigned marks = *mark_in(w->s, section, at);
        if (marks & MARK_USED) {
            after_code = !(marks & MARK_DATA) || (marks & MARK_SIZED);
        } else if (after_code || (marks & MARK_SIZED)) {
            uint32_t start = skip_padding(w->s, section, at);
            if (start != at) {
                at = start;
                continue;
            }
            /* Past the last code lie constants, unless something speaks for more code. */
            isa_insn last;
            bool likely = at < code_end || (marks & (MARK_SIZED | MARK_TAKEN)) ||
                          (sweep_insn_before(w->s, at, &last) && last.target != CODE_NONE &&
                           last.size_bytes == 4 && !(sweep_marks(w->s, last.address) & MARK_SIZED));
            after_code = likely && walk(w, at, !(marks & MARK_SIZED) || !after_code);
            try_resumes(w);
            after_code = after_code && (*mark_in(w->s, section, at) & MARK_START);
        }
        at += step;
    }
}

static void mark_range(sweep *s, uint32_t first, uint32_t end, unsigned marks)
{
    const image_section *section = image_section_at(s->img, first);
    uint16_t *mark = mark_in(s, section, first);
    for (uint32_t at = first & ~1U; mark && at < MIN(end, end_of(section)); at += 2)
        *mark++ |= (uint16_t)marks;
}

static void mark_symbols(sweep *s)
{
    const symbol *symbols = ITEMS(s->img->symbols, symbol);
    uint32_t sized_end = 0;
    uint32_t data_end = 0;
    for (uint32_t i = 0; i < s->img->symbols->len; i++) {
        const symbol *sym = &symbols[i];
        uint32_t end = sym->address + sym->size_bytes;
        if (!sym->in_code || sym->kind == SYMBOL_LABEL || sym->kind == SYMBOL_CODE_FOLLOWS)
            continue;
        if (sym->kind == SYMBOL_FUNCTION) {
            sweep_add_marks(s, sym->address, MARK_ENTRY | (sym->size_bytes ? MARK_SIZED : 0));
            mark_range(s, MAX(sym->address + 2, sized_end), end, MARK_SIZED | MARK_BODY);
            sized_end = MAX(sized_end, end);
            continue;
        }
        if (sym->kind == SYMBOL_DATA_FOLLOWS) {
            /* An empty run of data leaves its symbol on the code that follows. */
            if (sym->address < data_end ||
                (i > 0 && sym[-1].address == sym->address && sym[-1].kind == SYMBOL_CODE_FOLLOWS))
                continue;
            uint32_t next = i + 1;
            while (next < s->img->symbols->len && symbols[next].kind != SYMBOL_FUNCTION &&
                   symbols[next].kind != SYMBOL_CODE_FOLLOWS)
                next++;
            end = next < s->img->symbols->len ? symbols[next].address : CODE_NONE;
        }
        const image_section *section = image_section_at(s->img, sym->address);
        end = section ? MIN(end, end_of(section)) : 0;
        if (end > data_end)
            mark_range(s, MAX(sym->address, data_end), end, MARK_DATA);
        data_end = MAX(data_end, end);
    }
}

bool sweep_may_name_code(const sweep *s, const symbol *sym)
{
    if (!sym->in_code || sym->kind != SYMBOL_LABEL)
        return sym->in_code && sym->kind == SYMBOL_FUNCTION;
    if (sym->address == s->img->entry && strcmp(sym->name, "_start") == 0)
        return true;
    const char *bare = sym->name + strspn(sym->name, "_");
    bool boundary = strcmp(bare, "etext") == 0 || strcmp(bare, "stext") == 0 ||
                    strcmp(bare, "ftext") == 0 ||
                    (bare != sym->name &&
                     (g_str_has_suffix(bare, "_end") || g_str_has_suffix(bare, "_end__") ||
                      g_str_has_suffix(bare, "_start") || g_str_has_suffix(bare, "_start__")));
    /* `_start` and its kin look like boundaries, but something leads to them. */
    unsigned marks = sweep_marks(s, sym->address);
    bool reached = (marks & MARK_TARGET) || sym->address == s->img->entry;
    return !(marks & MARK_DATA) && (!boundary || (reached && !(marks & MARK_ENTRY)));
}

static void walk_symbols(walker *w, symbol_kind kind)
{
    const image *img = w->s->img;
    for (uint32_t i = 0; i < img->symbols->len; i++) {
        const symbol *sym = &ITEMS(img->symbols, symbol)[i];
        const image_section *section =
            sym->kind == kind ? image_section_at(img, sym->address) : NULL;
        if (!section || !mark_at(w->s, sym->address))
            continue;
        if (kind == SYMBOL_CODE_FOLLOWS && sym->in_code)
            walk(w, skip_padding(w->s, section, sym->address), false);
        else if (sweep_may_name_code(w->s, sym))
            walk(w, sym->address, kind == SYMBOL_LABEL);
    }
}

static void collect(const isa_insn *insn, void *data)
{
    sweep *s = data;
    if (!insn->is_transfer || (sweep_marks(s, insn->address) & MARK_SLOT))
        return;

    code_transfer transfer = {.address = insn->address,
                              .last = insn->address + (insn->slot_bytes > 0 ? insn->size_bytes : 0),
                              .next = isa_next(insn),
                              .target = insn->target,
                              .function = CODE_NONE,
                              .kind = insn->kind,
                              .conditional = insn->conditional};
    g_array_append_val(s->transfers, transfer);
}

sweep *sweep_new(const image *img, GError **error)
{
    const image_section *sections = ITEMS(img->sections, image_section);
    g_autoptr(sweep) s = g_new0(sweep, 1);
    s->img = img;
    s->marks = g_new0(uint16_t *, img->sections->len);
    s->transfers = g_array_new(false, false, sizeof(code_transfer));
    walker w = {.s = s, .trial_budget = 1 << 16};
    uint32_t end = 0;
    uint32_t code_end = 0;
    for (uint32_t i = 0; i < img->sections->len; i++) {
        if (sections[i].address < (sections[i].executable ? end : code_end)) {
            image_fail(img, error,
                       "code overlaps another section at 0x%x; with overlays, an address does "
                       "not tell which code ran",
                       sections[i].address);
            return NULL;
        }
        end = MAX(end, end_of(&sections[i]));
        if (sections[i].executable) {
            code_end = end;
            s->marks[i] = g_new0(uint16_t, sections[i].size_bytes / 2 + 4);
            w.trial_budget += 8 * (int64_t)sections[i].size_bytes;
        }
    }
    g_autoptr(GArray) stack = w.stack = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) resumes = w.resumes = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) undo = w.undo = g_array_new(false, false, sizeof(change));
    mark_symbols(s);
    walk_symbols(&w, SYMBOL_FUNCTION);
    walk(&w, img->entry, false);
    walk_symbols(&w, SYMBOL_CODE_FOLLOWS);
    walk_symbols(&w, SYMBOL_LABEL);
    try_resumes(&w);
    for (uint32_t i = 0; i < img->sections->len; i++)
        if (s->marks[i])
            fill_gaps(&w, &sections[i]);
    sweep_each(s, collect, s);
    return g_steal_pointer(&s);
}

void sweep_free(sweep *s)
{
    if (!s)
        return;
    for (uint32_t i = 0; i < s->img->sections->len; i++)
        g_free(s->marks[i]);
    g_free(s->marks);
    g_array_unref(s->transfers);
    g_free(s);
}
