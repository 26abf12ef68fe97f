/* SPDX-License-Identifier: Apache-2.0 */
/* The grammar of selectors: what kind of object each one asks for. */
#include "extract/resolver.h"

#include <string.h>

#define MOST_FAULTS 8 /* In one message. */

#define MAX_SELECTOR_BYTES 8192

static GPtrArray *new_objects(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)object_free);
}

/* The ".." of a span, as opposed to those of "../adc.c" and "printf(char*, ...)"; or NULL. */
static char *span_dots(char *text)
{
    int depth = 0;
    for (char *c = text; *c; c++) {
        depth += (*c == '(') - (*c == ')');
        if (depth == 0 && c[0] == '.' && c[1] == '.' && c[2] != '/')
            return c;
    }
    return NULL;
}

/* Cuts `text` into the query's parts. */
static bool parse(resolver *r, const char *selector, char *text, query *q, GError **error)
{
    static const struct {
        const char *name;
        unsigned access;
    } suffixes[] = {{"w", OBJECT_WRITES},
                    {"r", OBJECT_READS},
                    {"rw", OBJECT_READS | OBJECT_WRITES},
                    {"wr", OBJECT_READS | OBJECT_WRITES},
                    {"exit", OBJECT_EXITS}};
    *q = (query){.text = selector, .name = g_strstrip(text)};
    char *at = strrchr(text, '@');
    if (at && !strchr(at, ':')) {
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
            if (g_ascii_strcasecmp(at + 1, suffixes[i].name) == 0)
                q->access = suffixes[i].access;
        q->calls_only = g_ascii_strcasecmp(at + 1, "calls") == 0;
        if (!q->access && !q->calls_only)
            return image_fail(r->img, error,
                              "'%s': after @ write r, w or rw, or calls, or in a span exit",
                              selector);
        *at = '\0';
        g_strchomp(text);
    }
    /* Results name some functions "adc.c:read~2" or "a.c:f=b.c:g". */
    char *colon = resolver_file_colon(text);
    if (colon && !select_is_function(r, q)) {
        *colon = '\0';
        q->file = g_strchomp(text);
        q->name = g_strchug(colon + 1);
    }
    if (!*q->name || (q->file && !*q->file))
        return image_fail(r->img, error,
                          "'%s' is no selector; write NAME, FILE:NAME, FILE:LINE or FROM..TO",
                          selector);
    return true;
}

static object *raw_object(image *img, object_kind kind, const char *name, uint32_t size_bytes,
                          unsigned access)
{
    object *o = object_new(kind, name);
    g_autoptr(layout) l = type_raw_layout(size_bytes);
    object_take_layout(o, img, l);
    o->access = access;
    return o;
}

object *selector_slot(image *img, code_range range, int32_t offset_bytes, uint32_t size_bytes,
                      unsigned access)
{
    uint32_t inside = 0;
    const char *function = image_symbol_at(img, range.first, &inside);
    g_autofree char *name = g_strdup_printf("%s::frame%+d", function ? function : "", offset_bytes);
    object *o = raw_object(img, OBJECT_LOCAL, name, size_bytes, access);
    object_slot slot = {range.first, range.first, range.end, OBJECT_BASE_CFA, offset_bytes};
    o->address = range.first;
    o->slots = g_memdup2(&slot, sizeof slot);
    o->slot_count = 1;
    return o;
}

object *selector_address(image *img, uint32_t address, uint32_t size_bytes, unsigned access,
                         GError **error)
{
    g_autofree char *name = size_bytes > 1 ? g_strdup_printf("0x%08x/%u", address, size_bytes)
                                           : g_strdup_printf("0x%08x", address);
    if (access) {
        if (size_bytes == 0 || size_bytes - 1 > UINT32_MAX - address) {
            image_fail(img, error, "%u bytes do not fit at 0x%08x", size_bytes, address);
            return NULL;
        }
        object *o = raw_object(img, OBJECT_VARIABLE, name, size_bytes, access);
        o->address = address;
        o->pieces = g_memdup2(&(object_piece){0, size_bytes, address}, sizeof(object_piece));
        o->piece_count = 1;
        return o;
    }
    const code *c = code_of(img, error);
    if (!c)
        return NULL;
    address &= ~img->isa->mode_bit;
    uint32_t holder = code_function_at(c, address);
    if (holder == CODE_NONE || !code_starts_instruction(c, address)) {
        image_fail(img, error, "no instruction starts at %s; for data there, write %s@w or %s@r",
                   name, name, name);
        return NULL;
    }
    const code_function *f = &c->functions[holder];
    bool entry = f->entry == address;
    object *o = object_new(entry ? OBJECT_FUNCTION : OBJECT_LINE, entry ? f->name : name);
    o->address = address;
    o->size_bytes = entry ? f->ranges[0].end - address : 0;
    o->addresses = entry ? NULL : g_memdup2(&address, sizeof address);
    o->address_count = !entry;
    return o;
}

