/* SPDX-License-Identifier: Apache-2.0 */
/* A function's code counts only the calls that the image makes. So wherever the compiler has a
 * licence to drop one, each call in the source must be found in the code. A caller that is lost
 * takes its own calls with it, so the same holds for that one, unless it is too weighty to vanish.
 */
#include "extract/suspects.h"

/* The calls in one file whose callee the text does not name. */
typedef struct {
    bool is_open;          /* As in hidden_blind_calls, in code that may be optimised. */
    bool loses_pointer;    /* Once `callers` is made: one through a pointer is no longer such. */
    GPtrArray *callers;    /* Of suspect: those that call through a pointer. Made on first use. */
    GPtrArray *in_headers; /* The names of such functions in all that it includes. */
} blind_calls;

struct losses {
    GHashTable *blind; /* From a source_file to its blind_calls. */
};

static void free_blind(void *data)
{
    blind_calls *b = data;
    g_clear_pointer(&b->callers, g_ptr_array_unref);
    g_clear_pointer(&b->in_headers, g_ptr_array_unref);
    g_free(b);
}

losses *losses_new(void)
{
    losses *l = g_new(losses, 1);
    *l = (losses){g_hash_table_new_full(NULL, NULL, NULL, free_blind)};
    return l;
}

void losses_free(losses *l)
{
    g_hash_table_unref(l->blind);
    g_free(l);
}

/* A constructor, a destructor or an operator is called with no name. */
static bool is_called_unnamed(const counts *k, const suspect *s)
{
    const source_function *f = s->function;
    if (strchr("~", *s->name) || (g_str_has_prefix(s->name, "operator") &&
                                  !g_ascii_isalnum(s->name[8]) && s->name[8] != '_'))
        return f && f->instances->len > 0;
    const debug_tables *t = k->img->debug->entries;
    const dwarf_entry *owner =
        f && f->described ? &t->entries[debug_declaration(t, f->described->entry)->parent] : NULL;
    const char *record = debug_is_record(owner) ? debug_text(t, owner->name) : NULL;
    return record && strcspn(record, "<") == strlen(s->name) && g_str_has_prefix(record, s->name);
}

static bool has_own(const counts *k, const source_file *file, const char *name)
{
    uint32_t count = 0;
    const debug_function *all = debug_named(debug_functions(k->img), name, &count);
    for (uint32_t i = 0; i < count; i++)
        if (g_hash_table_contains(file->paths, all[i].file) && !all[i].external)
            return true;
    return false;
}

/* The calls of one suspect. */
typedef struct {
    counts *k;
    suspect *suspect;
    licence licence;
    GPtrArray *files;   /* Of source_file: where they are sought. */
    GPtrArray *surveys; /* Of the instances of its callers. */
    GPtrArray *unsure;  /* Those of them whose host must show that no call is missing. */
    bool is_open;
} search;

/* GCC does not describe a function that it has folded into another, though it keeps the symbol. */
static bool has_other_code(const counts *k, const suspect *s)
{
    const GArray *all = k->img->code->names;
    for (const function_name *n = ITEMS(all, function_name);
         n < ITEMS(all, function_name) + all->len; n++) {
        if (g_strcmp0(n->source, s->name) != 0)
            continue;
        const debug_function *d = debug_function_at(k->img, k->c->functions[n->function].entry);
        if (!d || !g_str_equal(instances_name(k, d), s->name))
            return true;
    }
    return false;
}

/* Whether a call lies in a loop that the outline lacks, of which any number of turns may be left.
 */
static bool has_hidden_loop(const outline *o, const uint32_t *named)
{
    for (uint32_t n = NODE_ENTRY + 1; n < o->count; n++) {
        const outline_node *node = &o->nodes[n];
        guint first = node->first + (node->first < node->end &&
                                     tokens_among(&o->text->at[node->first], "do for while"));
        if (named[n] > 0 && hidden_blind(o->macros, o->text, first, node->end).has_loop)
            return true;
    }
    return false;
}

static bool add_caller(search *s, source_function *caller)
{
    const outline *o = caller->outline;
    if (caller->fault == FAULT_OTHER_SOURCE ||
        (caller->instances->len == 0 && has_other_code(s->k, suspects_get(s->k, caller))))
        return false;
    g_ptr_array_add(s->suspect->callers, suspects_get(s->k, caller));
    const source_function *callee = s->suspect->function;
    g_autofree uint32_t *named = g_new0(uint32_t, o->count);
    for (uint32_t n = NODE_ENTRY + 1; n < o->count; n++)
        named[n] = outline_calls(o, o->nodes[n].first, o->nodes[n].end, s->suspect->name);
    for (guint n = 0; n < caller->instances->len; n++) {
        instance *i = caller->instances->pdata[n];
        if (!i->survey.optimised && !s->licence.always)
            continue;
        bool moves = s->licence.moves && i->survey.optimised;
        if (!callee || (moves && !callers_are_sound(s->k, caller)) ||
            (s->licence.thins && i->survey.optimised && has_hidden_loop(o, named) &&
             !suspects_is_weighty(s->k, s->suspect)))
            return false;
        g_ptr_array_add(s->surveys, &i->survey);
        /* A call may be left in one copy of its statement, and be gone from another. */
        g_autoptr(GArray) made = callsites_real(s->k, callee, &i->survey);
        bool may_thin = s->licence.thins && i->survey.optimised && made->len > 0 &&
                        !suspects_is_weighty(s->k, s->suspect);
        if (moves || may_thin || !callsites_remain(s->k, callee, caller, i, named))
            g_ptr_array_add(s->unsure, &i->survey);
    }
    return true;
}

