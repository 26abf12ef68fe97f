/* SPDX-License-Identifier: Apache-2.0 */
/* No macro is expanded. Each gets a summary of all its definitions, in which those of the macros
 * that it uses are included. A name that nothing explains is taken for the worst of macros. */
#include "extract/hidden.h"

#include "extract/conditions.h"

#define DEEPEST 200
#define STEERING "if else do for while switch case default break continue return goto"
#define MANY 64U /* Counts stop here. */
#define ALL_ARGUMENTS (~0ULL)

typedef struct {
    unsigned hides;
    uint32_t jumps;
    uint32_t repeats;    /* How often it may use one argument. */
    uint64_t evaluated;  /* A bit for each of the first MANY arguments that may become code. */
    GHashTable *callees; /* From a token to a count. */
    hidden_blind_calls blind;
    bool is_macro, is_done;
    bool is_default; /* A macro that gives way to an earlier one, of which there is no record. */
    bool is_type;
    /* A macro that begins with a name which nothing explains; or a name that the image lacks. */
    bool is_bare;
    bool is_variable, has_symbol;
} summary;

struct hidden {
    image *img;
    include_set files;
    GHashTable *summaries; /* Of any name, by token. */
    GPtrArray *texts;      /* Owns the text of definitions, and of names. */
    int depth;
};

/* How often the token in hand occurs in the expansion, at most. */
typedef struct {
    uint32_t times;
    guint until; /* The end of the outermost macro's arguments. */
} repetition;

/* A pass over a statement, or over the body of one definition. */
typedef struct {
    hidden *m;
    const tokens *t;
    guint first, end;
    summary *sum;
    const summary *own;     /* The macro that is being defined, or NULL. */
    GHashTable *parameters; /* From a token to its uses; or NULL. */
    repetition repeated;
    guint in_braces, in_loop, in_switch; /* The token that ends the outermost. */
    guint do_end;                        /* The `while` of a `do` outside braces. */
} scan;

static const summary *summary_of(hidden *m, const token *name);

static void free_summary(void *data)
{
    g_clear_pointer(&((summary *)data)->callees, g_hash_table_unref);
    g_free(data);
}

hidden *hidden_new(includes *k, const GPtrArray *paths)
{
    hidden *m = g_new(hidden, 1);
    *m = (hidden){includes_image(k), includes_follow(k, paths),
                  g_hash_table_new_full(tokens_hash, tokens_equal, g_free, free_summary),
                  g_ptr_array_new_with_free_func(g_free), 0};
    return m;
}

void hidden_free(hidden *m)
{
    g_hash_table_unref(m->summaries);
    g_ptr_array_unref(m->texts);
    g_ptr_array_unref(m->files.files);
    g_free(m);
}

static bool is_among(const tokens *t, guint i, const char *words)
{
    return i < t->last && tokens_among(&t->at[i], words);
}

/* Whether a name is a keyword, or the compiler's or the standard library's. */
static bool is_builtin(const char *name)
{
    static const char *const words =
        "auto char const double enum extern float inline int long register restrict short signed "
        "sizeof static struct typedef union unsigned void volatile asm typeof bool true false "
        "alignas alignof class constexpr const_cast decltype delete dynamic_cast mutable new "
        "noexcept nullptr operator reinterpret_cast static_assert static_cast template this throw "
        "typename using not compl xor bitand bitor NULL EOF errno stdin stdout stderr CHAR_BIT "
        "assert offsetof va_list va_start va_arg va_end va_copy abs labs llabs fabs fabsf sqrt "
        "sqrtf memcpy memmove memset memcmp strlen strcpy strcmp printf fprintf puts putchar "
        "alloca setjmp isalnum isalpha isdigit islower isprint isspace isupper isxdigit tolower "
        "toupper isnan isinf isfinite _Bool _Alignas _Alignof _Atomic _Generic _Static_assert "
        "__asm __typeof __volatile __restrict __auto_type";
    static const char *const globs[] = {"__*__",     "__builtin_*", "__atomic_*", "__sync_*",
                                        "atomic_*",  "*_t",         "*INT*_M??",  "*INT*_C",
                                        "*LONG_M??", "SIZE_MAX",    "PRI?*",      "memory_order*"};
    bool found = tokens_among(&TOKEN_OF(name), words);
    for (size_t i = 0; i < G_N_ELEMENTS(globs) && !found; i++)
        found = g_pattern_match_simple(globs[i], name);
    return found;
}

