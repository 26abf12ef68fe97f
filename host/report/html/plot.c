/* SPDX-License-Identifier: Apache-2.0 */
/* Plots, drawn by gnuplot as SVG. */
#include "host/report/html/plot.h"

#include "host/error.h"
#include "host/report/markup.h"

#include <gio/gio.h>
#include <math.h>

enum {
    WORD_CHARACTERS = 48,
    TICK_PIXELS_X = 110,
    TICK_PIXELS_Y = 55
};

typedef struct {
    double low, high;
    unsigned flags;
    GString *ticks;
} scale;

struct plot {
    unsigned width_pixels, height_pixels;
    bool round;
    scale scales[2];
    GString *commands, *layers, *data;
    GPtrArray *tokens, *words;   /* The words as XML. */
    GPtrArray *tips;             /* As XML, or NULL; one for each layer. */
    char *next_style, *next_tip; /* Of a layer that has no row yet. */
};

plot *plot_new(unsigned width_pixels, unsigned height_pixels, bool round)
{
    plot *p = g_new(plot, 1);
    *p = (plot){.width_pixels = width_pixels,
                .height_pixels = height_pixels,
                .round = round,
                .commands = g_string_new(NULL),
                .layers = g_string_new(NULL),
                .data = g_string_new(NULL),
                .tokens = g_ptr_array_new_with_free_func(g_free),
                .words = g_ptr_array_new_with_free_func(g_free),
                .tips = g_ptr_array_new_with_free_func(g_free)};
    for (int axis = PLOT_X; axis <= PLOT_Y; axis++)
        p->scales[axis] = (scale){INFINITY, -INFINITY, 0, g_string_new(NULL)};
    return p;
}

void plot_free(plot *p)
{
    if (!p)
        return;
    GString *texts[] = {p->commands, p->layers, p->data, p->scales[0].ticks, p->scales[1].ticks};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_string_free(texts[i], TRUE);
    g_ptr_array_unref(p->tokens);
    g_ptr_array_unref(p->words);
    g_ptr_array_unref(p->tips);
    g_free(p->next_style);
    g_free(p->next_tip);
    g_free(p);
}

unsigned plot_width(const plot *p)
{
    return p->width_pixels;
}

const char *plot_colour(size_t index)
{
    static const char *const colours[PLOT_COLOURS] = {"#0072b2", "#e08a00", "#009e73", "#b8559b",
                                                      "#56b4e9", "#7a4f24", "#5e4fa2", "#3c4650"};
    return colours[index % PLOT_COLOURS];
}

const char *plot_word_within(plot *p, const char *text, size_t characters)
{
    g_autofree char *visible = markup_visible(text);
    g_autoptr(GString) word = g_string_new(visible);
    size_t length = (size_t)g_utf8_strlen(visible, -1);
    if (length > characters) {
        length = characters;
        g_string_truncate(word,
                          (size_t)(g_utf8_offset_to_pointer(visible, (glong)length - 1) - visible));
        g_string_append(word, "…");
    }
    GString *token = g_string_new(NULL);
    g_string_printf(token, "~%u", p->words->len);
    do
        g_string_append_c(token, '~');
    while (token->len < length);
    g_ptr_array_add(p->words, markup_html(word->str));
    g_ptr_array_add(p->tokens, g_string_free(token, FALSE));
    return p->tokens->pdata[p->tokens->len - 1];
}

const char *plot_word(plot *p, const char *text)
{
    return plot_word_within(p, text, WORD_CHARACTERS);
}

void plot_set(plot *p, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_string_append_vprintf(p->commands, format, values);
    va_end(values);
    g_string_append_c(p->commands, '\n');
}

void plot_label(plot *p, plot_axis axis, const char *label, unsigned flags)
{
    p->scales[axis].flags = flags;
    if (label)
        plot_set(p, "set %clabel '%s' tc rgb '#4a5560'", "xy"[axis], plot_word(p, label));
}

void plot_tick(plot *p, plot_axis axis, double value, const char *text)
{
    GString *ticks = p->scales[axis].ticks;
    g_string_append_printf(ticks, "%s'%s' %.17g", ticks->len ? "," : "",
                           plot_word_within(p, text, WORD_CHARACTERS / 2), value);
}

