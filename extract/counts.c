/* SPDX-License-Identifier: Apache-2.0 */
/* Surveys each copy of a source function, and checks that an inlined one runs as often as the
 * statement that calls it. */
#include "extract/counts.h"

#include "extract/sources.h"
#include "extract/survey.h"

#define DEEPEST 64
#define LONGEST_STUB_BYTES 8

typedef struct {
    survey survey;
    GPtrArray *copies; /* Of debug_function: the inlined copies that it covers. */
    bool judged, sound;
} instance;

typedef struct {
    source_file *file;
    outline *outline;
    GPtrArray *instances;
    const debug_function *described; /* Or NULL. */
    fault fault;
    fault callers; /* Once `judged`. */
    bool judged;
} source_function;

struct counts {
    image *img;
    const code *c;
    sources *files;
    GHashTable *functions; /* By outline. */
    GHashTable *jumpers;   /* From an address to the functions that begin by jumping there. */
};

static void free_instance(void *data)
{
    instance *i = data;
    survey_clear(&i->survey);
    g_ptr_array_unref(i->copies);
    g_free(i);
}

static void free_function(void *data)
{
    g_ptr_array_unref(((source_function *)data)->instances);
    g_free(data);
}

void counts_free(counts *k)
{
    g_hash_table_unref(k->functions);
    g_clear_pointer(&k->jumpers, g_hash_table_unref);
    sources_free(k->files);
    g_free(k);
}

static counts *counts_of(resolver *r)
{
    if (r->counts)
        return r->counts;
    counts *k = r->counts = g_new(counts, 1);
    *k = (counts){r->img, r->c, sources_new(r->img, r->c),
                  g_hash_table_new_full(NULL, NULL, NULL, free_function), NULL};
    return k;
}

static uint32_t line_of(const outline *o, guint token_index)
{
    return o->text->at[token_index].line;
}

static bool has_code(const source_file *f, const outline *o)
{
    uint32_t last = line_of(o, o->close);
    return sources_rows_below(f, MIN(line_of(o, o->open) + 1, last)) <
           sources_rows_below(f, last + 1ULL);
}

static uint32_t host_of(const counts *k, const dwarf_entry *e)
{
    if (e->tag != DW_TAG_subprogram)
        e = debug_enclosing(k->img->debug->entries, e, DW_TAG_subprogram);
    return e && debug_has_code(k->img, e) ? code_function_at(k->c, (uint32_t)e->value) : CODE_NONE;
}

/* With `copy` NULL, any in the host will do. */
static instance *instance_in(const source_function *f, uint32_t host, const dwarf_entry *copy)
{
    for (guint n = f->instances->len; n-- > 0;) {
        instance *i = f->instances->pdata[n];
        if (i->survey.host == host && (!copy || !i->survey.copy || i->survey.copy == copy))
            return i;
    }
    return NULL;
}

/* The name as the source spells it. */
static const char *plain_name(const counts *k, const debug_function *f)
{
    const debug_tables *t = k->img->debug->entries;
    const char *name = f ? debug_text(t, debug_complete(t, f->entry).name) : NULL;
    return name ? name : "";
}

/* Whether a pragma or an attribute before the function's body may choose its optimisation. */
static bool sets_options(const source_function *f)
{
    const outline *o = f->outline;
    bool found = f->file->has_pragma;
    for (guint i = o->first; i < o->open; i++)
        found |= tokens_is(o->text, i, "optimize") || tokens_is(o->text, i, "__optimize__");
    return found;
}

static void add_instance(counts *k, source_function *f, uint32_t host, const debug_function *d)
{
    instance *i = instance_in(f, host, d ? d->entry : NULL);
    if (!i) {
        bool marked = survey_flags(k->img, &k->c->functions[host]) & ROW_MARKED;
        /* Code in another's function, of which DWARF lists no copy, has no call to vouch for it. */
        bool inlined =
            d ? d->inlined : debug_function_at(k->img, k->c->functions[host].entry) != NULL;
        i = g_new0(instance, 1);
        i->survey = (survey){k->img,
                             k->c,
                             f->outline,
                             plain_name(k, f->described),
                             f->file->paths,
                             host,
                             d && !marked ? d->entry : NULL,
                             .inlined = inlined,
                             .sets_options = sets_options(f)};
        i->copies = g_ptr_array_new();
        survey_run(&i->survey);
        g_ptr_array_add(f->instances, i);
    }
    if (d && d->inlined)
        g_ptr_array_add(i->copies, (void *)d);
    if (d && d->inlined != i->survey.inlined) /* It is inlined into itself. */
        f->fault = FAULT_CALLER;
}