static void count_up(GHashTable *counts, const token *name, uint32_t times)
{
    times += GPOINTER_TO_UINT(g_hash_table_lookup(counts, name));
    g_hash_table_insert(counts, g_memdup2(name, sizeof *name), GUINT_TO_POINTER(MIN(times, MANY)));
}

static GHashTable *new_counts(void)
{
    return g_hash_table_new_full(tokens_hash, tokens_equal, g_free, NULL);
}

static uint32_t times_at(repetition *r, guint i)
{
    return r->times = i < r->until ? r->times : 1;
}

static void enter_arguments(repetition *r, const tokens *t, guint i, const summary *used)
{
    if (!used->is_macro || !tokens_is(t, i + 1, "("))
        return;
    r->times = MIN(r->times * MAX(used->repeats, 1), MANY);
    r->until = MAX(r->until, t->at[i + 1].partner);
}

/* Takes in what the token at `i` hides, as far as the brackets around it let that out. */
static void take(scan *s, guint i, unsigned hides, uint32_t jumps)
{
    unsigned held = i < s->in_loop ? HIDES_BREAK | HIDES_CONTINUE : 0;
    held |= i < s->in_switch ? HIDES_BREAK : 0U;
    held |= i < s->in_braces ? HIDES_STATEMENTS : 0U;
    hides &= ~held;
    /* The macro whose argument it is may put a loop around it. */
    if (hides & (HIDES_BREAK | HIDES_CONTINUE) && i < s->repeated.until)
        hides |= HIDES_ANYTHING;
    s->sum->hides |= hides;
    if (hides & HIDES_JUMP)
        s->sum->jumps = MIN(s->sum->jumps + jumps * s->repeated.times, MANY);
}

static void take_structure(scan *s, guint i)
{
    const tokens *t = s->t;
    guint body = tokens_is(t, i + 1, "(") ? tokens_past(t, i + 1) : i + 1;
    guint close = tokens_is(t, body, "{") ? t->at[body].partner : 0;
    if (is_among(t, i, "do for while"))
        s->in_loop = MAX(s->in_loop, close);
    if (tokens_is(t, i, "switch"))
        s->in_switch = MAX(s->in_switch, close);
    bool is_whole_do = tokens_is(t, i, "do") && close > 0 && tokens_is(t, close + 1, "while");
    if (is_whole_do && i >= s->in_braces)
        s->do_end = close + 1;
    bool runs_once =
        (is_whole_do && tokens_is(t, close + 3, "0") && tokens_is(t, close + 4, ")")) ||
        (i > 0 && tokens_is(t, i - 1, "}") && tokens_is(t, i, "while") &&
         tokens_is(t, i + 2, "0") && tokens_is(t, i + 3, ")"));
    take(s, i, runs_once ? 0 : HIDES_BRANCH, 0);
    s->sum->blind.has_loop |= !runs_once && is_among(t, i, "do for while");
    take(s, i, is_whole_do || (i == s->do_end && i > 0) ? 0 : HIDES_STATEMENTS, 0);
    take(s, i, i == s->first && is_among(t, i, "else catch") ? HIDES_ANYTHING : 0, 0);
}

/* Returns whether the token is a keyword that steers control. */
static bool take_keyword(scan *s, guint i)
{
    const tokens *t = s->t;
    if (is_among(t, i, "if else do for while switch try catch"))
        take_structure(s, i);
    else if (is_among(t, i, "return break continue"))
        take(s, i,
             HIDES_BRANCH | (tokens_is(t, i, "return")  ? HIDES_RETURN
                             : tokens_is(t, i, "break") ? HIDES_BREAK
                                                        : HIDES_CONTINUE),
             1);
    else if (is_among(t, i, "case default"))
        take(s, i, i < s->in_switch || tokens_is(t, i - 1, ",") ? 0 : HIDES_ANYTHING, 0);
    else if (is_among(t, i, "goto co_await co_return co_yield"))
        take(s, i, HIDES_ANYTHING, 0);
    else if (is_among(t, i, "and or asm __asm __asm__ throw new delete"))
        take(s, i, HIDES_BRANCH | (is_among(t, i, "and or") ? 0U : HIDES_CALL | HIDES_INLINED), 0);
    else
        return false;
    return true;
}

