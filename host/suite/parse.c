/* SPDX-License-Identifier: Apache-2.0 */
/* The lines and blocks of a suite file. */
#include "host/suite/parse.h"

#include "host/suite/fault.h"
#include "host/text.h"

enum {
    MAX_NAME_BYTES = 100,
    MAX_STATEMENTS = 1000
};

const char *const block_words[BLOCK_KINDS] = {"file", "suite", "sweep", "variant", "size"};

typedef struct {
    const suite *s;
    unsigned line;
    block *open;             /* The innermost. */
    unsigned iteration_line; /* Of the open `sweep iteration`, or 0. */
} parser;

static void statement_free(gpointer data)
{
    statement *st = data;
    g_free(st->text);
    parameter_unref(st->assignment);
    g_free(st);
}

static block *block_new(block_kind kind, const char *name, unsigned line, block *parent)
{
    block *b = g_new(block, 1);
    *b = (block){kind,
                 g_strdup(name),
                 line,
                 parent,
                 g_ptr_array_new_with_free_func(statement_free),
                 g_ptr_array_new_with_free_func((GDestroyNotify)parse_free)};
    return b;
}

void parse_free(block *b)
{
    if (!b)
        return;
    g_free(b->name);
    g_ptr_array_unref(b->statements);
    g_ptr_array_unref(b->children);
    g_free(b);
}

const block *parse_child(const block *parent, block_kind kind, const char *name)
{
    for (size_t i = 0; i < parent->children->len; i++) {
        const block *child = parent->children->pdata[i];
        if (child->kind == kind && (!name || !g_ascii_strcasecmp(child->name, name)))
            return child;
    }
    return NULL;
}

static bool is_word(const char *text, const char *word)
{
    return text && g_ascii_strcasecmp(text, word) == 0;
}

