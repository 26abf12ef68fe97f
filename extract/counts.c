/* SPDX-License-Identifier: Apache-2.0 */
/* Adds up the verdicts on a statement in each instance of its function, and words a refusal. */
#include "extract/suspects.h"

void counts_free(counts *k)
{
    g_hash_table_unref(k->functions);
    g_hash_table_unref(k->flows);
    g_clear_pointer(&k->jumpers, g_hash_table_unref);
    losses_free(k->losses);
    suspects_free(k->suspects);
    mentions_free(k->mentions);
    sources_free(k->files);
    g_free(k);
}

static counts *counts_of(resolver *r)
{
    if (r->counts)
        return r->counts;
    counts *k = r->counts = g_new(counts, 1);
    *k = (counts){r->img,
                  r->c,
                  sources_new(r->img, r->c),
                  g_hash_table_new_full(NULL, NULL, NULL, instances_free),
                  g_hash_table_new_full(NULL, NULL, NULL, flows_free),
                  .mentions = mentions_new(),
                  .suspects = suspects_new(),
                  .losses = losses_new()};
    return k;
}

/* Adds the entries that DWARF gives for inlined copies, if they run as often as their heads. */
static bool add_entries(const instance *i, GArray *points)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(uint32_t));
    for (guint n = 0; n < i->copies->len; n++)
        g_array_append_val(entries, ((const debug_function *)i->copies->pdata[n])->address);
    g_array_sort(entries, compare_words);
    for (guint n = 1; n < entries->len; n++)
        if (ITEMS(entries, uint32_t)[n] == ITEMS(entries, uint32_t)[n - 1])
            return false;
    uint64_t flow = flows_sum(i->survey.wary_flows, entries);
    if (flow == 0 || flow != flows_sum(i->survey.wary_flows, i->survey.verdicts[NODE_ENTRY].points))
        return false;
    g_array_append_vals(points, entries->data, entries->len);
    return true;
}

