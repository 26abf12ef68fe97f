/* SPDX-License-Identifier: Apache-2.0 */
/* Any bytes as plain text in a document. */
#include "host/report/markup.h"

#include <glib.h>
#include <stdbool.h>

char *markup_visible(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *s = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (g_unichar_iscntrl(c) || c == 0xfffe || c == 0xffff) /* XML has neither of the two. */
            g_string_append_printf(s, "\\x%02x", c);
        else
            g_string_append_unichar(s, c);
    }
    return g_string_free(s, FALSE);
}

char *markup_html(const char *text)
{
    g_autofree char *visible = markup_visible(text);
    return g_markup_escape_text(visible, -1);
}

char *markup_markdown(const char *text)
{
    g_autofree char *visible = markup_visible(text);
    GString *s = g_string_new(NULL);
    for (const char *at = visible; *at; at++) {
        bool in_word =
            *at == '_' && at > visible && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
        if ((strchr("\\`*_[]<>|&~$@#", *at) && !in_word) || g_str_has_prefix(at, "://"))
            g_string_append_c(s, '\\');
        g_string_append_c(s, *at);
    }
    return g_string_free(s, FALSE);
}

char *markup_tex(const char *text)
{
    static const char named[] = "\\~^<>|\"`";
    static const char *const names[] = {"backslash", "asciitilde", "asciicircum", "less",
                                        "greater",   "bar",        "quotedbl",    "asciigrave"};
    g_autofree char *visible = markup_visible(text);
    GString *s = g_string_new(NULL);
    for (const char *at = visible; *at; at++) {
        const char *name = strchr(named, *at);
        if (name)
            g_string_append_printf(s, "\\text%s{}", names[name - named]);
        else if (strchr("#$%&_{}", *at))
            g_string_append_printf(s, "\\%c", *at);
        else if (strchr("[*", *at) || (*at == '-' && at[1] == '-')) /* After \\; a ligature. */
            g_string_append_printf(s, "{%c}", *at);
        else
            g_string_append_c(s, *at);
    }
    return g_string_free(s, FALSE);
}

char *markup_key(const char *text)
{
    GString *s = g_string_new(NULL);
    for (; *text; text++)
        if (g_ascii_isalnum(*text) || strchr("_.-", *text))
            g_string_append_c(s, *text);
        else
            g_string_append_printf(s, "+%02X", (unsigned char)*text);
    return g_string_free(s, FALSE);
}