/* Whether the function's address has the name of another that the source defines. */
static bool has_namesake(const counts *k, const source_function *f, uint32_t host)
{
    const GArray *all = k->img->code->names;
    const function_name *names = ITEMS(all, function_name);
    uint32_t first = COUNT_BELOW(names, all->len, function, host);
    uint32_t end = COUNT_BELOW(names, all->len, function, host + 1ULL);
    const debug_function *own = NULL;
    for (uint32_t i = first; i < end && end > first + 1 && f->described; i++) {
        const debug_function *d = names_definition(k->img, &names[i]);
        if (d && own && (d->line != own->line || g_strcmp0(d->file, own->file) != 0))
            return true;
        own = d ? d : own;
    }
    return false;
}

/* GCC gives the work of one function to another that does the same, under whatever names. */
static bool has_twin(const source_function *f)
{
    const outline *o = f->outline;
    const token *at = o->text->at;
    source_file *file = f->file;
    if (!file->codeless) {
        file->codeless = g_ptr_array_new();
        for (guint n = 0; n < file->outlines->len; n++)
            if (!has_code(file, &ITEMS(file->outlines, outline)[n]))
                g_ptr_array_add(file->codeless, &ITEMS(file->outlines, outline)[n]);
    }
    for (guint n = 0; n < file->codeless->len; n++) {
        const outline *other = file->codeless->pdata[n];
        if (other == o || other->close - other->open != o->close - o->open)
            continue;
        guint i = o->open;
        for (guint k = other->open; i < o->close; i++, k++)
            if (*at[i].text != *at[k].text &&
                !(tokens_is_name(o->text, i) && tokens_is_name(o->text, k)))
                break;
        if (i == o->close)
            return true;
    }
    return false;
}

/* Whether another function only jumps to this one, and its source does not say so. */
static bool has_stand_in(counts *k, const survey *s)
{
    if (!k->jumpers) {
        k->jumpers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
        for (const code_transfer *t = k->c->transfers; t < k->c->transfers + k->c->transfer_count;
             t++) {
            uint32_t entry =
                t->function != CODE_NONE ? k->c->functions[t->function].entry : CODE_NONE;
            const debug_function *d =
                t->kind == TRANSFER_JUMP && t->address - entry <= LONGEST_STUB_BYTES
                    ? debug_function_at(k->img, entry)
                    : NULL;
            GPtrArray *same =
                d ? g_hash_table_lookup(k->jumpers, GUINT_TO_POINTER(t->target)) : NULL;
            if (d && !same)
                g_hash_table_insert(k->jumpers, GUINT_TO_POINTER(t->target),
                                    same = g_ptr_array_new());
            if (d)
                g_ptr_array_add(same, (void *)d);
        }
    }
    const GPtrArray *all =
        g_hash_table_lookup(k->jumpers, GUINT_TO_POINTER(k->c->functions[s->host].entry));
    for (guint n = 0; all && n < all->len; n++) {
        const debug_function *d = all->pdata[n];
        source_file *file = sources_file(k->files, d->file);
        const outline *o =
            sources_open(file)
                ? sources_outline_at(file, tokens_from(&file->tokens, d->line + 1, 0) - 1)
                : NULL;
        if (o && !has_code(file, o) && outline_calls(o, o->open, o->close, s->name) == 0)
            return true;
    }
    return false;
}

