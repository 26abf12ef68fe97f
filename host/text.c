/* SPDX-License-Identifier: Apache-2.0 */
/* Text files as people type and save them. */
#include "host/text.h"

#include "host/error.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static bool is_wide(const char *text)
{
    return strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0;
}

GString *text_read_bytes(const char *path, size_t limit_bytes, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    FILE *file = fopen(path, "rbe");
    struct stat status;
    bool large =
        file != NULL && fstat(fileno(file), &status) == 0 && (size_t)status.st_size > limit_bytes;
    char chunk[BUFSIZ];
    for (bool more = file != NULL; more && !large;) {
        size_t got = fread(chunk, 1, sizeof chunk, file);
        large = bytes->len + got > limit_bytes;
        g_string_append_len(bytes, chunk, large ? 0 : (gssize)got);
        more = got > 0 && (is_wide(bytes->str) || memchr(chunk, '\0', got) == NULL);
    }
    int failure = file == NULL || ferror(file) ? errno : 0;
    if (file != NULL)
        fclose(file);
    if (failure != 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s: cannot read it: %s", path,
                    g_strerror(failure));
    else if (large)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s is over the limit of %zu MiB",
                    path, limit_bytes >> 20);
    else
        return g_steal_pointer(&bytes);
    return NULL;
}

static void make_plain(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (from[0] == '\r') {
            *to++ = '\n';
            from += from[1] == '\n';
        } else if (from[0] == '\xc2' && from[1] == '\xa0') {
            *to++ = ' ';
            from++;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
}

char *text_decode(GString *bytes)
{
    if (g_str_has_prefix(bytes->str, "\xef\xbb\xbf"))
        g_string_erase(bytes, 0, 3);
    size_t size_bytes = bytes->len;
    g_autofree char *text = g_string_free(bytes, FALSE);
    if (is_wide(text)) {
        g_autofree char *wide = text;
        text = g_convert(wide, (gssize)size_bytes, "UTF-8", "UTF-16", NULL, &size_bytes, NULL);
    }
    return text != NULL && strlen(text) == size_bytes ? g_steal_pointer(&text) : NULL;
}

char *text_load(const char *path, size_t limit_bytes, GError **error)
{
    GString *bytes = text_read_bytes(path, limit_bytes, error);
    if (bytes == NULL)
        return NULL;
    char *text = text_decode(bytes);
    if (text != NULL)
        make_plain(text);
    else
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is not a text file: save it as UTF-8 text", path);
    return text;
}

char *text_next_line(char **cursor)
{
    char *line = strsep(cursor, "\n");
    return line != NULL ? g_strchomp(line + strspn(line, " ")) : NULL;
}

bool text_is_comment(const char *line)
{
    return *line == '#' && !g_regex_match_simple("^#(N/A|[A-Z/0]+[!?])", line, G_REGEX_RAW, 0);
}

char text_separator(const char *header)
{
    for (const char *separator = "\t;,"; *separator; separator++)
        if (strchr(header, *separator) != NULL)
            return *separator;
    return ' ';
}

void text_cells(char *line, char separator, GPtrArray *cells)
{
    g_ptr_array_set_size(cells, 0);
    guint filled = 0;
    for (bool more = true; more;) {
        char *cell = line + strspn(line, separator == ' ' ? " \t" : " ");
        char *to = cell;
        bool quoted = *cell == '"';
        for (line = cell + quoted; *line; line++) {
            if (!quoted && (*line == separator || (separator == ' ' && *line == '\t')))
                break;
            if (quoted && line[0] == '"' && line[1] != '"')
                quoted = false;
            else
                *to++ = *(line += quoted && *line == '"');
        }
        more = *line++ != '\0';
        *to = '\0';
        g_ptr_array_add(cells, g_strstrip(cell));
        filled = *cell ? cells->len : filled;
    }
    g_ptr_array_set_size(cells, (gint)filled);
}

int text_column(const GPtrArray *cells, const char *const *names)
{
    for (; *names != NULL; names++)
        for (guint i = 0; i < cells->len; i++)
            if (g_ascii_strcasecmp(cells->pdata[i], *names) == 0)
                return (int)i;
    return -1;
}