static bool starts_statement(const scan *s, guint i)
{
    return i == s->first || is_among(s->t, i - 1, "; { } else");
}

static void take_pointer_calls(scan *s, uint32_t count)
{
    s->sum->blind.by_pointer = MIN(s->sum->blind.by_pointer + count * s->repeated.times, MANY);
}

static void add_blind(hidden_blind_calls *all, const hidden_blind_calls *one)
{
    all->is_open |= one->is_open;
    all->has_loop |= one->has_loop;
}

static void take_macro(scan *s, guint i, const summary *used)
{
    take_pointer_calls(s, used->blind.by_pointer);
    add_blind(&s->sum->blind, &used->blind);
    take(s, i, used->is_done ? used->hides : HIDES_ANYTHING, used->jumps);
    if (!s->sum->callees)
        return;
    GHashTableIter each;
    void *name = NULL;
    void *count = NULL;
    for (g_hash_table_iter_init(&each, used->callees);
         g_hash_table_iter_next(&each, &name, &count);)
        count_up(s->sum->callees, name, GPOINTER_TO_UINT(count) * s->repeated.times);
}

/* With every header read, such a name comes from the compiler's options or the standard library,
 * and is taken for a constant where it stands as an operand. */
static void take_unexplained(scan *s, guint i)
{
    const tokens *t = s->t;
    bool is_statement =
        starts_statement(s, i) && (is_among(t, i + 1, "; {") || tokens_is_name(t, i + 1));
    if (is_statement || tokens_is(t, i + 1, "(") || !s->m->files.complete)
        s->sum->hides |= HIDES_UNKNOWN;
    s->sum->is_bare |= i == s->first;
}

static bool follows_object(const tokens *t, guint i)
{
    return tokens_is(t, i - 1, ".") || (tokens_is(t, i - 1, ">") && tokens_is(t, i - 2, "-"));
}

bool hidden_is_member(const tokens *t, guint i)
{
    return is_among(t, i - 1, "struct union enum") || follows_object(t, i) ||
           (tokens_is(t, i - 1, ":") && tokens_is(t, i - 2, ":")) ||
           (tokens_is(t, i + 1, ":") && tokens_is(t, i + 2, ":"));
}

/* Whether the name at `i` is quoted or a member, here or in the macro whose whole argument it is.
 */
static bool is_inert(const scan *s, guint i)
{
    const tokens *t = s->t;
    if (hidden_is_member(t, i) || (tokens_is(t, i - 1, "@") && !tokens_is(t, i - 2, "@")))
        return true;
    if (!is_among(t, i - 1, "( ,") || !is_among(t, i + 1, ") ,"))
        return false;
    guint open = i - 1;
    unsigned position = 0;
    while (open > s->first && position < MANY && !is_among(t, open, "( [ { ;")) {
        position += tokens_is(t, open, ",");
        open = tokens_is(t, open, ")") ? MAX(t->at[open].opener, 1) - 1 : open - 1;
    }
    if (open <= s->first || position >= MANY || !tokens_is(t, open, "(") ||
        !tokens_is_name(t, open - 1) ||
        (s->parameters && g_hash_table_contains(s->parameters, &t->at[open - 1])))
        return false;
    const summary *macro = summary_of(s->m, &t->at[open - 1]);
    return macro->is_macro && macro->is_done && !(macro->evaluated >> position & 1);
}

/* Notes a use, as code, of the parameter at `i`. They are every other token from the third on. */
static void evaluate(scan *s, guint i)
{
    for (guint n = 0; n < MANY && 2 + 2 * n < s->first; n++)
        if (tokens_equal(&s->t->at[2 + 2 * n], &s->t->at[i]))
            s->sum->evaluated |= 1ULL << n;
}

/* Notes where the name at `i` does not tell what it calls. */
static void take_callee(scan *s, guint i, const summary *used)
{
    const tokens *t = s->t;
    bool is_called = tokens_is(t, i + 1, "(");
    bool is_unknown = used->is_bare && !used->is_macro && !hidden_is_member(t, i) &&
                      !includes_declare(&s->m->files, &t->at[i]);
    bool renames = used->is_macro && used->repeats == 0;
    if (is_called && !used->is_type)
        take_pointer_calls(s, used->is_variable || is_unknown || follows_object(t, i) ||
                                  (renames && (used->hides & HIDES_ACCESS || used->is_bare)));
    if (!used->is_default && (s->m->files.recorded || !(is_unknown || (renames && used->is_bare))))
        return;
    s->sum->blind.is_open |= is_called || used->is_default ||
                             !(is_inert(s, i) || includes_declare_locally(&s->m->files, &t->at[i]));
}

