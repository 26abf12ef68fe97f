/* SPDX-License-Identifier: Apache-2.0 */
/* Sizes, members, elements and scalars of types. Damaged types may be cyclic or absurdly large, so
 * every walk is bounded. */
#include "extract/types.h"

#include <string.h>

#define MAX_DEPTH 64
#define MAX_FIELDS 65536
#define MAX_STEPS (16 * MAX_FIELDS)
#define MAX_ENUMERATORS (1 << 21) /* In all the fields of one object. */
#define MAX_LISTED 12
#define DAMAGED "its debug information is damaged; link or copy it again"
#define UNKNOWN UINT64_MAX

static const debug_tables *tables(const type_part *p)
{
    return p->img->debug->entries;
}

static bool is_pointer(const dwarf_entry *e)
{
    return e && (e->tag == DW_TAG_pointer_type || e->tag == DW_TAG_reference_type ||
                 e->tag == DW_TAG_rvalue_reference_type);
}

static bool is_array(const dwarf_entry *e)
{
    return e && e->tag == DW_TAG_array_type;
}

/* A record that its unit only declares, if the others agree on what it is. */
static const dwarf_entry *definition_of(image *img, const dwarf_entry *declared)
{
    const dwarf_entry *found = NULL;
    const char *name = debug_text(img->debug->entries, declared->name);
    for (const dwarf_entry *e = name ? debug_first_named(img, name) : NULL; e;
         e = debug_next_named(img, e)) {
        if (!debug_is_record(e) || (e->flags & ENTRY_DECLARATION))
            continue;
        if (found && (found->size_bytes != e->size_bytes || found->line != e->line))
            return declared;
        found = e;
    }
    return found ? found : declared;
}

static const dwarf_entry *strip(image *img, uint32_t type, bool *is_volatile)
{
    for (int depth = 0; type != 0 && depth < MAX_DEPTH; depth++) {
        const dwarf_entry *e = &img->debug->entries->entries[type];
        *is_volatile |= e->tag == DW_TAG_volatile_type;
        if (e->tag == DW_TAG_typedef || e->tag == DW_TAG_const_type ||
            e->tag == DW_TAG_volatile_type || e->tag == DW_TAG_restrict_type ||
            e->tag == DW_TAG_atomic_type)
            type = e->type;
        else if (e->origin && e->size_bytes == 0) /* It stands for a type in a unit of its own. */
            type = e->origin;
        else
            return debug_is_record(e) && (e->flags & ENTRY_DECLARATION) ? definition_of(img, e) : e;
    }
    return NULL;
}

type_part type_start(image *img, const char *selector, uint32_t type)
{
    type_part part = {.img = img, .selector = selector};
    part.type = strip(img, type, &part.is_volatile);
    return part;
}

static bool fail(const type_part *p, GError **error, const char *problem)
{
    return image_fail(p->img, error, "'%s': %s", p->selector, problem);
}

/* An array's next dimension, and what it holds. */
static const dwarf_entry *element_of(const type_part *array, type_part *element)
{
    const dwarf_entry *dimension = array->type + 1 + array->dimension;
    const dwarf_entry *end = tables(array)->entries + array->type->end;
    *element = *array;
    element->room_bytes = 0;
    element->dimension++;
    if (dimension + 1 >= end) {
        element->type = strip(array->img, array->type->type, &element->is_volatile);
        element->dimension = 0;
    }
    return dimension < end ? dimension : NULL;
}

static uint64_t size_of(const type_part *p, int depth);

static uint64_t count_of(const type_part *array, const dwarf_entry *dimension, uint64_t stride)
{
    if (!dimension || stride == UNKNOWN || (dimension->flags & ENTRY_VARYING))
        return UNKNOWN;
    if ((dimension->flags & ENTRY_HAS_VALUE) && dimension->value > 0)
        return dimension->value <= UINT32_MAX ? dimension->value : UNKNOWN;
    uint64_t offset_bytes = array->offset_bits / 8;
    return stride > 0 && array->room_bytes > offset_bytes
               ? (array->room_bytes - offset_bytes) / stride
               : 0;
}