static bool refuse_unclosed(const parser *p, GError **error)
{
    if (p->iteration_line)
        return SUITE_FAULT_AT(error, p->s, p->iteration_line,
                              "this iteration is not closed; add 'end sweep iteration'");
    const char *kind = block_words[p->open->kind];
    return SUITE_FAULT_AT(error, p->s, p->open->line, "%s %s is not closed; add 'end %s %s'", kind,
                          p->open->name, kind, p->open->name);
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

static bool begin_block(parser *p, block_kind kind, const char *name, GError **error)
{
    if (p->iteration_line || p->open->kind >= MIN(kind, BLOCK_VARIANT))
        return refuse_unclosed(p, error);
    if (!check_name(p, block_words[kind], name, error))
        return false;
    const block *other = parse_child(p->open, kind, name);
    if (other)
        return SUITE_FAULT_AT(error, p->s, p->line, "line %u has a %s %s too; rename one",
                              other->line, block_words[kind], name);
    if (p->open->children->len == SUITE_MAX_SWEEPS)
        return SUITE_FAULT_AT(error, p->s, p->line,
                              "more than %d blocks; use ranges and lists, or split the file",
                              SUITE_MAX_SWEEPS);
    block *b = block_new(kind, name, p->line, p->open);
    g_ptr_array_add(p->open->children, b);
    p->open = b;
    return true;
}

static bool begin_iteration(parser *p, GError **error)
{
    if (p->iteration_line)
        return refuse_unclosed(p, error);
    if (p->open->kind == BLOCK_SUITE)
        return SUITE_FAULT_AT(error, p->s, p->line,
                              "an iteration belongs in a sweep; put 'begin sweep NAME' before it");
    p->iteration_line = p->line;
    return true;
}

static bool end_block(parser *p, block_kind kind, const char *name, GError **error)
{
    const char *word = block_words[kind];
    const block *b = p->open;
    while (b && b->kind != kind)
        b = b->parent;
    if (!b)
        return SUITE_FAULT_AT(error, p->s, p->line, "no %s is open; remove this line", word);
    if (p->iteration_line || b != p->open)
        return refuse_unclosed(p, error);
    if (name && !is_word(name, b->name))
        return SUITE_FAULT_AT(error, p->s, p->line,
                              "the open %s is %s, from line %u; write 'end %s %s'", word, b->name,
                              b->line, word, b->name);
    if (kind == BLOCK_SUITE && !parse_child(b, BLOCK_SWEEP, NULL))
        return SUITE_FAULT_AT(
            error, p->s, b->line,
            "suite %s has no sweep; add 'begin sweep 1', 'code=NAME' and 'end sweep 1'", b->name);
    p->open = b->parent;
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
    bool begins = is_word(words[0], "begin");
    block_kind kind = BLOCK_SUITE;
    while (kind < BLOCK_KINDS && !is_word(words[1], block_words[kind]))
        kind++;
    if (count > 3 || kind == BLOCK_KINDS)
        return SUITE_FAULT_AT(error, p->s, p->line,
                              "after '%s', write 'suite NAME', 'sweep NAME', 'sweep iteration', "
                              "'variant NAME' or 'size NAME'; a name is one word",
                              words[0]);
    const char *name = words[2];
    if (kind != BLOCK_SUITE && p->open->kind == BLOCK_FILE)
        return refuse_outside(p, error);
    if (kind != BLOCK_SWEEP || !is_word(name, "iteration"))
        return (begins ? begin_block : end_block)(p, kind, name, error);
    if (begins)
        return begin_iteration(p, error);
    if (!p->iteration_line)
        return SUITE_FAULT_AT(error, p->s, p->line, "no iteration is open; remove this line");
    p->iteration_line = 0;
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

/* Text that was pasted from a page or a terminal looks right, and would be misread. */
static bool check_visible(const parser *p, const char *text, GError **error)
{
    g_autofree char *code = g_strndup(text, strcspn(text, "\"';"));
    const char *found = strstr(code, "\xc2\xa0") ? "a no-break space"
                        : strchr(code, '\033')   ? "a terminal's escape code"
                                                 : NULL;
    return !found || !g_ascii_strncasecmp(text, "description", strlen("description")) ||
           SUITE_FAULT_AT(error, p->s, p->line,
                          "this line holds %s; type it again, or quote a string that needs one",
                          found);
}

static bool parse_line(parser *p, const char *text, GError **error)
{
    if (*text == '\0' || *text == ';' || *text == '#')
        return true;
    if (!check_visible(p, text, error))
        return false;
    g_auto(GStrv) words = split_words(text);
    if (is_word(words[0], "begin") || is_word(words[0], "end"))
        return parse_block(p, words, error);
    if (p->open->kind == BLOCK_FILE)
        return refuse_outside(p, error);
    if (p->open->statements->len == MAX_STATEMENTS)
        return SUITE_FAULT_AT(error, p->s, p->line, "more than %d lines; split the block",
                              MAX_STATEMENTS);
    statement *st = g_new(statement, 1);
    *st = (statement){.text = g_strdup(text), .line = p->line};
    g_ptr_array_add(p->open->statements, st);
    return true;
}

static char *decode(const suite *s, GError **error)
{
    size_t size;
    const char *bytes = g_bytes_get_data(s->text, &size);
    char *text = text_decode(g_string_new_len(bytes, (gssize)size));
    if (!text)
        (void)SUITE_FAULT_AT(error, s, 1,
                             "this is no text file; a suite starts 'begin suite NAME'");
    return text;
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
    if (p->open->kind != BLOCK_FILE)
        return refuse_unclosed(p, error);
    return p->open->children->len > 0 ||
           SUITE_FAULT_AT(error, p->s, 1, "there is no suite here; start with 'begin suite NAME'");
}

block *parse_suite(const suite *s, GError **error)
{
    g_autofree char *text = decode(s, error);
    g_autoptr(block) file = block_new(BLOCK_FILE, "", 0, NULL);
    parser p = {.s = s, .open = file};
    return text && parse_lines(&p, text, error) ? g_steal_pointer(&file) : NULL;
}
