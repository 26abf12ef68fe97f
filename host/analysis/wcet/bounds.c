/* SPDX-License-Identifier: Apache-2.0 */
/* Loop bounds: which source loop a machine loop came from, and what was declared of it. */
#include "host/analysis/wcet/model.h"

#include "extract/instructions.h"
#include "extract/source.h"
#include "host/analysis/wcet/source_loops.h"
#include "host/error.h"

#include <inttypes.h>

/* Every loop has one, declared or not. */
typedef struct declaration {
    const char *file; /* With `source`, if its `first` is not 0: where the loop came from. */
    source_loop source;
    bool unread;         /* The source file is missing, and `source` is only its test's line. */
    const char *unclear; /* Why `source` is only a guess, or NULL. */
    char origin[256];    /* Of the bound; empty if there is none. */
    uint64_t min, max;
    bool by_header; /* The bound counts runs of the header, not of a source loop's body. */
} declaration;

typedef struct {
    model *m;
    GHashTable *files; /* By path: a GArray of source_loop, or NULL. */
} mapper;

static declaration *declaration_of(const model *m, uint32_t index)
{
    return m->declarations->pdata[index];
}

static const GArray *loops_in(mapper *p, const char *file)
{
    if (!g_hash_table_contains(p->files, file))
        g_hash_table_insert(p->files, (char *)file,
                            source_loops_load(file, p->m->request->source_folder, p->m->img));
    return g_hash_table_lookup(p->files, file);
}

static bool is_source(const declaration *d, const char *file, const source_loop *s)
{
    return d->source.first == s->first && d->source.last == s->last &&
           d->source.test_first == s->test_first && g_strcmp0(d->file, file) == 0;
}

static void propose(declaration *d, const char *file, const source_loop *s)
{
    if (d->source.first != 0 && !is_source(d, file, s))
        d->unclear = "the tests of several source loops control this one";
    if (d->source.first == 0 || d->source.pragma_line == 0) {
        d->file = file;
        d->source = *s;
    }
}

static const source_loop *innermost(const GArray *all, uint32_t number)
{
    const source_loop *found = NULL;
    for (guint i = 0; all != NULL && i < all->len; i++)
        if (number >= MODEL_AT(all, source_loop, i)->first &&
            number <= MODEL_AT(all, source_loop, i)->last)
            found = MODEL_AT(all, source_loop, i);
    return found;
}

static void propose_by_test(mapper *p, declaration *d, const source_line *line)
{
    const GArray *all = loops_in(p, line->file);
    if (all == NULL) {
        source_loop guess = {.first = line->number,
                             .last = line->number,
                             .test_first = line->number,
                             .test_last = line->number};
        d->unread = true;
        propose(d, line->file, &guess);
    }
    unsigned count = 0;
    for (guint i = 0; all != NULL && i < all->len; i++) {
        const source_loop *s = MODEL_AT(all, source_loop, i);
        if (line->number < s->test_first || line->number > s->test_last)
            continue;
        propose(d, line->file, s);
        if (++count > 1)
            d->unclear = "several source loops share a line";
        else if (s->hides)
            d->unclear = "a statement on its line may be a macro with a loop of its own (give that "
                         "a line to itself)";
    }
}

/* Only a loop that has no test of its own can be told by its body. */
static void propose_by_body(mapper *p, declaration *d, const source_line *line)
{
    const source_loop *s = innermost(loops_in(p, line->file), line->number);
    if (s != NULL && s->endless)
        propose(d, line->file, s);
}

/* The lines of the jumps that close the loop, and of the branches in it that leave it. */
static void find_controls(const model *m, GPtrArray **closing, GPtrArray **leaving)
{
    for (const edge *e = m->edges; e < m->edges + m->edge_count; e++) {
        const block *from = &m->blocks[e->from];
        const source_line *line =
            from->loop != NONE ? source_line_at(m->img, graph_decision(from)) : NULL;
        if (line == NULL)
            continue;
        if (e->back && m->blocks[e->to].loop == from->loop)
            g_ptr_array_add(closing[from->loop], (void *)line);
        else if (e->kind != EDGE_CALL && !loops_hold(m, from->loop, e->to))
            g_ptr_array_add(leaving[from->loop], (void *)line);
    }
}

static void map_loop(mapper *p, declaration *d, const GPtrArray *closing, const GPtrArray *leaving)
{
    for (guint i = 0; i < closing->len + leaving->len; i++)
        propose_by_test(p, d,
                        i < closing->len ? closing->pdata[i] : leaving->pdata[i - closing->len]);
    bool tested = d->source.first != 0;
    for (guint i = 0; i < closing->len + leaving->len && !tested; i++)
        propose_by_body(p, d,
                        i < closing->len ? closing->pdata[i] : leaving->pdata[i - closing->len]);
}

