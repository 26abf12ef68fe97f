/* SPDX-License-Identifier: Apache-2.0 */
/* Reads a value change dump. */
#include "host/platform/wave/vcd.h"

#include "host/error.h"

#include <errno.h>
#include <zlib.h>

#define BUFFER_BYTES (1U << 20) /* Also the limit on a word. */
#define READ_BYTES (1U << 17)   /* So that the text is still in the cache when it is parsed. */
#define MOST_VARIABLES (1U << 24)
#define MOST_SCOPE_BYTES 4096
#define BUCKETS 4096U
#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

typedef struct wire wire;
struct wire {
    uint64_t head;
    const char *code;
    size_t code_bytes;
    unsigned slot, skip, shift;
    uint32_t mask; /* After the skip, and before the shift. */
    wire *next;
};

typedef struct {
    const char *text;
    size_t size_bytes;
} word;

struct vcd {
    char *path;
    gzFile file;
    char *buffer;
    char *at, *whole, *end; /* No word before `whole` goes on past it. */
    bool ended;             /* The file has no more to read. */
    GError *fault;          /* Why it ended early. */
    bool cut;
    GStringChunk *texts;
    GArray *variables;
    wire *wires[BUCKETS];
    vcd_sample now, before; /* `before` is as the present time began, unless `stale`. */
    bool stale, changed;
    uint64_t time, edge_time;
};

G_GNUC_PRINTF(3, 4) static void fail(vcd *v, bool cut, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    if (v->fault == NULL) {
        g_set_error(&v->fault, HOST_ERROR, cut ? HOST_ERROR_INCOMPLETE : HOST_ERROR_BAD_INPUT,
                    "%s: %s", v->path, text);
        v->cut = cut;
    }
    v->ended = true;
}

/* Keeps the bytes from `at` on, and reads more. */
static G_GNUC_NO_INLINE bool refill(vcd *v)
{
    if (v->ended)
        return false;
    size_t kept_bytes = (size_t)(v->end - v->at);
    memmove(v->buffer, v->at, kept_bytes);
    int got = gzread(v->file, v->buffer + kept_bytes,
                     (unsigned)MIN(READ_BYTES, BUFFER_BYTES - kept_bytes));
    v->at = v->buffer;
    v->whole = v->end = v->buffer + kept_bytes + MAX(got, 0);
    memset(v->end, ' ', sizeof(uint64_t));
    int status = Z_OK;
    const char *reason = got > 0 ? "" : gzerror(v->file, &status);
    if (kept_bytes == BUFFER_BYTES)
        fail(v, false, "it holds a word of over 1 MiB, so it is no value change dump");
    else if (status == Z_BUF_ERROR)
        fail(v, true, "the compressed file is cut short");
    else if (status != Z_OK)
        fail(v, false, "cannot read it: %s", status == Z_ERRNO ? g_strerror(errno) : reason);
    v->ended = got <= 0;
    while ((!v->ended || v->fault != NULL) && v->whole > v->at && (uint8_t)v->whole[-1] > ' ')
        v->whole--;
    return true;
}

/* The buffer has room for this at any of its bytes. */
static inline uint64_t eight_bytes_at(const char *at)
{
    uint64_t bytes = 0;
    memcpy(&bytes, at, sizeof bytes);
    return GUINT64_FROM_LE(bytes);
}

/* The first 1 to 8 bytes there, filled from the left with the digit 0. */
static inline uint64_t leading_digits(const char *at, size_t count)
{
    return (eight_bytes_at(at) ^ EACH_BYTE('0')) << (64 - 8 * count) ^ EACH_BYTE('0');
}

static G_GNUC_NO_INLINE bool skip_blanks(vcd *v)
{
    for (;;) {
        while (v->at < v->whole && (uint8_t)*v->at <= ' ')
            v->at++;
        if (v->at < v->whole)
            return true;
        if (!refill(v))
            return false;
    }
}

/* The word is valid until the next is read. */
G_ALWAYS_INLINE static inline bool next_word(vcd *v, word *w)
{
    char *at = v->at + 1;
    if (G_UNLIKELY(at >= v->whole || (uint8_t)at[-1] > ' ' || (uint8_t)*at <= ' ')) {
        if (!skip_blanks(v))
            return false;
        at = v->at;
    }
    w->text = at;
    for (;; at += sizeof(uint64_t)) {
        uint64_t bytes = eight_bytes_at(at);
        uint64_t blanks = (bytes - EACH_BYTE(0x21)) & ~bytes & EACH_BYTE(0x80);
        if (blanks != 0) {
            v->at = at + (unsigned)__builtin_ctzll(blanks) / 8;
            w->size_bytes = (size_t)(v->at - w->text);
            return true;
        }
    }
}

