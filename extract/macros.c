/* SPDX-License-Identifier: Apache-2.0 */
/* Replaces macros as C does, by each #define that the file may have seen. */
#include "extract/macros.h"

#define DEEPEST 200
#define DEEPEST_ALIAS 8
#define MOST_STEPS (1U << 21) /* Words that the expansion of one function may handle. */
/* Many headers give these a default, and all mean the same. */
#define COMMON_MACROS                                                                              \
    "MIN MAX min max ABS abs CLAMP BIT ARRAY_SIZE UNUSED likely unlikely NULL offsetof"

typedef struct {
    const char *name;
    GArray *words; /* All after the name. */
    guint body;    /* Where the parameters end; 0 if it takes none. */
} definition;

typedef struct {
    const source_file *file;
    include_set headers;
    GHashTable *known; /* From a name to a GPtrArray of definition, filled as names are met. */
} view;

struct macros {
    GStringChunk *texts;
    GHashTable *views; /* By the paths of the file and its unit. */
    const view *chosen;
    GPtrArray *open; /* The names of the macros being expanded. */
    guint steps;
};

static void free_definition(void *data)
{
    g_array_unref(((definition *)data)->words);
    g_free(data);
}

static void free_view(void *data)
{
    view *v = data;
    g_ptr_array_unref(v->headers.files);
    g_hash_table_unref(v->known);
    g_free(v);
}

macros *macros_new(void)
{
    macros *m = g_new(macros, 1);
    *m = (macros){g_string_chunk_new(4096),
                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_view),
                  .open = g_ptr_array_new()};
    return m;
}

void macros_free(macros *m)
{
    g_hash_table_unref(m->views);
    g_ptr_array_unref(m->open);
    g_string_chunk_free(m->texts);
    g_free(m);
}

static GArray *new_words(void)
{
    return g_array_new(false, false, sizeof(macros_word));
}

static const char *text_at(const GArray *words, guint i)
{
    return i < words->len ? ITEMS(words, macros_word)[i].text : "";
}

static bool is(const GArray *words, guint i, const char *text)
{
    return strcmp(text_at(words, i), text) == 0;
}

static size_t operator_length(const char *text)
{
    static const char *const all[] = {"<<=", ">>=", "...", "->", "++", "--", "<<", ">>",
                                      "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
                                      "*=",  "/=",  "%=",  "&=", "|=", "^=", "::", "``"};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (*text == *all[i] && strncmp(text, all[i], strlen(all[i])) == 0)
            return strlen(all[i]);
    return 0;
}

static GArray *words_of(macros *m, const tokens *t, guint first, guint end)
{
    GArray *words = new_words();
    for (guint i = first; i < end;) {
        size_t joined = operator_length(t->at[i].text);
        g_autofree char *text = g_strndup(t->at[i].text, MAX(joined, t->at[i].length));
        macros_word word = {g_string_chunk_insert_const(m->texts, text), .origin = i};
        g_array_append_val(words, word);
        i += (guint)MAX(joined, 1);
    }
    return words;
}

/* The word after the parenthesis that closes the one at `i`; or 0. */
static guint past(const GArray *words, guint i)
{
    for (int depth = 0; i < words->len; i++)
        if ((depth += is(words, i, "(") - is(words, i, ")")) == 0)
            return i + 1;
    return 0;
}

/* `text` starts with its name. */
static definition *read_definition(macros *m, const char *name, const token *text)
{
    /* With another sign for #, that starts no directive. */
    g_autofree char *line = g_strdelimit(g_strndup(text->text, text->length), "#", '`');
    g_auto(tokens) t = tokens_read(line, false);
    definition *d = g_new(definition, 1);
    *d = (definition){name, words_of(m, &t, 1, t.last), 0};
    d->body = line[strlen(name)] == '(' ? past(d->words, 0) : 0;
    return d;
}

static gboolean is_like(const void *one, const void *other)
{
    const definition *a = one;
    const definition *b = other;
    for (guint i = 0; i < MAX(a->words->len, b->words->len); i++)
        if (text_at(a->words, i) != text_at(b->words, i))
            return false;
    return a->body == b->body;
}