static bool select_address(const resolver *r, const query *q, GPtrArray *found, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(q->name + 2, "/", 2);
    guint64 address = 0;
    guint64 size_bytes = 1;
    if (!parts[0] || !g_ascii_string_to_unsigned(parts[0], 16, 0, UINT32_MAX, &address, NULL) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 1, UINT32_MAX, &size_bytes, NULL)))
        return image_fail(r->img, error,
                          "'%s' is no 32-bit address; write 0x10000000@w, or 0x10000000/4@w for "
                          "four bytes",
                          q->text);
    object *o = selector_address(r->img, (uint32_t)address, (uint32_t)size_bytes,
                                 parts[1] && !q->access ? OBJECT_WRITES : q->access, error);
    if (o)
        g_ptr_array_add(found, o);
    return o != NULL;
}

static bool check_no_variable(resolver *r, const query *q, const GPtrArray *found, GError **error)
{
    g_autoptr(GPtrArray) variables = variables_find_symbols(r, q->file, q->name);
    if (variables->len == 0)
        return true;
    g_autoptr(GPtrArray) choices = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(choices, g_strconcat(q->text, "@w", NULL));
    g_ptr_array_add(choices, g_strdup_printf("0x%08x (the function)",
                                             ((const object *)found->pdata[0])->address));
    return resolver_refuse_ambiguous(r, q, choices, error);
}

static bool select_named(resolver *r, const query *q, GPtrArray *found, GError **error)
{
    bool data = q->access != 0;
    bool glob = strpbrk(q->name, "*?[");
    match m = data ? MATCH_NONE : select_functions(r, q, NAMES_EXACT, found, error);
    if (m == MATCH_FOUND)
        return check_no_variable(r, q, found, error);
    if (m == MATCH_NONE)
        m = select_variables(r, q, found, error);
    if (m == MATCH_NONE && !data)
        m = select_functions(r, q, NAMES_SHORT, found, error);
    if (m == MATCH_NONE && !data)
        m = glob ? select_functions(r, q, NAMES_GLOB, found, error)
                 : select_absent_function(r, q, found, error);
    if (m == MATCH_NONE && glob)
        m = select_variables_by_glob(r, q, found, error);
    if (m != MATCH_NONE)
        return m == MATCH_FOUND;
    if (data && select_is_function(r, q))
        return image_fail(r->img, error,
                          "'%s': %s is a function; leave out the @ to time its calls", q->text,
                          q->name);
    return select_explain_local(r, q, error) && select_explain_absence(r, q, error);
}

static bool select_one(resolver *r, const char *selector, bool in_span, GPtrArray *found,
                       GError **error)
{
    g_autofree char *text = g_strdup(selector);
    query q;
    if (!parse(r, selector, text, &q, error))
        return false;
    bool exits = q.access == OBJECT_EXITS;
    q.access &= ~(unsigned)OBJECT_EXITS;
    bool ok = false;
    if (q.file && g_ascii_isdigit(q.name[0]))
        ok = select_lines(r, &q, found, error);
    else if (g_ascii_strncasecmp(q.name, "0x", 2) == 0)
        ok = select_address(r, &q, found, error);
    else
        ok = select_named(r, &q, found, error);
    for (uint32_t i = 0; ok && (exits || q.calls_only) && i < found->len; i++) {
        object *o = found->pdata[i];
        if (exits && !in_span)
            return image_fail(r->img, error, "'%s': @exit is for the ends of a span", selector);
        if (o->kind != OBJECT_FUNCTION)
            return image_fail(r->img, error, "'%s': %s is never called, so it has no %s%s",
                              selector, o->name, exits ? "exit" : "calls",
                              o->kind == OBJECT_INLINED ? "; mark it __attribute__((noinline))"
                                                        : "");
        o->access = exits ? OBJECT_EXITS : 0;
    }
    return ok;
}

