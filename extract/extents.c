/* SPDX-License-Identifier: Apache-2.0 */
/* Matches the position of each access with the operands of its function's expanded text. */
#include "extract/extents.h"

#include "extract/operands.h"
#include "extract/passage.h"
#include "extract/sources.h"
#include "extract/survey.h"

#define NO_TOKEN G_MAXUINT
#define DEEPEST_INLINING 4

/* A function of the source. */
typedef struct {
    const source_file *file;
    const outline *o;
    operands uses;        /* Its `all` is NULL if the text cannot be expanded. */
    GHashTable *by_token; /* From an anchor to a GPtrArray of operand. */
    bool named;           /* Its head has its name. Otherwise a macro there may hold all of it. */
    bool misfit;          /* The image has positions that its text does not. */
} body;

/* An access, in the source. */
typedef struct {
    body *b;              /* Or NULL. */
    guint first, end;     /* Its token, or with no column those of its line. None without a line. */
    uint32_t moved_bytes; /* By all the accesses with its position and direction. */
    bool paired;          /* The access before or after it has the same position and direction. */
} site;

/* The operands that an access may be from. */
typedef struct {
    guint count, masked;
    uint32_t known_bytes; /* The sum of their sizes. */
    uint8_t bits, most_bits;
    bool opaque, unknown, varies;
} tally;

struct extents {
    image *img;
    const code *c;
    sources *sources;
    macros *macros;
    shape_names *names;
    GHashTable *bodies; /* By the entry that declares the function; NULL if it has no text. */
};

static void free_body(void *data)
{
    body *b = data;
    if (!b)
        return;
    operands_clear(&b->uses);
    g_hash_table_unref(b->by_token);
    g_free(b);
}

extents *extents_new(image *img, const code *c)
{
    extents *x = g_new(extents, 1);
    *x = (extents){img,
                   c,
                   sources_new(img, c),
                   macros_new(),
                   shape_names_new(img),
                   g_hash_table_new_full(NULL, NULL, NULL, free_body)};
    return x;
}

void extents_free(extents *x)
{
    g_hash_table_unref(x->bodies);
    shape_names_free(x->names);
    macros_free(x->macros);
    sources_free(x->sources);
    g_free(x);
}

static void index_operands(body *b)
{
    for (guint i = 0; i < b->uses.all->len; i++) {
        operand *o = &ITEMS(b->uses.all, operand)[i];
        for (size_t k = 0; k < G_N_ELEMENTS(o->anchors); k++) {
            GPtrArray *all = g_hash_table_lookup(b->by_token, GUINT_TO_POINTER(o->anchors[k]));
            if (!all)
                g_hash_table_insert(b->by_token, GUINT_TO_POINTER(o->anchors[k]),
                                    all = g_ptr_array_new());
            if (all->len == 0 || all->pdata[all->len - 1] != o)
                g_ptr_array_add(all, o);
        }
    }
}

static bool is_called(const outline *o, const char *name)
{
    g_autofree char *plain = g_strndup(name, name ? strcspn(name, "<") : 0);
    for (guint i = o->first; plain && i < o->open; i++)
        if (tokens_is(o->text, i, plain) && tokens_is(o->text, i + 1, "("))
            return true;
    return false;
}

/* The function that is declared at a position. Clang gives no column, and a line may hold several.
 */
static const outline *outline_of(source_file *f, const dwarf_entry *all, const char *name)
{
    const outline *found = NULL;
    for (guint i = tokens_from(&f->tokens, all->line, all->column);
         i < f->tokens.last && f->tokens.at[i].line == all->line; i++) {
        const outline *o = sources_outline_at(f, i);
        if (o && is_called(o, name))
            return o;
        found = found ? found : o;
        i = o ? o->close : i;
    }
    return found;
}

