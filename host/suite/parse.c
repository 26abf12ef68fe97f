/* SPDX-License-Identifier: Apache-2.0 */
/* The lines and blocks of a suite file. */
#include "host/suite/parse.h"

#include "host/suite/fault.h"

enum {
    MAX_NAME_BYTES = 100,
    MAX_PARAMETERS = 1000,
    MAX_SWEEPS = 10000
};

typedef struct {
    suite *s;
    const platform *target;
    unsigned line;
    sweep *defaults;         /* The open suite's own lines, or NULL. */
    sweep *open;             /* The open sweep, which `s` owns, or NULL. */
    unsigned iteration_line; /* Of the open `sweep iteration`, or 0. */
    unsigned first_sweep;    /* Of the open suite. */
} parser;

static bool is_word(const char *text, const char *word)
{
    return text && g_ascii_strcasecmp(text, word) == 0;
}

static bool refuse_unclosed(const parser *p, GError **error)
{
    if (p->iteration_line)
        return SUITE_FAULT_AT(error, p->s, p->iteration_line,
                              "this iteration is not closed; add 'end sweep iteration'");
    const sweep *block = p->open ? p->open : p->defaults;
    const char *kind = p->open ? "sweep" : "suite";
    return SUITE_FAULT_AT(error, p->s, block->line, "%s %s is not closed; add 'end %s %s'", kind,
                          block->name, kind, block->name);
}

static bool check_name(const parser *p, const char *kind, const char *name, GError **error)
{
    if (name && g_ascii_isalnum(*name) && strlen(name) <= MAX_NAME_BYTES &&
        !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-")])
        return true;
    return SUITE_FAULT_AT(error, p->s, p->line,
                          "write 'begin %s NAME', with a name of up to %d letters, digits and "
                          "_ . -, the first a letter or digit",
                          kind, MAX_NAME_BYTES);
}

static bool begin_suite(parser *p, const char *name, GError **error)
{
    if (p->defaults)
        return refuse_unclosed(p, error);
    if (!check_name(p, "suite", name, error))
        return false;
    p->defaults = suite_sweep_new(name, name, p->line);
    p->first_sweep = p->s->sweeps->len;
    return true;
}

static bool begin_sweep(parser *p, const char *name, GError **error)
{
    if (p->open)
        return refuse_unclosed(p, error);
    if (!check_name(p, "sweep", name, error))
        return false;
    if (p->s->sweeps->len == MAX_SWEEPS)
        return SUITE_FAULT_AT(error, p->s, p->line,
                              "more than %d sweeps; use ranges and lists, or "
                              "split the file",
                              MAX_SWEEPS);
    for (size_t i = 0; i < p->s->sweeps->len; i++) {
        const sweep *other = p->s->sweeps->pdata[i];
        if (g_str_equal(other->name, name) && g_str_equal(other->suite_name, p->defaults->name))
            return SUITE_FAULT_AT(error, p->s, p->line, "line %u has a sweep %s too; rename one",
                                  other->line, name);
    }
    p->open = suite_sweep_new(p->defaults->name, name, p->line);
    g_ptr_array_add(p->s->sweeps, p->open);
    return true;
}

static bool begin_iteration(parser *p, GError **error)
{
    if (p->iteration_line)
        return refuse_unclosed(p, error);
    if (!p->open)
        return SUITE_FAULT_AT(error, p->s, p->line,
                              "an iteration belongs in a sweep; put 'begin sweep NAME' before it");
    p->iteration_line = p->line;
    return true;
}

/* Defaults come first, so their ranges are the outer ones. */
static void inherit(sweep *w, const sweep *defaults)
{
    int place = 0;
    for (size_t i = 0; i < defaults->parameters->len; i++) {
        parameter *inherited = defaults->parameters->pdata[i];
        if (!suite_sweep_find(w, inherited->name))
            g_ptr_array_insert(w->parameters, place++, parameter_ref(inherited));
    }
    g_array_prepend_vals(w->limits, defaults->limits->data, defaults->limits->len);
}

static bool end_block(parser *p, bool is_suite, const char *name, GError **error)
{
    const char *kind = is_suite ? "suite" : "sweep";
    const sweep *block = is_suite ? p->defaults : p->open;
    if (p->iteration_line || (is_suite && p->open))
        return refuse_unclosed(p, error);
    if (!block)
        return SUITE_FAULT_AT(error, p->s, p->line, "no %s is open; remove this line", kind);
    if (name && !is_word(name, block->name))
        return SUITE_FAULT_AT(error, p->s, p->line,
                              "the open %s is %s, from line %u; write 'end "
                              "%s %s'",
                              kind, block->name, block->line, kind, block->name);
    p->open = NULL;
    if (!is_suite)
        return true;
    if (p->first_sweep == p->s->sweeps->len)
        return SUITE_FAULT_AT(error, p->s, block->line,
                              "suite %s has no sweep; add 'begin sweep "
                              "1', 'code=NAME' and 'end sweep 1'",
                              block->name);
    for (size_t i = p->first_sweep; i < p->s->sweeps->len; i++)
        inherit(p->s->sweeps->pdata[i], block);
    g_clear_pointer(&p->defaults, suite_sweep_free);
    return true;
}

static bool refuse_outside(const parser *p, GError **error)
{
    return SUITE_FAULT_AT(error, p->s, p->line,
                          "this stands outside any suite; put it between "
                          "'begin suite NAME' and 'end suite NAME', or make it a comment with ;");
}

static bool parse_block(parser *p, char **words, GError **error)
{
    size_t count = g_strv_length(words);
    bool begins = is_word(words[0], "begin"), is_suite = is_word(words[1], "suite");
    if (count > 3 || (!is_suite && !is_word(words[1], "sweep")))
        return SUITE_FAULT_AT(error, p->s, p->line,
                              "after '%s', write 'suite NAME', 'sweep NAME' "
                              "or 'sweep iteration'; a name is one word",
                              words[0]);
    const char *name = words[2];
    if (is_suite)
        return begins ? begin_suite(p, name, error) : end_block(p, true, name, error);
    if (!p->defaults)
        return refuse_outside(p, error);
    if (!is_word(name, "iteration"))
        return begins ? begin_sweep(p, name, error) : end_block(p, false, name, error);
    if (begins)
        return begin_iteration(p, error);
    if (!p->iteration_line)
        return SUITE_FAULT_AT(error, p->s, p->line, "no iteration is open; remove this line");
    p->iteration_line = 0;
    return true;
}

static bool parse_statement(parser *p, const char *text, GError **error)
{
    sweep *block = p->open ? p->open : p->defaults;
    if (limit_is_meant(text)) {
        limit l;
        if (!limit_parse(text, p->target->clock_hz, &l, error))
            return false;
        g_array_append_val(block->limits, l);
        return true;
    }
    g_autoptr(parameter) added = parameter_parse(text, p->line, p->target, error);
    if (!added)
        return false;
    const parameter *other = suite_sweep_find(block, added->name);
    if (other)
        return SUITE_FAULT(error, "line %u sets %s too; remove one, or list the values as {a,b}",
                           other->line, added->name);
    if (block->parameters->len == MAX_PARAMETERS)
        return SUITE_FAULT(error, "more than %d parameters; split the block", MAX_PARAMETERS);
    g_ptr_array_add(block->parameters, g_steal_pointer(&added));
    return true;
}

/* The words before any comment. */
static char **split_words(const char *text)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t length; (length = strcspn(text, " \t;")) != 0;) {
        g_autofree char *word = g_strndup(text, length);
        g_strv_builder_add(words, word);
        text += length + strspn(text + length, " \t");
    }
    return g_strv_builder_end(words);
}

