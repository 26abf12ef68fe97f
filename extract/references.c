/* SPDX-License-Identifier: Apache-2.0 */
/* Marks the code addresses that data holds or that instructions can form. */
#include "extract/code_private.h"

#include <string.h>

#define LOW_RANGE 4096      /* Values of the low part of an address. */
#define MAX_PAIRS (1 << 20) /* In one function; past that, every address counts as taken. */

/* The two parts of an address can lie far apart, with moves and spills between them. So within a
 * function, every upper part is paired with every low part. */
typedef struct {
    sweep *s;
    GArray *uppers;
    uint64_t lows[LOW_RANGE / 64];   /* One bit for each, from -LOW_RANGE / 2. */
    uint64_t halves[(1 << 16) / 64]; /* Lower halves, anywhere in the image. */
    uint32_t global_pointer;
    bool has_global_pointer;
    GArray *entries;  /* Every address that a symbol in the code names, sorted. */
    GHashTable *cold; /* The stems of functions that have cold parts. */
    uint32_t next_symbol;
    bool split; /* This function has several parts. */
    GArray *split_uppers;
    uint64_t split_lows[LOW_RANGE / 64];
    GArray *anchors, *offsets, *short_offsets; /* Of position-independent Thumb code. */
    uint32_t offset_table;                     /* Or CODE_NONE. */
} scanner;

static void take(sweep *s, uint32_t pointer)
{
    sweep_add_marks(s, pointer & ~s->img->isa->mode_bit, MARK_TAKEN);
}

static void pair_up(scanner *sc, const GArray *uppers, const uint64_t *lows)
{
    const uint32_t *entries = ITEMS(sc->entries, uint32_t);
    for (uint32_t i = 0; i < uppers->len; i++) {
        uint32_t upper = ITEMS(uppers, uint32_t)[i];
        uint32_t lowest = upper - LOW_RANGE / 2;
        take(sc->s, upper);
        for (uint32_t e = count_below(entries, sizeof *entries, sc->entries->len,
                                      lowest < upper ? lowest : 0);
             e < sc->entries->len && entries[e] - lowest < LOW_RANGE; e++) {
            uint32_t low = entries[e] - lowest;
            if (lows[low / 64] >> low % 64 & 1)
                take(sc->s, entries[e]);
        }
    }
}

/* Thumb code adds the program counter, or the offset table's address, to a constant. */
static void pair_offsets(scanner *sc)
{
    if (sc->offset_table != CODE_NONE)
        g_array_append_val(sc->anchors, sc->offset_table);
    if ((uint64_t)sc->anchors->len * (sc->offsets->len + sc->short_offsets->len) > MAX_PAIRS) {
        memset(sc->halves, 0xff, sizeof sc->halves);
        g_array_set_size(sc->anchors, 0);
    }
    for (uint32_t i = 0; i < sc->anchors->len; i++) {
        uint32_t anchor = ITEMS(sc->anchors, uint32_t)[i];
        for (uint32_t k = 0; k < sc->offsets->len; k++)
            if ((anchor + ITEMS(sc->offsets, uint32_t)[k]) & sc->s->img->isa->mode_bit)
                take(sc->s, anchor + ITEMS(sc->offsets, uint32_t)[k]);
        for (uint32_t k = 0; k < sc->short_offsets->len; k++) {
            uint32_t half = (anchor + ITEMS(sc->short_offsets, uint32_t)[k]) & 0xffff;
            sc->halves[half / 64] |= 1ULL << half % 64;
        }
    }
    g_array_set_size(sc->anchors, 0);
    g_array_set_size(sc->offsets, 0);
    g_array_set_size(sc->short_offsets, 0);
}

static void note_offset(scanner *sc, const isa_insn *insn)
{
    uint32_t literal = 0;
    if (insn->lower_half)
        g_array_append_vals(sc->short_offsets, &insn->imm, 1);
    else if (insn->op == OP_ADD && insn->rs1 == ISA_ZERO && insn->rs2 == insn->rd)
        g_array_append_vals(sc->anchors, &insn->imm, 1);
    else if (insn->op == OP_LOAD && insn->rs1 == ISA_ZERO && insn->rs2 == ISA_ZERO &&
             image_read_constant(sc->s->img, insn->imm, 4, &literal))
        g_array_append_val(sc->offsets, literal);
}

static void end_function(scanner *sc)
{
    pair_offsets(sc);
    if (sc->split) {
        g_array_append_vals(sc->split_uppers, sc->uppers->data, sc->uppers->len);
        for (size_t i = 0; i < G_N_ELEMENTS(sc->lows); i++)
            sc->split_lows[i] |= sc->lows[i];
    } else {
        pair_up(sc, sc->uppers, sc->lows);
    }
    g_array_set_size(sc->uppers, 0);
    memset(sc->lows, 0, sizeof sc->lows);
    sc->split = false;
}

static char *stem(const symbol *sym)
{
    return g_strndup(sym->name, names_stem_length(sym->name));
}