static uint64_t size_of(const type_part *p, int depth)
{
    const dwarf_entry *type = p->type;
    uint64_t pointer_bytes = p->img->isa->wide ? 8 : 4;
    if (!type || depth > MAX_DEPTH || (debug_is_record(type) && (type->flags & ENTRY_DECLARATION)))
        return UNKNOWN;
    if (is_array(type)) {
        type_part element;
        const dwarf_entry *dimension = element_of(p, &element);
        uint64_t stride = size_of(&element, depth + 1);
        uint64_t count = count_of(p, dimension, stride);
        return count != UNKNOWN && count * stride <= UINT32_MAX ? count * stride : UNKNOWN;
    }
    if (type->size_bytes > 0 || debug_is_record(type))
        return type->size_bytes;
    if (type->tag == DW_TAG_ptr_to_member_type) {
        const dwarf_entry *member = type_start(p->img, p->selector, type->type).type;
        return member && member->tag == DW_TAG_subroutine_type ? 2 * pointer_bytes : pointer_bytes;
    }
    return is_pointer(type) || type->tag == DW_TAG_unspecified_type ? pointer_bytes : UNKNOWN;
}

#define FOR_MEMBERS(child, all)                                                                    \
    for (const debug_member *(child) = ITEMS(all, debug_member);                                   \
         (child) && (child) < ITEMS(all, debug_member) + (all)->len; (child)++)

static type_part member_of(const type_part *record, const debug_member *child)
{
    type_part member = type_start(record->img, record->selector, child->type);
    member.offset_bits = record->offset_bits + child->offset_bits;
    member.width_bits = child->width_bits;
    member.is_volatile |= record->is_volatile;
    member.in_union = record->in_union || record->type->tag == DW_TAG_union_type;
    /* Only the last member may reach past its record. */
    member.room_bytes = child->last ? record->room_bytes : 0;
    return member;
}

typedef struct {
    const char *name;
    GPtrArray *seen; /* The names passed on the way. */
    uint32_t steps;
} member_search;

/* A record's own members hide those of its bases and anonymous members. */
static bool find_member(type_part *p, member_search *search, int depth)
{
    for (int pass = 0; pass < 2 && debug_is_record(p->type) && depth < MAX_DEPTH; pass++) {
        const GArray *members = debug_members(p->img, p->type);
        FOR_MEMBERS(child, members)
        {
            const char *name = child->name;
            if (++search->steps > MAX_STEPS)
                return false;
            if ((pass == 0) != (name != NULL))
                continue;
            type_part member = member_of(p, child);
            if (name ? strcmp(name, search->name) == 0 : find_member(&member, search, depth + 1)) {
                *p = member;
                return true;
            }
            if (name && search->seen->len <= MAX_LISTED)
                g_ptr_array_add(search->seen,
                                search->seen->len < MAX_LISTED ? (char *)name : "...");
        }
    }
    return false;
}

static bool refuse_step(const type_part *p, const char *name, const char *kind, GError **error)
{
    if (is_pointer(p->type))
        return image_fail(p->img, error,
                          "'%s': %s is a pointer, and what it points to has no fixed address; "
                          "watch that variable, which shows writes through pointers too",
                          p->selector, name);
    return image_fail(p->img, error, "'%s': %s is no %s", p->selector, name, kind);
}

static bool is_packed(const type_part *record);

static bool follow_member(type_part *p, const char **path, GString *name, GError **error)
{
    size_t length = strcspn(*path + 1, ".[- ");
    g_autofree char *wanted = g_strndup(*path + 1, length);
    *path += 1 + length;
    if (!debug_is_record(p->type))
        return refuse_step(p, name->str, "structure or union", error);
    if (p->type->flags & ENTRY_DECLARATION)
        return fail(p, error, "its type is only declared; build the file that defines it with -g");
    g_autoptr(GPtrArray) seen = g_ptr_array_new_null_terminated(0, NULL, true);
    bool packed = p->packed || is_packed(p);
    if (find_member(p, &(member_search){wanted, seen, 0}, 0)) {
        p->packed = packed;
        g_string_append_printf(name, ".%s", wanted);
        return true;
    }
    if (p->img->debug->members_damaged)
        return fail(p, error, DAMAGED);
    g_autofree char *list = seen->len > 0 ? g_strjoinv(", ", (char **)seen->pdata) : NULL;
    return image_fail(p->img, error, "'%s': %s has no member '%s'; it has %s", p->selector,
                      name->str, wanted, list ? list : "none");
}

static bool refuse_size(const type_part *p, GError **error)
{
    type_part element;
    const dwarf_entry *dimension = is_array(p->type) ? element_of(p, &element) : NULL;
    if (dimension && (dimension->flags & ENTRY_VARYING))
        return fail(p, error,
                    "a variable-length array has no fixed size and no fixed frame offset; give it "
                    "a constant length");
    return fail(p, error, "its type is only declared, or has no size; build all files with -g");
}