static bool parse_line(parser *p, const char *text, GError **error)
{
    if (*text == '\0' || *text == ';' || *text == '#')
        return true;
    g_auto(GStrv) words = split_words(text);
    if (is_word(words[0], "begin") || is_word(words[0], "end"))
        return parse_block(p, words, error);
    if (!p->defaults)
        return refuse_outside(p, error);
    return parse_statement(p, text, error) || SUITE_PLACE(error, p->s, p->line);
}

static char *decode(const suite *s, GError **error)
{
    size_t size;
    const char *bytes = g_bytes_get_data(s->text, &size);
    if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2))) {
        char *text = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, error);
        if (!text)
            (void)SUITE_PLACE(error, s, 1);
        return text;
    }
    if (size && memchr(bytes, '\0', size)) {
        (void)SUITE_FAULT_AT(error, s, 1,
                             "this is no text file; a suite starts 'begin suite NAME'");
        return NULL;
    }
    size_t mark = size >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0;
    return size ? g_strndup(bytes + mark, size - mark) : g_strdup("");
}

static bool parse_lines(parser *p, char *text, GError **error)
{
    while (*text) {
        char *line = text;
        char *end = text + strcspn(text, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        p->line++;
        if (!parse_line(p, g_strstrip(line), error))
            return false;
    }
    if (p->defaults)
        return refuse_unclosed(p, error);
    return p->s->sweeps->len > 0 ||
           SUITE_FAULT_AT(error, p->s, 1, "there is no suite here; start with 'begin suite NAME'");
}

bool parse_suite(suite *s, const platform *target, GError **error)
{
    g_autofree char *text = decode(s, error);
    parser p = {.s = s, .target = target};
    bool parsed = text && parse_lines(&p, text, error);
    suite_sweep_free(p.defaults);
    return parsed;
}