void plot_cover(plot *p, plot_axis axis, double value)
{
    p->scales[axis].low = fmin(p->scales[axis].low, value);
    p->scales[axis].high = fmax(p->scales[axis].high, value);
}

void plot_layer(plot *p, const char *legend, const char *tip, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *style = g_strdup_vprintf(format, values);
    va_end(values);
    g_free(p->next_style);
    g_free(p->next_tip);
    p->next_style = g_strdup_printf("'-' %s title '%s'", style, legend ? plot_word(p, legend) : "");
    p->next_tip = tip ? markup_html(tip) : NULL;
}

void plot_row(plot *p, const double *numbers, size_t count)
{
    if (p->next_style) {
        g_autofree char *style = g_steal_pointer(&p->next_style);
        g_string_append_printf(p->layers, "%s%s", p->tips->len ? ", " : "", style);
        g_string_append(p->data, p->tips->len ? "e\n" : "");
        g_ptr_array_add(p->tips, g_steal_pointer(&p->next_tip));
    }
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(p->data, "%.15g%c", numbers[i], i + 1 < count ? ' ' : '\n');
    plot_cover(p, PLOT_X, numbers[0]);
    plot_cover(p, PLOT_Y, numbers[1]);
}

void plot_segment(plot *p, double x0, double y0, double x1, double y1)
{
    PLOT_ROW(p, x0, y0);
    PLOT_ROW(p, x1, y1);
    g_string_append_c(p->data, '\n');
}

void plot_mark(plot *p, double x, const char *legend, const char *colour)
{
    scale y = p->scales[PLOT_Y];
    plot_layer(p, legend, legend, "axes x1y2 with lines dt 2 lw 1.5 lc rgb '%s'", colour);
    plot_segment(p, x, 0, x, 1);
    p->scales[PLOT_Y] = y;
}

/* 1, 2 or 5 times a power of ten. */
static double tick_step(double least, bool whole)
{
    double power = pow(10, floor(log10(least))), ratio = least / power;
    return fmax(whole ? 1 : 0, power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10));
}

/* At powers of ten, and between them where there is room. */
static void append_log_ticks(GString *script, char axis, double low, double high, double ticks)
{
    static const double multiples[] = {1, 2, 5};
    double decades = log10(high / low);
    int step = (int)ceil(decades / ticks / 1.5);
    size_t count = decades * 3 <= ticks * 1.5 ? G_N_ELEMENTS(multiples) : 1;
    g_string_append_printf(script, "set %ctics (", axis);
    for (int power = (int)floor(log10(high)); power >= (int)floor(log10(low));
         power -= MAX(step, 1))
        for (size_t i = 0; i < count; i++)
            g_string_append_printf(script, "%.3g,", multiples[i] * pow(10, power));
    g_string_append(g_string_truncate(script, script->len - 1), ")\n");
}

static void append_scale(GString *script, const scale *s, char axis, double ticks)
{
    double low = s->low <= s->high ? s->low : 1, high = s->low <= s->high ? s->high : 1;
    double room = s->flags & PLOT_TIGHT ? 0 : 0.05;
    if (s->flags & PLOT_LOG) {
        double factor = high > low ? pow(high / low, room) : 2;
        g_string_append_printf(script,
                               "set logscale %c; unset m%ctics\nset %crange [%.17g:%.17g]\n", axis,
                               axis, axis, low / factor, high * factor);
        append_log_ticks(script, axis, low / factor, high * factor, ticks);
    } else {
        bool grounded = (s->flags & PLOT_FROM_ZERO) && low >= 0;
        low = grounded ? 0 : low;
        double size = fmax(fabs(low), fabs(high));
        double pad = (high - low) * room;
        if (high - low <= size * 1e-9 + 1e-200)
            pad = s->flags & PLOT_WHOLE || size < 1e-200 ? fmax(1, size * 1e-6) : size / 10;
        low -= grounded ? 0 : pad;
        high += pad;
        g_string_append_printf(script, "set %crange [%.17g:%.17g]\nset %ctics %.17g\n", axis, low,
                               high, axis,
                               tick_step((high - low) / ticks / 1.3, s->flags & PLOT_WHOLE));
    }
    g_string_append_printf(script, "set format %c '%%.10g'\n", axis);
    if (s->ticks->len > 0)
        g_string_append_printf(script, "set %ctics (%s)\n", axis, s->ticks->str);
    else if (s->flags & PLOT_NAMED)
        g_string_append_printf(script, "unset %ctics\n", axis);
}

