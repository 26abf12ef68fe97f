/* SPDX-License-Identifier: Apache-2.0 */
/* Decides which symbols are functions, and which addresses belong to each. */
#include "extract/code_private.h"

#include <string.h>

/* A run of code that begins at a symbol. */
typedef struct {
    code_range range;
    uint32_t first_symbol, symbol_end;
    uint32_t owner; /* The piece whose cold part this is, or CODE_NONE. */
    uint32_t function;
} piece;

/* Whether the transfers in [first, end) tie the code at `label` to the routine before it. */
static bool is_tied(const sweep *s, uint32_t first, uint32_t label, uint32_t end)
{
    const code_transfer *all = ITEMS(s->transfers, code_transfer);
    uint32_t from = COUNT_BELOW(all, s->transfers->len, address, first);
    uint32_t here = COUNT_BELOW(all, s->transfers->len, address, label);
    const uint32_t reach = 256; /* Transfers either way; keeps many labels linear. */
    uint32_t stub_end = first;  /* A run of jumps at the entry is a vector table. */
    for (uint32_t i = MAX(from, here - MIN(here, reach));
         i < MIN(s->transfers->len, here + reach) && all[i].address < end; i++) {
        const code_transfer *t = &all[i];
        if (t->kind == TRANSFER_JUMP && t->address - stub_end <= 2) {
            stub_end = t->next;
        } else if (t->kind != TRANSFER_BRANCH && t->kind != TRANSFER_JUMP) {
            continue;
        } else if (t->address < label) {
            if (t->target == label || (t->conditional && t->target > label && t->target < end))
                return true;
        } else if (t->conditional && t->target > first && t->target < label) {
            return true;
        }
    }
    return false;
}

static bool is_run_into(const sweep *s, uint32_t address, bool by_return)
{
    isa_insn insn;
    for (int i = 0; i < 1024 && sweep_insn_before(s, address, &insn); i++) {
        isa_insn jump;
        if (sweep_insn_before(s, insn.address, &jump) && jump.slot_bytes > 0)
            insn = jump;
        if (!insn.padding)
            return isa_runs_on(&insn) || (by_return && isa_resumes(&insn));
        address = insn.address;
    }
    return false;
}

static bool starts_function(const sweep *s, const symbol *sym, const piece *open, uint32_t limit)
{
    unsigned marks = sweep_marks(s, sym->address);
    if (sym->kind == SYMBOL_FUNCTION)
        return true;
    if (!image_section_at(s->img, sym->address)) /* Split debug information: no code to ask. */
        return sym->binding != BINDING_LOCAL;
    if (!(marks & MARK_START))
        return false;
    if ((marks & MARK_CALLED) || sym->address == s->img->entry)
        return true;
    if (marks & MARK_SIZED)
        return false;
    if (sym->binding != BINDING_LOCAL || !open || open->range.end != open->range.first)
        return true;
    return !is_run_into(s, sym->address, !(marks & MARK_TAKEN)) &&
           !is_tied(s, open->range.first, sym->address, limit);
}

/* The address of the next symbol that is a function whatever the code says. */
static uint32_t next_certain(const sweep *s, uint32_t from)
{
    for (uint32_t i = from; i < s->img->symbols->len; i++) {
        const symbol *sym = &ITEMS(s->img->symbols, symbol)[i];
        if (sym->kind == SYMBOL_FUNCTION ||
            (sym->kind == SYMBOL_LABEL &&
             (sym->binding != BINDING_LOCAL || (sweep_marks(s, sym->address) & MARK_CALLED))))
            return sym->address;
    }
    return CODE_NONE;
}

static GArray *find_pieces(const sweep *s)
{
    const symbol *symbols = ITEMS(s->img->symbols, symbol);
    GArray *pieces = g_array_new(false, false, sizeof(piece));
    uint32_t limit = 0;
    for (uint32_t i = 0; i < s->img->symbols->len; i++) {
        const symbol *sym = &symbols[i];
        if (!sweep_may_name_code(s, sym))
            continue;
        piece *open = pieces->len > 0 ? &ITEMS(pieces, piece)[pieces->len - 1] : NULL;
        if (open && open->range.first == sym->address) {
            open->symbol_end = i + 1;
            open->range.end = MAX(open->range.end, sym->address + sym->size_bytes);
            continue;
        }
        if (sym->kind == SYMBOL_LABEL && limit <= sym->address)
            limit = next_certain(s, i + 1);
        if (starts_function(s, sym, open, limit)) {
            piece p = {
                {sym->address, sym->address + sym->size_bytes}, i, i + 1, CODE_NONE, CODE_NONE};
            g_array_append_val(pieces, p);
        }
    }
    return pieces;
}

/* A routine without a size holds the code up to the next function, named or only called. */
static uint32_t find_end(const sweep *s, uint32_t first, uint32_t limit)
{
    const image_section *section = image_section_at(s->img, first);
    uint32_t end = first + s->img->isa->align_bytes;
    limit = section ? MIN(limit, section->address + section->size_bytes) : first;
    bool nested = sweep_marks(s, first) & MARK_SIZED;
    for (uint32_t at = first; at < limit; at += 2) {
        unsigned marks = sweep_marks(s, at);
        if ((nested && !(marks & MARK_SIZED)) ||
            (at > first && (marks & MARK_CALLED) && !is_run_into(s, at, true)))
            break;
        if ((marks & (MARK_START | MARK_FILL)) == MARK_START)
            end = at + (sweep_marks(s, at + 2) & MARK_INSIDE ? 4 : 2);
    }
    return end;
}

