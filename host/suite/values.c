/* SPDX-License-Identifier: Apache-2.0 */
/* The right-hand side of an assignment: one value, a list or a range, and a phase. */
#include "host/suite/values.h"

#include "host/suite/fault.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>

#define BLANKS " \t"
#define MOST_DIGITS 15
#define MOST_FRACTIONS 100000

static const char *const phase_names[] = {"comp", "load", "exe"};

typedef struct {
    const char *at;
    GPtrArray *items; /* Of char. */
    bool quoted;      /* Some item was. */
} scanner;

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

/* Whether `at` holds no more than a phase and a comment. Sets `phase` if it names one. */
static bool is_tail(const char *at, parameter_phase *phase)
{
    at = skip_blanks(at);
    if (*at != ':')
        return *at == '\0' || *at == ';';
    at = skip_blanks(at + 1);
    size_t length = strcspn(at, BLANKS ";");
    char next = *skip_blanks(at + length);
    for (size_t i = 0; i < G_N_ELEMENTS(phase_names) && (next == '\0' || next == ';'); i++) {
        if (length == strlen(phase_names[i]) && !g_ascii_strncasecmp(at, phase_names[i], length)) {
            *phase = (parameter_phase)i;
            return true;
        }
    }
    return false;
}

static bool ends_item(const char *at, bool in_list)
{
    parameter_phase unused;
    char next = *skip_blanks(at);
    return in_list ? next == ',' || next == '}' : is_tail(at, &unused);
}

/* There are no escapes: a quoted item ends at the first like quote where an item can end. */
static bool scan_quoted(scanner *s, bool in_list, GError **error)
{
    char quote = *s->at;
    const char *end = strchr(s->at + 1, quote);
    while (end && !ends_item(end + 1, in_list))
        end = strchr(end + 1, quote);
    if (!end)
        return SUITE_FAULT(error,
                           "the string has no closing %c, or something other than :comp, "
                           ":load or :exe follows it",
                           quote);
    size_t later = 0;
    for (const char *at = end + 1; *at && !in_list; at++)
        later += *at == quote;
    if (later % 2)
        return SUITE_FAULT(error,
                           "it is unclear which %c ends the string; put it in the other "
                           "kind of quotes, or move the comment",
                           quote);
    g_ptr_array_add(s->items, g_strndup(s->at + 1, (size_t)(end - s->at - 1)));
    s->quoted = true;
    s->at = skip_blanks(end + 1);
    return true;
}

static bool scan_item(scanner *s, bool in_list, GError **error)
{
    s->at = skip_blanks(s->at);
    if (*s->at == '"' || *s->at == '\'')
        return scan_quoted(s, in_list, error);
    const char *end = s->at;
    while (*end && *end != ';' && (strchr(BLANKS, *end) || !ends_item(end, in_list)))
        end++;
    if (end == s->at)
        return SUITE_FAULT(error, "a value is missing; an empty string is written \"\"");
    g_ptr_array_add(s->items, g_strchomp(g_strndup(s->at, (size_t)(end - s->at))));
    s->at = end;
    return true;
}

static bool scan_list(scanner *s, GError **error)
{
    do {
        s->at++;
        if (!scan_item(s, true, error))
            return false;
    } while (*s->at == ',');
    if (*s->at++ != '}')
        return SUITE_FAULT(error, "the list has no closing }; write it on one line, as {1,2,3}");
    return true;
}