static fault gather(counts *k, source_function *f, uint32_t node, bool copies, GArray *addresses)
{
    fault worst = callers_judge(k, f);
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(uint32_t));
    for (guint n = 0; n < f->instances->len; n++) {
        const survey *s = &((instance *)f->instances->pdata[n])->survey;
        if (copies && !s->inlined)
            continue;
        worst = MAX(worst, s->verdicts[node].fault);
        if (!copies || !add_entries(f->instances->pdata[n], points))
            g_array_append_vals(points, s->verdicts[node].points->data,
                                s->verdicts[node].points->len);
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

#define RECORD_MACROS                                                                              \
    "build its file with -g3 (Clang: -fdebug-macro), which records each macro, and link it "       \
    "before any file that goes unused; GCC for RISC-V may need -gdwarf-4 -gstrict-dwarf too"

static char *explain_doubt(const outline *o)
{
    const outline_node *hider = &o->nodes[o->hider];
    if (hider->hides & HIDES_EDIT)
        return g_strdup_printf("line %u is laid out as if it were in another block, so a brace may "
                               "have moved since the build; mend its margin and build again, or "
                               "build with -O0, or watch an address",
                               outline_line(o, hider->first));
    return g_strdup_printf(
        hider->hides & HIDES_UNKNOWN
            ? "line %u may hide a jump or a loop, in a macro whose definition was not found, or "
              "which -D, another header or an edit may have replaced; " RECORD_MACROS
              "; or build it with -O0, or watch an address"
            : "a macro or a directive at line %u may hide a jump or a loop; build its file with "
              "-O0, or watch an address",
        outline_line(o, hider->first));
}

static char *explain(fault f, const source_file *file, bool copies)
{
    static const char *const reasons[] = {
        [FAULT_SHARED] = "its address also runs when it does not, as at the head of a loop",
        [FAULT_MISSED] = "the compiler left no instruction that runs just when it does",
        [FAULT_PACKED] = "its loop may be vectorised, which -fno-tree-vectorize stops in GCC",
        [FAULT_IDLE] =
            "the compiler may have merged turns of its loop, or left out those that do nothing",
        [FAULT_RESHAPED] = "the code around it does not branch as the source does: statements "
                           "were merged, moved, unrolled or folded",
        [FAULT_CALLER] = "an inlined copy of its function need not run once for each call",
        [FAULT_LOST] = "a call of its function, or of one that calls it, left no trace in the code",
        [FAULT_PURE] =
            "its function has no effects, and a call of it may have been dropped or moved",
        [FAULT_OPEN] = "a macro that -D or a missing header defines may call its function, and "
                       "leave no trace; build with -g3 (Clang: -fdebug-macro), which records each "
                       "macro, or with -O0, or watch an address",
        [FAULT_FOLDED] = "its function may stand in for an identical one, which -fno-ipa-icf and "
                         "linking without --icf stop",
        [FAULT_COMPILER] = "its line table does not show where statements start; build its file "
                           "with plain -g and no -flto, by GCC or Clang, or watch an address",
    };
    if (f == FAULT_NONE)
        return NULL;
    if (f == FAULT_NO_SOURCE && file->misfit != 0)
        return g_strdup_printf(
            "its count is checked against its source, and line %u of %s does not "
            "fit the image; build again, or watch an address",
            file->misfit, file->path);
    if (f == FAULT_NO_SOURCE && file->changed)
        return g_strdup_printf("its count is checked against its source, and %s has changed since "
                               "the build, by its check sum or its time; build again, or watch an "
                               "address",
                               file->path);
    if (f == FAULT_NO_SOURCE || f == FAULT_OTHER_SOURCE)
        return g_strdup_printf("its count is checked against its source, and %s %s; run in the "
                               "folder of the sources that were built, or watch an address",
                               file->path,
                               f == FAULT_NO_SOURCE ? "cannot be read" : "does not fit the image");
    if (f == FAULT_COMPILER || f == FAULT_OPEN)
        return g_strdup(reasons[f]);
    const char *first = (f == FAULT_LOST || f == FAULT_CALLER) && !hidden_is_recorded(file->macros)
                            ? "try -g3 (Clang: -fdebug-macro), or else "
                            : "";
    if (f == FAULT_PURE || f == FAULT_LOST)
        return g_strdup_printf("%s; %sbuild it and its callers with -O0, or watch an address",
                               reasons[f], first);
    return g_strdup_printf("%s; %s%s, or watch an address", reasons[f], first,
                           copies || f == FAULT_CALLER
                               ? "mark the function __attribute__((noinline))"
                               : "build its file with -Og (GCC) or -O0");
}

static char *explain_undescribed(const char *name)
{
    return g_strdup_printf("%s was built without -g, and may have copies of its function, or calls "
                           "that left no trace; build that with -g, or watch an address",
                           name);
}

static char *explain_in(const source_function *f, fault worst, bool copies)
{
    const source_file *unread = f->unsearched.unread;
    if (worst == FAULT_NO_SOURCE && f->unsearched.undescribed)
        return explain_undescribed(f->unsearched.undescribed);
    if (worst != FAULT_NO_SOURCE || !unread)
        return explain(worst, f->file, copies);
    return g_strdup_printf(
        "a call of its function may have left no trace in %s, which %s, or watch "
        "an address",
        unread->path,
        unread->changed ? "has changed since the build; build again"
                        : "cannot be read; run in the folder of the sources that were built");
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

static bool is_unoptimised(const source_function *f)
{
    for (guint n = 0; n < f->instances->len; n++)
        if (((const instance *)f->instances->pdata[n])->survey.optimised)
            return false;
    return f->instances->len > 0;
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
    if (suspects_in_header(k, file) && undescribed_find(k))
        return explain_undescribed(undescribed_find(k));
    if (!sources_open(file))
        return explain(!file->changed && is_sure(k, addresses, 1) ? FAULT_NONE : FAULT_NO_SOURCE,
                       file, false);
    uint32_t earlier = 0;
    for (guint i = tokens_from(&file->tokens, line, 0); file->tokens.at[i].line == line; i++) {
        outline *o = sources_outline_at(file, i);
        source_function *f = o ? instances_of(k, file, o) : NULL;
        uint32_t node = f ? o->owners[i - o->first] : NODE_NONE;
        if (node == NODE_NONE || line <= f->shared_line)
            continue;
        if (o->nodes[node].first == i && o->nodes[node].bypass_line != 0)
            return g_strdup_printf("a macro on line %u may jump past it; " RECORD_MACROS
                                   "; or watch an address",
                                   o->nodes[node].bypass_line);
        if (o->nodes[node].first == i || node == NODE_ENTRY) {
            fault worst = gather(k, f, node, false, addresses);
            if (worst == FAULT_MISSED && is_unoptimised(f))
                return g_strdup("even unoptimised, the compiler left no instruction that runs just "
                                "when it does; watch the line before or after");
            return worst == FAULT_HIDDEN ? explain_doubt(o) : explain_in(f, worst, false);
        }
        earlier = earlier ? earlier : outline_line(o, o->nodes[node].first);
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
    if (suspects_in_header(k, file) && undescribed_find(k))
        return explain_undescribed(undescribed_find(k));
    if (!sources_open(file))
        return explain(!file->changed && is_sure(k, addresses, G_MAXUINT) ? FAULT_NONE
                                                                          : FAULT_NO_SOURCE,
                       file, true);
    for (guint i = tokens_from(&file->tokens, f->line, 0); file->tokens.at[i].line == f->line;
         i++) {
        outline *o = sources_outline_at(file, i);
        source_function *found = o && i < o->open ? instances_of(k, file, o) : NULL;
        if (found && g_str_equal(instances_name(k, found->described), instances_name(k, f)))
            return explain_in(found, gather(k, found, NODE_ENTRY, true, addresses), true);
    }
    return explain(FAULT_OTHER_SOURCE, file, true);
}
