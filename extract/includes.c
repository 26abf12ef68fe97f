/* SPDX-License-Identifier: Apache-2.0 */
/* Conditions are not evaluated: each #include and each #define may be the one that was compiled. */
#include "extract/includes.h"

#include "extract/outline.h"

#define MOST_CONDITION_BYTES 4096
#define MOST_FILES 10000

typedef struct {
    char *text; /* NULL if it cannot be read, or has changed. */
    char *folder;
    tokens tokens;        /* Only directives, until `declared` is made. */
    GHashTable *defined;  /* From a token to a GArray of token. */
    GHashTable *declared; /* Of token; made on first use. */
    GHashTable *locals;   /* The same. */
    GPtrArray *included;  /* Of header; made on first use. */
    bool lacks_some;
    const char *own_from; /* If a check sum vouches for the text: where its last #include is. */
} header;

struct includes {
    image *img;
    GHashTable *headers; /* By canonical path. */
    GPtrArray *folders;  /* Made on first use. */
    GHashTable *sought;  /* From a name in an #include to a GPtrArray of header. */
    GHashTable *records; /* From a text of provenance_macros to a header. */
    provenance *origin;  /* Made on first use. */
};

static void free_header(void *data)
{
    header *h = data;
    g_hash_table_unref(h->defined);
    g_clear_pointer(&h->declared, g_hash_table_unref);
    g_clear_pointer(&h->locals, g_hash_table_unref);
    g_clear_pointer(&h->included, g_ptr_array_unref);
    tokens_clear(&h->tokens);
    g_free(h->folder);
    g_free(h->text);
    g_free(h);
}

includes *includes_new(image *img)
{
    includes *k = g_new(includes, 1);
    *k = (includes){
        img, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_header), NULL,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        .records = g_hash_table_new_full(NULL, NULL, NULL, free_header)};
    return k;
}

void includes_free(includes *k)
{
    provenance_free(k->origin);
    g_hash_table_unref(k->records);
    g_hash_table_unref(k->sought);
    g_clear_pointer(&k->folders, g_ptr_array_unref);
    g_hash_table_unref(k->headers);
    g_free(k);
}

image *includes_image(const includes *k)
{
    return k->img;
}

static provenance *provenance_of(includes *k)
{
    return k->origin ? k->origin : (k->origin = provenance_new(k->img));
}

char *includes_read_text(includes *k, const char *path, provenance_verdict *verdict)
{
    return provenance_read(provenance_of(k), path, verdict);
}

/* What follows a directive's word; or an empty token, if it is another directive. */
static token operand_of(const token *directive, const char *word)
{
    const char *at = directive->text + 1 + strspn(directive->text + 1, " \t");
    if (strncmp(at, word, strlen(word)) != 0)
        return (token){0};
    at += strspn(at, G_CSET_a_2_z "_");
    at += strspn(at, " \t");
    return (token){at, .length = (uint32_t)(directive->text + directive->length - at)};
}

static bool mentions(const char *text, const token *name)
{
    for (size_t length = 0; *text; text += MAX(length, 1))
        if ((length = strspn(text, NAME_CHARACTERS)) == name->length &&
            memcmp(text, name->text, length) == 0)
            return true;
    return false;
}

/* `conditions` are those around it. It is marked `optional` if there are any, and `unsure` if they
 * test its own name. */
static void add_definition(header *h, token definition, const GString *conditions)
{
    token name = {definition.text, .length = (uint32_t)strspn(definition.text, NAME_CHARACTERS)};
    definition.optional = conditions->len > 0;
    definition.unsure = conditions->len > MOST_CONDITION_BYTES || mentions(conditions->str, &name);
    GArray *all = g_hash_table_lookup(h->defined, &name);
    if (!all)
        g_hash_table_insert(h->defined, g_memdup2(&name, sizeof name),
                            all = g_array_new(false, false, sizeof(token)));
    g_array_append_val(all, definition);
}

/* Whether the first two directives test a name and define it as no more than a mark. */
static bool has_guard(const GArray *directives)
{
    const token *all = ITEMS(directives, token);
    token mark = directives->len > 1 ? operand_of(&all[1], "define") : (token){0};
    if (mark.length == 0 || operand_of(&all[0], "if").length == 0)
        return false;
    g_autofree char *condition = g_strndup(all[0].text, all[0].length);
    mark.length = (uint32_t)strspn(mark.text, NAME_CHARACTERS);
    const char *rest = mark.text + mark.length;
    return mentions(condition, &mark) && strchr("\r\n/", rest[strspn(rest, " \t1")]) != NULL;
}