/* A second way back to the header may belong to another loop, or to a call in tail position. */
static void check_back_edges(mapper *p)
{
    const model *m = p->m;
    g_autofree unsigned *counts = g_new0(unsigned, m->loops->len);
    for (const edge *e = m->edges; e < m->edges + m->edge_count; e++)
        if (e->back)
            counts[m->blocks[e->to].loop]++;
    for (const edge *e = m->edges; e < m->edges + m->edge_count; e++) {
        uint32_t index = e->back ? m->blocks[e->to].loop : NONE;
        const source_line *line =
            index != NONE && counts[index] > 1 && declaration_of(m, index)->source.first != 0
                ? source_line_at(m->img, graph_decision(&m->blocks[e->from]))
                : NULL;
        if (line == NULL)
            continue;
        declaration *d = declaration_of(m, index);
        const source_loop *s = innermost(loops_in(p, line->file), line->number);
        bool inside = g_str_equal(line->file, d->file) && line->number >= d->source.first &&
                      line->number <= d->source.last;
        if (!inside ||
            (s != NULL && !is_source(d, line->file, s) && m->blocks[e->from].loop == index))
            d->unclear = "another loop may share its first block";
    }
}

static bool is_on_lines(const model *m, const declaration *d, uint32_t address, bool of_test)
{
    const source_line *line = source_line_at(m->img, address);
    return line != NULL && g_str_equal(line->file, d->file) &&
           line->number >= (of_test ? d->source.test_first : d->source.test_last + 1) &&
           line->number <= (of_test ? d->source.test_last : d->source.last);
}

static bool ends_in_test(const model *m, const declaration *d, const block *b)
{
    return b->transfer != NULL && b->transfer->kind == TRANSFER_BRANCH &&
           is_on_lines(m, d, b->transfer->address, true);
}

/* Whether a block leads to the loop's header, at once or through one other block outside it. */
static bool leads_to(const model *m, const block *b, uint32_t index, bool at_once)
{
    for (const edge *e = m->edges + b->first_edge; e < m->edges + b->first_edge + b->edge_count;
         e++)
        if (e->to == MODEL_AT(m->loops, loop, index)->header ||
            (!at_once && e->to != NONE && m->blocks[e->to].edge_count == 1 &&
             leads_to(m, &m->blocks[e->to], index, true)))
            return true;
    return false;
}

/* A compiler may move instructions of the body above the test, and their lines with them. The
 * header is known to run only for an iteration if it does something of the body that cannot be done
 * on speculation, or if the test stands at the bottom and has a copy ahead of the loop. */
static bool header_is_in_body(const model *m, const declaration *d, uint32_t index)
{
    const block *header = &m->blocks[MODEL_AT(m->loops, loop, index)->header];
    bool loads = false;
    instruction insn;
    for (uint32_t at = header->first; at < header->end && instructions_at(m->img, at, &insn);
         at += insn.size_bytes) {
        if (!is_on_lines(m, d, at, false))
            continue;
        loads = loads || insn.loads;
        if (insn.stores || (header->transfer != NULL && at == header->transfer->address &&
                            header->transfer->kind != TRANSFER_JUMP))
            return true;
    }
    bool guarded = false;
    for (uint32_t i = 0; i < m->block_count; i++) {
        const block *b = &m->blocks[i];
        if (!b->covered || b->edge_count != 2 || !ends_in_test(m, d, b))
            continue;
        if (!loops_hold(m, index, i))
            guarded = guarded || leads_to(m, b, index, false);
        else if (!leads_to(m, b, index, true))
            return false;
    }
    return guarded || loads;
}

/* A test that the rest of its loop follows, or any test of a loop whose body is empty. A test that
 * goes straight back to the header comes after all the work, which may have been an iteration. */
static void find_opening_tests(model *m)
{
    for (block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        const declaration *d = b->loop != NONE ? declaration_of(m, b->loop) : NULL;
        if (d != NULL && d->source.first != 0)
            b->opening_test = d->source.empty || (!leads_to(m, b, b->loop, true) &&
                                                  !is_on_lines(m, d, graph_decision(b), false));
    }
}

static void free_loops(void *loops)
{
    if (loops != NULL)
        g_array_unref(loops);
}