static bool word_is(word w, const char *text)
{
    return w.size_bytes == strlen(text) && memcmp(w.text, text, w.size_bytes) == 0;
}

/* Reads up to $end. `words`, which may be NULL, gets the first few. */
static bool read_section(vcd *v, GPtrArray *words)
{
    enum {
        MOST_WORDS = 8
    };
    for (word w; next_word(v, &w);) {
        if (word_is(w, "$end"))
            return true;
        if (words != NULL && words->len < MOST_WORDS)
            g_ptr_array_add(words, g_strndup(w.text, w.size_bytes));
    }
    return false;
}

/* TYPE BITS CODE NAME, and perhaps a range, with or without a blank before it. */
static bool add_variable(vcd *v, const char *scope, const GPtrArray *words)
{
    guint64 bits = 0;
    if (words->len < 4 ||
        !g_ascii_string_to_unsigned(words->pdata[1], 10, 0, G_MAXINT, &bits, NULL))
        return false;
    g_autoptr(GString) name = g_string_new(NULL);
    for (guint i = 3; i < words->len; i++)
        g_string_append(name, words->pdata[i]);
    vcd_variable variable = {.bits = (uint32_t)bits};
    char *range = strrchr(name->str, '[');
    if (range != NULL && g_ascii_isdigit(range[1])) {
        char *rest = NULL;
        guint64 left = g_ascii_strtoull(range + 1, &rest, 10);
        if (*rest == ':' || bits == 1) {
            guint64 right = *rest == ':' ? g_ascii_strtoull(rest + 1, NULL, 10) : left;
            variable.lowest_bit = (uint32_t)MIN(MIN(left, right), G_MAXINT);
            variable.ascends = left < right;
            *range = '\0';
        }
    }
    variable.scope = g_string_chunk_insert_const(v->texts, scope);
    variable.name = g_string_chunk_insert_const(v->texts, name->str + (name->str[0] == '\\'));
    variable.code = g_string_chunk_insert_const(v->texts, words->pdata[2]);
    g_array_append_val(v->variables, variable);
    return true;
}

static void read_header(vcd *v)
{
    g_autoptr(GString) scope = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof(gsize));
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    /* Some simulators print a line of their own first. */
    unsigned strays = 0;
    for (word w; strays < 1000 && next_word(v, &w);) {
        g_autofree char *key = g_strndup(w.text, w.size_bytes);
        const char *start = g_str_has_prefix(key, "\xEF\xBB\xBF") ? key + 3 : key;
        g_ptr_array_set_size(words, 0);
        if (*start != '$') {
            strays++;
        } else if (!read_section(v, words)) {
            break;
        } else if (strcmp(start, "$enddefinitions") == 0) {
            return;
        } else if (strcmp(start, "$scope") == 0) {
            g_array_append_val(lengths, scope->len);
            g_string_append_printf(scope, "%s%s", scope->len > 0 ? "." : "",
                                   words->len > 1 ? (const char *)words->pdata[1] : "");
        } else if (strcmp(start, "$upscope") == 0 && lengths->len > 0) {
            g_string_truncate(scope, g_array_index(lengths, gsize, lengths->len - 1));
            g_array_set_size(lengths, lengths->len - 1);
        } else if (strcmp(start, "$var") == 0 && !add_variable(v, scope->str, words)) {
            fail(v, false, "a $var in scope %.200s is not TYPE BITS CODE NAME", scope->str);
        }
        if (v->variables->len > MOST_VARIABLES || MAX(scope->len, lengths->len) > MOST_SCOPE_BYTES)
            fail(v, false, "it has over 2^24 signals, or a scope over 4096 bytes long: dump less");
        if (v->fault != NULL)
            return;
    }
    fail(v, false,
         "it is no whole value change dump: there is no $enddefinitions. For an FST file, convert "
         "it with fst2vcd");
}

vcd *vcd_open(const char *path, GError **error)
{
    g_autoptr(vcd) v = g_new0(vcd, 1);
    v->path = g_filename_display_name(path);
    v->texts = g_string_chunk_new(1 << 16);
    v->variables = g_array_new(FALSE, FALSE, sizeof(vcd_variable));
    v->at = v->whole = v->end = v->buffer = g_malloc(BUFFER_BYTES + sizeof(uint64_t));
    v->stale = true;
    v->file = gzopen(path, "rbe");
    if (v->file == NULL) {
        fail(v, false, "cannot open it: %s", g_strerror(errno));
    } else {
        gzbuffer(v->file, READ_BYTES / 4);
        read_header(v);
    }
    if (v->fault == NULL)
        return g_steal_pointer(&v);
    g_set_error_literal(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, v->fault->message);
    return NULL;
}