static body *read_body(extents *x, const dwarf_entry *function)
{
    const debug_tables *t = debug_entries(x->img);
    dwarf_entry all = debug_complete(t, function);
    source_file *f = all.file ? sources_file(x->sources, debug_text(t, all.file)) : NULL;
    const char *name = debug_text(t, all.name);
    const outline *o = f && sources_open(f) ? outline_of(f, &all, name) : NULL;
    if (!o)
        return NULL;
    body *b = g_new(body, 1);
    *b = (body){f, o,
                .by_token =
                    g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    b->named = is_called(o, name);
    const include_set *headers = macros_choose(x->macros, f, debug_unit_file(t, function));
    g_autoptr(GArray) words = macros_expand(x->macros, o->open, o->close + 1);
    b->misfit = !words;
    if (!words)
        return b;
    shape_names_enter(x->names, function);
    b->uses = operands_find(&(operands_context){x->img, x->names, &f->tokens, headers}, words);
    /* A call of itself can become a loop. */
    b->uses.loops |=
        name && g_ptr_array_find_with_equal_func(b->uses.callees, name, g_str_equal, NULL);
    index_operands(b);
    return b;
}

static body *body_of(extents *x, const dwarf_entry *function)
{
    /* A C++ method is declared in its class, and defined elsewhere. */
    const debug_tables *t = debug_entries(x->img);
    for (int i = 0; i < DEEPEST_INLINING && function->origin &&
                    !(t->entries[function->origin].flags & ENTRY_DECLARATION);
         i++)
        function = &t->entries[function->origin];
    void *b = NULL;
    if (!g_hash_table_lookup_extended(x->bodies, function, NULL, &b))
        g_hash_table_insert(x->bodies, (void *)function, b = read_body(x, function));
    return b;
}

/* The function whose text holds a row. Mostly that is the one which DWARF gives the address to. */
static body *body_at(extents *x, const dwarf_entry *scope, const source_line *row)
{
    source_file *f = sources_file(x->sources, row->file);
    const outline *o =
        sources_open(f) ? sources_outline_at(f, tokens_from(&f->tokens, row->number, row->column))
                        : NULL;
    body *b = o ? body_of(x, scope) : NULL;
    for (guint i = 0; o && !(b && b->o == o) && i < f->described->len; i++) {
        const debug_function *d = f->described->pdata[i];
        if (d->line >= f->tokens.at[o->first].line && d->line <= f->tokens.at[o->open].line)
            b = body_of(x, d->entry);
    }
    return b && b->o == o ? b : NULL;
}

static site site_of(extents *x, const dwarf_entry *scope, uint32_t address)
{
    const source_line *row = source_line_at(x->img, address);
    body *b = row ? body_at(x, scope, row) : body_of(x, scope);
    if (!row || !b)
        return (site){b && b->named ? b : NULL, NO_TOKEN, .end = NO_TOKEN};
    const tokens *t = &b->file->tokens;
    guint first = tokens_from(t, row->number, row->column);
    if (first < b->o->open && !b->named)
        return (site){0};
    if (row->column == 0)
        return (site){b, first, .end = tokens_from(t, row->number + 1, 0)};
    b->misfit |= t->at[first].line != row->number || t->at[first].column != row->column;
    return (site){b, first, .end = first + 1};
}

static void count(tally *sum, const operand *o)
{
    sum->count++;
    sum->known_bytes += o->most_bits < UINT8_MAX ? o->most_bits / 8U : 0;
    sum->masked += o->masks;
    sum->varies |= o->masks && o->varies;
    sum->opaque |= o->opaque;
    sum->unknown |= o->is_unknown;
    sum->bits = MIN(sum->bits, o->bits);
    sum->most_bits = MAX(sum->most_bits, o->most_bits);
}

/* Counts the operands of some tokens. With `strays`, only those that no access bears the position
 * of; without, it marks them as borne. */
static void count_among(tally *sum, const site *s, bool stores, bool strays)
{
    for (guint i = s->first; i < s->end; i++) {
        const GPtrArray *all = g_hash_table_lookup(s->b->by_token, GUINT_TO_POINTER(i));
        for (guint k = 0; all && k < all->len; k++) {
            operand *o = all->pdata[k];
            if (o->stores != stores || (strays && (o->seen || o->anchors[0] != i)))
                continue;
            o->seen |= !strays;
            count(sum, o);
        }
    }
}

/* The statement, or the head of one, that holds a site. */
static site statement_of(site s)
{
    const tokens *t = &s.b->file->tokens;
    for (; s.first > s.b->o->open + 1 && !tokens_is(t, s.first - 1, ";"); s.first--)
        if (tokens_is(t, s.first - 1, "{") && tokens_is(t, s.first - 2, ")"))
            break;
    while (s.end < s.b->o->close && !tokens_is(t, s.end - 1, ";") &&
           !(tokens_is(t, s.end - 1, ")") && tokens_is(t, s.end, "{")))
        s.end++;
    return s;
}

static bool calls(const extents *x, const code_function *f, const char *name)
{
    const code *c = x->c;
    for (uint32_t i = COUNT_BELOW(c->transfers, c->transfer_count, address, f->ranges->first);
         i < c->transfer_count && c->transfers[i].address < f->ranges->end; i++) {
        uint32_t callee = code_function_at(c, c->transfers[i].target);
        if (callee != CODE_NONE && strcmp(c->functions[callee].name, name) == 0)
            return true;
    }
    return false;
}

/* Clang gives no position to what it has merged from several branches. That may be any operand of
 * the function or of what it has inlined, but only volatile ones must stay apart. */
static void count_volatile(extents *x, tally *sum, const code_function *f, const body *b,
                           bool stores, GHashTable *seen)
{
    if (!b || b->misfit || !b->named) {
        sum->bits = 0;
        return;
    }
    if (!g_hash_table_add(seen, (void *)b))
        return;
    for (guint i = 0; i < b->uses.all->len; i++) {
        const operand *o = &ITEMS(b->uses.all, operand)[i];
        if (o->stores == stores && o->is_volatile && !o->seen)
            count(sum, o);
    }
    for (guint i = 0; i < b->uses.callees->len && sum->bits > 0; i++) {
        uint32_t n = 0;
        const char *name = b->uses.callees->pdata[i];
        const debug_function *all = debug_named(debug_functions(x->img), name, &n);
        for (uint32_t k = 0; k < n && !calls(x, f, name); k++)
            count_volatile(x, sum, f,
                           g_hash_table_size(seen) < 64 ? body_of(x, all[k].entry) : NULL, stores,
                           seen);
    }
}

static bool has_hearsay(const site *s)
{
    const source_file *f = s->b->file;
    for (guint i = s->first; i < s->end; i++)
        if (passage_is_hearsay(f->claims, f->macros, &f->tokens, i))
            return true;
    return false;
}

static extent judge(extents *x, const code_function *f, unsigned flags, const extents_access *a,
                    const site *s)
{
    tally sum = {.bits = OPERAND_OWN_BITS};
    if (s->first == NO_TOKEN) {
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        count_volatile(x, &sum, f, s->b, a->stores, seen);
        return (extent){a->address, sum.unknown ? CODE_NONE : a->address, .whole_bits = sum.bits};
    }
    count_among(&sum, s, a->stores, false);
    /* GCC gives the position of a call to its arguments, and that of an operator to variables. */
    if (sum.count == 0) {
        site around = statement_of(*s);
        count_among(&sum, &around, a->stores, true);
        /* What looks like a constant may have been an access. */
        sum.unknown |= has_hearsay(s) || (s->moved_bytes > sum.known_bytes && has_hearsay(&around));
    }
    bool optimised = !(flags & ROW_UNOPTIMISED);
    bool repeats = optimised && (s->b->uses.loops || a->scope ||
                                 s->b != body_of(x, debug_function_at(x->img, f->entry)->entry));
    /* Of two assignments such as `wide |= 1`, each may have become a store of one half. Whatever
     * kept the compiler from merging them has left a load between the two. */
    if (!s->paired && (sum.masked > 1 || (sum.varies && repeats && !(flags & ROW_MARKED))))
        sum.bits = MIN(sum.bits, OPERAND_WIDEST_BITS / 2);
    return (extent){a->address, sum.unknown ? CODE_NONE : a->address, sum.bits,
                    optimised ? 0 : sum.most_bits, sum.count == 1 && !sum.opaque && !repeats};
}

static void add_up_bytes(site *sites, const extents_access *accesses, guint count)
{
    /* Sites of different functions that share a sum only make it greater. */
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < count; i++) {
            void *key = GUINT_TO_POINTER(2 * sites[i].first + accesses[i].stores);
            sites[i].moved_bytes = GPOINTER_TO_UINT(g_hash_table_lookup(sums, key));
            if (pass == 0)
                g_hash_table_insert(
                    sums, key, GUINT_TO_POINTER(sites[i].moved_bytes + accesses[i].size_bytes));
        }
    }
}

