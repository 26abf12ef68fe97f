/* SPDX-License-Identifier: Apache-2.0 */
/* One HTML file that needs nothing else. */
#include "host/report/html/page.h"

#include "host/platform/platform.h"
#include "host/report/html/assets.h"
#include "host/report/markup.h"
#include "host/results/draft.h"
#include "host/units.h"
#include "host/version.h"

#include <inttypes.h>

enum {
    MOST_FINDINGS = 8,
    NAME_BYTES = 64,
    FILE_BYTES = 4700000,       /* Plots that would pass it are left out. */
    SMALL_TABLE_BYTES = 60000,  /* The page holds the other forms of such a table, */
    OTHER_FORMS_BYTES = 500000, /* up to so much in all. */
};

typedef struct {
    size_t offset; /* Into the body. */
    char *title, *caption, *name;
} figure;

struct page {
    char *title, *subtitle, *parts_folder;
    GString *findings[PAGE_LEVELS];
    uint64_t finding_counts[PAGE_LEVELS];
    GString *facts, *platforms, *links, *body;
    GArray *figures;
    GPtrArray *plots;
    GHashTable *names; /* Of sections and files. */
    GStringChunk *phrases;
    size_t other_forms_bytes;
};

#define FORMATTED(text, format)                                                                    \
    va_list values;                                                                                \
    va_start(values, format);                                                                      \
    g_autofree char *text = g_strdup_vprintf(format, values);                                      \
    va_end(values)

/* `before` and `after` are HTML. */
static void append(GString *html, const char *before, const char *text, const char *after)
{
    g_autofree char *escaped = markup_html(text);
    g_string_append_printf(html, "%s%s%s", before, escaped, after);
}

static void append_lines(GString *html, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        append(html, line == lines ? "" : "\n", *line, "");
}

static void clear_figure(void *place)
{
    figure *f = place;
    g_free(f->title);
    g_free(f->caption);
}

page *page_new(const char *title, const char *subtitle, const char *parts_folder)
{
    page *p = g_new(page, 1);
    *p = (page){.title = g_strdup(title),
                .subtitle = g_strdup(subtitle),
                .parts_folder = g_strdup(parts_folder),
                .facts = g_string_new(NULL),
                .platforms = g_string_new(NULL),
                .links = g_string_new(NULL),
                .body = g_string_new(NULL),
                .figures = g_array_new(FALSE, FALSE, sizeof(figure)),
                .plots = g_ptr_array_new_with_free_func((GDestroyNotify)plot_free),
                .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                .phrases = g_string_chunk_new(1024)};
    g_array_set_clear_func(p->figures, clear_figure);
    for (int level = 0; level < PAGE_LEVELS; level++)
        p->findings[level] = g_string_new(NULL);
    return p;
}

void page_free(page *p)
{
    if (!p)
        return;
    for (int level = 0; level < PAGE_LEVELS; level++)
        g_string_free(p->findings[level], TRUE);
    GString *texts[] = {p->facts, p->platforms, p->links, p->body};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_string_free(texts[i], TRUE);
    g_array_unref(p->figures);
    g_ptr_array_unref(p->plots);
    g_hash_table_unref(p->names);
    g_string_chunk_free(p->phrases);
    g_free(p->title);
    g_free(p->subtitle);
    g_free(p->parts_folder);
    g_free(p);
}

const char *page_count(page *p, uint64_t count, const char *noun)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRIu64, count);
    for (gssize at = (gssize)text->len - 3; at > 0; at -= 3)
        g_string_insert_c(text, at, ',');
    if (noun)
        g_string_append_printf(text, " %s%s", noun, count == 1 ? "" : "s");
    return g_string_chunk_insert(p->phrases, text->str);
}

const char *page_cycles(page *p, uint64_t cycles, uint64_t clock_hz)
{
    g_autofree char *time = units_format_time(cycles, MAX(clock_hz, 1));
    g_autofree char *text = g_strdup_printf("%s (%s)", page_count(p, cycles, "cycle"), time);
    return g_string_chunk_insert(p->phrases, text);
}