/* Decimal or 0x hexadecimal. Saturates, so that a range check catches an overflow. */
static bool read_integer(const char *text, int64_t *value)
{
    const char *digits = text + (*text == '-' || *text == '+');
    char *end;
    *value = g_ascii_strtoll(text, &end, g_ascii_strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    return end != text && *end == '\0';
}

static bool parse_integer(const parameter *p, const char *text, int64_t *value, GError **error)
{
    int64_t least = p->type == TYPE_INT ? INT32_MIN : 0;
    int64_t most = p->type == TYPE_INT ? INT32_MAX : UINT32_MAX;
    if (!read_integer(text, value))
        return SUITE_FAULT(error, "'%s' is not a whole number%s", text,
                           strchr(text, ':')   ? "; the phases are :comp, :load and :exe"
                           : strchr(text, ',') ? "; a list is written {1,2,3}"
                           : strchr(text, '.')
                               ? "; for fractions, give the type: G double 0.5..2,0.25"
                               : "; write it like 64, -3 or 0x40");
    if (*value < least || *value > most)
        return SUITE_FAULT(error, "%s overflows %s; keep it from %" PRId64 " to %" PRId64, text,
                           parameter_type_name(p->type), least, most);
    return true;
}

static bool add_real(parameter *p, const char *text, GError **error)
{
    char *end;
    double value = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0' || isnan(value))
        return SUITE_FAULT(error,
                           "'%s' is not a number; write it like 0.5 or 1e-3, and a list "
                           "as {0.5,1.5}",
                           text);
    bool single = p->type == TYPE_FLOAT;
    if (errno == ERANGE || isinf(value) ||
        (single && value != 0 && (isinf((float)value) || (float)value == 0)))
        return SUITE_FAULT(error, "%s does not fit a %s; bring it into range", text,
                           parameter_type_name(p->type));
    json_array_append_new(p->listed, json_real(value));
    return true;
}

static bool add_item(parameter *p, const char *text, GError **error)
{
    if (p->type == TYPE_FLOAT || p->type == TYPE_DOUBLE)
        return add_real(p, text, error);
    int64_t value = 0;
    if (p->type != TYPE_STRING && !parse_integer(p, text, &value, error))
        return false;
    if (!g_utf8_validate(text, -1, NULL))
        return SUITE_FAULT(error, "the value is not UTF-8; save the file as UTF-8");
    json_array_append_new(p->listed,
                          p->type == TYPE_STRING ? json_string(text) : json_integer(value));
    return true;
}

static bool expand_geometric(parameter *p, int64_t first, int64_t last, int64_t factor,
                             GError **error)
{
    if (factor < 2 || first < 1 || last < first)
        return SUITE_FAULT(error, "a geometric range rises from 1 or more by a factor of 2 or "
                                  "more, as in 64..4096,*2");
    p->listed = json_array();
    for (__int128 value = first; value <= last; value *= factor)
        json_array_append_new(p->listed, json_integer((json_int_t)value));
    p->count = json_array_size(p->listed);
    return true;
}

/* The least power of ten that makes all three whole, or 0 if they have too many digits. */
static double common_scale(const double numbers[3])
{
    for (int digits = 0; digits <= MOST_DIGITS; digits++) {
        double scale = pow(10, digits);
        bool whole = true;
        for (size_t i = 0; i < 3; i++)
            whole = whole && round(numbers[i] * scale) / scale == numbers[i] &&
                    fabs(numbers[i] * scale) < pow(10, MOST_DIGITS);
        if (whole)
            return scale;
    }
    return 0;
}

/* Counts in units of the last decimal place, so that each value is as if it had been typed. */
static bool expand_reals(parameter *p, char *const texts[3], GError **error)
{
    if (!texts[2])
        return SUITE_FAULT(error, "a range of fractions needs its step, as in 0.5..2,0.25");
    bool geometric = *g_strstrip(texts[2]) == '*';
    double numbers[3];
    p->listed = json_array();
    for (size_t i = 0; i < 3; i++) {
        if (!add_real(p, g_strstrip(texts[i]) + (i == 2 && geometric), error))
            return false;
        numbers[i] = json_real_value(json_array_get(p->listed, i));
    }
    json_array_clear(p->listed);
    double scale = common_scale(numbers), by = numbers[2];
    double first = round(numbers[0] * scale), last = round(numbers[1] * scale);
    double step = round(by * scale);
    if (scale == 0)
        return SUITE_FAULT(error,
                           "the range needs more than %d digits; list its values, as in {0.5,1.5}",
                           MOST_DIGITS);
    if (geometric ? by < 2 || by != floor(by) || first <= 0 || last < first
                  : step == 0 || (last - first) * step < 0)
        return SUITE_FAULT(error,
                           "that step never leads from %s to %s; write a range like 0.5..2,0.25, "
                           "or with a whole factor, 0.5..8,*2",
                           texts[0], texts[1]);
    if (!geometric && (last - first) / step >= MOST_FRACTIONS)
        return SUITE_FAULT(error, "a range of fractions has at most %d values; take a longer step",
                           MOST_FRACTIONS);
    for (int64_t i = 0;; i++) {
        double value = geometric ? first * pow(by, (double)i) : first + step * (double)i;
        if ((last - value) * step < 0)
            break;
        json_array_append_new(p->listed, json_real(value / scale));
    }
    p->count = json_array_size(p->listed);
    return true;
}

static bool parse_range(parameter *p, const char *text, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "..", 2);
    g_auto(GStrv) rest = g_strsplit(*ends[1] ? ends[1] : ",", ",", 2);
    if (p->type == TYPE_FLOAT || p->type == TYPE_DOUBLE)
        return expand_reals(p, (char *[]){ends[0], rest[0], rest[1]}, error);
    int64_t first, last, step;
    if (!parse_integer(p, g_strstrip(ends[0]), &first, error) ||
        !parse_integer(p, g_strstrip(rest[0]), &last, error))
        return false;
    const char *by = rest[1] ? g_strstrip(rest[1]) : "1";
    if (!read_integer(by + (*by == '*'), &step) || step > UINT32_MAX || step < INT32_MIN)
        return SUITE_FAULT(error,
                           "'%s' is not a step; write FIRST..LAST,STEP or "
                           "FIRST..LAST,*FACTOR, then perhaps :comp, :load or :exe",
                           by);
    if (*by == '*')
        return expand_geometric(p, first, last, step, error);
    if (step == 0)
        return SUITE_FAULT(error, "the step is zero, so the range never ends; use 1 or more");
    if (last != first && (last < first) != (step < 0))
        return SUITE_FAULT(error,
                           "a step of %s never leads from %s to %s; swap the ends, or "
                           "change the step's sign",
                           by, ends[0], rest[0]);
    p->first = first;
    p->step = step;
    p->count = (uint64_t)((last - first) / step) + 1;
    return true;
}