static void pass_symbols(scanner *sc, uint32_t address)
{
    const GArray *symbols = sc->s->img->symbols;
    bool ended = false;
    for (; sc->next_symbol < symbols->len; sc->next_symbol++) {
        const symbol *sym = &ITEMS(symbols, symbol)[sc->next_symbol];
        if (sym->address > address)
            break;
        if (sym->kind != SYMBOL_FUNCTION || sym->size_bytes == 0 ||
            (sweep_marks(sc->s, sym->address) & MARK_BODY))
            continue;
        if (!ended)
            end_function(sc);
        ended = true;
        g_autofree char *name = g_hash_table_size(sc->cold) > 0 ? stem(sym) : NULL;
        sc->split |= name && g_hash_table_contains(sc->cold, name);
    }
}

static void scan_instruction(const isa_insn *insn, void *data)
{
    scanner *sc = data;
    const isa *arch = sc->s->img->isa;
    pass_symbols(sc, insn->address);
    if (insn->folded && sc->uppers->len > 0 && (insn->op == OP_CONST || insn->rd == arch->link))
        g_array_set_size(sc->uppers, sc->uppers->len - 1); /* Overwritten: it has no other use. */
    if (arch == &isa_thumb)
        note_offset(sc, insn);
    uint32_t literal = 0;
    if (insn->lower_half)
        sc->halves[insn->imm / 64] |= 1ULL << insn->imm % 64;
    bool adds_low =
        insn->op == OP_ADD || insn->op == OP_OR || (insn->is_transfer && insn->target == CODE_NONE);
    if (insn->op == OP_UPPER)
        g_array_append_val(sc->uppers, insn->imm);
    else if (insn->op == OP_CONST && !insn->padding)
        take(sc->s, insn->imm);
    else if (adds_low && sc->has_global_pointer && insn->rs1 == arch->global_pointer)
        take(sc->s, sc->global_pointer + insn->imm);
    else if (adds_low && insn->rs1 != arch->stack &&
             (literal = insn->imm + LOW_RANGE / 2) < LOW_RANGE)
        sc->lows[literal / 64] |= 1ULL << literal % 64;
}

/* At every byte, for the sake of packed structures. */
static void scan_data(sweep *s, const image_section *section, const uint16_t *marks, code_range all)
{
    for (uint32_t i = 0; i + 4 <= section->size_bytes; i++) {
        unsigned mark = marks ? marks[(i + section->address % 2) / 2] : 0;
        if ((mark & (MARK_START | MARK_INSIDE)) && !(mark & MARK_FILL))
            continue;
        uint32_t word = 0;
        memcpy(&word, section->bytes + i, sizeof word);
        word = s->img->isa->big_endian ? GUINT32_FROM_BE(word) : GUINT32_FROM_LE(word);
        if (word >= all.first && word < all.end &&
            (word & s->img->isa->mode_bit) == s->img->isa->mode_bit)
            take(s, word);
    }
}

void references_mark(sweep *s)
{
    const image *img = s->img;
    g_autoptr(GArray) uppers = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) split_uppers = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) cold = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    scanner sc = {
        .s = s, .uppers = uppers, .split_uppers = split_uppers, .entries = entries, .cold = cold};
    g_autoptr(GArray) anchors = sc.anchors = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) offsets = sc.offsets = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) shorts = sc.short_offsets = g_array_new(false, false, sizeof(uint32_t));
    if (!image_symbol(img, "_GLOBAL_OFFSET_TABLE_", &sc.offset_table, NULL))
        sc.offset_table = CODE_NONE;
    const char *gp = img->isa->global_pointer_symbol;
    sc.has_global_pointer = gp && image_symbol(img, gp, &sc.global_pointer, NULL);
    for (uint32_t i = 0; i < img->symbols->len; i++) {
        const symbol *sym = &ITEMS(img->symbols, symbol)[i];
        if (!sym->in_code || sym->kind > SYMBOL_LABEL)
            continue;
        if (entries->len == 0 || ITEMS(entries, uint32_t)[entries->len - 1] != sym->address)
            g_array_append_val(entries, sym->address);
        if (strstr(sym->name, ".cold"))
            g_hash_table_add(cold, stem(sym));
    }
    if (entries->len == 0)
        return;
    sweep_each(s, scan_instruction, &sc);
    end_function(&sc);
    pair_up(&sc, split_uppers, sc.split_lows);
    for (uint32_t i = 0; i < entries->len; i++) {
        uint32_t pointer = ITEMS(entries, uint32_t)[i] | img->isa->mode_bit;
        if (sc.halves[(pointer & 0xffff) / 64] >> pointer % 64 & 1)
            take(s, pointer);
    }

    code_range all = {ITEMS(entries, uint32_t)[0], ITEMS(entries, uint32_t)[entries->len - 1] + 2};
    for (uint32_t i = 0; i < img->sections->len; i++)
        scan_data(s, &ITEMS(img->sections, image_section)[i], s->marks[i], all);
    take(s, img->entry);
}