static bool follow_index(type_part *p, const char **path, GString *name, GError **error)
{
    char *end = NULL;
    const char *digits = *path + 1 + strspn(*path + 1, " ");
    int64_t index = g_ascii_strtoll(digits, &end, g_ascii_strncasecmp(digits, "0x", 2) ? 10 : 16);
    if (end == digits || end[strspn(end, " ")] != ']')
        return fail(p, error, "write an index as a number in brackets, or leave it out for all");
    *path = strchr(end, ']') + 1;
    if (!is_array(p->type))
        return refuse_step(p, name->str, "array", error);
    type_part element;
    const dwarf_entry *dimension = element_of(p, &element);
    uint64_t stride = size_of(&element, 0);
    uint64_t count = count_of(p, dimension, stride);
    if (count == UNKNOWN)
        return refuse_size(p, error);
    if ((uint64_t)index >= count || (uint64_t)index * stride > UINT32_MAX)
        return image_fail(p->img, error,
                          "'%s': index %.*s is out of range; %s has %" G_GUINT64_FORMAT " elements",
                          p->selector, (int)(end - digits), digits, name->str, count);
    *p = element;
    p->offset_bits += 8 * (uint64_t)index * stride;
    g_string_append_printf(name, "[%u]", (uint32_t)index);
    return true;
}

bool type_follow(type_part *part, const char *path, GString *name, GError **error)
{
    for (bool ok = true; ok;) {
        path += strspn(path, " ");
        if (*path == '\0')
            return true;
        if (*path == '.')
            ok = follow_member(part, &path, name, error);
        else if (*path == '[')
            ok = follow_index(part, &path, name, error);
        else if (g_str_has_prefix(path, "->"))
            ok = refuse_step(part, name->str, "pointer", error);
        else
            ok = fail(part, error, "write members and elements as in tasks[2].state");
    }
    return false;
}

bool type_member(type_part *part, const char *name)
{
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    return find_member(part, &(member_search){name, seen, 0}, 0);
}

type_part type_element(const type_part *array)
{
    type_part element;
    element_of(array, &element);
    return element;
}

uint64_t type_size(const type_part *part)
{
    uint64_t size_bytes = size_of(part, 0);
    return size_bytes != UNKNOWN ? size_bytes : 0;
}

bool type_dereference(type_part *part, GError **error)
{
    if (!is_pointer(part->type))
        return fail(part, error, "it is no pointer");
    *part = type_start(part->img, part->selector, part->type->type);
    return true;
}

typedef struct {
    GArray *fields;
    GArray *dimensions;
    GString *path;
    uint64_t start_bytes, end_bytes; /* Of the object; and of the furthest scalar, from there. */
    uint32_t steps, enumerators;
    bool packed;
    const char *problem;
} flattener;

static void set_enumerators(flattener *f, const type_part *p, value_field *field)
{
    const debug_tables *t = tables(p);
    const dwarf_entry *base = type_start(p->img, p->selector, p->type->type).type;
    uint64_t encoding = base ? base->value : p->type->value;
    field->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(value_enumerator));
    FOR_CHILDREN(child, t, p->type)
    {
        if (child->tag != DW_TAG_enumerator || !child->name)
            continue;
        value_enumerator one = {g_strdup(debug_text(t, child->name)), (int64_t)child->value};
        field->is_signed |= encoding == 0 && one.value < 0;
        g_array_append_val(all, one);
    }
    f->enumerators += all->len;
    field->enumerator_count = all->len;
    field->enumerators = g_array_steal(all, NULL);
}

static void set_kind(flattener *f, const type_part *p, value_field *field)
{
    uint64_t encoding = p->type->tag == DW_TAG_base_type ? p->type->value : 0;
    bool real = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
    field->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    field->kind = field->is_signed ? VALUE_SIGNED : VALUE_UNSIGNED;
    if (real && field->width_bits >= 32)
        field->kind = field->width_bits == 32 ? VALUE_FLOAT : VALUE_DOUBLE;
    else if (encoding == DW_ATE_boolean)
        field->kind = VALUE_BOOL;
    else if (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char)
        field->kind = VALUE_CHAR;
    else if (is_pointer(p->type))
        field->kind = VALUE_POINTER;
    else if (p->type->tag == DW_TAG_enumeration_type)
        field->kind = VALUE_ENUM;
    if (field->kind == VALUE_ENUM)
        set_enumerators(f, p, field);
}

