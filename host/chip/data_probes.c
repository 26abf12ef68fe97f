/* SPDX-License-Identifier: Apache-2.0 */
/* The probes that show accesses and conditions. A condition becomes a range of *keys*: values
 * recoded so that they sort as unsigned numbers do. */
#include "host/chip/probes.h"

#include <math.h>
#include <string.h>

#define FLOAT_SIGN 0x80000000U
#define LEAST_FLOAT_KEY 0x007FFFFF /* Minus infinity. NaNs lie beyond both. */
#define MOST_FLOAT_KEY 0xFF800000

/* The keys from low to high, or with `outside` all others. */
typedef struct {
    int64_t low, high;
    bool outside;
} keys;

typedef struct {
    const GArray *bindings;
    const binding *variable; /* The one that has been met. */
} reading;

static bool find_scalar(const object *o, const bind_source *b, chip_scalar *s, GError **error)
{
    bool whole = b == NULL || b->field == BIND_ANY;
    if (o->kind != OBJECT_VARIABLE)
        return chip_refuse(error, "%s has no fixed address", o->name);
    const value_field *field = &o->fields[whole ? 0 : b->field];
    bool any = whole || b->element == BIND_ANY;
    if (o->piece_count != 1 || (whole && o->field_count != 1) ||
        (any && value_element_count(field) != 1))
        return chip_refuse(error, "%s is no single scalar: name a member or an element", o->name);
    *s = (chip_scalar){o, field, any ? 0 : b->element};
    return true;
}

static uint32_t address_of(const chip_scalar *s)
{
    const object_piece *piece = s->variable->pieces;
    return piece->address + value_element_offset(s->field, s->element) - piece->offset_bytes;
}

static bool place(const chip_probes *p, const chip_scalar *s, unsigned access,
                  chip_data_probe *probe, GError **error)
{
    const value_field *f = s->field;
    uint32_t address = address_of(s);
    if (f->size_bytes > 4 || f->width_bits != 8 * f->size_bytes || f->scale != 0 ||
        address % f->size_bytes != 0 || s->variable->big_endian)
        return chip_refuse(error, "%s is no aligned, little-endian byte, halfword or word",
                           s->variable->name);
    if (p->platform->data_cache == PLATFORM_CACHE_WRITE_BACK ||
        (p->platform->data_cache != PLATFORM_CACHE_NONE && (access & OBJECT_READS) != 0))
        return chip_refuse(error, "a cache hides the accesses to %s", s->variable->name);
    *probe = (chip_data_probe){0};
    probe->registers[WIRE_CHIP_DATA_WORD] = address / 4;
    probe->registers[WIRE_CHIP_DATA_FLAGS] =
        ((1U << f->size_bytes) - 1) << address % 4 |
        ((access & OBJECT_READS) != 0 ? CHIP_BIT(DATA_READ) : 0) |
        ((access & OBJECT_WRITES) != 0 ? CHIP_BIT(DATA_WRITE) : 0);
    return true;
}

static chip_source add(chip_probes *p, const chip_data_probe *probe, uint32_t kind)
{
    guint i = 0;
    while (i < p->data_probes->len &&
           memcmp(&g_array_index(p->data_probes, chip_data_probe, i), probe, sizeof *probe) != 0)
        i++;
    if (i == p->data_probes->len)
        g_array_append_vals(p->data_probes, probe, 1);
    return (chip_source){.kind = kind, .line = i};
}

bool chip_access_source(chip_probes *p, const object *o, const bind_source *b, unsigned access,
                        chip_source *source, GError **error)
{
    chip_scalar s;
    chip_data_probe probe;
    if (!find_scalar(o, b, &s, error) || !place(p, &s, access, &probe, error))
        return false;
    *source = add(p, &probe, WIRE_CHIP_SOURCE_ACCESS);
    return true;
}

static int64_t last_key(const value_field *f)
{
    return (INT64_C(1) << MIN(f->width_bits, 32)) - 1;
}

