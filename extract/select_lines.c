/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the instructions at which control arrives at a source line.
 *
 * A line has many rows. Some are copies of it (inlined, unrolled, duplicated), and each of those is
 * an arrival. Others continue it: its later statements, a macro's, or its instructions scheduled
 * apart. A walk over the function's flow tells them apart: a row is an arrival if control can come
 * to it from outside the line. That is a guess, which serves to name a place in the code; counts.c
 * gives the addresses that can be counted. */
#include "extract/counts.h"
#include "extract/resolver.h"

#include <string.h>

enum {
    FROM_OUTSIDE = 1 << 0,
    FROM_INSIDE = 1 << 1,
};

typedef struct {
    resolver *r;
    const char *file;
    uint32_t line;
    uint32_t first_line, end_line; /* Of the source's function that holds the line. */
    uint32_t function;
    uint32_t last_start; /* The address of the start that the walk has just passed. */
    GHashTable
        *starts; /* From each debug_statement that may start the line to how it is reached. */
    GHashTable *visited[2];
    GArray *queue; /* Of pairs: an address, and whether control is inside the line there. */
} line_walk;

static const GArray *statements_of(const resolver *r)
{
    uint32_t count = 0;
    source_lines(r->img, &count);
    return r->img->debug->statements;
}

static const GPtrArray *numbered(resolver *r, uint32_t line)
{
    const GArray *all = statements_of(r);
    if (!r->lines) {
        r->lines = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
        for (uint32_t i = 0; i < all->len; i++) {
            debug_statement *s = &ITEMS(all, debug_statement)[i];
            GPtrArray *same = g_hash_table_lookup(r->lines, GUINT_TO_POINTER(s->line));
            if (!same)
                g_hash_table_insert(r->lines, GUINT_TO_POINTER(s->line), same = g_ptr_array_new());
            g_ptr_array_add(same, s);
        }
    }
    return g_hash_table_lookup(r->lines, GUINT_TO_POINTER(line));
}

static void find_source_function(line_walk *w)
{
    resolver *r = w->r;
    const GArray *all = debug_functions(r->img);
    if (!r->heads) {
        r->heads =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
        for (uint32_t i = 0; all && i < all->len; i++) {
            const debug_function *f = &ITEMS(all, debug_function)[i];
            GArray *heads = f->file ? g_hash_table_lookup(r->heads, f->file) : NULL;
            if (f->file && !heads)
                g_hash_table_insert(r->heads, (char *)f->file,
                                    heads = g_array_new(false, false, sizeof(uint32_t)));
            if (heads)
                g_array_append_val(heads, f->line);
        }
    }
    const GArray *heads = g_hash_table_lookup(r->heads, w->file);
    w->first_line = 0;
    w->end_line = UINT32_MAX;
    for (uint32_t i = 0; heads && i < heads->len; i++) {
        uint32_t head = ITEMS(heads, uint32_t)[i];
        if (head <= w->line)
            w->first_line = MAX(w->first_line, head);
        else
            w->end_line = MIN(w->end_line, head);
    }
}

static void reach(line_walk *w, uint32_t address, bool inside)
{
    if (code_function_at(w->r->c, address) == w->function &&
        g_hash_table_add(w->visited[inside], GUINT_TO_POINTER(address + 1)))
        g_array_append_vals(w->queue, (uint32_t[]){address, inside}, 2);
}

/* Only a marked statement shows that the line is over: other rows alternate as code is scheduled,
 * and those of a function that the line calls may be inlined into it. */
static bool pass(line_walk *w, const debug_statement *s, bool inside)
{
    void *ways = NULL;
    if (g_hash_table_lookup_extended(w->starts, s, NULL, &ways)) {
        unsigned now = GPOINTER_TO_UINT(ways) | (inside ? FROM_INSIDE : FROM_OUTSIDE);
        g_hash_table_insert(w->starts, (void *)s, GUINT_TO_POINTER(now));
        w->last_start = s->address;
        return true;
    }
    /* Marks of moved or vanished code pile up at one address, in no telling order. */
    return inside && !(s->marked && s->address != w->last_start && s->line >= w->first_line &&
                       s->line < w->end_line && strcmp(s->file, w->file) == 0);
}