static void add_described(counts *k, source_function *f)
{
    const outline *o = f->outline;
    const GPtrArray *all = f->file->described;
    guint low = 0;
    for (guint high = all->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (((const debug_function *)all->pdata[middle])->line < line_of(o, o->first))
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < all->len; low++) {
        const debug_function *d = all->pdata[low];
        if (d->line > line_of(o, o->open))
            break;
        g_autofree char *name = g_strdup(plain_name(k, d));
        name[strcspn(name, "<")] = '\0';
        bool is_named = g_str_has_prefix(name, "operator") || *name == '~';
        for (guint i = o->first; i < o->open; i++)
            is_named |= tokens_is(o->text, i, name);
        if (!is_named && line_of(o, o->first) == line_of(o, o->close))
            continue;
        f->described = d;
        uint32_t host = host_of(k, d->entry);
        if (host != CODE_NONE)
            add_instance(k, f, host, d);
    }
}

/* Its lines lie within another function's, but are none of its statements. */
static bool is_lambda(const counts *k, uint32_t host)
{
    return g_str_has_prefix(plain_name(k, debug_function_at(k->img, k->c->functions[host].entry)),
                            "operator()");
}

static source_function *function_of(counts *k, source_file *file, outline *o)
{
    source_function *f = g_hash_table_lookup(k->functions, o);
    if (f)
        return f;
    f = g_new0(source_function, 1);
    *f = (source_function){file, o, .instances = g_ptr_array_new_with_free_func(free_instance)};
    g_hash_table_insert(k->functions, o, f);
    if (!outline_read(o)) {
        f->fault = FAULT_OTHER_SOURCE;
        return f;
    }
    add_described(k, f);
    const uint32_t *rows = ITEMS(file->rows, uint32_t);
    /* Its first and last lines may be another function's too. */
    uint32_t end = sources_rows_below(file, line_of(o, o->close) + (f->instances->len == 0));
    for (size_t i = sources_rows_below(file, line_of(o, o->open) + (f->instances->len > 0));
         i < end; i++)
        if (!is_lambda(k, rows[2 * i + 1]))
            add_instance(k, f, rows[2 * i + 1], NULL);
    for (guint i = 0; i < f->instances->len; i++) {
        const survey *s = &((instance *)f->instances->pdata[i])->survey;
        if (has_namesake(k, f, s->host) ||
            (s->marked && (has_stand_in(k, s) || (i == 0 && has_twin(f)))))
            f->fault = FAULT_FOLDED;
    }
    return f;
}

/* The function that holds the call of an inlined copy, and the call's node; or NULL. */
static source_function *caller_of(counts *k, const dwarf_entry *copy, uint32_t *node)
{
    source_file *file = sources_file(k->files, debug_text(k->img->debug->entries, copy->file));
    outline *o =
        sources_open(file)
            ? sources_outline_at(file, tokens_from(&file->tokens, copy->line, copy->column))
            : NULL;
    source_function *f = o ? function_of(k, file, o) : NULL;
    *node = f && f->fault == FAULT_NONE ? outline_node_at(o, copy->line, copy->column) : NODE_NONE;
    return *node != NODE_NONE ? f : NULL;
}

/* Whether each of `points` lies in one straight run with one of `others`. */
static bool are_paired(const survey *s, const GArray *points, const GArray *others)
{
    for (guint i = 0; i < points->len; i++) {
        guint n = 0;
        while (n < others->len &&
               !survey_is_straight(s, ITEMS(points, uint32_t)[i], ITEMS(others, uint32_t)[n], true))
            n++;
        if (n == others->len)
            return false;
    }
    return true;
}

static bool calls_another(const counts *k, const outline *o, const outline_node *node)
{
    uint32_t count = 0;
    for (guint i = node->first; i < node->end && count == 0; i++) {
        g_autofree char *name = g_strndup(o->text->at[i].text, o->text->at[i].length);
        if (tokens_is(o->text, i + 1, "("))
            debug_named(debug_functions(k->img), name, &count);
    }
    return count > 0;
}

