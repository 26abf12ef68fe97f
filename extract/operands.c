/* SPDX-License-Identifier: Apache-2.0 */
/* Reads unary and postfix expressions, and passes over all else. Whatever it does not understand
 * has no known width, which can only cost a refusal. */
#include "extract/operands.h"

#include <stdlib.h>

#define DEEPEST 200
#define SMALL_BITS 32U

typedef struct {
    shape type;
    bool is_lvalue;
    bool is_name;
    bool is_own;       /* Reached by no pointer, cast or union, so it is no part of a scalar. */
    guint mark, start; /* The words whose positions GCC, and Clang, give to its load. */
} term;

typedef struct {
    const operands_context *context;
    const macros_word *words;
    guint count;
    guint *past;
    guint at;
    int depth;
    int unevaluated; /* Inside so many sizeof and typeof. */
    operands out;
} reader;

static const char *text_at(const reader *r, guint i)
{
    return i < r->count ? r->words[i].text : "";
}

static guint origin_of(const reader *r, guint i)
{
    return r->words[MIN(i, r->count - 1)].origin;
}

/* The next word, or that after the bracket which closes this one. */
static guint past(const reader *r, guint i)
{
    return i < r->count ? r->past[i] : i + 1;
}

static bool is(const reader *r, guint i, const char *words)
{
    const char *text = text_at(r, i);
    return *text && tokens_among(&TOKEN_OF(text), words);
}

static bool is_name(const reader *r, guint i)
{
    return g_ascii_isalpha(*text_at(r, i)) || *text_at(r, i) == '_';
}

#define ASSIGNMENTS "= += -= *= /= %= &= |= ^= <<= >>="
#define TYPEOF "typeof __typeof __typeof__ typeof_unqual decltype"
#define SIZEOF                                                                                     \
    "sizeof _Alignof alignof __alignof __alignof__ offsetof __builtin_offsetof "                   \
    "__builtin_constant_p __builtin_types_compatible_p _Static_assert static_assert"
#define VOLATILE "volatile __volatile __volatile__ _Atomic"
#define QUALIFIERS                                                                                 \
    VOLATILE " const __const restrict __restrict __restrict__ static extern register auto "        \
             "__auto_type typedef constexpr"
#define KEYWORDS                                                                                   \
    "if else do while for switch case default break continue return goto __extension__ __label__ " \
    "inline __inline __inline__"
/* Names from the headers of the language, which may not be found, and which hide no access. */
#define STANDARD                                                                                   \
    "NULL nullptr true false __LINE__ __FILE__ __func__ INT64_C UINT64_C INT32_C UINT32_C "        \
    "INT64_MAX INT64_MIN UINT64_MAX UINT32_MAX memcpy memmove memset printf fprintf puts stderr "  \
    "stdout abort assert"
#define ASM "asm __asm __asm__"

static operand *add(reader *r, guint anchor, bool stores)
{
    guint origin = origin_of(r, anchor);
    operand o = {
        {origin, origin, origin}, .most_bits = UINT8_MAX, .stores = stores, .is_volatile = true};
    g_array_append_val(r->out.all, o);
    return &ITEMS(r->out.all, operand)[r->out.all->len - 1];
}

static void add_both(reader *r, guint anchor, uint64_t bits, bool opaque)
{
    for (int stores = 0; stores < 2 && r->unevaluated == 0; stores++) {
        operand *o = add(r, anchor, stores);
        o->bits = (uint8_t)MIN(bits & -bits, OPERAND_WIDEST_BITS);
        o->most_bits = bits > 0 ? (uint8_t)MIN(bits, UINT8_MAX) : UINT8_MAX;
        o->opaque = o->is_volatile = opaque;
        o->is_unknown = opaque && !is(r, anchor, ASM);
    }
}

/* Notes a read of a term, or an assignment by the operator at `anchor`. May return NULL. */
static operand *use(reader *r, const term *t, guint anchor, bool stores)
{
    uint64_t bits = shape_bits(&t->type);
    if (!(t->is_lvalue || stores) || r->unevaluated > 0 || shape_is_array(&t->type) ||
        (t->is_name && t->is_own && bits > 0 && bits <= SMALL_BITS))
        return NULL;
    operand *o = add(r, anchor, stores);
    if (!stores) {
        o->anchors[1] = origin_of(r, t->mark);
        o->anchors[2] = origin_of(r, t->start);
    }
    uint64_t grain = t->type.width_bits > 0 ? bits : bits & -bits;
    o->bits = t->is_own ? OPERAND_OWN_BITS : (uint8_t)MIN(grain, OPERAND_WIDEST_BITS);
    if (o->bits == OPERAND_WIDEST_BITS && t->type.pointers == 0 &&
        debug_is_record(t->type.part.type))
        o->bits = OPERAND_RECORD_BITS;
    /* A bit-field may be moved with all of its storage unit. */
    o->most_bits = bits > 0 && t->type.width_bits == 0 ? (uint8_t)MIN(bits, UINT8_MAX) : UINT8_MAX;
    o->is_volatile = t->type.is_volatile || bits == 0;
    return o;
}

