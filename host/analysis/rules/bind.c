/* SPDX-License-Identifier: Apache-2.0 */
/* Finds what the names in rules stand for. */
#include "host/analysis/rules/bind.h"

#include <math.h>

typedef struct {
    const rule_set *set;
    image *img;
    GHashTable *resolved; /* From a selector to its objects. */
    GHashTable *places;   /* From a watched object's name to its index, plus one. */
} binder;

static GHashTable *new_cache(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

static bool is_data(const rule_name *name)
{
    return name->kind == RULE_NAME_READ || name->kind == RULE_NAME_WRITTEN ||
           name->kind == RULE_NAME_VALUE;
}

static bool is_in_roster(const rule_name *name)
{
    return name->kind == RULE_NAME_TASK || name->kind == RULE_NAME_INTERRUPT;
}

static char *selector_of(const rule_name *name)
{
    if (!is_data(name))
        return g_strdup(name->text);
    return g_strdup_printf("%.*s@%c", (int)strcspn(name->text, "@"), name->text,
                           name->kind == RULE_NAME_READ ? 'r' : 'w');
}

/* Borrowed. */
static const GPtrArray *resolve(const binder *b, const rule_name *name, GError **error)
{
    g_autofree char *selector = selector_of(name);
    GPtrArray *found = g_hash_table_lookup(b->resolved, selector);
    if (found != NULL)
        return found;
    g_autoptr(GError) fault = NULL;
    found = selector_resolve(b->img, (const char *const[]){selector, NULL}, &fault);
    if (found != NULL) {
        g_hash_table_insert(b->resolved, g_steal_pointer(&selector), found);
        return found;
    }
    g_autoptr(GString) message = g_string_new(fault->message);
    g_string_replace(message, selector, name->text, 0);
    rule_set_refuse(b->set, name, error, "%s", message->str);
    return NULL;
}

static const value_field *scalar_of(const GPtrArray *found)
{
    const object *o = found != NULL && found->len == 1 ? found->pdata[0] : NULL;
    return o != NULL && o->field_count == 1 && value_element_count(o->fields) == 1 ? o->fields
                                                                                   : NULL;
}

/* The enumerator of the peer's type that the name spells, or NULL. */
static const value_enumerator *enumerator_of(const binder *b, const rule_name *name)
{
    const value_field *type = name->peer != NULL ? scalar_of(resolve(b, name->peer, NULL)) : NULL;
    for (uint32_t i = 0; type != NULL && i < type->enumerator_count; i++)
        if (g_str_equal(type->enumerators[i].name, name->text))
            return &type->enumerators[i];
    return NULL;
}

static const char *misfit(const rule_name *name, const object *o)
{
    bool data = o->kind == OBJECT_VARIABLE || o->kind == OBJECT_LOCAL;
    if (is_data(name))
        return data ? NULL : "is no variable; write 'enter' for a function, or 'hit' for a line";
    if (data)
        return "is a variable; write 'read' or 'write' before it, or compare it";
    if (name->kind == RULE_NAME_LINE)
        return o->kind == OBJECT_LINE || o->kind == OBJECT_INLINED
                   ? NULL
                   : "is no source line; write 'hit FILE:LINE', or 'enter' for a function";
    if (o->kind == OBJECT_INLINED)
        return "has inlined copies, which run without a call, so the rule would miss them; "
               "declare it __attribute__((noinline)), or name a line in it with 'hit'";
    if (o->kind == OBJECT_SPAN)
        return name->kind == RULE_NAME_TIMED ? NULL : "is a span, which only elapsed() takes";
    return o->kind == OBJECT_FUNCTION ? NULL : "is no function; write 'hit' before a source line";
}

/* A rule must not pass because some of what it names cannot be seen. */
static bool check_whole(const binder *b, const rule_name *name, const GPtrArray *found,
                        GError **error)
{
    for (guint i = 0; i < found->len; i++) {
        const object *o = found->pdata[i];
        if (o->kind == OBJECT_INLINED && o->uncertain) {
            rule_set_refuse(b->set, name, error, "%s is refused, because %s", o->name, o->caveat);
            return false;
        }
    }
    g_autofree char *missed = selector_passed_over(b->img, name->text);
    if (missed != NULL)
        rule_set_refuse(b->set, name, error,
                        "'%s' would miss %s, which exists only inlined; declare it "
                        "__attribute__((noinline))",
                        name->text, missed);
    return missed == NULL;
}

static const GPtrArray *resolve_checked(const binder *b, const rule_name *name, GError **error)
{
    const GPtrArray *found = resolve(b, name, error);
    const char *fault = NULL;
    for (guint i = 0; found != NULL && fault == NULL && i < found->len; i++)
        fault = misfit(name, found->pdata[i]);
    if (found != NULL && fault == NULL && !is_data(name))
        return check_whole(b, name, found, error) ? found : NULL;
    if (found != NULL && fault == NULL && name->kind == RULE_NAME_VALUE && !scalar_of(found))
        fault = "is not one number; name one member or element, as in tasks[2].state";
    if (fault == NULL)
        return found;
    rule_set_refuse(b->set, name, error, "'%s' %s", name->text, fault);
    return NULL;
}

GPtrArray *bind_watch(const rule_set *set, image *img, const char *const *selectors, GError **error)
{
    g_autoptr(GHashTable) cache = new_cache();
    binder b = {set, img, cache, NULL};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)selectors);
    for (guint i = 0; i < set->names->len; i++) {
        const rule_name *name = set->names->pdata[i];
        /* Watching any function traces the interrupts too. */
        if (name->kind == RULE_NAME_INTERRUPT && image_symbol(img, "main", &(uint32_t){0}, NULL))
            g_strv_builder_add(builder, "main");
        if (is_in_roster(name) || enumerator_of(&b, name) != NULL)
            continue;
        if (resolve_checked(&b, name, error) == NULL)
            return NULL;
        g_autofree char *selector = selector_of(name);
        g_strv_builder_add(builder, selector);
    }
    g_auto(GStrv) all = g_strv_builder_end(builder);
    g_autoptr(GPtrArray) objects = selector_resolve(img, (const char *const *)all, error);
    g_autoptr(GArray) trial = objects != NULL ? bind_names(set, img, objects, error) : NULL;
    return trial != NULL ? g_steal_pointer(&objects) : NULL;
}

