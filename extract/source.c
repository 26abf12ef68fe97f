/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps the rows of the line table that belong to live code. */
#include "extract/debug.h"

/* Rows from `first` to `last`, which ends the sequence. */
typedef struct {
    const dwarf_row *first, *last;
} sequence;

static int compare_sequences(const void *a, const void *b)
{
    return COMPARE(((const sequence *)a)->first->address, ((const sequence *)b)->first->address);
}

/* Linkers leave the lines of discarded code at address 0, where real code may lie too. The real
 * sequence ends where a function does, before any other begins. Of several, none is trusted. */
static const sequence *real_at_zero(const image *img, const sequence *all, uint32_t count,
                                    uint32_t limit)
{
    const symbol *symbols = ITEMS(img->symbols, symbol);
    const sequence *real = NULL;
    for (uint32_t i = 0; i < count && img->symbols->len > 0; i++) {
        uint32_t end = all[i].last->address;
        uint32_t n = COUNT_BELOW(symbols, img->symbols->len, address, end);
        while (n > 0 && !(symbols[n - 1].in_code && symbols[n - 1].kind == SYMBOL_FUNCTION))
            n--;
        bool fits = n > 0 ? symbols[n - 1].address + symbols[n - 1].size_bytes == end
                          : count == 1 && image_section_at(img, 0);
        if (fits && end <= limit && real)
            return NULL;
        real = fits && end <= limit ? &all[i] : real;
    }
    return real;
}

/* An attribute, a pragma or the linker can optimise one function of a file that was built with
 * -O0. Its marks give it away. Returns where that function ends, if it starts at `entry`; else 0.
 */
static uint32_t end_of_optimised(const image *img, const dwarf_row *entry, const dwarf_row *last)
{
    const symbol *symbols = ITEMS(img->symbols, symbol);
    uint32_t n = COUNT_BELOW(symbols, img->symbols->len, address, entry->address);
    uint32_t end = 0;
    for (; n < img->symbols->len && symbols[n].address == entry->address; n++)
        if (symbols[n].kind == SYMBOL_FUNCTION)
            end = MAX(end, entry->address + symbols[n].size_bytes);
    for (const dwarf_row *row = entry; row < last && row->address < end; row++)
        if (row->flags & ROW_AFTER_MARK &&
            (!(row->flags & ROW_STATEMENT) || row->address == entry->address))
            return end;
    return 0;
}

static void keep(const image *img, const debug_tables *t, const sequence *s)
{
    debug_info *debug = img->debug;
    uint32_t optimised_end = 0;
    for (const dwarf_row *row = s->first; row < s->last; row++) {
        uint16_t flags = row->flags;
        if (flags & ROW_UNOPTIMISED && row->address >= optimised_end &&
            (row == s->first || row->address > row[-1].address))
            optimised_end = end_of_optimised(img, row, s->last);
        if (row->address < optimised_end)
            flags = (flags & ROW_STATEMENT) | ROW_MARKED;
        const GArray *kept = debug->lines;
        uint32_t covered = kept->len > 0 ? ITEMS(kept, source_line)[kept->len - 1].end : 0;
        if (row->line == 0 || row->file == 0 || row->address < covered ||
            row->address >= s->last->address)
            continue;
        source_line line = {row->address, row[1].address, row->line,
                            row->column,  flags,          debug_text(t, row->file)};
        if (line.first < line.end)
            g_array_append_val(debug->lines, line);
        debug_statement statement = {line.file, line.first, line.number, row->column,
                                     flags & ROW_MARKED};
        if ((row->flags & ROW_STATEMENT) && (statement.marked || line.first < line.end))
            g_array_append_val(debug->statements, statement);
    }
}

static void read_lines(image *img)
{
    debug_info *debug = img->debug;
    const debug_tables *t = debug->asked_entries ? debug_entries(img) : NULL;
    if (!t || t->row_count == 0)
        t = debug_ask(img, &(dwarf_request){.part = DWARF_LINES});
    uint32_t most = t ? t->row_count : 0;
    debug->lines = g_array_sized_new(false, false, sizeof(source_line), most);
    debug->statements = g_array_sized_new(false, false, sizeof(debug_statement), most);
    debug->lines_damaged = !t;
    g_autoptr(GArray) sequences = g_array_new(false, false, sizeof(sequence));
    for (uint32_t i = 0, first = 0; t && i < t->row_count; i++) {
        if (!(t->rows[i].flags & ROW_SEQUENCE_END))
            continue;
        if (t->rows[first].address < t->rows[i].address)
            g_array_append_vals(sequences, &(sequence){&t->rows[first], &t->rows[i]}, 1);
        first = i + 1;
    }
    g_array_sort(sequences, compare_sequences);
    const sequence *all = ITEMS(sequences, sequence);
    uint32_t zeros = 0;
    while (zeros < sequences->len && all[zeros].first->address == 0)
        zeros++;
    const sequence *real = real_at_zero(
        img, all, zeros, zeros < sequences->len ? all[zeros].first->address : CODE_NONE);
    if (real)
        keep(img, t, real);
    for (uint32_t i = zeros; i < sequences->len; i++)
        keep(img, t, &all[i]);
}

const source_line *source_lines(image *img, uint32_t *count)
{
    g_rec_mutex_lock(&img->lock);
    if (!img->debug->lines)
        read_lines(img);
    g_rec_mutex_unlock(&img->lock);
    *count = img->debug->lines->len;
    return ITEMS(img->debug->lines, source_line);
}

const source_line *source_line_at(image *img, uint32_t address)
{
    uint32_t count = 0;
    const source_line *lines = source_lines(img, &count);
    uint32_t n = COUNT_BELOW(lines, count, first, address + 1ULL);
    return n > 0 && address < lines[n - 1].end ? &lines[n - 1] : NULL;
}