static bool may_be_optimised(const source_function *f)
{
    for (guint n = 0; n < f->instances->len; n++)
        if (((const instance *)f->instances->pdata[n])->survey.optimised)
            return true;
    return f->instances->len == 0;
}

static blind_calls *blind_calls_of(counts *k, source_file *file)
{
    blind_calls *b = g_hash_table_lookup(k->losses->blind, file);
    if (b)
        return b;
    g_hash_table_insert(k->losses->blind, file, b = g_new0(blind_calls, 1));
    for (guint n = 0; n < file->outlines->len && !hidden_is_recorded(file->macros); n++) {
        outline *o = &ITEMS(file->outlines, outline)[n];
        b->is_open =
            b->is_open || (hidden_blind(file->macros, o->text, o->open, o->close).is_open &&
                           may_be_optimised(instances_of(k, file, o)));
    }
    return b;
}

/* A compiler may see where a pointer leads, and then treat the call as any other. */
static bool keeps_pointer_calls(counts *k, source_function *caller)
{
    const outline *o = caller->outline;
    if (caller->fault == FAULT_OTHER_SOURCE)
        return false;
    g_autofree uint32_t *named = g_new0(uint32_t, o->count);
    for (uint32_t n = NODE_ENTRY + 1; n < o->count; n++)
        named[n] = hidden_blind(o->macros, o->text, o->nodes[n].first, o->nodes[n].end).by_pointer;
    for (guint n = 0; n < caller->instances->len; n++) {
        const instance *i = caller->instances->pdata[n];
        if (i->survey.optimised &&
            !(callsites_remain(k, NULL, caller, i, named) &&
              callsites_keep_pace(k, &i->survey, named) && !has_hidden_loop(o, named)))
            return false;
    }
    return true;
}

/* Adds those of some named functions that have no outline in the files that are searched. */
static void add_strangers(search *s, const GPtrArray *users)
{
    for (guint i = 0; i < users->len; i++) {
        bool is_here = false;
        for (guint n = 0; n < s->files->len && !is_here; n++)
            is_here = sources_define(s->files->pdata[n], users->pdata[i]);
        if (!is_here)
            g_ptr_array_add(s->suspect->callers, suspects_named(s->k, users->pdata[i]));
    }
}

static bool search_pointers(search *s, source_file *file)
{
    blind_calls *b = blind_calls_of(s->k, file);
    if (!b->callers) {
        b->callers = g_ptr_array_new();
        b->in_headers = g_ptr_array_new_with_free_func(g_free);
        for (guint n = 0; n < file->outlines->len && !b->loses_pointer; n++) {
            outline *o = &ITEMS(file->outlines, outline)[n];
            if (!mentions_calls_pointer(file->macros, o))
                continue;
            b->loses_pointer = !keeps_pointer_calls(s->k, instances_of(s->k, file, o));
            g_ptr_array_add(b->callers, suspects_get(s->k, instances_of(s->k, file, o)));
        }
        mentions_of_pointers(s->k->mentions, suspects_headers(s->k, file), file->macros,
                             b->in_headers);
    }
    g_ptr_array_extend(s->suspect->callers, b->callers, NULL, NULL);
    add_strangers(s, b->in_headers);
    return !b->loses_pointer;
}

/* A compiler's own libraries were built with no knowledge of the program. Any other file that is
 * missing may be a part of it. */
static bool is_library(const source_file *file)
{
    /* Debian's picolibc has paths that climb to the root. */
    static const char *const globs[] = {"*/newlib/libc/*",
                                        "*/newlib/libm/*",
                                        "*/libgloss/*",
                                        "*/picolibc*/libc/*",
                                        "*/picolibc*/libm/*",
                                        "*/picolibc*/semihost/*",
                                        "*/picolibc*/dummyhost/*",
                                        "/semihost/*",
                                        "/dummyhost/*",
                                        "*/picocrt/*",
                                        "*/libgcc/*",
                                        "*/compiler-rt/lib/*",
                                        "*/libstdc++-v3/*",
                                        "*<*"};
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
        found |= g_pattern_match_simple(globs[i], file->path);
    return found && !file->changed;
}