static void take_name(scan *s, guint i)
{
    const tokens *t = s->t;
    const token *name = &t->at[i];
    bool is_called = tokens_is(t, i + 1, "(");
    if (s->parameters && g_hash_table_contains(s->parameters, name)) {
        count_up(s->parameters, name, s->repeated.times);
        take(s, i, is_called ? HIDES_CALL | HIDES_INLINED : 0, 0);
        take_pointer_calls(s, is_called);
        if (!is_inert(s, i))
            evaluate(s, i);
        return;
    }
    const summary *used = summary_of(s->m, name);
    bool expands = used->is_macro && used != s->own;
    if (expands)
        take_macro(s, i, used);
    take_callee(s, i, used);
    if (used->is_bare && used != s->own && !hidden_is_member(t, i) &&
        (used->is_macro || !includes_declare(&s->m->files, name)))
        take_unexplained(s, i);
    if (s->sum->callees && !expands && (is_called || !used->is_variable))
        count_up(s->sum->callees, name, s->repeated.times);
    /* A macro without parameters may rename a function. */
    if (is_called && (!expands || used->repeats == 0) &&
        !is_among(t, i, "sizeof typeof __typeof__ __builtin_expect"))
        take(s, i,
             HIDES_CALL | (used->has_symbol && !used->is_variable && !expands ? 0U : HIDES_INLINED),
             0);
    if (used->is_variable && !expands)
        take(s, i, HIDES_ACCESS, 0);
    if (expands)
        enter_arguments(&s->repeated, t, i, used);
}

/* Pieces that are pasted together may name any macro that they fit. Returns the last of them. */
static guint take_pasted(scan *s, guint i)
{
    g_autoptr(GString) glob = g_string_new(NULL);
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(token));
    for (;; i += 3) {
        const token *piece = &s->t->at[i];
        if (i < s->end && g_hash_table_contains(s->parameters, piece)) {
            g_string_append_c(glob, '*');
            evaluate(s, i);
        } else {
            g_string_append_len(glob, piece->text, (gssize)piece->length);
        }
        if (!includes_is_pasted(s->t, i))
            break;
    }
    includes_matching(&s->m->files, glob->str, names);
    for (guint n = 0; n < names->len && !(s->sum->hides & HIDES_ANYTHING); n++) {
        const summary *used = summary_of(s->m, &ITEMS(names, token)[n]);
        if (used != s->own)
            take_macro(s, i, used);
    }
    take(s, i, HIDES_BRANCH | (s->m->files.complete ? 0U : HIDES_UNKNOWN), 0);
    return i;
}

/* Whether what the parenthesis at `close` ends is no operand: a cast, or a statement's head. */
static bool ends_prefix(const scan *s, guint close)
{
    const tokens *t = s->t;
    guint open = t->at[close].opener;
    if (is_among(t, open - 1, "if for while switch __attribute__") || tokens_is(t, close - 1, "*"))
        return true;
    if (!tokens_is_name(t, open + 1) ||
        (tokens_is_name(t, open - 1) && open > s->first && !is_among(t, open - 1, STEERING)))
        return false;
    return summary_of(s->m, &t->at[open + 1])->is_type;
}

static void take_sign(scan *s, guint i)
{
    const tokens *t = s->t;
    const char *sign = t->at[i].text;
    bool follows_operand =
        i > s->first && (is_among(t, i - 1, ") ]") || g_ascii_isalnum(*t->at[i - 1].text));
    if (*sign == '?' || ((*sign == '&' || *sign == '|') && sign[1] == *sign))
        take(s, i, HIDES_BRANCH, 0);
    if (*sign == '[' || (*sign == '*' && !follows_operand) || (*sign == '-' && sign[1] == '>'))
        take(s, i, HIDES_ACCESS, 0);
    if (*sign == '(' && i > s->first &&
        (tokens_is(t, i - 1, "]") ||
         (tokens_is(t, i - 1, ")") && tokens_is(t, t->at[i - 1].opener + 1, "*"))))
        take(s, i, HIDES_CALL | HIDES_INLINED, 0);
    if (*sign == '(' && i > s->first)
        take_pointer_calls(s, tokens_is(t, i - 1, "]") ||
                                  (tokens_is(t, i - 1, ")") && !ends_prefix(s, i - 1)));
    if (*sign == '{')
        s->in_braces = MAX(s->in_braces, t->at[i].partner);
    if (*sign == ';' && s->own)
        take(s, i, HIDES_STATEMENTS, 0);
    /* A label: its name may be a macro's, with arguments. */
    if (*sign == ':' && sign[1] != ':' && i > s->first) {
        guint name = tokens_is(t, i - 1, ")") ? t->at[i - 1].opener - 1 : i - 1;
        if (tokens_is_name(t, name) && name >= s->first && starts_statement(s, name) &&
            !tokens_is(t, name, "default"))
            take(s, i, HIDES_ANYTHING, 0);
    }
}