static term value_of(reader *r, term t)
{
    use(r, &t, t.mark, false);
    return (term){.type = t.type};
}

static void scan(reader *r, guint end);
static term read_unary(reader *r);

/* Reads what the bracket in hand holds. */
static void scan_inside(reader *r)
{
    guint end = past(r, r->at++);
    scan(r, end - 1);
    r->at = end;
}

static shape variable_at(const reader *r, guint i, const char *name, bool *found)
{
    const operands_context *c = r->context;
    shape s;
    *found = shape_of_variable(c->names, name, c->text->at[origin_of(r, i)].line, &s);
    return s;
}

static bool starts_type(const reader *r, guint i)
{
    if (!is_name(r, i))
        return false;
    bool hidden = false;
    variable_at(r, i, text_at(r, i), &hidden);
    shape named;
    return !hidden && (is(r, i, QUALIFIERS " struct union enum class " TYPEOF) ||
                       shape_of_type(r->context->names, text_at(r, i), false, &named));
}

static shape read_unevaluated(reader *r);

/* Reads specifiers and stars. */
static shape read_type(reader *r)
{
    const operands_context *c = r->context;
    shape type = {.img = c->img};
    bool is_volatile = false;
    bool has_base = false;
    for (int longs = 0; starts_type(r, r->at) || is(r, r->at, "* __attribute__");) {
        guint i = r->at++;
        shape named = {0};
        if (is(r, i, "*")) {
            type.is_volatile |= is_volatile;
            type = shape_pointer_to(type);
            is_volatile = false;
        } else if (is(r, i, QUALIFIERS)) {
            is_volatile |= is(r, i, VOLATILE);
        } else if (is(r, i, "__attribute__")) {
            r->at = past(r, r->at);
        } else if (is(r, i, TYPEOF)) {
            type = read_unevaluated(r);
            type.width_bits = 0;
        } else if (is(r, i, "struct union enum class")) {
            if (is_name(r, r->at))
                shape_of_type(c->names, text_at(r, r->at++), true, &type);
            r->at = is(r, r->at, "{") ? past(r, r->at) : r->at;
        } else if (is(r, i, "long") && longs++ > 0) {
            type.size_bytes = 8;
        } else if (!has_base || !is(r, i, "int signed unsigned")) {
            shape_of_type(c->names, text_at(r, i), false, &named);
            type = named;
            has_base = true;
        }
    }
    type.is_volatile |= is_volatile;
    return type;
}

/* The operand of sizeof or typeof. */
static shape read_unevaluated(reader *r)
{
    shape type = {0};
    guint end = past(r, r->at);
    r->unevaluated++;
    if (r->depth++ > DEEPEST) {
        r->at = end;
    } else if (is(r, r->at, "(") && starts_type(r, r->at + 1)) {
        r->at++;
        type = read_type(r);
        type = r->at + 1 == end ? type : (shape){0};
        r->at = end;
    } else {
        type = read_unary(r).type;
    }
    r->depth--;
    r->unevaluated--;
    return type;
}

/* Notes the use that the operator after a term makes of it. */
static void finish(reader *r, const term *t)
{
    if (!is(r, r->at, ASSIGNMENTS)) {
        value_of(r, *t);
        return;
    }
    guint sign = r->at++;
    if (!is(r, sign, "="))
        use(r, t, sign, false);
    operand *o = use(r, t, sign, true);
    bool reuses = is(r, sign, "|= &= ^=");
    bool masks = reuses;
    guint name = t->start;
    while (name < sign && !is_name(r, name))
        name++;
    for (guint i = sign; o && i < MIN(r->count, sign + DEEPEST) && !is(r, i, ";"); i++) {
        masks |= is(r, i, "| & ^");
        bool is_self = !reuses && text_at(r, i) == text_at(r, name);
        reuses |= is_self;
        o->masks = masks && reuses && !o->is_volatile;
        o->varies |= is_name(r, i) && !is_self && !is(r, i + 1, ". ->");
    }
}