/* Returns MENTION_ flags; MENTION_HIDDEN also if a call is lost for sure. */
static unsigned search_file(search *s, source_file *file)
{
    const char *name = s->suspect->name;
    const source_function *f = s->suspect->function;
    if (!sources_open(file)) {
        s->suspect->unsearched.unread = is_library(file) ? NULL : file;
        return s->suspect->unsearched.unread ? MENTION_HIDDEN : 0;
    }
    if (f && file != f->file && has_own(s->k, file, name))
        return 0;
    g_autoptr(GPtrArray) users = g_ptr_array_new_with_free_func(g_free);
    unsigned told = mentions_of(s->k->mentions, suspects_headers(s->k, file), name, users);
    add_strangers(s, users);
    const blind_calls *b = blind_calls_of(s->k, file);
    s->is_open |= b->is_open;
    told |= hidden_is_recorded(file->macros) ? 0U : MENTION_TAKEN; /* As by -DHANDLER=name. */
    const GPtrArray *callers = sources_callers(file, name);
    for (guint i = 0; callers && i < callers->len; i++) {
        outline *o = callers->pdata[i];
        if (hidden_calls(file->macros, o->text, o->open, o->close, name) > 0 &&
            !add_caller(s, instances_of(s->k, file, o)))
            return MENTION_HIDDEN;
    }
    return told;
}

static bool keeps_calls(search *s)
{
    const source_function *f = s->suspect->function;
    const GPtrArray *files = s->files;
    unsigned told = is_called_unnamed(s->k, s->suspect) ? MENTION_HIDDEN : 0;
    for (guint n = 0; f && n < f->instances->len; n++) {
        const survey *own = &((instance *)f->instances->pdata[n])->survey;
        const code_function *host = &s->k->c->functions[own->host];
        told |= !own->inlined && host->address_taken ? MENTION_TAKEN : 0;
        told |= !own->inlined && strchr(host->name, '=') ? MENTION_ALIASED : 0;
    }
    for (guint i = 0; i < files->len && !(told & MENTION_HIDDEN) && *s->suspect->name; i++)
        told |= search_file(s, files->pdata[i]);
    if (told & MENTION_HIDDEN)
        return false;
    bool may_vanish = (told & (MENTION_TAKEN | MENTION_ALIASED) || s->is_open) &&
                      !suspects_is_weighty(s->k, s->suspect);
    s->is_open &= may_vanish;
    if (may_vanish && (told & MENTION_ALIASED || s->is_open))
        return false;
    for (guint i = 0; i < files->len && may_vanish; i++)
        if (((source_file *)files->pdata[i])->text && !search_pointers(s, files->pdata[i]))
            return false;
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    for (guint n = 0; n < s->unsure->len; n++) {
        const survey *one = s->unsure->pdata[n];
        if (g_hash_table_add(hosts, GUINT_TO_POINTER(one->host)) &&
            !callsites_balance(s->k, f, s->suspect->name, s->surveys, one))
            return false;
    }
    return true;
}

static void examine(counts *k, suspect *one)
{
    g_autoptr(GPtrArray) surveys = g_ptr_array_new();
    g_autoptr(GPtrArray) unsure = g_ptr_array_new();
    licence l = suspects_licence(k, one);
    one->callers = g_ptr_array_new();
    if (!l.drops)
        return;
    g_autoptr(GPtrArray) files = suspects_files(k, l.everywhere ? NULL : one->function->file);
    search s = {k, one, l, files, surveys, unsure, false};
    one->unsearched.undescribed = l.everywhere ? undescribed_find(k) : NULL;
    if (one->unsearched.undescribed)
        one->fault = FAULT_NO_SOURCE;
    else if (!keeps_calls(&s))
        one->fault = one->unsearched.unread ? FAULT_NO_SOURCE
                     : s.is_open            ? FAULT_OPEN
                     : l.moves              ? FAULT_PURE
                                            : FAULT_LOST;
}

fault losses_judge(counts *k, source_function *f)
{
    if (!debug_functions(k->img)) { /* Then nothing tells what was inlined. */
        for (guint n = 0; n < f->instances->len; n++)
            if (((instance *)f->instances->pdata[n])->survey.optimised)
                return FAULT_COMPILER;
        return FAULT_NONE;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, suspects_get(k, f));
    for (guint i = 0; i < waiting->len; i++) {
        suspect *s = waiting->pdata[i];
        if (i > 0 && suspects_is_weighty(k, s))
            continue;
        if (!s->callers)
            examine(k, s);
        f->unsearched = s->unsearched;
        if (s->fault != FAULT_NONE)
            return i > 0 && s->fault == FAULT_PURE ? FAULT_LOST : s->fault;
        for (guint n = 0; n < s->callers->len; n++)
            if (g_hash_table_add(seen, s->callers->pdata[n]))
                g_ptr_array_add(waiting, s->callers->pdata[n]);
    }
    return FAULT_NONE;
}