/* Whatever starts as a number must be one: a slip of the finger never makes it a string. */
static parameter_type infer_type(const scanner *s)
{
    parameter_type type = TYPE_INT;
    bool numeric = false;
    for (size_t i = 0; i < s->items->len; i++) {
        const char *text = s->items->pdata[i];
        numeric |= g_ascii_isdigit(text[strspn(text, "+-.")]);
        int64_t unused;
        char *end;
        g_ascii_strtod(text, &end);
        if (*end == '\0' && !read_integer(text, &unused))
            type = TYPE_DOUBLE;
    }
    return numeric && !s->quoted ? type : TYPE_STRING;
}

static bool add_items(parameter *p, const GPtrArray *items, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    p->listed = json_array();
    p->count = items->len;
    for (size_t i = 0; i < items->len; i++) {
        if (!add_item(p, items->pdata[i], error))
            return false;
        if (!g_hash_table_add(seen, items->pdata[i]))
            return SUITE_FAULT(error, "'%s' is listed twice; remove one", (char *)items->pdata[i]);
    }
    return true;
}

bool values_parse(parameter *p, const char *text, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    scanner s = {skip_blanks(text), items, false};
    bool list = *s.at == '{';
    if (!(list ? scan_list(&s, error) : scan_item(&s, false, error)))
        return false;
    p->phase = PHASE_LOAD;
    if (!is_tail(s.at, &p->phase))
        return SUITE_FAULT(error, "'%s' follows the list; only :comp, :load or :exe may", s.at);

    const char *first = items->pdata[0];
    bool declared_string = p->type == TYPE_STRING;
    if (p->type == TYPE_UNKNOWN)
        p->type = infer_type(&s);
    if (p->type == TYPE_STRING && !declared_string && !s.quoted && strpbrk(first, ":,"))
        return SUITE_FAULT(error,
                           "'%s' is unclear; quote a string, write a list as {a,b}, and "
                           "name the phase :comp, :load or :exe",
                           first);
    if (!list && p->type != TYPE_STRING && strstr(first, ".."))
        return parse_range(p, first, error);
    return add_items(p, items, error);
}