void vcd_free(vcd *v)
{
    if (v == NULL)
        return;
    for (unsigned i = 0; i < BUCKETS; i++) {
        for (wire *w = v->wires[i], *next = NULL; w != NULL; w = next) {
            next = w->next;
            g_free(w);
        }
    }
    if (v->file != NULL)
        gzclose(v->file);
    g_clear_error(&v->fault);
    g_array_unref(v->variables);
    g_string_chunk_free(v->texts);
    g_free(v->buffer);
    g_free(v->path);
    g_free(v);
}

const char *vcd_path(const vcd *v)
{
    return v->path;
}

const vcd_variable *vcd_variables(const vcd *v, size_t *count)
{
    *count = v->variables->len;
    return (const vcd_variable *)(void *)v->variables->data;
}

uint64_t vcd_edge_time(const vcd *v)
{
    return v->edge_time;
}

/* A code's first eight bytes, which are all of nearly any. */
static inline uint64_t head_of(word code)
{
    return eight_bytes_at(code.text) << (64 - 8 * MIN(code.size_bytes, 8));
}

static inline size_t bucket_of(uint64_t head)
{
    return ((head ^ head >> 32) * 0x9e3779b97f4a7c15ULL >> 40) % BUCKETS;
}

void vcd_connect(vcd *v, const vcd_variable *variable, unsigned skip, unsigned bits, unsigned slot,
                 unsigned shift)
{
    if (shift >= 32 || skip >= 32)
        return;
    word code = {variable->code, strlen(variable->code)};
    char padded[sizeof(uint64_t) + 1] = {0};
    g_strlcpy(padded, code.text, sizeof padded);
    uint64_t head = head_of((word){padded, code.size_bytes});
    wire **bucket = &v->wires[bucket_of(head)];
    uint32_t mask = bits >= 32 ? UINT32_MAX : (1U << bits) - 1;
    wire w = {head, code.text, code.size_bytes, slot, skip, shift, mask, *bucket};
    *bucket = g_memdup2(&w, sizeof w);
    v->now.unknown[slot] |= mask << shift;
}

/* VHDL's weak levels count as levels. */
static inline void take_digit(char digit, uint32_t *value, uint32_t *unknown)
{
    char letter = (char)(digit | 0x20);
    bool high = digit == '1' || letter == 'h';
    *value = *value << 1 | high;
    *unknown = *unknown << 1 | !(high || digit == '0' || letter == 'l');
}

/* A short vector is filled from the left with 0, or with its first digit if that is unknown. */
static G_GNUC_NO_INLINE uint32_t read_any_digits(word digits, uint32_t *unknown)
{
    uint32_t value = 0;
    for (size_t i = 0; i < digits.size_bytes; i++) {
        take_digit(digits.text[i], &value, unknown);
        *unknown = i == 0 ? -*unknown : *unknown;
    }
    return value;
}

/* Takes them eight at a time, if they are all 0 or 1. */
static inline uint32_t read_digits(word digits, uint32_t *unknown)
{
    uint32_t value = 0;
    for (size_t done = 0, count = (digits.size_bytes - 1) % 8 + 1; done < digits.size_bytes;
         done += count, count = 8) {
        uint64_t bytes = leading_digits(digits.text + done, count);
        if (G_UNLIKELY((bytes & EACH_BYTE(0xfe)) != EACH_BYTE('0')))
            return read_any_digits(digits, unknown);
        value = value << 8 | (uint32_t)((bytes & EACH_BYTE(1)) * 0x8040201008040201ULL >> 56);
    }
    return value;
}

G_ALWAYS_INLINE static inline void change(vcd *v, word digits, word code)
{
    uint64_t head = head_of(code);
    for (const wire *w = v->wires[bucket_of(head)]; w != NULL; w = w->next) {
        if (w->code_bytes != code.size_bytes || w->head != head ||
            (G_UNLIKELY(code.size_bytes > 8) && memcmp(w->code, code.text, code.size_bytes) != 0))
            continue;
        if (v->stale)
            v->before = v->now;
        v->stale = false;
        v->changed = true;
        uint32_t unknown = 0;
        uint32_t value = read_digits(digits, &unknown) >> w->skip;
        unknown >>= w->skip;
        uint32_t others = ~(w->mask << w->shift);
        v->now.value[w->slot] = (v->now.value[w->slot] & others) | (value & w->mask) << w->shift;
        v->now.unknown[w->slot] = (v->now.unknown[w->slot] & others) | (unknown & w->mask)
                                                                           << w->shift;
    }
}

