/* SPDX-License-Identifier: Apache-2.0 */
/* The formulas of metrics, expectations and conditions. */
#include "host/suite/expression.h"

#include "host/suite/fault.h"
#include "host/text.h"

#include <math.h>

enum {
    MAX_DEPTH = 200,
    SIGN_BINDING = 6
};

typedef enum {
    OR,
    AND,
    EQUAL,
    UNEQUAL,
    AT_MOST,
    AT_LEAST,
    BELOW,
    ABOVE,
    PLUS,
    MINUS,
    TIMES,
    OVER,
    MODULO,
    POWER,
    OPERATORS
} operation;

static const struct {
    const char *spelling;
    unsigned binding;
} operators[OPERATORS] = {{"or", 1}, {"and", 2}, {"==", 3}, {"!=", 3}, {"<=", 3},
                          {">=", 3}, {"<", 3},   {">", 3},  {"+", 4},  {"-", 4},
                          {"*", 5},  {"/", 5},   {"%", 5},  {"^", 6}};

static const struct {
    const char *name;
    double (*apply)(double);
} functions[] = {{"log2", log2}, {"sqrt", sqrt}, {"abs", fabs}, {"floor", floor}, {"ceil", ceil}};

typedef struct {
    const char *at;
    unsigned depth;
    expression_lookup *lookup;
    void *context;
    GError **error;
} reader;

static bool read_binary(reader *r, unsigned least_binding, expression_value *value);

static bool refuse(const reader *r, const char *wanted)
{
    return *r->at ? SUITE_FAULT(r->error, "expected %s before '%.40s'", wanted, r->at)
                  : SUITE_FAULT(r->error, "expected %s at the end of the formula", wanted);
}

static bool need_number(const reader *r, const expression_value *value)
{
    return !value->text ||
           SUITE_FAULT(r->error, "'%.*s' is a string; compare it with another, by == or !=",
                       (int)value->text_bytes, value->text);
}

static bool read_group(reader *r, expression_value *value)
{
    r->at++;
    if (!read_binary(r, 0, value))
        return false;
    if (*r->at != ')')
        return refuse(r, "')'");
    r->at++;
    return true;
}

static bool read_name(reader *r, expression_value *value)
{
    size_t length = strspn(r->at, TEXT_NAME_CHARACTERS);
    g_autofree char *name = g_strndup(r->at, length);
    r->at += length + strspn(r->at + length, " \t");
    if (*r->at != '(')
        return r->lookup(r->context, name, NULL, value, r->error);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (g_ascii_strcasecmp(name, functions[i].name) == 0) {
            bool read = read_group(r, value) && need_number(r, value);
            value->number = functions[i].apply(value->number);
            return read;
        }
    }
    const char *start = r->at + 1;
    r->at = start + strcspn(start, ")");
    if (!*r->at)
        return refuse(r, "')'");
    g_autofree char *subject = g_strstrip(g_strndup(start, (size_t)(r->at++ - start)));
    return r->lookup(r->context, name, subject, value, r->error);
}

static bool read_operand(reader *r, expression_value *value)
{
    *value = (expression_value){0};
    r->at += strspn(r->at, " \t");
    char first = *r->at;
    if (first == '(')
        return read_group(r, value);
    if (first == '-') {
        r->at++;
        bool read = read_binary(r, SIGN_BINDING, value) && need_number(r, value);
        value->number = -value->number;
        return read;
    }
    if (first == '"' || first == '\'') {
        const char *end = strchr(r->at + 1, first);
        if (!end)
            return SUITE_FAULT(r->error, "the string has no closing %c; add one", first);
        *value = (expression_value){0, r->at + 1, (size_t)(end - r->at - 1)};
        r->at = end + 1;
        return true;
    }
    if (g_ascii_isalpha(first) || first == '_')
        return read_name(r, value);
    char *end;
    value->number = g_ascii_strtod(r->at, &end);
    if (end == r->at)
        return refuse(r, "a number, a name or '('");
    r->at = end;
    return true;
}

static double calculate(operation o, double a, double b)
{
    const double results[OPERATORS] = {
        [OR] = a != 0 || b != 0, [AND] = a != 0 && b != 0, [EQUAL] = a == b,
        [UNEQUAL] = a != b,      [AT_MOST] = a <= b,       [AT_LEAST] = a >= b,
        [BELOW] = a < b,         [ABOVE] = b < a,          [PLUS] = a + b,
        [MINUS] = a - b,         [TIMES] = a * b,          [OVER] = b != 0 ? a / b : (double)NAN,
        [MODULO] = fmod(a, b),   [POWER] = pow(a, b)};
    return isnan(a) || isnan(b) ? (double)NAN : results[o];
}

static operation peek_operator(reader *r)
{
    r->at += strspn(r->at, " \t");
    operation o = OR;
    for (; o < OPERATORS; o++) {
        size_t length = strlen(operators[o].spelling);
        if (!g_ascii_strncasecmp(r->at, operators[o].spelling, length) &&
            (o > AND || strspn(r->at, TEXT_NAME_CHARACTERS) == length))
            break;
    }
    return o;
}

static bool read_binary(reader *r, unsigned least_binding, expression_value *value)
{
    if (++r->depth > MAX_DEPTH)
        return SUITE_FAULT(r->error, "the formula is nested too deeply; split it into metrics");
    if (!read_operand(r, value))
        return false;
    for (operation o;
         (o = peek_operator(r)) < OPERATORS && operators[o].binding >= least_binding;) {
        r->at += strlen(operators[o].spelling);
        expression_value right = {0};
        if (!read_binary(r, operators[o].binding + (o != POWER), &right))
            return false;
        if (value->text && right.text && (o == EQUAL || o == UNEQUAL)) {
            bool same = value->text_bytes == right.text_bytes &&
                        !memcmp(value->text, right.text, right.text_bytes);
            *value = (expression_value){.number = same == (o == EQUAL)};
        } else if (need_number(r, value) && need_number(r, &right)) {
            value->number = calculate(o, value->number, right.number);
        } else {
            return false;
        }
    }
    r->depth--;
    return true;
}

bool expression_evaluate(const char *text, expression_lookup *lookup, void *context, double *result,
                         GError **error)
{
    reader r = {text, 0, lookup, context, error};
    expression_value value = {0};
    if (!read_binary(&r, 0, &value) || !need_number(&r, &value))
        return false;
    if (*r.at)
        return refuse(&r, *r.at == '=' ? "== for a comparison" : "an operator");
    *result = value.number;
    return true;
}