void extents_read(extents *x, const code_function *f, const extents_access *accesses, guint count,
                  GArray *all)
{
    const debug_function *host = debug_function_at(x->img, f->entry);
    unsigned flags = survey_flags(x->img, f);
    g_autofree site *sites = g_new0(site, count);
    for (guint i = 0; i < count && host && !(flags & ROW_ASSEMBLY); i++) {
        sites[i] =
            site_of(x, accesses[i].scope ? accesses[i].scope : host->entry, accesses[i].address);
        if (sites[i].b && !sites[i].b->misfit)
            count_among(&(tally){0}, &sites[i], accesses[i].stores, false);
    }
    add_up_bytes(sites, accesses, count);
    for (guint i = 1; i < count; i++)
        if (sites[i].b == sites[i - 1].b && sites[i].first == sites[i - 1].first &&
            accesses[i].stores == accesses[i - 1].stores)
            sites[i].paired = sites[i - 1].paired = true;
    for (guint i = 0; i < count; i++) {
        extent e = {accesses[i].address, CODE_NONE, .single = false};
        if (sites[i].b && !sites[i].b->misfit)
            e = judge(x, f, flags, &accesses[i], &sites[i]);
        g_array_append_val(all, e);
    }
    /* Another copy of a function may bear other positions. */
    g_autoptr(GHashTable) cleared = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < count; i++) {
        const body *b = sites[i].b;
        for (guint k = b && b->uses.all && g_hash_table_add(cleared, (void *)b) ? b->uses.all->len
                                                                                : 0;
             k-- > 0;)
            ITEMS(b->uses.all, operand)[k].seen = false;
    }
}

void extents_pack(GArray *all)
{
    g_array_sort(all, compare_words);
    extent *e = ITEMS(all, extent);
    guint kept = 0;
    bool follows = false; /* The access before has the last extent that was kept. */
    for (guint i = 0; i < all->len; i++) {
        extent next = e[i];
        if (follows && next.last != CODE_NONE && next.whole_bits == e[kept - 1].whole_bits &&
            next.most_bits == e[kept - 1].most_bits && next.single == e[kept - 1].single)
            e[kept - 1].last = next.last;
        else if (next.last != CODE_NONE)
            e[kept++] = next;
        follows = next.last != CODE_NONE;
    }
    g_array_set_size(all, kept);
}

const extent *extents_at(const GArray *all, uint32_t address)
{
    const extent *e = all ? ITEMS(all, extent) : NULL;
    uint32_t n = e ? COUNT_BELOW(e, all->len, first, address + 1ULL) : 0;
    return n > 0 && address <= e[n - 1].last ? &e[n - 1] : NULL;
}