static void append_script(GString *script, const plot *p)
{
    g_string_append_printf(
        script,
        "reset\nset terminal svg size %u,%u dynamic noenhanced font 'Arial,12' %s background "
        "'#ffffff'\n"
        "set border 3 lc rgb '#aab2bb'\nset tics out nomirror scale 0.4 tc rgb '#4a5560'\n"
        "set grid ytics lt 1 lc rgb '#e9ecef'\nset key tmargin left horizontal Left reverse "
        "samplen 1.5\n"
        "set y2range [0:1]\nset rmargin 3\n",
        p->width_pixels, p->height_pixels, p->round ? "rounded" : "butt");
    append_scale(script, &p->scales[PLOT_X], 'x', (double)p->width_pixels / TICK_PIXELS_X);
    append_scale(script, &p->scales[PLOT_Y], 'y', (double)p->height_pixels / TICK_PIXELS_Y);
    g_string_append(script, p->commands->str);
    if (p->tips->len > 0)
        g_string_append_printf(script, "plot %s\n%se\n", p->layers->str, p->data->str);
    else
        g_string_append(script, "plot NaN notitle\n");
    g_string_append(script, "unset output\n");
}

/* The matches, in order: a token, a layer's title, and what the page has no use for. */
#define REPLACED                                                                                   \
    "~(\\d+)~+|<title>gnuplot_plot_(\\d+)\\w*</title>|<title>Gnuplot</title>|<desc>.*</desc>| "    \
    "id=\"gnuplot_\\w+\"\\s*|\\t+"

static gboolean replace(const GMatchInfo *match, GString *out, gpointer context)
{
    const plot *p = context;
    g_autofree char *word = g_match_info_fetch(match, 1), *layer = g_match_info_fetch(match, 2);
    if (word && *word) {
        size_t index = strtoul(word, NULL, 10);
        g_string_append(out, index < p->words->len ? p->words->pdata[index] : "");
    } else if (layer && *layer) {
        size_t index = strtoul(layer, NULL, 10) - 1;
        if (index < p->tips->len && p->tips->pdata[index])
            g_string_append_printf(out, "<title>%s</title>", (char *)p->tips->pdata[index]);
    } else if (out->len > 0 && out->str[out->len - 1] != '\n') {
        g_string_append_c(out, ' ');
    }
    return FALSE;
}

static char *run_gnuplot(const char *script, char **complaint, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(GSubprocess) gnuplot =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE |
                             G_SUBPROCESS_FLAGS_STDERR_PIPE,
                         &fault, "gnuplot", "--default-settings", NULL);
    char *drawn = NULL;
    if (!gnuplot ||
        !g_subprocess_communicate_utf8(gnuplot, script, NULL, &drawn, complaint, &fault))
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "the plots need gnuplot (Debian's package gnuplot-nox): %s", fault->message);
    return drawn;
}

GPtrArray *plot_draw(plot *const *plots, size_t count, GError **error)
{
    g_autoptr(GPtrArray) documents = g_ptr_array_new_with_free_func(g_free);
    if (count == 0)
        return g_steal_pointer(&documents);
    g_autoptr(GString) script = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        append_script(script, plots[i]);
    g_autofree char *complaint = NULL;
    g_autofree char *drawn = run_gnuplot(script->str, &complaint, error);
    if (!drawn)
        return NULL;
    g_autoptr(GRegex) regex = g_regex_new(REPLACED, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    const char *end = drawn;
    for (size_t i = 0; i < count; i++) {
        const char *start = strstr(end, "<svg");
        end = start ? strstr(start, "</svg>") : NULL;
        if (!end) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                        "gnuplot drew %zu of %zu plots: %.2000s", i, count, complaint);
            return NULL;
        }
        end += strlen("</svg>");
        g_ptr_array_add(documents, g_regex_replace_eval(regex, start, end - start, 0, 0, replace,
                                                        plots[i], NULL));
    }
    return g_steal_pointer(&documents);
}