/* A name for a file or an anchor that nothing else has. Borrowed. */
static char *new_name(page *p, const char *title)
{
    g_autoptr(GString) stem = g_string_new(NULL);
    for (const char *at = title; *at && stem->len < NAME_BYTES; at++) {
        if (!g_ascii_isalnum(*at) && *at != '_')
            continue;
        if (stem->len > 0 && !g_ascii_isalnum(at[-1]) && at[-1] != '_')
            g_string_append_c(stem, '-');
        g_string_append_c(stem, g_ascii_tolower(*at));
    }
    char *name = g_strdup(stem->len ? stem->str : "part");
    for (unsigned use = 2; g_hash_table_contains(p->names, name); use++) {
        g_free(name);
        name = g_strdup_printf("%s_%u", stem->str, use);
    }
    g_hash_table_add(p->names, name);
    return name;
}

void page_finding(page *p, page_level level, const char *format, ...)
{
    if (++p->finding_counts[level] > MOST_FINDINGS)
        return;
    FORMATTED(text, format);
    append(p->findings[level], "<li>", text, "\n");
}

void page_fact(page *p, const char *name, const char *format, ...)
{
    FORMATTED(text, format);
    append(p->facts, "<div><dt>", name, "");
    append(p->facts, "<dd>", text, "</div>\n");
}

bool page_platform(page *p, const char *platform_text, const char *where, GError **error)
{
    g_autoptr(platform) target = platform_from_text(platform_text, p->title, error);
    if (!target)
        return false;
    page_fact(p, "Platform", "%s, %s", target->name, where);
    page_fact(p, "Tap", "%s", FILTER_TAP_NAMES[target->tap]);
    page_fact(p, "Clock", "%.10g MHz", target->clock_hz / 1e6);
    append(p->platforms, "<details><summary>The platform ", target->name,
           " and its settings</summary><pre>");
    append_lines(p->platforms, platform_text);
    g_string_append(p->platforms, "</pre></details>\n");
    return true;
}

void page_section(page *p, const char *title)
{
    const char *name = new_name(p, title);
    g_string_append_printf(p->links, "<a href=\"#s-%s\">", name);
    append(p->links, "", title, "</a>");
    g_string_append_printf(p->body, "<h2 id=\"s-%s\">", name);
    append(p->body, "", title, "</h2>\n");
}

void page_text(page *p, const char *format, ...)
{
    FORMATTED(text, format);
    append(p->body, "<p>", text, "</p>\n");
}

void page_listing(page *p, const char *text)
{
    g_string_append(p->body, "<pre>");
    append_lines(p->body, text);
    g_string_append(p->body, "</pre>\n");
}

void page_plot(page *p, plot *drawing, const char *caption, const char *title_format, ...)
{
    FORMATTED(title, title_format);
    figure f = {p->body->len, g_strdup(title), g_strdup(caption), new_name(p, title)};
    g_array_append_val(p->figures, f);
    g_ptr_array_add(p->plots, drawing);
}

static char *render(page_table_writer *write, const void *context, table_format format,
                    GError **error)
{
    g_autofree char *text = NULL;
    size_t size_bytes = 0;
    FILE *out = open_memstream(&text, &size_bytes);
    if (!out)
        g_error("out of memory");
    bool written = write(context, out, format, error);
    fclose(out);
    return written ? g_steal_pointer(&text) : NULL;
}

static draft *start_part(const page *p, const char *name, const char *suffix, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.%s", p->parts_folder, name, suffix);
    if (g_mkdir_with_parents(p->parts_folder, 0777) == 0)
        return draft_new(path, error);
    host_fail_errno(p->parts_folder, "make it", error);
    return NULL;
}

bool page_table(page *p, const char *title, page_table_writer *write, const void *context,
                GError **error)
{
    static const struct {
        table_format format;
        const char *label, *suffix;
    } forms[] = {{TABLE_CSV, "CSV", "csv"},
                 {TABLE_MARKDOWN, "Markdown", "md"},
                 {TABLE_TEX, "TeX", "tex"},
                 {TABLE_DATAREF, "dataref", "dref.tex"}};
    g_autofree char *html = render(write, context, TABLE_HTML, error);
    if (!html)
        return false;
    const char *name = new_name(p, title);
    append(p->body, "<figure class=wide><figcaption><b>", title, "</b>");
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (p->parts_folder) {
            g_autoptr(draft) part = start_part(p, name, forms[i].suffix, error);
            if (!part || !write(context, part->file, forms[i].format, error) ||
                !draft_publish(part, error))
                return false;
        }
        if (strlen(html) > SMALL_TABLE_BYTES || p->other_forms_bytes > OTHER_FORMS_BYTES)
            continue;
        g_autofree char *text = render(write, context, forms[i].format, error);
        if (!text)
            return false;
        p->other_forms_bytes += strlen(text);
        g_autofree char *escaped = g_markup_escape_text(text, -1);
        g_string_append_printf(p->body, "<button data-file=\"%s.%s\" data-text=\"%s\">%s</button>",
                               name, forms[i].suffix, escaped, forms[i].label);
    }
    g_string_append_printf(p->body, "</figcaption><div class=rows>%s</div></figure>\n", html);
    return true;
}