static void run(scan *s)
{
    const tokens *t = s->t;
    for (guint i = s->first; i < s->end; i++) {
        times_at(&s->repeated, i);
        if (s->own && includes_is_pasted(t, i))
            i = take_pasted(s, i);
        else if (tokens_is(t, i, "__attribute__"))
            i = tokens_past(t, i + 1) - 1;
        else if (!tokens_is_name(t, i))
            take_sign(s, i);
        else if (!take_keyword(s, i))
            take_name(s, i);
    }
}

static bool is_balanced(const tokens *t, guint first)
{
    for (guint i = first; i < t->last; i = tokens_past(t, i))
        if (is_among(t, i, ") }") || t->at[i].partner == t->last)
            return false;
    return true;
}

static void add_definition(hidden *m, summary *sum, const token *definition)
{
    char *text = includes_definition_text(definition);
    g_ptr_array_add(m->texts, text);
    g_auto(tokens) t = tokens_read(text, false);
    bool has_parameters = t.last > 0 && text[t.at[0].length] == '(';
    guint first = has_parameters ? tokens_past(&t, 1) : 1;
    g_autoptr(GHashTable) parameters = new_counts();
    g_autoptr(GHashTable) callees = new_counts();
    count_up(parameters, &(token){"__VA_ARGS__", .length = strlen("__VA_ARGS__")}, 0);
    for (guint i = 2; i < first; i++)
        count_up(parameters, &t.at[i], 0);
    summary one = {.callees = callees};
    run(&(scan){m, &t, first, t.last, &one, sum, .parameters = parameters});
    sum->hides |= one.hides & (strstr(text, "volatile") ? ~(unsigned)HIDES_ACCESS : ~0U);
    sum->hides |= is_balanced(&t, first) ? 0 : HIDES_ANYTHING;
    sum->jumps = MAX(sum->jumps, one.jumps);
    sum->is_bare |= one.is_bare;
    sum->evaluated |=
        has_parameters && !tokens_is(&t, first - 2, ".") ? one.evaluated : ALL_ARGUMENTS;
    sum->blind.by_pointer = MAX(sum->blind.by_pointer, one.blind.by_pointer);
    add_blind(&sum->blind, &one.blind);
    /* One without parameters may stand for the name of a macro that has some, or of a function. */
    const summary *last =
        !has_parameters && tokens_is_name(&t, t.last - 1) ? summary_of(m, &t.at[t.last - 1]) : NULL;
    sum->repeats = MAX(sum->repeats, last ? last->repeats : has_parameters);
    GHashTableIter each;
    void *name = NULL;
    void *count = NULL;
    for (g_hash_table_iter_init(&each, parameters); g_hash_table_iter_next(&each, NULL, &count);)
        sum->repeats = MAX(sum->repeats, GPOINTER_TO_UINT(count));
    for (g_hash_table_iter_init(&each, callees); g_hash_table_iter_next(&each, &name, &count);)
        if (GPOINTER_TO_UINT(count) > GPOINTER_TO_UINT(g_hash_table_lookup(sum->callees, name)))
            g_hash_table_insert(sum->callees, g_memdup2(name, sizeof(token)), count);
}