static void list_definitions(header *h)
{
    const GArray *directives = h->tokens.directives;
    g_autoptr(GString) conditions = g_string_new(NULL);
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(size_t));
    for (guint i = has_guard(directives); i < directives->len; i++) {
        const token *directive = &ITEMS(directives, token)[i];
        token definition = operand_of(directive, "define");
        bool opens = operand_of(directive, "if").text != NULL;
        if (definition.length > 0)
            add_definition(h, definition, conditions);
        if (opens)
            g_array_append_val(starts, conditions->len);
        if (opens || operand_of(directive, "elif").text)
            g_string_append_len(conditions, directive->text, (gssize)directive->length);
        if (starts->len > 0 && operand_of(directive, "endif").text) {
            g_string_truncate(conditions, ITEMS(starts, size_t)[starts->len - 1]);
            g_array_set_size(starts, starts->len - 1);
        }
    }
}

/* Takes the text, which may be NULL. */
static header *new_header(char *text)
{
    header *h = g_new0(header, 1);
    h->text = text;
    h->tokens = tokens_read_directives(text ? text : "");
    h->defined =
        g_hash_table_new_full(tokens_hash, tokens_equal, g_free, (GDestroyNotify)g_array_unref);
    list_definitions(h);
    return h;
}

static header *header_at(includes *k, const char *name)
{
    g_autofree char *path = g_canonicalize_filename(name, NULL);
    header *h = g_hash_table_lookup(k->headers, path);
    if (h)
        return h;
    provenance_verdict verdict;
    h = new_header(includes_read_text(k, path, &verdict));
    h->own_from = verdict == PROVENANCE_PROVEN ? h->text : NULL;
    for (guint i = 0; h->own_from && i < h->tokens.directives->len; i++)
        if (operand_of(&ITEMS(h->tokens.directives, token)[i], "include").text)
            h->own_from = ITEMS(h->tokens.directives, token)[i].text;
    h->folder = g_path_get_dirname(path);
    g_hash_table_insert(k->headers, g_steal_pointer(&path), h);
    return h;
}

/* Among DWARF's texts, only paths have a slash. With -g3 they name every header. */
static void list_folders(includes *k)
{
    const debug_tables *t = debug_entries(k->img);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    k->folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(k->folders, g_strdup("."));
    for (guint i = 0; i < k->img->header_folders->len; i++)
        g_ptr_array_add(k->folders, g_strdup(k->img->header_folders->pdata[i]));
    for (size_t at = 0; t && at < t->text_bytes; at += strlen(t->texts + at) + 1) {
        char *folder = strchr(t->texts + at, '/') ? g_path_get_dirname(t->texts + at) : NULL;
        const char *here = folder && g_hash_table_add(seen, folder)
                               ? provenance_locate(folder, G_FILE_TEST_IS_DIR)
                               : NULL;
        if (here)
            g_ptr_array_add(k->folders, g_strdup(here));
    }
}