static char *owner_key(const symbol *sym, size_t length, bool local)
{
    return g_strdup_printf("%.*s %p", (int)length, sym->name, local ? (void *)sym->file : NULL);
}

static const char *cold_suffix(const sweep *s, const piece *p)
{
    return strstr(ITEMS(s->img->symbols, symbol)[p->first_symbol].name, ".cold");
}

/* `f.cold` belongs to the `f` of its own file, or else to the global one. */
static void find_owners(const sweep *s, GArray *pieces)
{
    const symbol *symbols = ITEMS(s->img->symbols, symbol);
    piece *all = ITEMS(pieces, piece);
    g_autoptr(GHashTable) bodies = NULL;
    for (uint32_t i = 0; i < pieces->len; i++) {
        const symbol *sym = &symbols[all[i].first_symbol];
        const char *suffix = cold_suffix(s, &all[i]);
        if (!suffix || (sweep_marks(s, sym->address) & MARK_CALLED))
            continue;
        if (!bodies) {
            bodies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
            for (piece *p = all; p < all + pieces->len; p++)
                for (uint32_t k = p->first_symbol; k < p->symbol_end && !cold_suffix(s, p); k++)
                    g_hash_table_insert(bodies, owner_key(&symbols[k], G_MAXINT, true), p);
        }
        for (int local = 1; local >= 0 && all[i].owner == CODE_NONE; local--) {
            g_autofree char *key = owner_key(sym, (size_t)(suffix - sym->name), local);
            const piece *body = g_hash_table_lookup(bodies, key);
            all[i].owner = body ? (uint32_t)(body - all) : CODE_NONE;
        }
    }
}

static void add_function(code_store *store, sweep *s, piece *p)
{
    unsigned marks = sweep_marks(s, p->range.first);
    p->function = store->functions->len;
    /* Assembly that nothing is seen to reach must be reached in some way that is not seen. */
    bool unexplained = !(marks & (MARK_SIZED | MARK_TARGET));
    code_function f = {.entry = p->range.first,
                       .address_taken = (marks & MARK_TAKEN) || unexplained,
                       .falls_in_from = CODE_NONE};
    g_array_append_val(store->functions, f);
    for (uint32_t i = p->first_symbol; i < p->symbol_end; i++) {
        const symbol *sym = &ITEMS(s->img->symbols, symbol)[i];
        if (sweep_may_name_code(s, sym) || i == p->first_symbol)
            g_array_append_vals(store->names,
                                &(function_name){.symbol = sym, .function = p->function}, 1);
    }
    sweep_add_marks(s, p->range.first, MARK_ENTRY);
}

static void add_ranges(code_store *store, GArray *pieces)
{
    piece *all = ITEMS(pieces, piece);
    code_function *functions = ITEMS(store->functions, code_function);
    for (uint32_t i = 0; i < pieces->len; i++) {
        if (all[i].owner != CODE_NONE)
            all[i].function = all[all[i].owner].function;
        functions[all[i].function].range_count++;
    }
    g_array_set_size(store->ranges, pieces->len);
    code_range *ranges = ITEMS(store->ranges, code_range);
    for (uint32_t i = 0, used = 0; i < store->functions->len; i++) {
        functions[i].ranges = ranges + used;
        used += functions[i].range_count;
        functions[i].range_count = 1;
    }
    for (uint32_t i = 0; i < pieces->len; i++) {
        code_function *f = &functions[all[i].function];
        uint32_t place = all[i].owner == CODE_NONE ? 0 : f->range_count++;
        ranges[f->ranges - ranges + place] = all[i].range;
    }
}

/* Flattens ranges that may overlap: of those that hold an address, the last to start wins. */
static void add_spans(code_store *store, const GArray *pieces)
{
    const piece *all = ITEMS(pieces, piece);
    g_autofree const piece **open = g_new(const piece *, pieces->len);
    uint32_t depth = 0;
    for (uint32_t i = 0; i <= pieces->len; i++) {
        uint32_t first = i < pieces->len ? all[i].range.first : CODE_NONE;
        while (depth > 0 && open[depth - 1]->range.end <= first) {
            uint32_t end = open[depth - 1]->range.end;
            while (depth > 0 && open[depth - 1]->range.end <= end)
                depth--;
            code_span rest = {end, depth > 0 ? open[depth - 1]->function : CODE_NONE};
            g_array_append_val(store->spans, rest);
        }
        if (i < pieces->len) {
            open[depth++] = &all[i];
            g_array_append_vals(store->spans, &(code_span){first, all[i].function}, 1);
        }
    }
}

void functions_find(code_store *store, sweep *s)
{
    g_autoptr(GArray) pieces = find_pieces(s);
    piece *all = ITEMS(pieces, piece);
    find_owners(s, pieces);
    for (uint32_t i = 0; i < pieces->len; i++)
        if (all[i].range.end == all[i].range.first)
            all[i].range.end = find_end(s, all[i].range.first,
                                        i + 1 < pieces->len ? all[i + 1].range.first : CODE_NONE);
    for (uint32_t i = 0; i < pieces->len; i++)
        if (all[i].owner == CODE_NONE)
            add_function(store, s, &all[i]);
    add_ranges(store, pieces);
    add_spans(store, pieces);
}