/* What -D, another header or an edit may have put in place of a macro; or NULL. A constant is taken
 * to remain an operand, and a qualifier one too. Anything else becomes a name that nothing
 * explains.
 */
static definition *stand_in(macros *m, const definition *d)
{
    bool is_constant = d->body == 0 && d->words->len > 0;
    for (guint i = 0; i < d->words->len; i++)
        is_constant &= !g_ascii_isalpha(*text_at(d->words, i)) && *text_at(d->words, i) != '_';
    const char *first = text_at(d->words, 0);
    if (tokens_among(&TOKEN_OF(d->name), COMMON_MACROS))
        return NULL;
    if (d->body == 0 &&
        tokens_among(&TOKEN_OF(first), "volatile const static inline __attribute__"))
        return NULL;
    g_autofree char *text = g_strconcat(d->name, is_constant ? " 0 + 0" : " __overridden", NULL);
    return read_definition(m, d->name, &TOKEN_OF(text));
}

/* The definitions of a name that differ; or NULL. */
static const GPtrArray *definitions_of(macros *m, const char *name)
{
    GPtrArray *all = g_hash_table_lookup(m->chosen->known, name);
    if (all)
        return all->len > 0 ? all : NULL;
    g_hash_table_insert(m->chosen->known, (void *)name,
                        all = g_ptr_array_new_with_free_func(free_definition));
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(token));
    const token key = TOKEN_OF(name);
    includes_definitions(&m->chosen->headers, &key, found);
    for (guint i = 0; i < found->len; i++) {
        definition *d = read_definition(m, name, &ITEMS(found, token)[i]);
        if (all->len <= DEEPEST && g_ptr_array_find_with_equal_func(all, d, is_like, NULL))
            free_definition(d);
        else
            g_ptr_array_add(all, d);
    }
    definition *other = all->len > 0 && !includes_know(&m->chosen->headers, &key)
                            ? stand_in(m, all->pdata[0])
                            : NULL;
    if (other)
        g_ptr_array_add(all, other);
    return all->len > 0 ? all : NULL;
}

static void put(macros *m, GArray *out, const char *text, guint origin)
{
    macros_word word = {g_string_chunk_insert_const(m->texts, text), .origin = origin};
    g_array_append_val(out, word);
}

/* Appends what a call, whose parentheses are `given`, has for a parameter. Fails for other words.
 */
static bool put_argument(const definition *d, const char *name, const GArray *given, GArray *out)
{
    guint rank = 0;
    guint at = 1;
    bool rest = strcmp(name, "__VA_ARGS__") == 0;
    for (; at + 1 < d->body && !is(d->words, at, rest ? "..." : name); at++)
        rank += is(d->words, at, ",");
    if (at + 1 >= d->body || *name == ',')
        return false;
    rest = rest || is(d->words, at + 1, "...");
    int depth = 0;
    for (guint i = 1, commas = 0; i + 1 < given->len; i++) {
        depth += is(given, i, "(") - is(given, i, ")");
        if (depth == 0 && is(given, i, ",") && !(rest && commas == rank))
            commas++;
        else if (commas == rank)
            g_array_append_val(out, ITEMS(given, macros_word)[i]);
    }
    return true;
}

static void expand(macros *m, const GArray *in, GArray *out, int depth);

static void replace(macros *m, const definition *d, const GArray *given, GArray *out, int depth)
{
    g_autoptr(GArray) body = new_words();
    guint before = 0; /* The length of the body, before its last parameter or word. */
    for (guint i = d->body; i < d->words->len && m->steps < MOST_STEPS; i++) {
        const char *text = text_at(d->words, i);
        bool pastes = i > d->body && is(d->words, i - 1, "``");
        g_autoptr(GArray) part = new_words();
        if (strcmp(text, "``") == 0)
            continue;
        if (*text == '`')
            put(m, part, "\"(\"", 0), i++; /* As the template of an asm, it may be an access. */
        else if (!put_argument(d, text, given, part))
            put(m, part, text, 0);
        m->steps += 1 + (given->len + d->body) / 16;
        if (pastes && part->len > 0 && body->len > before && !is(body, body->len - 1, ",")) {
            g_autofree char *both =
                g_strconcat(text_at(body, body->len - 1), text_at(part, 0), NULL);
            m->steps += (guint)strlen(both);
            g_array_set_size(body, body->len - 1);
            ITEMS(part, macros_word)
            [0] = (macros_word){.text = g_string_chunk_insert_const(m->texts, both)};
        }
        before = pastes ? before : body->len;
        if (pastes || is(d->words, i + 1, "``") || (part->len == 1 && text_at(part, 0) == text))
            g_array_append_vals(body, part->data, part->len);
        else
            expand(m, part, body, depth + 1);
    }
    if (d->body == 0 && given->len > 0)
        g_array_append_vals(body, given->data, given->len);
    g_ptr_array_add(m->open, (void *)d->name);
    expand(m, body, out, depth + 1);
    g_ptr_array_set_size(m->open, (int)m->open->len - 1);
}

