/* SPDX-License-Identifier: Apache-2.0 */
/* The members of a result folder's JSON, and their types. */
#include "host/results/shape.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TEXT,
    SWITCH,
    NUMBER,
    VALUE,  /* Of a parameter: a text or a number. */
    INDEX,  /* A whole number so small that sums and products of two cannot overflow. */
    AMOUNT, /* Any whole number from 0. */
    RECORD, /* An object with `members`. */
} shape_type;

enum {
    OPTIONAL = 1,
    LIST = 2, /* An array of such values. */
    MAP = 4,  /* An object of such values, by any names. */
};

typedef struct member member;
struct member {
    const char *name;
    shape_type type;
    unsigned flags;
    const member *members; /* Ends with a null name. */
};

static const member AXIS[] = {
    {"name", TEXT, 0, NULL}, {"count", INDEX, 0, NULL}, {"stride", INDEX, 0, NULL}, {0}};

static const member SWEEP[] = {
    {"suite", TEXT, 0, NULL},
    {"sweep", TEXT, 0, NULL},
    {"description", TEXT, 0, NULL},
    {"results", TEXT, 0, NULL},
    {"first", INDEX, 0, NULL},
    {"configurations", INDEX, 0, NULL},
    {"limits", TEXT, LIST, NULL},
    {"boot_stride", INDEX, 0, NULL},
    {"axis", RECORD, OPTIONAL, AXIS},
    {"platform", TEXT, OPTIONAL, NULL},
    {"clock_hz", AMOUNT, OPTIONAL, NULL},
    {"compiler", TEXT, OPTIONAL, NULL},
    {0},
};

static const member MANIFEST[] = {
    {"bystander", TEXT, 0, NULL},      {"suite_sha256", TEXT, 0, NULL},
    {"images_sha256", TEXT, 0, NULL},  {"platform", TEXT, 0, NULL},
    {"clock_hz", AMOUNT, 0, NULL},     {"compiler", TEXT, 0, NULL},
    {"parameters", SWITCH, MAP, NULL}, {"metrics", TEXT, LIST, NULL},
    {"sweeps", RECORD, LIST, SWEEP},   {0},
};

static const member SERIES[] = {
    {"name", TEXT, 0, NULL},          {"samples", AMOUNT, 0, NULL},
    {"min", AMOUNT, OPTIONAL, NULL},  {"sum", AMOUNT, OPTIONAL, NULL},
    {"p99", AMOUNT, OPTIONAL, NULL},  {"max", AMOUNT, OPTIONAL, NULL},
    {"cold", AMOUNT, OPTIONAL, NULL}, {0},
};

static const member CONFIGURATION[] = {
    {"configuration", INDEX, 0, NULL},
    {"suite", TEXT, 0, NULL},
    {"sweep", TEXT, 0, NULL},
    {"status", TEXT, 0, NULL},
    {"note", TEXT, 0, NULL},
    {"parameters", VALUE, MAP, NULL},
    {"boot", INDEX, 0, NULL},
    {"periods", AMOUNT, OPTIONAL, NULL},
    {"period_sum", AMOUNT, OPTIONAL, NULL},
    {"baseline_sum", AMOUNT, OPTIONAL, NULL},
    {"samples_crc32", AMOUNT, OPTIONAL, NULL},
    {"series", RECORD, LIST | OPTIONAL, SERIES},
    {"metrics", NUMBER, MAP | OPTIONAL, NULL},
    {0},
};

static bool has_type(const json_t *value, shape_type type)
{
    switch (type) {
    case TEXT:
        return json_is_string(value);
    case SWITCH:
        return json_is_boolean(value);
    case NUMBER:
        return json_is_number(value);
    case VALUE:
        return json_is_string(value) || json_is_number(value);
    case RECORD:
        return json_is_object(value);
    default:
        return json_is_integer(value) && json_integer_value(value) >= 0 &&
               (type == AMOUNT || json_integer_value(value) <= INT32_MAX);
    }
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the tables above. */
static const char *check_record(const json_t *record, const member *members);

static const char *check_value(const json_t *value, const member *m)
{
    if (!has_type(value, m->type))
        return m->name;
    return m->type == RECORD ? check_record(value, m->members) : NULL;
}

static const char *check_member(json_t *value, const member *m)
{
    if (!(m->flags & (LIST | MAP)))
        return check_value(value, m);
    if (m->flags & LIST ? !json_is_array(value) : !json_is_object(value))
        return m->name;
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < json_array_size(value); i++)
        fault = check_value(json_array_get(value, i), m);
    for (void *at = json_object_iter(value); !fault && at; at = json_object_iter_next(value, at))
        fault = check_value(json_object_iter_value(at), m);
    return fault;
}

static const char *check_record(const json_t *record, const member *members)
{
    const char *fault = NULL;
    for (const member *m = members; !fault && m->name; m++) {
        json_t *value = json_object_get(record, m->name);
        if (value || !(m->flags & OPTIONAL))
            fault = check_member(value, m);
    }
    return fault;
}
/* NOLINTEND(misc-no-recursion) */

const char *shape_of_manifest(const json_t *manifest)
{
    return check_record(manifest, MANIFEST);
}

const char *shape_of_configuration(const json_t *configuration)
{
    return check_record(configuration, CONFIGURATION);
}