static term read_parentheses(reader *r)
{
    guint end = past(r, r->at++);
    if (starts_type(r, r->at)) {
        shape type = read_type(r);
        type = r->at + 1 == end ? type : (shape){0};
        r->at = end;
        if (is(r, end, "{"))
            scan_inside(r);
        else
            value_of(r, read_unary(r));
        return (term){.type = type};
    }
    term t = read_unary(r);
    if (r->at + 1 != end) {
        bool keeps_type = is(r, r->at, "+ -") && shape_is_address(&t.type);
        for (guint i = r->at; i + 1 < end; i = past(r, i))
            keeps_type &= !is(r, i, "? , @");
        finish(r, &t);
        scan(r, end - 1);
        t = (term){.type = keeps_type ? t.type : (shape){0}, .mark = end - 1, .start = end - 1};
    }
    r->at = end;
    return t;
}

static void read_asm(reader *r)
{
    guint keyword = r->at;
    while (is_name(r, r->at))
        r->at++;
    bool accesses = false;
    for (guint i = r->at; i < past(r, r->at); i++)
        accesses |=
            *text_at(r, i) == '"' && strpbrk(text_at(r, i), is(r, i + 1, "(") ? "mogAQ" : "([{");
    if (accesses)
        add_both(r, keyword, 0, true);
}

/* Notes a call, whose arguments are in hand. One of memcpy or its kin may become accesses. */
static void note_call(reader *r, guint name)
{
    const char *text = r->words[name].text;
    g_ptr_array_add(r->out.callees, (void *)text);
    text += g_str_has_prefix(text, "__builtin_") ? strlen("__builtin_") : 0;
    text += strspn(text, "_");
    static const char *const starts[] = {"mem",     "str",      "stp",     "bcopy", "bzero",
                                         "sprintf", "snprintf", "atomic_", "sync_"};
    bool copies = false;
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        copies |= g_str_has_prefix(text, starts[i]);
    if (!copies)
        return;
    guint open = r->at;
    guint close = past(r, open) - 1;
    guint last = open;
    for (guint i = open + 1; i < close; i = past(r, i))
        last = is(r, i, ",") ? i : last;
    uint64_t bits = last + 2 == close ? 8 * strtoull(text_at(r, last + 1), NULL, 0) : 0;
    if (is(r, last + 1, "sizeof")) {
        r->at = last + 2;
        shape type = read_unevaluated(r);
        bits = r->at == close ? shape_bits(&type) : 0;
        r->at = open;
    }
    add_both(r, name, g_str_has_prefix(text, "mem") ? bits : 0, false);
}

static bool is_constant(const reader *r, guint i)
{
    const char *name = text_at(r, i);
    uint32_t address = 0;
    const include_set *headers = r->context->headers;
    return shape_is_constant(r->context->names, name) || g_str_has_prefix(name, "__builtin_") ||
           g_str_has_prefix(name, "__atomic_") || g_str_has_prefix(name, "__ATOMIC_") ||
           is(r, i, STANDARD) || image_symbol(r->context->img, name, &address, NULL) ||
           (headers->complete && includes_declare(headers, &TOKEN_OF(name)));
}

static term read_name(reader *r)
{
    while (is(r, r->at + 1, "::") && is_name(r, r->at + 2))
        r->at += 2;
    guint i = r->at++;
    bool found = false;
    term t = {variable_at(r, i, text_at(r, i), &found), true, true, true, i, i};
    if (!found) {
        shape self = shape_pointee(variable_at(r, i, "this", &found));
        t.is_own = false;
        found = found && shape_member(&self, text_at(r, i), &t.is_own);
        t.type = self;
    }
    if (found) {
        t.is_own &= !shape_follow_reference(&t.type) && t.type.img != NULL;
        return t;
    }
    if (is(r, r->at, "("))
        note_call(r, i);
    if (is_constant(r, i))
        return (term){0};
    /* It may be a macro that was not found, and at the start of a statement the head of a loop. */
    add_both(r, i, 0, true);
    r->out.loops |= is(r, i - 1, "; { } ) : else") && !is(r, past(r, r->at), ";");
    r->out.loops |= is(r, i - 1, "@") && (is_name(r, i + 2) || is(r, i + 2, "{ * ( ++ --"));
    return (term){0};
}