/* Whether the inlined copies are entered just when the statements that call them run. */
static bool is_called_soundly(counts *k, instance *i, int depth)
{
    const survey *s = &i->survey;
    if (!s->inlined || (!s->optimised && i->copies->len > 0))
        return true;
    if (i->judged || depth > DEEPEST)
        return i->sound;
    i->judged = true;
    const debug_tables *t = k->img->debug->entries;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(uint32_t));
    for (guint n = 0; n < i->copies->len; n++) {
        const dwarf_entry *copy = ((const debug_function *)i->copies->pdata[n])->entry;
        const dwarf_entry *parent = debug_enclosing(t, copy, DW_TAG_inlined_subroutine);
        uint32_t node = NODE_NONE;
        const source_function *f = caller_of(k, copy, &node);
        instance *caller =
            f ? instance_in(f, s->host,
                            parent ? parent : debug_enclosing(t, copy, DW_TAG_subprogram))
              : NULL;
        const verdict *v = caller ? &caller->survey.verdicts[node] : NULL;
        if (!v || v->fault > FAULT_SHARED || !is_called_soundly(k, caller, depth + 1))
            return false;
        const outline_node *at = &f->outline->nodes[node];
        uint32_t times = s->marked ? outline_calls(f->outline, at->first, at->end, s->name) : 1;
        /* GCC may have inlined this function in place of an identical one. */
        if (node == NODE_ENTRY || (times == 0 && calls_another(k, f->outline, at)))
            return false;
        for (times = g_hash_table_add(seen, (void *)v) ? MAX(times, 1) : 0; times > 0; times--)
            g_array_append_vals(calls, v->points->data, v->points->len);
    }
    const verdict *entry = &s->verdicts[NODE_ENTRY];
    i->sound = entry->fault <= FAULT_SHARED && entry->points->len == calls->len && calls->len > 0 &&
               are_paired(s, calls, entry->points) && are_paired(s, entry->points, calls);
    return i->sound;
}

/* Whether a call that the source makes at a token has left an inlined copy, or a real call. */
static bool is_call_kept(counts *k, const source_function *callee, const source_function *caller,
                         const survey *s, guint token_index)
{
    uint32_t wanted = caller->outline->owners[token_index - caller->outline->first];
    for (guint n = 0; n < callee->instances->len; n++) {
        const instance *i = callee->instances->pdata[n];
        for (guint c = 0; c < i->copies->len && i->survey.host == s->host; c++) {
            uint32_t node = NODE_NONE;
            const debug_function *copy = i->copies->pdata[c];
            if (caller_of(k, copy->entry, &node) == caller && node == wanted)
                return true;
        }
    }
    const code_range *body = k->c->functions[s->host].ranges;
    for (const code_transfer *t = sightings_transfer(s, body->first); t;
         t = sightings_transfer(s, t->last + 1)) {
        uint32_t target = code_function_at(k->c, t->target);
        const instance *i = target != s->host ? instance_in(callee, target, NULL) : NULL;
        if (i && !i->survey.inlined && sightings_node_at(s, t->address) == wanted)
            return true;
    }
    return false;
}

static bool has_lost_call(counts *k, const source_function *callee, source_file *file)
{
    const char *name = plain_name(k, callee->described);
    for (guint i = 0; i < file->tokens.last; i++) {
        outline *o = tokens_is(&file->tokens, i + 1, "(") && tokens_is(&file->tokens, i, name)
                         ? sources_outline_at(file, i)
                         : NULL;
        const source_function *caller = o && i > o->open ? function_of(k, file, o) : NULL;
        for (guint n = 0; caller && n < caller->instances->len; n++)
            if (!is_call_kept(k, callee, caller, &((instance *)caller->instances->pdata[n])->survey,
                              i))
                return true;
    }
    return false;
}

static fault judge_callers(counts *k, source_function *f, int depth);

/* Whether the statements of one caller that name a function have a call of it for each run. */
static bool makes_each_call(const counts *k, const source_function *callee, const survey *s)
{
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) made = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t n = NODE_ENTRY + 1; n < s->source->count; n++) {
        const outline_node *node = &s->source->nodes[n];
        const verdict *v = &s->verdicts[n];
        for (uint32_t times =
                 outline_calls(s->source, node->first, node->end, plain_name(k, callee->described));
             times > 0; times--) {
            if (v->fault != FAULT_NONE)
                return false;
            g_array_append_vals(wanted, v->points->data, v->points->len);
        }
    }
    for (const code_transfer *t = sightings_transfer(s, k->c->functions[s->host].ranges->first); t;
         t = sightings_transfer(s, t->last + 1)) {
        uint32_t target = code_function_at(k->c, t->target);
        const instance *i = instance_in(callee, target, NULL);
        if (i && !i->survey.inlined && t->target == k->c->functions[target].entry)
            g_array_append_val(made, t->address);
    }
    return wanted->len == made->len && are_paired(s, wanted, made) && are_paired(s, made, wanted);
}