static int64_t key_of(const value_field *f, uint64_t value)
{
    if (f->kind == VALUE_FLOAT)
        return (uint32_t)value ^ ((value & FLOAT_SIGN) != 0 ? UINT32_MAX : FLOAT_SIGN);
    return ((int64_t)value + (f->is_signed ? last_key(f) / 2 + 1 : 0)) & last_key(f);
}

static long double number_of(const value_field *f, int64_t key)
{
    if (f->kind == VALUE_FLOAT)
        return value_as_double(f, (uint32_t)key ^ (key >= FLOAT_SIGN ? FLOAT_SIGN : UINT32_MAX));
    return (long double)(key - (f->is_signed ? last_key(f) / 2 + 1 : 0));
}

/* The first key whose number is above `limit`, or unless `strictly` equal to it. */
static int64_t first_above(const value_field *f, keys all, long double limit, bool strictly)
{
    int64_t end = all.high + 1;
    while (all.low < end) {
        int64_t middle = all.low + (end - all.low) / 2;
        long double number = number_of(f, middle);
        if (strictly ? number > limit : number >= limit)
            end = middle;
        else
            all.low = middle + 1;
    }
    return end;
}

static keys compare(const value_field *f, unsigned relation, long double limit)
{
    bool outside = (relation & RULE_LESS) != 0 && (relation & RULE_GREATER) != 0;
    relation = outside ? ~relation : relation;
    keys all = {0, last_key(f), outside};
    if (f->kind == VALUE_FLOAT) {
        all = (keys){LEAST_FLOAT_KEY, MOST_FLOAT_KEY, outside};
        limit = (float)limit;
    }
    keys k = all;
    if ((relation & RULE_LESS) == 0)
        k.low = first_above(f, all, limit, (relation & RULE_EQUAL) == 0);
    if ((relation & RULE_GREATER) == 0)
        k.high = first_above(f, all, limit, (relation & RULE_EQUAL) != 0) - 1;
    return k;
}

/* Makes a range of what is outside another, if that is possible. */
static bool turn_inside(keys *k, int64_t last)
{
    if (k->outside && k->low > k->high)
        *k = (keys){0, last, false};
    else if (k->outside && k->low == 0)
        *k = (keys){k->high + 1, last, false};
    else if (k->outside && k->high == last)
        *k = (keys){0, k->low - 1, false};
    return !k->outside;
}

static bool read_comparison(reading *r, const formula *f, keys *k)
{
    const binding *left = &g_array_index(r->bindings, binding, f->name->index);
    const binding *right = f->other ? &g_array_index(r->bindings, binding, f->other->index) : NULL;
    unsigned relation = f->relation;
    if (right != NULL && left->sources->len == 0) {
        const binding *constant = left;
        left = right;
        right = constant;
        relation = (relation & ~(unsigned)(RULE_LESS | RULE_GREATER)) |
                   (relation & RULE_LESS ? RULE_GREATER : 0) |
                   (relation & RULE_GREATER ? RULE_LESS : 0);
    }
    if (left->sources->len != 1 || (right != NULL && right->sources->len > 0) ||
        (r->variable != NULL &&
         memcmp(r->variable->sources->data, left->sources->data, sizeof(bind_source)) != 0))
        return false;
    r->variable = left;
    *k = compare(left->type, relation,
                 right != NULL ? (long double)(int64_t)right->initial : f->number);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): formulas nest at most RULES_MAX_NESTING deep. */