static term read_postfix(reader *r, term t)
{
    for (guint i = r->at;; i = r->at) {
        if (is(r, i, "[")) {
            scan_inside(r);
            t = (term){shape_pointee(t.type),
                       true,
                       false,
                       t.is_own && shape_is_array(&t.type),
                       i,
                       t.start};
        } else if (is(r, i, ". ->") && is_name(r, i + 1)) {
            bool direct = is(r, i, ".");
            t = (term){
                direct ? t.type : shape_pointee(t.type), true, false, direct && t.is_own, i, i + 1};
            shape_member(&t.type, text_at(r, i + 1), &t.is_own);
            t.is_own &= !shape_follow_reference(&t.type);
            r->at += 2;
        } else if (is(r, i, "(")) {
            scan_inside(r);
            t = (term){0};
        } else if (is(r, i, "++ --")) {
            use(r, &t, i, false);
            use(r, &t, r->at++, true);
            t = (term){.type = t.type};
        } else {
            return t;
        }
    }
}

static term read_prefixed(reader *r)
{
    guint i = r->at;
    if (is(r, i, "* & ++ -- ! ~ - + __extension__")) {
        r->at++;
        term t = read_unary(r);
        if (is(r, i, "*"))
            return (term){shape_pointee(t.type), true, .mark = i, .start = i};
        if (is(r, i, "&"))
            return (term){.type = shape_pointer_to(t.type)};
        use(r, &t, i, false);
        if (is(r, i, "++ --"))
            use(r, &t, i, true);
        return (term){.type = is(r, i, "++ --") ? t.type : (shape){0}};
    }
    if (is(r, i, SIZEOF)) {
        r->at++;
        read_unevaluated(r);
        return (term){0};
    }
    if (is(r, i, "("))
        return read_postfix(r, read_parentheses(r));
    if (is_name(r, i) && !is(r, i, KEYWORDS) && !is(r, i, ASM) && !starts_type(r, i))
        return read_postfix(r, read_name(r));
    return (term){0};
}

static term read_unary(reader *r)
{
    term t = {0};
    if (r->depth++ < DEEPEST)
        t = read_prefixed(r);
    else if (r->at < r->count)
        add_both(r, r->at, 0, true);
    r->depth--;
    return t;
}

static void read_keyword(reader *r)
{
    guint i = r->at++;
    bool once = is(r, i + 2, "0 false") && is(r, i + 3, ")");
    r->out.loops |= is(r, i, "for goto") || (is(r, i, "while") && !once);
    if (is(r, i, "goto"))
        r->at++;
    else if (is(r, i, "if while for switch") && is(r, r->at, "("))
        r->at++;
}

static void scan(reader *r, guint end)
{
    for (bool after_operand = false; r->at < end;) {
        guint i = r->at;
        bool prefix = is(r, i, "* & ++ --");
        if (is(r, i, KEYWORDS)) {
            read_keyword(r);
        } else if (is(r, i, ASM)) {
            read_asm(r);
        } else if (starts_type(r, i) || is(r, i, "__attribute__")) {
            read_type(r);
        } else if (is(r, i, ".") && is_name(r, i + 1)) { /* A designator, or part of a number. */
            r->at += 2;
        } else if (is_name(r, i) || is(r, i, "(") || (prefix && !after_operand)) {
            term t = read_unary(r);
            after_operand = !is(r, r->at, ASSIGNMENTS);
            finish(r, &t);
            r->at = MAX(r->at, i + 1);
            continue;
        } else {
            r->at++;
        }
        after_operand = g_ascii_isdigit(*text_at(r, i)) || *text_at(r, i) == '\'';
    }
}

operands operands_find(const operands_context *context, const GArray *words)
{
    g_autofree guint *ends = g_new(guint, words->len + 1);
    g_autofree guint *open = g_new(guint, words->len + 1);
    reader r = {
        context, ITEMS(words, macros_word), words->len, ends,
        .out = {.all = g_array_new(false, false, sizeof(operand)), .callees = g_ptr_array_new()}};
    guint depth = 0;
    for (guint i = 0; i < r.count; i++) {
        ends[i] = i + 1;
        if (is(&r, i, "( [ {"))
            open[depth++] = i;
        else if (is(&r, i, ") ] }") && depth > 0)
            ends[open[--depth]] = i + 1;
    }
    scan(&r, r.count);
    return r.out;
}

void operands_clear(operands *o)
{
    g_clear_pointer(&o->all, g_array_unref);
    g_clear_pointer(&o->callees, g_ptr_array_unref);
}