/* A compiler that sees a function to have no effects may merge, hoist or drop calls of it. */
static bool keeps_pure_calls(counts *k, const source_function *f, int depth)
{
    bool pure = false;
    for (guint n = 0; n < f->instances->len; n++) {
        const survey *s = &((instance *)f->instances->pdata[n])->survey;
        pure |= !s->inlined && s->optimised && !effects_are_seen(s);
    }
    const GPtrArray *callers = pure ? sources_callers(f->file, plain_name(k, f->described)) : NULL;
    for (guint i = 0; callers && i < callers->len; i++) {
        source_function *caller = function_of(k, f->file, callers->pdata[i]);
        if (depth > DEEPEST || judge_callers(k, caller, depth + 1) != FAULT_NONE)
            return false;
        for (guint n = 0; n < caller->instances->len; n++)
            if (!makes_each_call(k, f, &((instance *)caller->instances->pdata[n])->survey))
                return false;
    }
    return true;
}

/* A copy that was optimised away altogether leaves nothing but its call in the source. */
static fault judge_callers(counts *k, source_function *f, int depth)
{
    if (f->fault != FAULT_NONE || f->judged)
        return f->fault != FAULT_NONE ? f->fault : f->callers;
    f->judged = true;
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    bool sound = true;
    for (guint n = 0; n < f->instances->len && sound; n++) {
        instance *i = f->instances->pdata[n];
        sound = is_called_soundly(k, i, 0);
        for (guint c = 0; c < i->copies->len && sound; c++) {
            const dwarf_entry *copy = ((const debug_function *)i->copies->pdata[c])->entry;
            source_file *file =
                sources_file(k->files, debug_text(k->img->debug->entries, copy->file));
            sound = !(g_hash_table_add(files, file) && has_lost_call(k, f, file)) &&
                    !(g_hash_table_add(files, f->file) && has_lost_call(k, f, f->file));
        }
    }
    return f->callers = !sound                          ? FAULT_CALLER
                        : keeps_pure_calls(k, f, depth) ? FAULT_NONE
                                                        : FAULT_PURE;
}

static fault gather(counts *k, source_function *f, uint32_t node, bool copies, GArray *addresses)
{
    fault worst = judge_callers(k, f, 0);
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(uint32_t));
    for (guint n = 0; n < f->instances->len; n++) {
        const survey *s = &((instance *)f->instances->pdata[n])->survey;
        if (copies && !s->inlined)
            continue;
        worst = MAX(worst, s->verdicts[node].fault);
        g_array_append_vals(points, s->verdicts[node].points->data, s->verdicts[node].points->len);
    }
    g_array_sort(points, compare_words);
    for (guint i = 1; i < points->len; i++)
        if (ITEMS(points, uint32_t)[i] == ITEMS(points, uint32_t)[i - 1])
            worst = MAX(worst, FAULT_SHARED);
    if (worst != FAULT_NONE || points->len == 0)
        return worst != FAULT_NONE ? worst : FAULT_MISSED;
    g_array_set_size(addresses, 0);
    g_array_append_vals(addresses, points->data, points->len);
    return FAULT_NONE;
}

