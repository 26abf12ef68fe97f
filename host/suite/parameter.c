/* SPDX-License-Identifier: Apache-2.0 */
/* One assignment in a suite: what its name stands for, and which values that allows. */
#include "host/suite/parameter.h"

#include "host/nearest.h"
#include "host/suite/fault.h"
#include "host/suite/values.h"
#include "host/text.h"

#include <inttypes.h>

static const char *const keywords[ROLE_COUNT] = {
    [ROLE_LOOPS] = "loops",         [ROLE_WARMUP] = "warmup",
    [ROLE_CODE] = "code",           [ROLE_SOURCES] = "sources",
    [ROLE_REFERENCE] = "reference", [ROLE_FLAGS] = "flags",
    [ROLE_WATCH] = "watch",         [ROLE_RULES] = "rules",
    [ROLE_FLOW] = "flow",           [ROLE_RESULTS] = "results",
    [ROLE_TIMEOUT] = "timeout",     [ROLE_DESCRIPTION] = "description",
    [ROLE_SEEDS] = "seeds",         [ROLE_RUNS] = "runs",
    [ROLE_PLATFORM] = "platform",   [ROLE_REQUIRES] = "requires",
    [ROLE_PREPARE] = "prepare",     [ROLE_BEFORE_VARIANT] = "before_variant",
    [ROLE_PROCESS] = "process",     [ROLE_AFTER_VARIANT] = "after_variant",
    [ROLE_CLEANUP] = "cleanup",
};

static const char *const type_names[] = {"int", "unsigned", "float", "double", "string"};

/* The other columns of summary.csv. */
static const char *const reserved[] = {
    "suite",    "sweep",      "name", "samples",       "min",    "mean", "p99", "max",
    "baseline", "normalized", "cold", "configuration", "status", "note", NULL,
};

static void clear(gpointer data)
{
    parameter *p = data;
    g_free(p->name);
    json_decref(p->listed);
}

parameter *parameter_new_label(const char *name, const char *value, unsigned line)
{
    parameter *p = g_rc_box_new(parameter);
    *p = (parameter){.name = g_strdup(name),
                     .line = line,
                     .role = ROLE_LABEL,
                     .type = TYPE_STRING,
                     .phase = PHASE_LOAD,
                     .count = 1,
                     .listed = json_pack("[s]", value)};
    return p;
}

parameter *parameter_join(const parameter *earlier, const parameter *more)
{
    parameter *p = g_rc_box_new(parameter);
    *p = *more;
    p->name = g_strdup(more->name);
    p->listed = json_array();
    p->count = earlier->count;
    for (uint64_t i = 0; i < p->count; i++)
        json_array_append_new(p->listed, json_sprintf("%s%s%s", parameter_string(earlier, i),
                                                      p->role == ROLE_FLAGS ? " " : ", ",
                                                      parameter_string(more, 0)));
    return p;
}

bool parameter_is_platform(const char *text)
{
    size_t length = strlen(keywords[ROLE_PLATFORM]);
    return strspn(text, TEXT_NAME_CHARACTERS) == length &&
           !g_ascii_strncasecmp(text, keywords[ROLE_PLATFORM], length);
}

bool parameter_is_column(const char *name)
{
    return g_strv_contains(reserved, name);
}

parameter *parameter_ref(parameter *p)
{
    return g_rc_box_acquire(p);
}

void parameter_unref(parameter *p)
{
    if (p)
        g_rc_box_release_full(p, clear);
}

const char *parameter_type_name(parameter_type type)
{
    return type_names[type];
}

int64_t parameter_integer(const parameter *p, uint64_t index)
{
    if (p->listed)
        return json_integer_value(json_array_get(p->listed, index));
    return p->first + (int64_t)index * p->step;
}

const char *parameter_string(const parameter *p, uint64_t index)
{
    return json_string_value(json_array_get(p->listed, index));
}

json_t *parameter_value(const parameter *p, uint64_t index)
{
    if (p->listed)
        return json_copy(json_array_get(p->listed, index));
    return json_integer(parameter_integer(p, index));
}

bool parameter_apply(const parameter *p, uint64_t index, platform *target, const char *name,
                     GError **error)
{
    g_autofree char *text = p->type == TYPE_STRING
                                ? g_strdup(parameter_string(p, index))
                                : g_strdup_printf("%" PRId64, parameter_integer(p, index));
    return platform_set(target, name, text, error);
}

const char *parameter_nearest_key(const char *typed, const platform *p)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (size_t role = ROLE_LOOPS; role < ROLE_COUNT; role++)
        g_ptr_array_add(keys, (char *)keywords[role]);
    for (size_t i = 0; i < p->settings->len; i++)
        g_ptr_array_add(keys, g_array_index(p->settings, platform_setting, i).name);
    return nearest_name(typed, (const char *const *)keys->pdata);
}

/* Reads "=", "TYPE" or "TYPE =", and returns what follows; NULL if none of them is there. */
static const char *read_type(const char *at, parameter_type *type)
{
    at += strspn(at, " \t");
    size_t length = strcspn(at, " \t=");
    *type = TYPE_UNKNOWN;
    for (size_t i = 0; i < G_N_ELEMENTS(type_names); i++)
        if (length == strlen(type_names[i]) && !g_ascii_strncasecmp(at, type_names[i], length))
            *type = (parameter_type)i;
    if (*type == TYPE_UNKNOWN)
        return *at == '=' ? at + 1 : NULL;
    at += length + strspn(at + length, " \t");
    return at + (*at == '=');
}