/* Whether a macro takes arguments, or ends in the name of one that does. */
static bool takes_arguments(macros *m, const definition *d, int depth)
{
    const GPtrArray *next = d->words->len > 0 && depth < DEEPEST_ALIAS
                                ? definitions_of(m, text_at(d->words, d->words->len - 1))
                                : NULL;
    return d->body > 0 || (next && takes_arguments(m, next->pdata[0], depth + 1));
}

/* Expands the macro at `i`, and returns the word after its call; or 0 if it is not called. */
static guint call(macros *m, const GPtrArray *all, const GArray *in, guint i, GArray *out,
                  int depth)
{
    guint takers = 0;
    bool may_take = false;
    for (guint k = 0; k < all->len; k++) {
        takers += ((const definition *)all->pdata[k])->body > 0;
        may_take |= takes_arguments(m, all->pdata[k], 0);
    }
    guint end = may_take && is(in, i + 1, "(") ? past(in, i + 1) : 0;
    if (end == 0 && takers == all->len)
        return 0;
    g_autoptr(GArray) given = new_words();
    if (end > 0)
        g_array_append_vals(given, &ITEMS(in, macros_word)[i + 1], end - i - 1);
    m->steps += given->len;
    guint first = out->len;
    for (guint k = 0; k < all->len; k++) {
        const definition *d = all->pdata[k];
        if (all->len > 1)
            put(m, out, k == 0 ? "(" : "@", 0);
        replace(m, d, given, out, depth);
    }
    if (all->len > 1)
        put(m, out, ")", 0);
    for (guint k = first; k < out->len; k++)
        ITEMS(out, macros_word)[k].origin = ITEMS(in, macros_word)[i].origin;
    return MAX(end, i + 1);
}

static void expand(macros *m, const GArray *in, GArray *out, int depth)
{
    m->steps = depth > DEEPEST ? MOST_STEPS : m->steps;
    for (guint i = 0; i < in->len && m->steps++ < MOST_STEPS;) {
        macros_word word = ITEMS(in, macros_word)[i];
        const GPtrArray *all = definitions_of(m, word.text);
        word.spent |= all && g_ptr_array_find(m->open, word.text, NULL);
        guint next = all && !word.spent ? call(m, all, in, i, out, depth) : 0;
        if (next == 0)
            g_array_append_val(out, word);
        i = MAX(next, i + 1);
    }
}

const include_set *macros_choose(macros *m, const source_file *f, const char *unit)
{
    g_autofree char *key = g_strjoin("\n", f->path, unit, NULL);
    m->chosen = g_hash_table_lookup(m->views, key);
    if (!m->chosen) {
        g_autoptr(GPtrArray) paths = g_ptr_array_new();
        g_ptr_array_add(paths, f->path);
        g_ptr_array_add(paths, unit ? (char *)unit : f->path);
        view v = {f, includes_follow(f->includes, paths),
                  g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
        m->chosen = g_memdup2(&v, sizeof v);
        g_hash_table_insert(m->views, g_steal_pointer(&key), (void *)m->chosen);
    }
    return &m->chosen->headers;
}

GArray *macros_expand(macros *m, guint first, guint end)
{
    m->steps = 0;
    g_autoptr(GArray) in = words_of(m, &m->chosen->file->tokens, first, end);
    g_autoptr(GArray) out = new_words();
    expand(m, in, out, 0);
    return m->steps < MOST_STEPS ? g_steal_pointer(&out) : NULL;
}