static void push_dimension(flattener *f, uint64_t count, uint64_t stride_bytes)
{
    g_array_append_vals(f->dimensions, &(value_dimension){(uint32_t)count, (uint32_t)stride_bytes},
                        1);
    g_string_append(f->path, "[]");
}

static void add_scalar(flattener *f, const type_part *p, uint64_t size_bytes)
{
    bool complex = p->type->tag == DW_TAG_base_type && p->type->value == DW_ATE_complex_float;
    bool words = p->width_bits == 0 && size_bytes > (complex ? 16 : 8);
    uint64_t unit_bytes = words ? 4 : complex ? size_bytes / 2 : size_bytes;
    uint64_t width_bits = p->width_bits ? p->width_bits : 8 * unit_bytes;
    uint32_t skipped_bits = p->offset_bits % 8;
    if (width_bits == 0 || skipped_bits + width_bits > 64) {
        f->problem = "it holds a bit-field that spans more than 8 bytes; watch the other members";
        return;
    }
    if (words || complex)
        push_dimension(f, size_bytes / unit_bytes, unit_bytes);
    value_field field = {
        .path = g_strdup(f->path->str),
        .offset_bytes = (uint32_t)(p->offset_bits / 8 - f->start_bytes),
        .size_bytes = (uint32_t)(skipped_bits + width_bits + 7) / 8,
        .width_bits = (uint32_t)width_bits,
        .packed = f->packed,
        .dimensions = g_memdup2(f->dimensions->data, f->dimensions->len * sizeof(value_dimension)),
        .dimension_count = f->dimensions->len};
    field.shift_bits = p->img->isa->big_endian
                           ? 8 * field.size_bytes - skipped_bits - field.width_bits
                           : skipped_bits;
    if (!words)
        set_kind(f, p, &field);
    uint64_t extent = field.size_bytes + p->offset_bits / 8 - f->start_bytes;
    for (uint32_t i = 0; i < field.dimension_count; i++)
        extent += (field.dimensions[i].count - 1ULL) * field.dimensions[i].stride_bytes;
    f->end_bytes = MAX(f->end_bytes, extent);
    g_array_append_val(f->fields, field);
}

/* DWARF does not record packing, but it shows wherever it saves a byte. */
static bool is_packed(const type_part *record)
{
    const GArray *members = debug_members(record->img, record->type);
    FOR_MEMBERS(child, members)
    {
        type_part member = member_of(record, child);
        for (int depth = 0; is_array(member.type) && depth < MAX_DEPTH; depth++)
            member.type = strip(record->img, member.type->type, &member.is_volatile);
        uint64_t align_bytes = debug_is_record(member.type) ? 1 : CLAMP(size_of(&member, 0), 1, 4);
        uint64_t start_bits = child->offset_bits % (8 * align_bytes);
        if (member.width_bits ? align_bytes < 4 + (size_of(&member, 0) == 4) &&
                                    start_bits + member.width_bits > 8 * align_bytes
                              : start_bits != 0)
            return true;
        if (record->type->size_bytes % align_bytes != 0)
            return true;
    }
    return false;
}

static void flatten(flattener *f, const type_part *p, int depth)
{
    uint64_t size_bytes = size_of(p, 0);
    if (++f->steps > MAX_STEPS || f->fields->len >= MAX_FIELDS || depth > MAX_DEPTH ||
        f->enumerators > MAX_ENUMERATORS)
        f->problem = "it has more than 65,536 members or 64 levels; watch a part of it";
    else if (size_bytes == UNKNOWN)
        f->problem = "the type of a member is only declared; build all files with -g";
    if (f->problem || size_bytes == 0)
        return;
    size_t path_length = f->path->len;
    uint32_t dimension_count = f->dimensions->len;
    bool packed = f->packed;
    type_part inner;
    if (is_array(p->type)) {
        element_of(p, &inner);
        uint64_t stride = size_of(&inner, 0);
        push_dimension(f, size_bytes / MAX(stride, 1), stride);
        flatten(f, &inner, depth + 1);
    } else if (debug_is_record(p->type)) {
        f->packed = packed || is_packed(p);
        const GArray *members = debug_members(p->img, p->type);
        FOR_MEMBERS(child, members)
        {
            if (f->problem)
                break;
            inner = member_of(p, child);
            if (child->name)
                g_string_append_printf(f->path, ".%s", child->name);
            flatten(f, &inner, depth + 1);
            g_string_truncate(f->path, path_length);
        }
    } else {
        add_scalar(f, p, size_bytes);
    }
    g_string_truncate(f->path, path_length);
    g_array_set_size(f->dimensions, dimension_count);
    f->packed = packed;
}