static bool add_from(includes *k, const char *folder, const char *name, GPtrArray *found)
{
    g_autofree char *path = g_build_filename(g_path_is_absolute(name) ? "/" : folder, name, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    g_ptr_array_add(found, header_at(k, path));
    return true;
}

/* Every file that the name may have meant. */
static const GPtrArray *seek(includes *k, const char *name)
{
    GPtrArray *found = g_hash_table_lookup(k->sought, name);
    if (found)
        return found;
    g_hash_table_insert(k->sought, g_strdup(name), found = g_ptr_array_new());
    if (!k->folders)
        list_folders(k);
    for (guint i = 0; i < k->folders->len; i++) {
        g_autoptr(GString) folder = g_string_new(k->folders->pdata[i]);
        /* The folder of `sys/time.h` is one below that in which it was sought. */
        for (const char *part = name; part && !add_from(k, folder->str, name, found);
             part = strchr(part + 1, '/'))
            g_string_append(folder, "/..");
    }
    /* No image names a folder whose headers hold only macros and prototypes. */
    static const char *const usual[] = {"include", "inc", "Inc", "../include", "../inc", "../Inc"};
    bool is_missing = found->len == 0;
    for (size_t i = 0; i < k->folders->len * G_N_ELEMENTS(usual) && is_missing; i++) {
        g_autofree char *folder = g_build_filename(k->folders->pdata[i / G_N_ELEMENTS(usual)],
                                                   usual[i % G_N_ELEMENTS(usual)], NULL);
        add_from(k, folder, name, found);
    }
    return found;
}

/* Their macros hide no jump, and need not be read. Those of C++ have no dot. A suite's
 * parameters are as good as options. */
static bool is_standard(const char *name)
{
    static const char *const names[] = {
        "assert.h",   "complex.h", "ctype.h",    "errno.h",  "fenv.h",        "float.h",
        "inttypes.h", "iso646.h",  "limits.h",   "locale.h", "math.h",        "setjmp.h",
        "signal.h",   "string.h",  "tgmath.h",   "time.h",   "uchar.h",       "wchar.h",
        "wctype.h",   "unistd.h",  "stdalign.h", "stdarg.h", "stdatomic.h",   "stdbool.h",
        "stddef.h",   "stdint.h",  "stdio.h",    "stdlib.h", "stdnoreturn.h", NULL};
    return !strchr(name, '.') || g_str_has_prefix(name, "bystander_parameters.") ||
           g_strv_contains(names, name);
}

static void find_included(includes *k, header *h)
{
    h->included = g_ptr_array_new();
    h->lacks_some = !h->text;
    for (guint i = 0; i < h->tokens.directives->len; i++) {
        token operand = operand_of(&ITEMS(h->tokens.directives, token)[i], "include");
        if (operand.length == 0)
            continue;
        if (!strchr("<\"", *operand.text)) { /* A macro names it. */
            h->lacks_some = true;
            continue;
        }
        g_autofree char *name = g_strndup(operand.text + 1, strcspn(operand.text + 1, ">\"\n"));
        if ((*operand.text == '"' && add_from(k, h->folder, name, h->included)) ||
            is_standard(name))
            continue;
        const GPtrArray *found = seek(k, name);
        g_ptr_array_extend(h->included, (GPtrArray *)found, NULL, NULL);
        h->lacks_some |= found->len == 0;
    }
}

/* Where the image has recorded all macros, the files are good only for what they declare. */
static void add_records(includes *k, const GPtrArray *paths, include_set *set, GHashTable *seen)
{
    bool whole = false;
    g_autoptr(GPtrArray) texts = provenance_macros(provenance_of(k), paths, &whole);
    set->first_record = set->files->len;
    if (!texts)
        return;
    set->recorded = whole;
    set->complete |= whole;
    set->first_definer = whole ? set->files->len : 0;
    for (guint i = 0; i < texts->len; i++) {
        header *h = g_hash_table_lookup(k->records, texts->pdata[i]);
        if (!h)
            g_hash_table_insert(k->records, texts->pdata[i],
                                h = new_header(g_strdup(texts->pdata[i])));
        if (g_hash_table_add(seen, h))
            g_ptr_array_add(set->files, h);
    }
}

include_set includes_follow(includes *k, const GPtrArray *paths)
{
    include_set set = {g_ptr_array_new(), .complete = true};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = provenance_locate(paths->pdata[i], G_FILE_TEST_IS_REGULAR);
        header *h = header_at(k, path ? path : paths->pdata[i]);
        if (g_hash_table_add(seen, h))
            g_ptr_array_add(set.files, h);
    }
    set.has_one_root = set.files->len == 1;
    for (guint i = 0; i < set.files->len && i < MOST_FILES; i++) {
        header *h = set.files->pdata[i];
        if (!h->included)
            find_included(k, h);
        set.complete &= !h->lacks_some && i + 1 < MOST_FILES;
        for (guint n = 0; n < h->included->len; n++)
            if (g_hash_table_add(seen, h->included->pdata[n]))
                g_ptr_array_add(set.files, h->included->pdata[n]);
    }
    add_records(k, paths, &set, seen);
    return set;
}

const char *includes_text(const include_set *set, guint i)
{
    return ((const header *)set->files->pdata[i])->text;
}

void includes_definitions(const include_set *set, const token *name, GArray *found)
{
    for (guint i = set->first_definer; i < set->files->len; i++) {
        const GArray *all = g_hash_table_lookup(((header *)set->files->pdata[i])->defined, name);
        if (all)
            g_array_append_vals(found, all->data, all->len);
    }
}

GArray *includes_definitions_in(const include_set *set, guint i)
{
    const GArray *directives = ((const header *)set->files->pdata[i])->tokens.directives;
    GArray *found = g_array_new(false, false, sizeof(token));
    for (guint n = 0; n < directives->len; n++) {
        token definition = operand_of(&ITEMS(directives, token)[n], "define");
        if (definition.length > 0)
            g_array_append_val(found, definition);
    }
    return found;
}

