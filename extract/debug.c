/* SPDX-License-Identifier: Apache-2.0 */
/* Checks the DWARF reader's rows, and keeps those that the symbols show to be alive. */
#include "extract/debug.h"

#include "extract/code_private.h"
#include "extract/debug_child.h"

#include <string.h>

struct debug_info {
    bool tried[2];          /* By dwarf_part. */
    GArray *parts[2];       /* NULL if absent. */
    GHashTable *by_address; /* From an address to a debug_function there. */
};

typedef struct {
    image *img;
    const uint8_t *at;
    size_t left_bytes;
    GPtrArray *texts;
} row_reader;

/* Gives the next row that is not a text. Fails at the end, and at a row that breaks the format. */
static bool next_row(row_reader *r, dwarf_row *row)
{
    while (r->left_bytes >= sizeof *row) {
        memcpy(row, r->at, sizeof *row);
        r->at += sizeof *row;
        r->left_bytes -= sizeof *row;
        if (row->kind != ROW_TEXT)
            return row->kind < ROW_END;
        if (row->number == 0 || row->number > r->left_bytes || r->at[row->number - 1] != '\0')
            break;
        g_ptr_array_add(r->texts, (char *)image_keep_text(r->img, (const char *)r->at));
        r->at += row->number;
        r->left_bytes -= row->number;
    }
    row->kind = ROW_TEXT;
    return false;
}

static const char *text_of(const row_reader *r, uint32_t number)
{
    return number < r->texts->len ? r->texts->pdata[number] : NULL;
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE(((const source_line *)a)->first, ((const source_line *)b)->first);
}

/* Linkers leave the lines of discarded code at address 0, where real code may lie too. The real
 * sequence ends where a function does, before any other begins. Of several, none is trusted. */
static void keep_real_sequence(const image *img, GArray *lines, const GPtrArray *at_zero)
{
    uint32_t limit = CODE_NONE;
    for (uint32_t i = 0; i < lines->len; i++)
        limit = MIN(limit, ITEMS(lines, source_line)[i].first);
    const symbol *symbols = ITEMS(img->symbols, symbol);
    if (img->symbols->len == 0 || at_zero->len == 0)
        return;
    const GArray *real = NULL;
    for (uint32_t i = 0; i < at_zero->len; i++) {
        const GArray *sequence = at_zero->pdata[i];
        uint32_t end = ITEMS(sequence, source_line)[sequence->len - 1].end;
        uint32_t n = COUNT_BELOW(symbols, img->symbols->len, address, end);
        while (n > 0 && !(symbols[n - 1].in_code && symbols[n - 1].kind == SYMBOL_FUNCTION))
            n--;
        bool fits = n > 0 ? symbols[n - 1].address + symbols[n - 1].size_bytes == end
                          : at_zero->len == 1 && image_section_at(img, 0);
        if (fits && end <= limit && real)
            return;
        real = fits && end <= limit ? sequence : real;
    }
    if (real)
        g_array_append_vals(lines, real->data, real->len);
}

static GArray *read_lines(row_reader *r)
{
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(source_line));
    g_autoptr(GPtrArray) at_zero = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    GArray *into = NULL; /* Where the open sequence goes. */
    dwarf_row row;
    dwarf_row last = {.kind = ROW_SEQUENCE_END};
    for (; next_row(r, &row); last = row) {
        if (last.kind != ROW_LINE) {
            into = row.address == 0 ? NULL : lines;
        }
        source_line line = {last.address, row.address, last.number, text_of(r, last.file)};
        if (last.kind != ROW_LINE || line.first >= line.end || line.number == 0 || !line.file)
            continue;
        if (!into)
            g_ptr_array_add(at_zero, into = g_array_new(false, false, sizeof(source_line)));
        g_array_append_val(into, line);
    }
    if (row.kind != ROW_END)
        return NULL;
    keep_real_sequence(r->img, lines, at_zero);
    g_array_sort(lines, compare_lines);
    return g_steal_pointer(&lines);
}

static int compare_functions(const void *a, const void *b)
{
    return strcmp(((const debug_function *)a)->name, ((const debug_function *)b)->name);
}