static void walk_block(line_walk *w, uint32_t address, bool inside)
{
    const code *c = w->r->c;
    const GArray *all = statements_of(w->r);
    const debug_statement *statements = ITEMS(all, debug_statement);
    uint32_t n = COUNT_BELOW(c->transfers, c->transfer_count, last, address);
    w->last_start = CODE_NONE;
    const code_transfer *t = n < c->transfer_count ? &c->transfers[n] : NULL;
    for (uint32_t i = COUNT_BELOW(statements, all->len, address, address);
         i < all->len && (!t || statements[i].address <= t->last) &&
         code_function_at(c, statements[i].address) == w->function;
         i++)
        inside = pass(w, &statements[i], inside);
    if (!t || t->function != w->function)
        return;
    bool calls = t->kind == TRANSFER_CALL || t->kind == TRANSFER_TRAP;
    if (!calls && t->target != CODE_NONE)
        reach(w, t->target, inside);
    for (uint32_t i = 0; i < t->table_count; i++)
        reach(w, t->table[i], inside);
    if (t->conditional || (calls && code_call_returns(c, t)))
        reach(w, t->next, inside);
}

static void walk_from(line_walk *w, uint32_t address)
{
    g_array_set_size(w->queue, 0);
    reach(w, address, false);
    for (uint32_t i = 0; i < w->queue->len; i += 2)
        walk_block(w, ITEMS(w->queue, uint32_t)[i], ITEMS(w->queue, uint32_t)[i + 1]);
}

/* Adds the arrivals among the statements of one copy. */
static void add_arrivals(line_walk *w, const GPtrArray *copy, GArray *addresses)
{
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) outside = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
    const debug_statement *first = copy->pdata[0];
    w->function = code_function_at(w->r->c, first->address);
    w->starts = starts;
    w->visited[0] = outside;
    w->visited[1] = inside;
    w->queue = queue;
    for (uint32_t i = 0; i < copy->len; i++)
        g_hash_table_insert(starts, copy->pdata[i], NULL);
    walk_from(w, w->r->c->functions[w->function].entry);
    for (uint32_t i = 0; i < copy->len; i++) {
        const debug_statement *s = copy->pdata[i];
        if (!g_hash_table_lookup(starts, s)) /* A handler of exceptions, or a table's case. */
            walk_from(w, s->address);
        unsigned ways = GPOINTER_TO_UINT(g_hash_table_lookup(starts, s));
        if (ways != FROM_INSIDE)
            g_array_append_val(addresses, s->address);
    }
}

/* What tells a statement's copy of its function from others. Marked statements need only the
 * function that holds them, and may stand just outside their inlined copy's code. */
static const void *copy_of(const resolver *r, const debug_statement *s, const code_function *f)
{
    const void *copy = s->marked ? NULL : debug_copy_at(r->img, f->entry, s->address);
    return copy ? copy : f;
}

/* Of marked statements, only the line's first counts. On a function's first line that is its name
 * where it is inlined, and its brace where it is not. */
static void keep_first_column(const line_walk *w, GPtrArray *copy, uint16_t leftmost)
{
    if (w->line == w->first_line) {
        leftmost = UINT16_MAX;
        for (uint32_t i = 0; i < copy->len; i++)
            leftmost = MIN(leftmost, ((const debug_statement *)copy->pdata[i])->column);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < copy->len; i++) {
        const debug_statement *s = copy->pdata[i];
        if (!s->marked || s->column == leftmost)
            copy->pdata[kept++] = copy->pdata[i];
    }
    g_ptr_array_set_size(copy, (int)kept);
}

static void add_file(resolver *r, const GPtrArray *statements, GArray *addresses)
{
    const debug_statement *first = statements->pdata[0];
    line_walk w = {r, first->file, .line = first->line};
    find_source_function(&w);
    g_autoptr(GHashTable) copies =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    uint16_t leftmost = UINT16_MAX;
    for (uint32_t i = 0; i < statements->len; i++) {
        const debug_statement *s = statements->pdata[i];
        const void *key = copy_of(r, s, &r->c->functions[code_function_at(r->c, s->address)]);
        GPtrArray *copy = g_hash_table_lookup(copies, key);
        if (!copy)
            g_hash_table_insert(copies, (void *)key, copy = g_ptr_array_new());
        g_ptr_array_add(copy, (void *)s);
        leftmost = s->marked ? MIN(leftmost, s->column) : leftmost;
    }
    GHashTableIter each;
    GPtrArray *copy = NULL;
    for (g_hash_table_iter_init(&each, copies);
         g_hash_table_iter_next(&each, NULL, (void **)&copy);) {
        keep_first_column(&w, copy, leftmost);
        if (copy->len > 0)
            add_arrivals(&w, copy, addresses);
    }
}