/* Where the byte at this offset into a variable lies; 0 if nowhere. */
static uint32_t address_of(const object *o, uint32_t offset_bytes)
{
    for (const object_piece *p = o->pieces; p != NULL && p < o->pieces + o->piece_count; p++)
        if (offset_bytes - p->offset_bytes < p->size_bytes)
            return p->address + (offset_bytes - p->offset_bytes);
    return 0;
}

/* Looks for the scalar `wanted` inside a watched structure or array. */
static bool find_inside(const object *wanted, const object *whole, bind_source *source)
{
    const value_field *scalar = wanted->fields;
    uint32_t address = address_of(wanted, scalar->offset_bytes);
    for (uint32_t p = 0; p < whole->piece_count; p++) {
        uint32_t into_bytes = address - whole->pieces[p].address;
        uint32_t offset_bytes = whole->pieces[p].offset_bytes + into_bytes;
        for (uint32_t i = 0; into_bytes < whole->pieces[p].size_bytes && i < whole->field_count;
             i++) {
            const value_field *f = &whole->fields[i];
            source->field = i;
            source->element = value_element_from(f, offset_bytes);
            if (source->element < value_element_count(f) &&
                value_element_offset(f, source->element) == offset_bytes &&
                f->kind == scalar->kind && f->size_bytes == scalar->size_bytes &&
                f->shift_bits == scalar->shift_bits && f->width_bits == scalar->width_bits)
                return true;
        }
    }
    return false;
}

static bool find_watched(const binder *b, const object *wanted, const GPtrArray *objects,
                         bind_source *source)
{
    bool scalar = wanted->kind == OBJECT_VARIABLE && wanted->field_count == 1 &&
                  value_element_count(wanted->fields) == 1;
    /* The search starts where it nearly always ends. */
    uint32_t likely = MAX(1, GPOINTER_TO_UINT(g_hash_table_lookup(b->places, wanted->name))) - 1;
    for (uint32_t n = 0; n < objects->len; n++) {
        uint32_t i = (likely + n) % objects->len;
        const object *o = objects->pdata[i];
        if (o->kind != wanted->kind || (wanted->access & ~o->access) != 0)
            continue;
        *source = (bind_source){i, BIND_ANY, BIND_ANY};
        if (g_str_equal(o->name, wanted->name) || (scalar && find_inside(wanted, o, source)))
            return true;
    }
    return false;
}