static void map_loops(model *m)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_loops);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    mapper p = {m, files};
    guint count = m->loops->len;
    for (guint i = 0; i < 2 * count + 1; i++)
        g_ptr_array_add(lists, g_ptr_array_new());
    GPtrArray **closing = (GPtrArray **)lists->pdata;
    find_controls(m, closing, closing + count);
    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(m->declarations, g_new0(declaration, 1));
        map_loop(&p, declaration_of(m, i), closing[i], closing[count + i]);
    }
    check_back_edges(&p);
    find_opening_tests(m);
    for (guint i = 0; i < count; i++) {
        loop *l = MODEL_AT(m->loops, loop, i);
        declaration *d = declaration_of(m, i);
        l->tests_first =
            d->source.first == 0 || !(d->source.body_first || header_is_in_body(m, d, i));
        for (uint32_t up = l->parent; up != NONE && d->source.first != 0;
             up = MODEL_AT(m->loops, loop, up)->parent)
            if (is_source(declaration_of(m, up), d->file, &d->source))
                d->unclear = declaration_of(m, up)->unclear =
                    "the compiler made nested loops of one source loop";
    }
}

static bool is_end_of_path(const char *path, const char *end)
{
    size_t extra = strlen(path) - strlen(end);
    return g_str_has_suffix(path, end) && (extra == 0 || path[extra - 1] == '/');
}

static bool is_named_by(const source_loop *s, uint32_t number)
{
    return number == s->first || (number >= s->test_first && number <= s->test_last);
}

/* A line that names no loop here may be of another function, or of a loop that was unrolled. */
static bool check_elsewhere(const model *m, const fact *f, const char *file, uint32_t number,
                            GError **error)
{
    uint32_t count = 0;
    const source_line *lines = source_lines(m->img, &count);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < count; i++) {
        if (!is_end_of_path(lines[i].file, file) || !g_hash_table_add(seen, (char *)lines[i].file))
            continue;
        g_autoptr(GArray) all = source_loops_load(lines[i].file, m->request->source_folder, m->img);
        if (all == NULL)
            return true;
        for (guint j = 0; j < all->len; j++)
            if (is_named_by(MODEL_AT(all, source_loop, j), number))
                return true;
    }
    if (g_hash_table_size(seen) == 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: the image has no code from a file %s", f->origin, file);
    else
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: no loop starts at %s:%u: give the line of its for, while or do, or an "
                    "address from --show loops",
                    f->origin, file, number);
    return false;
}

static uint32_t line_of_place(const char *place)
{
    const char *colon = strrchr(place, ':');
    guint64 number = 0;
    return colon != NULL && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &number, NULL)
               ? (uint32_t)number
               : 0;
}

static bool find_by_line(const model *m, const fact *f, const char *place, GArray *found,
                         GError **error)
{
    uint32_t number = line_of_place(place);
    g_autofree char *file = g_strndup(place, (size_t)(strrchr(place, ':') - place));
    for (guint i = 0; i < m->loops->len; i++) {
        const declaration *d = declaration_of(m, i);
        if (d->source.first == 0 || !is_end_of_path(d->file, file) ||
            !is_named_by(&d->source, number))
            continue;
        if (d->unclear != NULL) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "%s: it is unclear which loop %s is, because %s: name the loop at 0x%08x "
                        "by its address",
                        f->origin, place, d->unclear,
                        m->blocks[MODEL_AT(m->loops, loop, i)->header].first);
            return false;
        }
        g_array_append_val(found, i);
    }
    return found->len > 0 || check_elsewhere(m, f, file, number, error);
}

GArray *bounds_loops_at(model *m, const fact *f, guint index, GError **error)
{
    const char *place = fact_place(f, index);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (line_of_place(place) != 0)
        return find_by_line(m, f, place, found, error) ? g_steal_pointer(&found) : NULL;
    g_autoptr(GArray) addresses = places_resolve(m, f, index, error);
    if (addresses == NULL)
        return NULL;
    uint32_t address = g_array_index(addresses, uint32_t, 0);
    for (guint i = 0; i < m->loops->len; i++) {
        loop *l = MODEL_AT(m->loops, loop, i);
        uint32_t header = m->blocks[l->header].first;
        if (g_ascii_isdigit(*place)
                ? header == address
                : code_function_at(m->code, header) == code_function_at(m->code, address))
            g_array_append_val(found, i);
    }
    if (found->len <= 1)
        return g_steal_pointer(&found);
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s: %s has %u loops: name one by FILE:LINE, or by an address from --show loops",
                f->origin, place, found->len);
    return NULL;
}

static void declare_pragmas(model *m)
{
    for (guint i = 0; i < m->loops->len; i++) {
        loop *l = MODEL_AT(m->loops, loop, i);
        declaration *d = declaration_of(m, i);
        if (d->unread)
            l->note = g_strdup_printf("%s cannot be read for pragmas: use --sources, or annotate "
                                      "'loop 0x%08x max N'",
                                      d->file, m->blocks[l->header].first);
        else if (d->source.after_macro && d->source.pragma_line == 0)
            l->note = g_strdup("the macro before it is not expanded: write _Pragma there, or "
                               "use --annotations");
        if (d->source.pragma_line == 0)
            continue;
        g_autofree char *file = g_path_get_basename(d->file);
        if (d->unclear != NULL || !d->source.pragma_sound) {
            l->note =
                g_strdup_printf("the pragma at %s:%u is refused: %s", file, d->source.pragma_line,
                                d->unclear != NULL ? d->unclear : "expected loopbound min A max B");
            continue;
        }
        g_snprintf(d->origin, sizeof d->origin, "the pragma at %s:%u", file, d->source.pragma_line);
        d->min = d->source.min;
        d->max = d->source.max;
    }
}