layout *type_layout(const type_part *part, GError **error)
{
    uint64_t size_bytes = part->width_bits ? 0 : size_of(part, 0);
    if (size_bytes == UNKNOWN) {
        refuse_size(part, error);
        return NULL;
    }
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(value_field));
    g_autoptr(GArray) dimensions = g_array_new(false, false, sizeof(value_dimension));
    g_autoptr(GString) path = g_string_new(NULL);
    flattener f = {fields, dimensions, path, .start_bytes = part->offset_bits / 8};
    f.packed = part->packed;
    flatten(&f, part, 0);
    size_bytes = MAX(size_bytes, f.end_bytes);
    if (part->img->debug->members_damaged)
        f.problem = DAMAGED;
    g_autoptr(layout) l = g_new(layout, 1);
    *l = (layout){(uint32_t)f.start_bytes, (uint32_t)size_bytes, NULL, fields->len};
    l->fields = g_array_steal(fields, NULL);
    if (f.problem || f.start_bytes + size_bytes > UINT32_MAX) {
        fail(part, error, f.problem ? f.problem : DAMAGED);
        return NULL;
    }
    return g_steal_pointer(&l);
}

static bool same_record(const type_part *a, const type_part *b)
{
    const debug_tables *t = tables(a);
    return debug_is_record(a->type) && debug_is_record(b->type) &&
           a->type->size_bytes == b->type->size_bytes && a->type->line == b->type->line &&
           g_strcmp0(debug_text(t, a->type->name), debug_text(t, b->type->name)) == 0;
}

/* Returns whether it found any. */
static bool search_in(type_search *search, const type_part *p, int depth)
{
    if (++search->steps > MAX_STEPS || depth > MAX_DEPTH)
        return false;
    if (same_record(p, &search->wanted)) {
        layout_instance one = {g_strdup(search->name->str),
                               search->address + (uint32_t)(p->offset_bits / 8)};
        g_array_append_val(search->found, one);
        return true;
    }
    size_t length = search->name->len;
    bool any = false;
    type_part inner;
    if (is_array(p->type)) {
        const dwarf_entry *dimension = element_of(p, &inner);
        uint64_t stride = size_of(&inner, 0);
        uint64_t count = count_of(p, dimension, stride);
        for (uint32_t i = 0; count != UNKNOWN && i < count && (any || i == 0); i++) {
            g_string_append_printf(search->name, "[%u]", i);
            any = search_in(search, &inner, depth + 1);
            g_string_truncate(search->name, length);
            inner.offset_bits += 8 * stride;
        }
    } else if (debug_is_record(p->type) && p->type->size_bytes >= search->wanted.type->size_bytes) {
        const GArray *members = debug_members(p->img, p->type);
        FOR_MEMBERS(child, members)
        {
            if (child->name)
                g_string_append_printf(search->name, ".%s", child->name);
            inner = member_of(p, child);
            any |= search_in(search, &inner, depth + 1);
            g_string_truncate(search->name, length);
        }
    }
    return any;
}

void type_find_instances(type_search *search, const type_part *part)
{
    if (debug_is_record(search->wanted.type))
        search_in(search, part, 0);
}

layout *type_raw_layout(uint32_t size_bytes)
{
    bool whole = size_bytes == 1 || size_bytes == 2 || size_bytes == 4;
    uint32_t unit_bytes = whole ? size_bytes : size_bytes % 4 == 0 ? 4 : 1;
    value_field field = {.path = g_strdup(whole ? "" : "[]"),
                         .size_bytes = unit_bytes,
                         .width_bits = 8 * unit_bytes,
                         .dimension_count = !whole};
    if (!whole)
        field.dimensions = g_memdup2(&(value_dimension){size_bytes / unit_bytes, unit_bytes},
                                     sizeof(value_dimension));
    layout l = {0, size_bytes, g_memdup2(&field, sizeof field), 1};
    return g_memdup2(&l, sizeof l);
}

void layout_free(layout *l)
{
    if (!l)
        return;
    for (uint32_t i = 0; i < l->field_count; i++)
        value_field_clear(&l->fields[i]);
    g_free(l->fields);
    g_free(l);
}