static bool is_in(const query *q, const char *path)
{
    if (resolver_file_matches(q->file, path))
        return true;
    if (!strchr(q->file, '/'))
        return false;
    g_autofree char *plain = g_canonicalize_filename(path, "/");
    return resolver_file_matches(q->file, plain);
}

static void add_line(const query *q, uint32_t line, GArray *addresses, char *refusal,
                     GPtrArray *found)
{
    g_autofree char *name = g_strdup_printf("%s:%u", q->file, line);
    object *o = object_new(OBJECT_LINE, name);
    o->caveat = refusal;
    o->uncertain = refusal != NULL;
    object_set_addresses(o, addresses);
    g_ptr_array_add(found, o);
}

/* A line that the table does not list may still have code: that of a function inlined into it. */
static bool select_unlisted(resolver *r, const query *q, uint32_t line, GPtrArray *found,
                            GError **error)
{
    const char *only = NULL;
    bool several = false;
    const GArray *all = statements_of(r);
    uint32_t before = 0;
    uint32_t after = UINT32_MAX;
    const char *last = NULL;
    bool matches = false;
    for (uint32_t i = 0; i < all->len; i++) {
        const debug_statement *s = &ITEMS(all, debug_statement)[i];
        matches = s->file == last ? matches : is_in(q, s->file);
        several |= matches && only && s->file != last && strcmp(only, s->file) != 0;
        only = matches ? s->file : only;
        last = s->file;
        before = matches && s->line < line ? MAX(before, s->line) : before;
        after = matches && s->line > line ? MIN(after, s->line) : after;
    }
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint32_t));
    if (only && !several)
        g_free(counts_of_line(r, only, line, addresses));
    if (addresses->len > 0) {
        add_line(q, line, addresses, NULL, found);
        return true;
    }
    const char *problem = debug_problem(r->img);
    if (only && r->img->debug->has_skeletons)
        return image_fail(r->img, error, "'%s': no code is found for it, and %s", q->text, problem);
    if (before > 0 || after < UINT32_MAX)
        return image_fail(
            r->img, error,
            "'%s' has no code: no statement starts there, or it was optimised out or "
            "discarded, which -O0 without --gc-sections prevents; the nearest is '%s:%u'",
            q->text, q->file, after < UINT32_MAX ? after : before);
    return image_fail(r->img, error, "'%s': no code is recorded for a file named %s%s%s", q->text,
                      q->file, problem ? ", as " : "; check its name, and build it with -g",
                      problem ? problem : "");
}

bool select_lines(resolver *r, const query *q, GPtrArray *found, GError **error)
{
    guint64 line = 0;
    if (!g_ascii_string_to_unsigned(q->name, 10, 1, UINT32_MAX, &line, NULL) || q->access)
        return image_fail(r->img, error, "'%s': write a line as in adc.c:42", q->text);
    const GPtrArray *all = numbered(r, (uint32_t)line);
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    g_autoptr(GPtrArray) choices = g_ptr_array_new_with_free_func(g_free);
    const char *last = NULL;
    const char *other = NULL;
    for (uint32_t i = 0; all && i < all->len; i++) {
        const debug_statement *s = all->pdata[i];
        if (s->file != last && s->file != other && !is_in(q, s->file))
            other = s->file;
        if (s->file == other || code_function_at(r->c, s->address) == CODE_NONE)
            continue;
        g_ptr_array_add(statements, (void *)s);
        g_autofree char *path = s->file != last ? g_canonicalize_filename(s->file, "/") : NULL;
        g_autofree char *choice = path ? g_strdup_printf("%s:%u", path, s->line) : NULL;
        if (choice && !g_ptr_array_find_with_equal_func(choices, choice, g_str_equal, NULL))
            g_ptr_array_add(choices, g_steal_pointer(&choice));
        last = s->file;
    }
    if (choices->len != 1)
        return choices->len > 1 ? resolver_refuse_ambiguous(r, q, choices, error)
                                : select_unlisted(r, q, (uint32_t)line, found, error);
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint32_t));
    add_file(r, statements, addresses);
    if (addresses->len == 0)
        return select_unlisted(r, q, (uint32_t)line, found, error);
    add_line(q, (uint32_t)line, addresses, counts_of_line(r, last, (uint32_t)line, addresses),
             found);
    return true;
}