bool bounds_declare(model *m, GError **error)
{
    map_loops(m);
    declare_pragmas(m);
    for (guint i = 0; m->request->facts != NULL && i < m->request->facts->len; i++) {
        const fact *f = m->request->facts->pdata[i];
        if (f->kind != FACT_LOOP)
            continue;
        g_autoptr(GArray) found = bounds_loops_at(m, f, 0, error);
        if (found == NULL)
            return false;
        for (guint j = 0; j < found->len; j++) {
            declaration *d = declaration_of(m, g_array_index(found, uint32_t, j));
            g_strlcpy(d->origin, f->origin, sizeof d->origin);
            d->min = f->min;
            d->max = f->max;
            d->by_header = line_of_place(fact_place(f, 0)) == 0;
        }
    }
    return true;
}

static void settle_loop(model *m, const loop *l, const declaration *d, wcet_loop *row)
{
    g_autofree char *place = model_place(m, row->address);
    if (!row->declared) {
        row->note = g_strdup(l->note);
        model_doubt(m, "the loop in %s has only an observed bound%s%s%s", place,
                    l->note != NULL ? " (" : "", l->note != NULL ? l->note : "",
                    l->note != NULL ? ")" : "");
        return;
    }
    /* If a loop has one way out, and its header once ran only the declared least, then it does not
     * run an extra time. */
    bool extra = l->tests_first && !d->by_header && (l->several_exits || l->least != d->min);
    row->bound = d->max + extra;
    row->note = g_strdup_printf("max %" PRIu64 ", by %s%s", d->max, d->origin,
                                extra ? ", and once more for its test" : "");
    if (l->most > row->bound)
        model_violate(m, "the loop in %s ran %" PRIu64 " times, and %s declares at most %" PRIu64,
                      place, l->most - extra, d->origin, d->max);
    else if (l->most_midway > d->max)
        model_violate(m,
                      "the loop in %s ran %" PRIu64 " times, and %s declares at most %" PRIu64
                      "; if the last was only its test, which the code does not show, annotate "
                      "'loop 0x%08x max %" PRIu64 "'",
                      place, l->most_midway, d->origin, d->max, row->address, row->bound);
}

static void settle_recursion(model *m, uint32_t entry, uint64_t most)
{
    const fact *f = g_hash_table_lookup(m->recursions, GUINT_TO_POINTER(entry));
    wcet_loop row = {m->blocks[entry].first,
                     true,
                     f != NULL,
                     most,
                     f != NULL ? f->max : most,
                     f != NULL ? g_strdup_printf("by %s", f->origin) : NULL};
    g_array_append_val(m->result->loops, row);
    g_autofree char *place = model_place(m, row.address);
    if (f == NULL)
        model_doubt(m, "the recursion of %s has only an observed bound", place);
    else if (most > f->max)
        model_violate(m,
                      "%s was called %" PRIu64 " times in one recursion, and %s declares at "
                      "most %" PRIu64,
                      place, most, f->origin, f->max);
    m->call_bounds[entry] = row.bound;
}

void bounds_settle(model *m)
{
    m->call_bounds = g_new0(uint64_t, m->block_count);
    g_autofree uint64_t *most = g_new0(uint64_t, m->block_count);
    for (guint i = 0; i < m->instances->len; i++) {
        const instance *in = m->instances->pdata[i];
        most[in->entry] = MAX(most[in->entry], in->most);
    }
    for (uint32_t b = 0; b < m->block_count; b++) {
        if (most[b] > 1 ||
            (m->blocks[b].covered && g_hash_table_contains(m->recursions, GUINT_TO_POINTER(b))))
            settle_recursion(m, b, most[b]);
        loop *l = m->blocks[b].loop != NONE ? MODEL_AT(m->loops, loop, m->blocks[b].loop) : NULL;
        if (l == NULL || l->header != b)
            continue;
        const declaration *d = declaration_of(m, m->blocks[b].loop);
        wcet_loop row = {m->blocks[b].first, false, *d->origin != '\0', l->most, l->most, NULL};
        settle_loop(m, l, d, &row);
        l->bound = row.bound;
        g_array_append_val(m->result->loops, row);
    }
}