/* Gives keywords and settings their role, their own spelling and their type. */
static bool classify(parameter *p, const platform *target, GError **error)
{
    const char *name = NULL;
    parameter_type type = TYPE_STRING;
    const platform_setting *setting = platform_find_setting(target, p->name);
    if (setting) {
        p->role = ROLE_SETTING;
        name = setting->name;
        type = setting->type == PLATFORM_SETTING_SWITCH ? TYPE_STRING : TYPE_UNSIGNED;
    }
    for (size_t role = ROLE_LOOPS; role < ROLE_COUNT; role++) {
        if (g_ascii_strcasecmp(p->name, keywords[role]) == 0) {
            p->role = (parameter_role)role;
            name = keywords[role];
            type = role == ROLE_SEEDS ? TYPE_UNSIGNED : role <= ROLE_RUNS ? TYPE_INT : TYPE_STRING;
        }
    }
    if (!name && parameter_is_column(p->name))
        return SUITE_FAULT(error,
                           "'%s' is a column of the results; give the parameter another "
                           "name, such as the same in capitals",
                           p->name);
    if (!name)
        return true;
    if (p->type != TYPE_UNKNOWN && p->type != type && (p->type != TYPE_INT || type == TYPE_STRING))
        return SUITE_FAULT(error,
                           "'%s' is built in, and is no %s; drop the type, or choose "
                           "another name",
                           name, type_names[p->type]);
    g_free(p->name);
    p->name = g_strdup(name);
    p->type = type;
    return true;
}

/* Checks a list's every value and a range's ends, and spells switches as on and off. */
static bool check_values(parameter *p, const platform *target, GError **error)
{
    g_autoptr(platform) trial = platform_copy(target);
    for (uint64_t i = 0; i < p->count; i += p->listed ? 1 : MAX(1, p->count - 1)) {
        if (p->role == ROLE_SETTING) {
            if (!parameter_apply(p, i, trial, p->name, error))
                return false;
            if (p->type == TYPE_STRING)
                json_string_set(json_array_get(p->listed, i),
                                platform_find_setting(trial, p->name)->value ? "on" : "off");
        } else if (parameter_integer(p, i) < (p->role == ROLE_LOOPS)) {
            return SUITE_FAULT(error, "make it %d or more", p->role == ROLE_LOOPS);
        }
    }
    return true;
}

/* `runs=N` stands for `seeds=1..N`, and the column of either is `seed`. */
static bool settle_seeds(parameter *p, GError **error)
{
    if (p->role == ROLE_RUNS) {
        if (p->count > 1 || parameter_integer(p, 0) < 1)
            return SUITE_FAULT(error, "give one number, 1 or more; seeds= takes a list or a range");
        p->count = (uint64_t)parameter_integer(p, 0);
        p->first = p->step = 1;
        g_clear_pointer(&p->listed, json_decref);
    }
    g_free(p->name);
    p->name = g_strdup("seed");
    p->role = ROLE_SEEDS;
    p->type = TYPE_UNSIGNED;
    p->phase = PHASE_LOAD;
    return true;
}

static bool settle(parameter *p, const platform *target, GError **error)
{
    if (p->appends && p->role != ROLE_SOURCES && p->role != ROLE_FLAGS && p->role != ROLE_WATCH &&
        p->role != ROLE_REQUIRES)
        return SUITE_FAULT(error, "+= is for sources, flags, watch and requires; write =");
    if (p->appends && p->count > 1)
        return SUITE_FAULT(error, "+= takes one value; make a variant for each");
    if (p->role == ROLE_USER)
        return true;
    if (p->role == ROLE_SEEDS || p->role == ROLE_RUNS)
        return settle_seeds(p, error);
    if (p->role >= ROLE_WATCH && p->count > 1)
        return SUITE_FAULT(error, "it cannot be swept; leave out the braces");
    if (p->role >= ROLE_PLATFORM) {
        p->phase = p->role < ROLE_WATCH ? PHASE_COMP : PHASE_LOAD;
        return true;
    }
    /* Only a setting with a register can change while the target runs. */
    if (p->phase == PHASE_COMP ||
        (p->role == ROLE_SETTING && !platform_find_setting(target, p->name)->register_address))
        p->phase = PHASE_LOAD;
    return check_values(p, target, error);
}

parameter *parameter_parse(const char *text, unsigned line, const platform *target, GError **error)
{
    size_t length = strspn(text, TEXT_NAME_CHARACTERS);
    g_autoptr(parameter) p = g_rc_box_new0(parameter);
    p->name = g_strndup(text, length);
    p->line = line;
    const char *rest = text + length + strspn(text + length, " \t");
    p->appends = g_str_has_prefix(rest, "+=");
    const char *values = read_type(rest + p->appends, &p->type);
    if (length == 0 || g_ascii_isdigit(*text) || !values) {
        (void)SUITE_FAULT(error, "expected 'begin', 'end', NAME=VALUE or NAME TYPE VALUE, where "
                                 "TYPE is int, unsigned, float, double or string; comments start "
                                 "with ;");
        return NULL;
    }
    if (!classify(p, target, error))
        return NULL;
    p->follows_seed =
        p->role == ROLE_SETTING && p->type == TYPE_UNSIGNED && !p->appends &&
        g_regex_match_simple("^\\s*seed\\s*(;|$)", values, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    if (p->follows_seed) {
        p->count = 1;
        p->phase = PHASE_LOAD;
    } else if (!values_parse(p, values, error) || !settle(p, target, error)) {
        g_prefix_error(error, "%s: ", p->name);
        return NULL;
    }
    return g_steal_pointer(&p);
}