static char *explain(fault f, const source_file *file, bool copies)
{
    static const char *const reasons[] = {
        [FAULT_SHARED] = "its address also runs when it does not, as at the head of a loop",
        [FAULT_MISSED] = "the compiler left no instruction that runs just when it does",
        [FAULT_PACKED] = "its loop may be vectorised, which -fno-tree-vectorize stops in GCC",
        [FAULT_RESHAPED] = "the code around it does not branch as the source does: statements "
                           "were merged, moved, unrolled or folded, or a macro hides a branch",
        [FAULT_CALLER] = "an inlined copy of its function need not run once for each call",
        [FAULT_PURE] =
            "its function has no effects, and a call of it may have been dropped or moved",
        [FAULT_FOLDED] = "its function may stand in for an identical one, which -fno-ipa-icf and "
                         "linking without --icf stop",
        [FAULT_COMPILER] = "its line table does not show where statements start; build its file "
                           "with plain -g, by GCC or Clang, or watch an address",
    };
    if (f == FAULT_NONE)
        return NULL;
    if (f == FAULT_NO_SOURCE || f == FAULT_OTHER_SOURCE)
        return g_strdup_printf("its count is checked against its source, and %s %s; run in the "
                               "folder of the sources that were built, or watch an address",
                               file->path,
                               f == FAULT_NO_SOURCE ? "cannot be read" : "does not fit the image");
    if (f == FAULT_COMPILER)
        return g_strdup(reasons[f]);
    if (f == FAULT_PURE)
        return g_strdup_printf("%s; build its file with -O0, or watch an address", reasons[f]);
    return g_strdup_printf("%s; %s, or watch an address", reasons[f],
                           copies || f == FAULT_CALLER
                               ? "mark the function __attribute__((noinline))"
                               : "build its file with -Og (GCC) or -O0");
}

/* Without the source, only assembly and the plainest unoptimised lines are sure. */
static bool is_sure(const counts *k, const GArray *addresses, guint most)
{
    for (guint i = 0; i < addresses->len; i++) {
        uint32_t address = ITEMS(addresses, uint32_t)[i];
        uint32_t host = code_function_at(k->c, address);
        if (host == CODE_NONE)
            return false;
        const code_function *f = &k->c->functions[host];
        unsigned flags = survey_flags(k->img, f);
        if (flags & ROW_ASSEMBLY)
            continue;
        if (!(flags & ROW_UNOPTIMISED) || addresses->len > most)
            return false;
        for (uint32_t n = COUNT_BELOW(k->c->transfers, k->c->transfer_count, last, address);
             n < k->c->transfer_count && k->c->transfers[n].last < f->ranges[0].end; n++)
            if (k->c->transfers[n].target == address)
                return false;
    }
    return addresses->len > 0;
}

static bool is_assembly(const char *path)
{
    return g_str_has_suffix(path, ".S") || g_str_has_suffix(path, ".s");
}

char *counts_of_line(resolver *r, const char *path, uint32_t line, GArray *addresses)
{
    counts *k = counts_of(r);
    source_file *file = sources_file(k->files, path);
    if (is_assembly(path))
        return NULL;
    if (!sources_open(file))
        return explain(is_sure(k, addresses, 1) ? FAULT_NONE : FAULT_NO_SOURCE, file, false);
    uint32_t earlier = 0;
    for (guint i = tokens_from(&file->tokens, line, 0); file->tokens.at[i].line == line; i++) {
        outline *o = sources_outline_at(file, i);
        source_function *f = o ? function_of(k, file, o) : NULL;
        uint32_t node = f ? o->owners[i - o->first] : NODE_NONE;
        if (node == NODE_NONE)
            continue;
        if (o->nodes[node].first == i || node == NODE_ENTRY)
            return explain(gather(k, f, node, false, addresses), file, false);
        earlier = earlier ? earlier : line_of(o, o->nodes[node].first);
    }
    if (earlier)
        return g_strdup_printf("it continues the statement of line %u; watch that line", earlier);
    guint first = tokens_from(&file->tokens, line, 0);
    if (file->tokens.at[first].line == line && sources_outline_at(file, first))
        return g_strdup("no statement starts there; watch a line on which one does");
    return explain(FAULT_OTHER_SOURCE, file, false);
}

char *counts_of_copies(resolver *r, const debug_function *f, GArray *addresses)
{
    counts *k = counts_of(r);
    source_file *file = sources_file(k->files, f->file);
    if (!sources_open(file))
        return explain(is_sure(k, addresses, G_MAXUINT) ? FAULT_NONE : FAULT_NO_SOURCE, file, true);
    for (guint i = tokens_from(&file->tokens, f->line, 0); file->tokens.at[i].line == f->line;
         i++) {
        outline *o = sources_outline_at(file, i);
        source_function *found = o && i < o->open ? function_of(k, file, o) : NULL;
        if (found && g_str_equal(plain_name(k, found->described), plain_name(k, f)))
            return explain(gather(k, found, NODE_ENTRY, true, addresses), file, true);
    }
    return explain(FAULT_OTHER_SOURCE, file, true);
}