static const summary *summary_of(hidden *m, const token *name)
{
    summary *sum = g_hash_table_lookup(m->summaries, name);
    if (sum)
        return sum;
    char *text = g_strndup(name->text, name->length);
    g_ptr_array_add(m->texts, text);
    g_hash_table_insert(m->summaries,
                        g_memdup2(&(token){text, .length = name->length}, sizeof *name),
                        sum = g_new0(summary, 1));
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(token));
    includes_definitions(&m->files, name, definitions);
    uint32_t found = 0;
    const dwarf_entry *e = debug_first_named(m->img, text);
    sum->is_variable = e && (e->tag == DW_TAG_variable || e->tag == DW_TAG_formal_parameter);
    sum->has_symbol = image_symbol(m->img, text, &found, NULL);
    sum->is_macro = definitions->len > 0;
    sum->is_bare = !sum->is_macro && !e && !sum->has_symbol && !is_builtin(text);
    sum->callees = sum->is_macro ? new_counts() : NULL;
    sum->hides = sum->is_macro && m->depth >= DEEPEST ? HIDES_ANYTHING : 0;
    sum->is_type = (e && e->tag == DW_TAG_typedef) || g_str_has_suffix(text, "_t") ||
                   tokens_among(name, "void char short int long float double signed unsigned bool "
                                      "_Bool const volatile struct union enum typeof __typeof__");
    sum->is_default = !m->files.recorded && includes_are_defaults(definitions);
    if (!m->files.complete && includes_are_defaults(definitions))
        sum->hides |= HIDES_UNKNOWN;
    sum->evaluated = sum->is_default || m->depth >= DEEPEST ? ALL_ARGUMENTS : 0;
    m->depth++;
    for (guint i = 0; i < definitions->len && m->depth <= DEEPEST; i++)
        add_definition(m, sum, &ITEMS(definitions, token)[i]);
    m->depth--;
    sum->is_done = true;
    return sum;
}

unsigned hidden_flow(hidden *m, const tokens *t, guint first, guint end)
{
    summary sum = {0};
    run(&(scan){m, t, first, end, .sum = &sum});
    return sum.hides | (sum.jumps > 1 ? HIDES_ANYTHING : 0U);
}

hidden_blind_calls hidden_blind(hidden *m, const tokens *t, guint first, guint end)
{
    summary sum = {0};
    run(&(scan){m, t, first, end, .sum = &sum});
    return sum.blind;
}

bool hidden_has_failed(const hidden *m, const token *directive)
{
    return conditions_failed(&m->files, directive);
}

bool hidden_is_recorded(const hidden *m)
{
    return m->files.recorded;
}

bool hidden_may_expand(hidden *m, const tokens *t, guint i)
{
    if (is_among(t, i, STEERING))
        return false;
    const summary *sum = summary_of(m, &t->at[i]);
    if (sum->is_macro || !sum->is_bare || hidden_is_member(t, i))
        return sum->is_macro;
    g_autofree char *name = g_strndup(t->at[i].text, t->at[i].length);
    const GArray *functions = debug_functions(m->img);
    uint32_t count = 0;
    return !m->files.recorded && !(functions && debug_named(functions, name, &count));
}

bool hidden_is_known(const hidden *m, const token *name)
{
    return includes_know(&m->files, name);
}

bool hidden_is_call(const tokens *t, guint i)
{
    return tokens_is(t, i + 1, "(") && !is_among(t, i, STEERING) && !hidden_is_member(t, i);
}

bool hidden_is_standard_call(const tokens *t, guint i)
{
    g_autofree char *name = g_strndup(t->at[i].text, t->at[i].length);
    return hidden_is_call(t, i) && is_builtin(name);
}

unsigned hidden_by(hidden *m, const token *name)
{
    return summary_of(m, name)->hides;
}

GHashTable *hidden_callees(hidden *m, const token *name)
{
    return summary_of(m, name)->callees;
}

uint32_t hidden_calls(hidden *m, const tokens *t, guint first, guint end, const char *name)
{
    const token callee = TOKEN_OF(name);
    repetition repeated = {0};
    uint32_t count = 0;
    for (guint i = first; i < end; i++) {
        if (!tokens_is_name(t, i))
            continue;
        const summary *used = summary_of(m, &t->at[i]);
        /* A macro may call a function that is its argument. */
        uint32_t calls = tokens_is(t, i, name) && (tokens_is(t, i + 1, "(") || i < repeated.until);
        if (used->is_macro)
            calls = MAX(calls, GPOINTER_TO_UINT(g_hash_table_lookup(used->callees, &callee)));
        count = MIN(count + calls * times_at(&repeated, i), MANY);
        enter_arguments(&repeated, t, i, used);
    }
    return count;
}