char *includes_definition_text(const token *definition)
{
    char *text = g_strdelimit(g_strndup(definition->text, definition->length), "#", '@');
    for (char *at = text; (at = strchr(at, '\\')) != NULL; at++)
        *at = at[1] == '\n' || at[1] == '\r' ? ' ' : *at;
    return text;
}

bool includes_is_pasted(const tokens *t, guint i)
{
    return tokens_is(t, i + 1, "@") && tokens_is(t, i + 2, "@") && !tokens_is(t, i, ",");
}

bool includes_know(const include_set *set, const token *name)
{
    for (guint i = set->first_record; i < set->files->len && !set->recorded; i++)
        if (g_hash_table_contains(((header *)set->files->pdata[i])->defined, name))
            return true;
    /* Nothing can replace what a proven text defines under no condition, after its last header. */
    const header *root = set->has_one_root ? set->files->pdata[0] : NULL;
    const GArray *own = root && root->own_from ? g_hash_table_lookup(root->defined, name) : NULL;
    return set->recorded ||
           (own && !ITEMS(own, token)->optional && ITEMS(own, token)->text > root->own_from);
}

bool includes_are_defaults(const GArray *definitions)
{
    bool gives_way = false;
    for (guint i = 0; i < definitions->len; i++) {
        const token *d = &ITEMS(definitions, token)[i];
        if (!d->optional)
            return false;
        gives_way |= d->unsure;
    }
    return gives_way;
}

void includes_matching(const include_set *set, const char *glob, GArray *found)
{
    g_autoptr(GPatternSpec) pattern = g_pattern_spec_new(glob);
    for (guint i = set->first_definer; i < set->files->len; i++) {
        GHashTableIter each;
        const token *name = NULL;
        for (g_hash_table_iter_init(&each, ((header *)set->files->pdata[i])->defined);
             g_hash_table_iter_next(&each, (void **)&name, NULL);) {
            g_autofree char *text = g_strndup(name->text, name->length);
            if (g_pattern_spec_match_string(pattern, text))
                g_array_append_vals(found, name, 1);
        }
    }
}

/* Adds the names in a statement that begins with two of them, as `T *a = 1, b` and `goto c` do. */
static void add_declarators(header *h, guint first, guint end)
{
    const tokens *t = &h->tokens;
    guint second = first + 1;
    while (second < end && tokens_is(t, second, "*"))
        second++;
    if (!tokens_is_name(t, first) || !tokens_is_name(t, second) ||
        tokens_among(&t->at[first], "return else do case sizeof throw delete"))
        return;
    bool is_value = false;
    for (guint i = first; i < end && !strchr(";})", *t->at[i].text); i = tokens_past(t, i)) {
        is_value = tokens_is(t, i, "=") || (is_value && !tokens_is(t, i, ","));
        if (!is_value && tokens_is_name(t, i))
            g_hash_table_add(h->locals, &t->at[i]);
    }
}

static void list_locals(header *h, const outline *o)
{
    const tokens *t = &h->tokens;
    for (guint i = o->open + 1; i < o->close; i++)
        if (strchr(";{}:", *t->at[i - 1].text) || tokens_is(t, i, "goto") ||
            tokens_is(t, i - 2, "for"))
            add_declarators(h, i, o->close);
}

static void list_declared(header *h)
{
    if (h->declared)
        return;
    tokens_clear(&h->tokens);
    h->tokens = tokens_read(h->text ? h->text : "", false);
    g_autoptr(GArray) functions = outline_list(&h->tokens);
    h->declared = g_hash_table_new(tokens_hash, tokens_equal);
    h->locals = g_hash_table_new(tokens_hash, tokens_equal);
    for (guint n = 0; n < functions->len; n++)
        list_locals(h, &ITEMS(functions, outline)[n]);
    for (guint i = 0, n = 0; i < h->tokens.last; i++) {
        if (n < functions->len && i == ITEMS(functions, outline)[n].open)
            i = ITEMS(functions, outline)[n++].close;
        else if (tokens_is_name(&h->tokens, i))
            g_hash_table_add(h->declared, &h->tokens.at[i]);
    }
}

static bool is_declared(const include_set *set, const token *name, bool locally)
{
    for (guint i = 0; i < set->files->len; i++) {
        header *h = set->files->pdata[i];
        list_declared(h);
        if (g_hash_table_contains(locally ? h->locals : h->declared, name))
            return true;
    }
    return false;
}

bool includes_declare(const include_set *set, const token *name)
{
    return is_declared(set, name, false);
}

bool includes_declare_locally(const include_set *set, const token *name)
{
    return is_declared(set, name, true);
}