static void bind_value(const binder *b, const object *wanted, const GPtrArray *objects,
                       binding *out)
{
    const bind_source *source = &g_array_index(out->sources, bind_source, 0);
    const object *watched = objects->pdata[source->object];
    out->type = &watched->fields[source->field == BIND_ANY ? 0 : source->field];
    uint8_t bytes[sizeof(uint64_t)];
    out->known = wanted->kind == OBJECT_VARIABLE &&
                 image_read_initial(b->img, address_of(wanted, wanted->fields->offset_bytes),
                                    wanted->fields->size_bytes, bytes);
    if (out->known)
        out->initial = value_decode(wanted->fields, bytes, wanted->big_endian);
}

static bool bind_name(const binder *b, const rule_name *name, const GPtrArray *objects,
                      binding *out, GError **error)
{
    out->sources = g_array_new(FALSE, FALSE, sizeof(bind_source));
    const value_enumerator *constant = enumerator_of(b, name);
    if (constant != NULL) {
        out->known = true;
        out->initial = (uint64_t)constant->value;
    }
    if (constant != NULL || is_in_roster(name))
        return true;
    const GPtrArray *found = resolve_checked(b, name, error);
    if (found == NULL)
        return false;
    for (guint i = 0; i < found->len; i++) {
        const object *wanted = found->pdata[i];
        bind_source source;
        if (!find_watched(b, wanted, objects, &source)) {
            g_autofree char *selector = selector_of(name);
            return rule_set_refuse(b->set, name, error,
                                   "the trace did not watch %s'%s'; take it again with --rules, or "
                                   "with -w '%s'",
                                   name->kind == RULE_NAME_READ ? "reads of "
                                   : is_data(name)              ? "writes to "
                                                                : "",
                                   wanted->name, selector);
        }
        g_array_append_val(out->sources, source);
        out->is_span = wanted->kind == OBJECT_SPAN;
        out->is_local |= wanted->kind == OBJECT_LOCAL;
        for (guint k = 0; out->is_span && k < wanted->to->len; k++)
            out->is_local |= ((const object *)wanted->to->pdata[k])->kind == OBJECT_LOCAL;
    }
    if (name->kind == RULE_NAME_VALUE)
        bind_value(b, found->pdata[0], objects, out);
    return true;
}

static bool check_types(const rule_set *set, const formula *f, binding *all, GError **error)
{
    binding *left = &all[f->name->index], *right = f->other ? &all[f->other->index] : left;
    left->type = left->type != NULL ? left->type : right->type;
    right->type = right->type != NULL ? right->type : left->type;
    if (left->type == NULL)
        return rule_set_refuse(set, f->name, error, "one side must be a variable");
    value_kind kind = left->type->kind, other = right->type->kind;
    if (f->other == NULL && !value_is_real(left->type) && f->number != floorl(f->number))
        return rule_set_refuse(set, f->name, error,
                               "'%s' is an integer; compare it with a whole number", f->name->text);
    if (f->other != NULL && (kind == VALUE_POINTER) != (other == VALUE_POINTER))
        return rule_set_refuse(set, f->name, error,
                               "one of '%s' and '%s' is a pointer, and one not", f->name->text,
                               f->other->text);
    return true;
}

static void binding_clear(void *pointer)
{
    binding *b = pointer;
    g_clear_pointer(&b->sources, g_array_unref);
}

GArray *bind_names(const rule_set *set, image *img, const GPtrArray *objects, GError **error)
{
    g_autoptr(GHashTable) cache = new_cache();
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = objects->len; i > 0; i--)
        g_hash_table_insert(places, ((object *)objects->pdata[i - 1])->name, GUINT_TO_POINTER(i));
    binder b = {set, img, cache, places};
    g_autoptr(GArray) bindings = g_array_new(FALSE, TRUE, sizeof(binding));
    g_array_set_clear_func(bindings, binding_clear);
    g_array_set_size(bindings, set->names->len);
    binding *all = (binding *)(void *)bindings->data;
    for (guint i = 0; i < set->names->len; i++)
        if (!bind_name(&b, set->names->pdata[i], objects, &all[i], error))
            return NULL;
    for (guint i = 0; i < set->formulas->len; i++) {
        const formula *f = set->formulas->pdata[i];
        if (f->kind == FORMULA_COMPARE && !check_types(set, f, all, error))
            return NULL;
    }
    return g_steal_pointer(&bindings);
}
