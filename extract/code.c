/* SPDX-License-Identifier: Apache-2.0 */
/* Builds an image's `code`, and looks addresses up in it. */
#include "extract/code_private.h"
#include "extract/debug.h"
#include "extract/resolver.h"

/* Nearly all that reads code asks code_function_at, so its search starts close. */
static void index_spans(code_store *store)
{
    const code_span *spans = ITEMS(store->spans, code_span);
    uint32_t count = store->spans->len;
    while (count > 0 && (spans[count - 1].first - spans[0].first) >> store->stretch_bits >= count)
        store->stretch_bits++;
    store->spans_before = g_new(uint32_t, count + 1);
    for (uint32_t stretch = 0, n = 0; stretch <= count; stretch++) {
        while (n < count && (spans[n].first - spans[0].first) >> store->stretch_bits < stretch)
            n++;
        store->spans_before[stretch] = n;
    }
}

static code_store *build(image *img, GError **error)
{
    sweep *s = sweep_new(img, error);
    if (!s)
        return NULL;
    code_store *store = g_new0(code_store, 1);
    store->sweep = s;
    store->functions = g_array_new(false, false, sizeof(code_function));
    store->transfers = g_array_ref(s->transfers);
    store->ranges = g_array_new(false, false, sizeof(code_range));
    store->spans = g_array_new(false, false, sizeof(code_span));
    store->names = g_array_new(false, false, sizeof(function_name));
    store->tables = g_ptr_array_new_with_free_func(g_free);

    references_mark(s);
    functions_find(store, s);
    index_spans(store);
    store->code = (code){ITEMS(store->functions, code_function), store->functions->len,
                         ITEMS(store->transfers, code_transfer), store->transfers->len};
    for (uint32_t i = 0; i < store->transfers->len; i++) {
        code_transfer *t = &ITEMS(store->transfers, code_transfer)[i];
        t->function = code_function_at(&store->code, t->address);
    }
    indirect_resolve(store, s);
    store->returns = fall_through_returning(&store->code, s);
    fall_through_find(store, s);
    names_assign(store, img);
    return store;
}

const code *code_of(image *img, GError **error)
{
    g_rec_mutex_lock(&img->lock);
    if (!img->code)
        img->code = build(img, error);
    const code *c = img->code ? &img->code->code : NULL;
    g_rec_mutex_unlock(&img->lock);
    return c;
}

void code_store_free(code_store *store)
{
    if (!store)
        return;
    g_array_unref(store->functions);
    g_array_unref(store->transfers);
    g_array_unref(store->ranges);
    g_array_unref(store->spans);
    g_free(store->spans_before);
    g_array_unref(store->names);
    g_ptr_array_unref(store->tables);
    sweep_free(store->sweep);
    if (store->resolver)
        resolver_clear(store->resolver);
    g_free(store->resolver);
    g_free(store->returns);
    g_free(store->switches_stack);
    g_free(store);
}

uint32_t code_function_at(const code *c, uint32_t address)
{
    const code_store *store = (const code_store *)c;
    const code_span *spans = ITEMS(store->spans, code_span);
    uint32_t count = store->spans->len;
    if (count == 0 || address < spans[0].first)
        return CODE_NONE;
    uint32_t stretch = MIN((address - spans[0].first) >> store->stretch_bits, count - 1);
    const uint32_t *before = &store->spans_before[stretch];
    uint32_t n = COUNT_BELOW(spans + before[0], before[1] - before[0], first, address + 1ULL);
    return spans[before[0] + n - 1].function;
}

const code_transfer *code_transfer_at(const code *c, uint32_t last)
{
    uint32_t n = COUNT_BELOW(c->transfers, c->transfer_count, last, last);
    return n < c->transfer_count && c->transfers[n].last == last ? &c->transfers[n] : NULL;
}

bool code_instruction_at(const code *c, uint32_t address, isa_insn *insn)
{
    return sweep_insn_at(((const code_store *)c)->sweep, address, insn);
}

bool code_starts_instruction(const code *c, uint32_t address)
{
    return address % 2 == 0 && (sweep_marks(((const code_store *)c)->sweep, address) & MARK_START);
}

bool code_call_returns(const code *c, const code_transfer *call)
{
    uint32_t callee = code_function_at(c, call->target);
    return call->table_count == 0 &&
           (callee == CODE_NONE || ((const code_store *)c)->returns[callee]);
}

char *image_describe(image *img, uint32_t address)
{
    const code *c = code_of(img, NULL);
    uint32_t function = c ? code_function_at(c, address) : CODE_NONE;
    GString *text = g_string_new(function == CODE_NONE ? NULL : c->functions[function].name);
    if (function == CODE_NONE)
        g_string_printf(text, "0x%08x", address);
    const source_line *line = source_line_at(img, address);
    if (line) {
        g_autofree char *file = g_path_get_basename(line->file);
        g_string_append_printf(text, " (%s:%u)", file, line->number);
    }
    return g_string_free(text, false);
}