static bool read_condition(reading *r, const formula *f, keys *k)
{
    if (f->kind == FORMULA_COMPARE)
        return read_comparison(r, f, k);
    if ((f->kind != FORMULA_NOT && f->kind != FORMULA_AND && f->kind != FORMULA_OR) ||
        !read_condition(r, f->left, k))
        return false;
    k->outside ^= f->kind != FORMULA_AND;
    if (f->kind == FORMULA_NOT)
        return true;
    keys other;
    if (!read_condition(r, f->right, &other))
        return false;
    other.outside ^= f->kind == FORMULA_OR;
    int64_t last = last_key(r->variable->type);
    if (!turn_inside(k, last) || !turn_inside(&other, last))
        return false;
    *k = (keys){MAX(k->low, other.low), MIN(k->high, other.high), f->kind == FORMULA_OR};
    return true;
}

/* The probe's keys keep the sign bit as it is, which turns the order half a circle. */
static keys as_unsigned(const value_field *f, keys k)
{
    int64_t sign = f->is_signed || f->kind == VALUE_FLOAT ? last_key(f) / 2 + 1 : 0;
    if (k.low <= k.high && k.low < sign && k.high >= sign)
        k = (keys){(k.high ^ sign) + 1, (k.low ^ sign) - 1, !k.outside};
    else if (k.low <= k.high)
        k = (keys){k.low ^ sign, k.high ^ sign, k.outside};
    return k.low <= k.high ? k : (keys){1, 0, k.outside};
}

/* All probes share one key. */
static bool check_one_type(const chip_probes *p, const chip_data_probe *probe, const object *o,
                           GError **error)
{
    for (guint i = 0; i < p->data_probes->len; i++) {
        const uint32_t *other = g_array_index(p->data_probes, chip_data_probe, i).registers;
        if (other[WIRE_CHIP_DATA_WORD] == probe->registers[WIRE_CHIP_DATA_WORD] &&
            (other[WIRE_CHIP_DATA_FLAGS] & CHIP_BIT(DATA_COMPARES)) != 0 &&
            ((other[WIRE_CHIP_DATA_FLAGS] ^ probe->registers[WIRE_CHIP_DATA_FLAGS]) &
             CHIP_BIT(DATA_FLOAT)) != 0)
            return chip_refuse(error, "%s is compared both as a float and as an integer", o->name);
    }
    return true;
}

bool chip_condition_source(chip_probes *p, const formula *f, const GArray *bindings,
                           const GPtrArray *objects, chip_source *source, GError **error)
{
    reading r = {.bindings = bindings};
    keys k;
    if (!read_condition(&r, f, &k))
        return chip_refuse(
            error, "each side must be one event, or one range of one variable%s",
            r.variable != NULL && r.variable->type->kind == VALUE_FLOAT
                ? "; a float outside a range is 'not (LOW <= x <= HIGH)', which holds for a NaN too"
                : "");
    const bind_source *b = &g_array_index(r.variable->sources, bind_source, 0);
    chip_scalar s;
    chip_data_probe probe;
    if (!find_scalar(objects->pdata[b->object], b, &s, error) ||
        !place(p, &s, OBJECT_WRITES, &probe, error))
        return false;
    if (!r.variable->known)
        return chip_refuse(error, "%s has no value in the image", s.variable->name);
    int64_t first = key_of(s.field, r.variable->initial);
    bool holds = (first >= k.low && first <= k.high) != k.outside;
    unsigned shift = address_of(&s) % 4 * 8;
    k = as_unsigned(s.field, k);
    probe.registers[WIRE_CHIP_DATA_LOW] = ~((uint32_t)k.low << shift);
    probe.registers[WIRE_CHIP_DATA_HIGH] = ~(uint32_t)k.high << shift;
    probe.registers[WIRE_CHIP_DATA_FLAGS] |=
        CHIP_BIT(DATA_COMPARES) | (s.field->kind == VALUE_FLOAT ? CHIP_BIT(DATA_FLOAT) : 0) |
        (k.outside ? CHIP_BIT(DATA_OUTSIDE) : 0) | (holds ? CHIP_BIT(DATA_HOLDS) : 0);
    if (!check_one_type(p, &probe, s.variable, error))
        return false;
    *source = add(p, &probe, WIRE_CHIP_SOURCE_HOLDS);
    return true;
}