static void append_head(page *p, GString *html)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t digest[32];
    size_t digest_bytes = sizeof digest;
    g_checksum_update(sum, (const guchar *)ASSET_JS, -1);
    g_checksum_get_digest(sum, digest, &digest_bytes);
    g_autofree char *hash = g_base64_encode(digest, digest_bytes);
    g_string_append_printf(html,
                           "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
                           "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                           "style-src 'unsafe-inline'; img-src data:; script-src 'sha256-%s'\">\n"
                           "<meta name=viewport content=\"width=device-width\"><link rel=icon "
                           "href=\"data:,\">\n<style>%s</style>\n",
                           hash, ASSET_CSS);
    append(html, "<title>", p->title, " - Bystander</title>\n");
    append(html, "<header><h1>", p->title, "</h1>");
    append(html, "<p>", p->subtitle, "</p></header>\n");
    static const char *const classes[] = {"failure", "warning", "good", "note"};
    static const char *const words[] = {"Failed", "Unusual", "Passed", "Note"};
    for (int level = 0; level < PAGE_LEVELS; level++) {
        uint64_t count = p->finding_counts[level];
        if (count == 0)
            continue;
        g_string_append_printf(html, "<div class=\"findings %s\"><b>%s</b><ul>%s", classes[level],
                               words[level], p->findings[level]->str);
        if (count > MOST_FINDINGS)
            g_string_append_printf(html, "<li>and %s more",
                                   page_count(p, count - MOST_FINDINGS, NULL));
        g_string_append(html, "</ul></div>\n");
    }
    g_string_append_printf(html, "<dl>%s</dl>\n<nav>%s</nav>\n<main>\n", p->facts->str,
                           p->links->str);
}

static void append_figure(GString *html, const figure *f, bool wide, const char *svg)
{
    append(html, wide ? "<figure class=wide><figcaption><b>" : "<figure><figcaption><b>", f->title,
           "</b>");
    g_string_append_printf(html, "<button data-file=\"%s.svg\">SVG</button></figcaption>\n%s",
                           f->name, svg);
    if (f->caption)
        append(html, "<p>", f->caption, "</p>");
    g_string_append(html, "</figure>\n");
}

bool page_save(page *p, const char *path, GError **error)
{
    g_autoptr(GPtrArray) drawn = plot_draw((plot *const *)p->plots->pdata, p->plots->len, error);
    if (!drawn)
        return false;
    g_autoptr(GString) html = g_string_new(NULL);
    append_head(p, html);
    size_t copied = 0;
    for (guint i = 0; i < p->figures->len; i++) {
        const figure *f = &g_array_index(p->figures, figure, i);
        const char *svg = drawn->pdata[i];
        g_string_append_len(html, p->body->str + copied, (gssize)(f->offset - copied));
        copied = f->offset;
        if (html->len + strlen(svg) + p->body->len - copied < FILE_BYTES)
            append_figure(html, f, plot_width(p->plots->pdata[i]) > PLOT_HALF_PIXELS, svg);
        else
            append(html, "<p>", f->title,
                   ": left out to keep this file small; --parts saves it.</p>\n");
        g_autoptr(draft) part = p->parts_folder ? start_part(p, f->name, "svg", error) : NULL;
        if (part)
            fprintf(part->file, "%s\n", svg);
        if (p->parts_folder && (!part || !draft_publish(part, error)))
            return false;
    }
    g_string_append_printf(
        html,
        "%s</main>\n<footer>%s<p>Written by Bystander " BYSTANDER_VERSION
        ". Times are in cycles unless a unit is given.</footer>\n<script>%s</script>\n",
        p->body->str + copied, p->platforms->str, ASSET_JS);
    return draft_save(path, html->str, html->len, error);
}
