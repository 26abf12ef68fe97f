/* SPDX-License-Identifier: Apache-2.0 */
/* The words, names, numbers and times in one line of a rule file. */
#include "host/analysis/rules/scan.h"

#include "host/error.h"
#include "host/units.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

#define QUOTED_CHARACTERS 24

static const char *skip_spaces(const char *at)
{
    while (g_unichar_isspace(g_utf8_get_char(at)))
        at = g_utf8_next_char(at);
    return at;
}

void scan_move(scanner *s, const char *to)
{
    s->at = skip_spaces(to);
}

unsigned scan_column(scanner *s, const char *place)
{
    if (s->counted == NULL || place < s->counted) {
        s->counted = s->line;
        s->counted_column = s->indent + 1;
    }
    s->counted_column += (unsigned)g_utf8_pointer_to_offset(s->counted, place);
    s->counted = place;
    return s->counted_column;
}

bool scan_at_end(const scanner *s)
{
    return *s->at == '\0' || *s->at == '#';
}

void scan_fail(scanner *s, const char *place, const char *format, ...)
{
    if (s->error != NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(&s->error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s:%u:%u: %s", s->set->path,
                s->line_number, scan_column(s, place), text);
}

void scan_expected(scanner *s, const char *what)
{
    const char *end = s->at;
    for (int i = 0; i < QUOTED_CHARACTERS && g_unichar_isgraph(g_utf8_get_char(end)); i++)
        end = g_utf8_next_char(end);
    if (scan_at_end(s))
        scan_fail(s, s->at, "expected %s, but the line ends", what);
    else if (end == s->at)
        scan_fail(s, s->at, "expected %s, but found U+%04X", what, g_utf8_get_char(end));
    else
        scan_fail(s, s->at, "expected %s, but found '%.*s'", what, (int)(end - s->at), s->at);
}

static bool is_name_character(const char *at)
{
    return g_unichar_isalnum(g_utf8_get_char(at)) || (*at != '\0' && strchr("_.:/~@$*?", *at));
}

static size_t match_relation(const char *at, unsigned *relation)
{
    static const struct {
        const char *sign;
        unsigned relation;
    } signs[] = {
        {"<=", RULE_LESS | RULE_EQUAL},
        {"\u2264", RULE_LESS | RULE_EQUAL},
        {">=", RULE_GREATER | RULE_EQUAL},
        {"\u2265", RULE_GREATER | RULE_EQUAL},
        {"!=", RULE_LESS | RULE_GREATER | RULE_UNORDERED},
        {"\u2260", RULE_LESS | RULE_GREATER | RULE_UNORDERED},
        {"==", RULE_EQUAL},
        {"=", RULE_EQUAL},
        {"<", RULE_LESS},
        {">", RULE_GREATER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (strncmp(at, signs[i].sign, strlen(signs[i].sign)) == 0) {
            *relation = signs[i].relation;
            return strlen(signs[i].sign);
        }
    }
    return 0;
}

bool scan_relation(scanner *s, unsigned *relation)
{
    size_t length = s->error == NULL ? match_relation(s->at, relation) : 0;
    scan_move(s, s->at + length);
    return length > 0;
}

unsigned scan_mirror(unsigned relation)
{
    return (relation & (RULE_EQUAL | RULE_UNORDERED)) | (relation & RULE_LESS ? RULE_GREATER : 0) |
           (relation & RULE_GREATER ? RULE_LESS : 0);
}

bool scan_word(scanner *s, const char *word)
{
    size_t length = strlen(word);
    unsigned relation = 0;
    if (s->error != NULL || g_ascii_strncasecmp(s->at, word, length) != 0 ||
        is_name_character(s->at + length) || match_relation(skip_spaces(s->at + length), &relation))
        return false;
    scan_move(s, s->at + length);
    return true;
}

bool scan_sign(scanner *s, const char *sign)
{
    if (s->error != NULL || strncmp(s->at, sign, strlen(sign)) != 0)
        return false;
    scan_move(s, s->at + strlen(sign));
    return true;
}

void scan_need_word(scanner *s, const char *word)
{
    g_autofree char *quoted = g_strdup_printf("'%s'", word);
    if (!scan_word(s, word))
        scan_expected(s, quoted);
}

void scan_need_sign(scanner *s, const char *sign)
{
    g_autofree char *quoted = g_strdup_printf("'%s'", sign);
    if (!scan_sign(s, sign))
        scan_expected(s, quoted);
}

static const char *end_of_name(const char *at)
{
    for (const char *start = at;;) {
        size_t digits = *at == '[' && at > start ? strspn(at + 1, G_CSET_DIGITS) : 0;
        if (digits > 0 && at[digits + 1] == ']')
            at += digits + 2;
        else if (is_name_character(at) || (*at == '-' && at > start && g_ascii_isalnum(at[1])))
            at = g_utf8_next_char(at);
        else
            return at;
    }
}

rule_name *scan_name(scanner *s, rule_name_kind kind)
{
    rule_name *name = g_new0(rule_name, 1);
    *name = (rule_name){.kind = kind,
                        .index = s->set->names->len,
                        .line = s->line_number,
                        .column = scan_column(s, s->at)};
    g_ptr_array_add(s->set->names, name);
    bool quoted = *s->at == '"' || *s->at == '\'';
    const char *start = s->at + quoted;
    const char *end = quoted ? strchr(start, *s->at) : end_of_name(start);
    if (end == NULL) {
        scan_fail(s, s->at, "this quote is not closed");
    } else if (end > start) {
        name->text = g_strndup(start, (size_t)(end - start));
        scan_move(s, end + quoted);
    }
    return name;
}

static const char *end_of_letters(const char *at)
{
    while (g_unichar_isalpha(g_utf8_get_char(at)))
        at = g_utf8_next_char(at);
    return at;
}

/* Where a time that starts here ends. Its unit may stand apart. */
static const char *end_of_time(const char *at)
{
    const char *start = at;
    while (g_ascii_isdigit(*at) || (*at == '.' && at[1] != '.'))
        at++;
    if (at == start)
        return at;
    const char *unit = skip_spaces(at), *end = end_of_letters(unit);
    g_autofree char *trial = g_strdup_printf("0%.*s", (int)(end - unit), unit);
    uint64_t cycles = 0;
    return unit == at || (end > unit && units_parse_cycles(trial, 1, UNITS_DOWN, &cycles, NULL))
               ? end
               : at;
}

bool scan_number(scanner *s, long double *number)
{
    const char *digits = s->at + (*s->at == '-' || *s->at == '+');
    if (s->error != NULL || !g_ascii_isdigit(digits[*digits == '.']))
        return false;
    /* Rule files do not follow the user's locale. */
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    char *end = NULL;
    *number = strtold_l(s->at, &end, plain);
    freelocale(plain);
    if (memchr(digits, '@', (size_t)(end_of_name(digits) - digits)) != NULL)
        return false;
    if (is_name_character(end) || end_of_time(digits) > end)
        scan_fail(s, s->at,
                  "a variable is compared with a plain number, which has no unit; for a time, "
                  "write exec(FUNCTION) <= TIME or elapsed(FUNCTION) <= TIME");
    else if (isinf(*number))
        scan_fail(s, s->at, "this number is too large");
    else if (digits[0] == '0' && g_ascii_isdigit(digits[1]))
        scan_fail(s, s->at, "a leading 0 could mean octal; leave it out");
    scan_move(s, end);
    return true;
}

__int128 scan_time(scanner *s)
{
    const char *end = end_of_time(s->at);
    if (end == s->at)
        scan_expected(s, "a time, such as 800us or 1200cycles");
    if (s->error != NULL)
        return 0;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = s->at; at < end; at = skip_spaces(g_utf8_next_char(at)))
        g_string_append_unichar(text, g_utf8_get_char(at));
    g_autoptr(GError) fault = NULL;
    unsigned __int128 ticks = 0;
    if (!units_parse_nanocycles(text->str, s->set->clock_hz, &ticks, &fault))
        scan_fail(s, s->at, "%s", fault->message);
    else if (ticks >= SCAN_NO_END / 2)
        scan_fail(s, s->at, "this time is past the limit of 2^61 cycles");
    scan_move(s, end);
    return s->error == NULL ? (__int128)ticks : 0;
}

rule_window scan_window(scanner *s, const char *place, __int128 low, __int128 high)
{
    rule_window w = {(uint64_t)((MAX(low, 0) + SCAN_TICKS_PER_CYCLE - 1) / SCAN_TICKS_PER_CYCLE),
                     (uint64_t)(MAX(high, 0) / SCAN_TICKS_PER_CYCLE)};
    if (high < 0 || w.low_cycles > w.high_cycles)
        scan_fail(s, place, "no whole number of cycles lies within these bounds; %s",
                  low > high ? "put the lower one first" : "widen them");
    return w;
}