static GArray *read_functions(row_reader *r)
{
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < r->img->symbols->len; i++) {
        const symbol *sym = &ITEMS(r->img->symbols, symbol)[i];
        if (sym->kind == SYMBOL_FUNCTION && sym->address == 0)
            g_hash_table_add(stems, g_strndup(sym->name, names_stem_length(sym->name)));
    }
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(debug_function));
    bool alive = true;
    dwarf_row row;
    while (next_row(r, &row)) {
        debug_function f = {text_of(r, row.name), text_of(r, row.file), text_of(r, row.unit),
                            row.address,          row.number != 0,      row.kind == ROW_INLINED};
        if (!f.inlined)
            alive = f.address != 0 || (f.name && g_hash_table_contains(stems, f.name));
        if (f.name && (alive || !f.inlined))
            g_array_append_val(functions, f);
    }
    if (row.kind != ROW_END)
        return NULL;
    g_array_sort(functions, compare_functions);
    for (uint32_t i = 0; i < functions->len; i++) {
        debug_function *f = &ITEMS(functions, debug_function)[i];
        if (f->address != 0 && f->address != CODE_NONE)
            g_hash_table_insert(r->img->debug->by_address, GUINT_TO_POINTER(f->address), f);
    }
    return g_steal_pointer(&functions);
}

static const GArray *part_of(image *img, dwarf_part part)
{
    g_rec_mutex_lock(&img->lock);
    if (!img->debug) {
        img->debug = g_new0(debug_info, 1);
        img->debug->by_address = g_hash_table_new(NULL, NULL);
    }
    debug_info *debug = img->debug;
    g_autoptr(GBytes) rows = debug->tried[part] ? NULL : debug_child_read(img->bytes, part);
    debug->tried[part] = true;
    if (rows) {
        g_autoptr(GPtrArray) texts = g_ptr_array_new();
        row_reader r = {.img = img, .texts = texts};
        r.at = g_bytes_get_data(rows, &r.left_bytes);
        debug->parts[part] = part == ROWS_OF_LINES ? read_lines(&r) : read_functions(&r);
    }
    g_rec_mutex_unlock(&img->lock);
    return debug->parts[part];
}

void debug_free(debug_info *debug)
{
    if (!debug)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(debug->parts); i++)
        g_clear_pointer(&debug->parts[i], g_array_unref);
    g_hash_table_unref(debug->by_address);
    g_free(debug);
}

const source_line *source_line_at(image *img, uint32_t address)
{
    const GArray *all = part_of(img, ROWS_OF_LINES);
    const source_line *lines = all ? ITEMS(all, source_line) : NULL;
    uint32_t n = all ? COUNT_BELOW(lines, all->len, first, address + 1ULL) : 0;
    return n > 0 && address < lines[n - 1].end ? &lines[n - 1] : NULL;
}

const GArray *debug_functions(image *img)
{
    return part_of(img, ROWS_OF_FUNCTIONS);
}

/* The run of functions with this name. */
static const debug_function *named(const GArray *all, const char *name, uint32_t *count)
{
    const debug_function *functions = ITEMS(all, debug_function);
    uint32_t low = 0;
    for (uint32_t high = all->len; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (strcmp(functions[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < all->len && strcmp(functions[low + *count].name, name) == 0;)
        ++*count;
    return *count > 0 ? functions + low : NULL;
}

static bool same_function(const debug_function *a, const debug_function *b)
{
    return a->external ? b->external : !b->external && a->unit == b->unit;
}

const debug_function *debug_definition(image *img, const char *stem, const symbol *sym)
{
    const GArray *all = debug_functions(img);
    if (!all)
        return NULL;
    uint32_t count = 0;
    const debug_function *same_name = named(all, stem, &count);
    const debug_function *guess = NULL;
    bool several = false;
    for (uint32_t i = 0; i < count; i++) {
        const debug_function *f = &same_name[i];
        if (!f->inlined && f->address == sym->address)
            return f;
        /* Functions with cold parts, and folded ones, have no address to go by. */
        if (f->inlined || (f->address != CODE_NONE && f->address != 0) ||
            (sym->file && f->unit && !g_str_has_suffix(f->unit, sym->file)))
            continue;
        several |= guess && !same_function(guess, f);
        guess = f;
    }
    if (guess && !several)
        return guess;
    /* Aliases, and C++ functions that DWARF knows by their plain name. */
    return g_hash_table_lookup(img->debug->by_address, GUINT_TO_POINTER(sym->address));
}

uint32_t debug_inlined_copies(image *img, const debug_function *definition)
{
    uint32_t count = 0;
    uint32_t copies = 0;
    const debug_function *same_name = named(debug_functions(img), definition->name, &count);
    for (uint32_t i = 0; i < count; i++)
        copies += same_name[i].inlined && same_function(definition, &same_name[i]);
    return copies;
}

const source_line *source_lines(image *img, uint32_t *count)
{
    const GArray *all = part_of(img, ROWS_OF_LINES);
    *count = all ? all->len : 0;
    return all ? ITEMS(all, source_line) : NULL;
}