/* A vector, a real or a string, and then its code. */
static inline void take_pair(vcd *v, word w)
{
    enum {
        MOST_DIGITS = 33
    };
    char copy[MOST_DIGITS + sizeof(uint64_t)];
    bool is_vector = (w.text[0] | 0x20) == 'b';
    word digits = {NULL, MIN(w.size_bytes - 1, MOST_DIGITS)};
    digits.text = w.text + w.size_bytes - digits.size_bytes;
    /* Reading the code moves the buffer, unless the code starts right here. */
    if (G_UNLIKELY(v->whole - v->at < 2 || (uint8_t)v->at[1] <= ' '))
        digits.text = memcpy(copy, digits.text, digits.size_bytes);
    word code;
    if (!next_word(v, &code))
        fail(v, true, "it is cut short, in a value change");
    else if (is_vector)
        change(v, digits, code);
}

static void fail_at(vcd *v, word w, const char *expected)
{
    g_autofree char *raw = g_strndup(w.text, MIN(w.size_bytes, 40));
    g_autofree char *text = g_strescape(raw, NULL);
    if (v->ended && v->at == v->end)
        fail(v, true, "it is cut short, after #%" G_GUINT64_FORMAT, v->time);
    else
        fail(v, false, "after #%" G_GUINT64_FORMAT ": expected %s, not '%s'", v->time, expected,
             text);
    v->at = v->whole;
}

/* Returns whether time has moved on. */
static inline bool take_time(vcd *v, word w)
{
    uint64_t time = 0;
    bool valid = w.size_bytes > 1;
    for (size_t done = 1, count = (w.size_bytes - 2) % 8 + 1; done < w.size_bytes;
         done += count, count = 8) {
        uint64_t n = leading_digits(w.text + done, count) ^ EACH_BYTE('0');
        valid = valid && ((n | (n + EACH_BYTE(6))) & EACH_BYTE(0xf0)) == 0;
        n = (n * 10 + (n >> 8)) & 0x00ff00ff00ff00ffULL;
        n = (n * 100 + (n >> 16)) & 0x0000ffff0000ffffULL;
        n = (n * 10000 + (n >> 32)) & 0xffffffffULL;
        valid = valid && !__builtin_mul_overflow(time, 100000000U, &time) &&
                !__builtin_add_overflow(time, n, &time);
    }
    if (G_UNLIKELY(!valid || time < v->time)) {
        fail_at(v, w, "a later time");
        return false;
    }
    v->edge_time = v->time;
    v->time = time;
    return time != v->edge_time;
}

static void take_command(vcd *v, word w)
{
    if (word_is(w, "$comment")) {
        read_section(v, NULL);
    } else if (word_is(w, "$dumpoff") && v->edge_time > 0) {
        fail(v, true, "the dump is turned off at #%" G_GUINT64_FORMAT, v->time);
        v->at = v->whole;
    }
}

/* Ends the present time. Returns whether the clock rose in it. */
static inline bool close_time(vcd *v, unsigned clock)
{
    bool rose = v->changed && (v->before.value[clock] | v->before.unknown[clock]) == 0 &&
                v->now.value[clock] != 0;
    v->changed = false;
    v->stale = true;
    return rose;
}

vcd_result vcd_next_edge(vcd *v, unsigned clock_slot, const vcd_sample **sample, GError **error)
{
    *sample = &v->before;
    for (word w; next_word(v, &w);) {
        char first = w.text[0];
        char letter = (char)(first | 0x20);
        if (first == '#') {
            if (take_time(v, w) && close_time(v, clock_slot))
                return VCD_EDGE;
        } else if (letter == 'b' || letter == 'r' || letter == 's') {
            take_pair(v, w);
        } else if (first == '$') {
            take_command(v, w);
        } else if (w.size_bytes > 1 &&
                   (first == '0' || first == '1' || strchr("xzuwlh-", letter) != NULL)) {
            change(v, (word){w.text, 1}, (word){w.text + 1, w.size_bytes - 1});
        } else {
            fail_at(v, w, "a value change");
        }
    }
    v->edge_time = v->time;
    if (close_time(v, clock_slot))
        return VCD_EDGE;
    if (v->fault == NULL)
        return VCD_END;
    g_propagate_error(error, g_error_copy(v->fault));
    return v->cut ? VCD_CUT : VCD_FAILED;
}