static bool select_any(resolver *r, const char *selector, GPtrArray *found, GError **error)
{
    g_autofree char *text = g_strstrip(g_utf8_make_valid(selector, -1));
    if (strlen(text) > MAX_SELECTOR_BYTES)
        return image_fail(r->img, error, "a selector is longer than the limit of %d bytes",
                          MAX_SELECTOR_BYTES);
    if (strcmp(text, "@stack") == 0) {
        g_ptr_array_add(found, object_new(OBJECT_STACK, "stack"));
        return true;
    }
    char *dots = span_dots(text);
    if (!dots)
        return select_one(r, text, false, found, error);
    *dots = '\0';
    char *to = g_strchug(dots + 2);
    if (!*g_strchomp(text) || !*to || span_dots(to))
        return image_fail(r->img, error, "'%s': a span has two ends, as in adc_isr..pwm@w",
                          selector);
    g_autofree char *name = g_strconcat(text, "..", to, NULL);
    object *span = object_new(OBJECT_SPAN, name);
    span->from = new_objects();
    span->to = new_objects();
    g_ptr_array_add(found, span);
    return select_one(r, text, true, span->from, error) && select_one(r, to, true, span->to, error);
}

/* One run of the DWARF reader serves all the locals, and another all the records. */
static void prepare(resolver *r, const char *const *selectors)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_autoptr(GArray) types = g_array_new(false, false, sizeof(uint32_t));
    for (; *selectors; selectors++) {
        g_autofree char *text = g_strdup(*selectors);
        query q;
        const char *path = NULL;
        if (!parse(r, *selectors, text, &q, NULL) || g_ascii_isdigit(q.name[0]) ||
            strchr(q.name, '*') || select_is_function(r, &q))
            continue;
        g_autoptr(GPtrArray) variables = variables_of(r, &q, &path);
        for (uint32_t i = 0; i < variables->len; i++) {
            const variable *v = variables->pdata[i];
            uint32_t type = v->entry ? debug_complete(debug_entries(r->img), v->entry).type : 0;
            locals_list_entries(r, v, entries);
            if (type != 0)
                g_array_append_val(types, type);
        }
    }
    debug_read_frame_places(r->img, entries);
    debug_read_members(r->img, types);
}

/* So that a list with several mistakes need not be tried once for each. */
static void add_later_faults(resolver *r, const char *const *selectors, GError **error)
{
    for (unsigned count = 1; error && *selectors && count < MOST_FAULTS; selectors++) {
        g_autoptr(GPtrArray) found = new_objects();
        g_autoptr(GError) fault = NULL;
        if (select_any(r, *selectors, found, &fault) || strstr((*error)->message, fault->message))
            continue;
        g_prefix_error(&fault, "%s\n  ", (*error)->message);
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&fault));
        count++;
    }
}

static GPtrArray *resolve_all(resolver *r, const char *const *selectors, GError **error)
{
    prepare(r, selectors);
    g_autoptr(GPtrArray) objects = new_objects();
    g_autoptr(GHashTable) chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; *selectors; selectors++) {
        g_autoptr(GPtrArray) found = new_objects();
        if (!select_any(r, *selectors, found, error)) {
            add_later_faults(r, selectors + 1, error);
            return NULL;
        }
        for (uint32_t i = 0; i < found->len; i++) {
            object *o = found->pdata[i];
            char *key = g_strdup_printf("%d %x %s", o->kind, o->address, o->name);
            object *earlier = g_hash_table_lookup(chosen, key);
            g_hash_table_insert(chosen, key, earlier ? earlier : o);
            if (!earlier)
                g_ptr_array_add(objects, g_steal_pointer(&found->pdata[i]));
            else if (!o->caveat && !earlier->uncertain)
                g_clear_pointer(&earlier->caveat, g_free);
            if (earlier)
                earlier->access |= o->access;
        }
    }
    return g_steal_pointer(&objects);
}

GPtrArray *selector_resolve(image *img, const char *const *selectors, GError **error)
{
    for (const char *const *s = selectors; *s; s++)
        if (!g_str_has_prefix(*s, "0x") && **s != '@') /* Any name needs them. */
            debug_expect_entries(img);
    const code *c = code_of(img, error);
    if (!c)
        return NULL;
    /* The image keeps the indexes, for those who resolve names one by one. */
    g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&img->lock);
    if (!img->code->resolver)
        img->code->resolver = g_memdup2(&(resolver){.img = img, .c = c}, sizeof(resolver));
    return resolve_all(img->code->resolver, selectors, error);
}
