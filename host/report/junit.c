/* SPDX-License-Identifier: Apache-2.0 */
/* JUnit XML. */
#include "host/report/junit.h"

#include "host/results/draft.h"

struct junit {
    char *name; /* Escaped. */
    GString *cases;
    size_t total, counts[JUNIT_SKIPPED + 1];
};

/* XML 1.0 has no way to write most control characters, not even as references. */
static char *escape(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text != NULL ? text : "", -1);
    g_autoptr(GString) clean = g_string_new(NULL);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        bool banned = (c < ' ' && c != '\n' && c != '\t') || c == 0xfffe || c == 0xffff;
        g_string_append_unichar(clean, banned ? 0xfffd : c);
    }
    return g_markup_escape_text(clean->str, -1);
}

junit *junit_new(const char *suite_name)
{
    junit *j = g_new(junit, 1);
    *j = (junit){.name = escape(suite_name), .cases = g_string_new(NULL)};
    return j;
}

void junit_free(junit *j)
{
    if (j == NULL)
        return;
    g_string_free(j->cases, TRUE);
    g_free(j->name);
    g_free(j);
}

void junit_add(junit *j, const char *name, junit_outcome outcome, const char *message,
               const char *details)
{
    static const char *const tags[] = {
        [JUNIT_FAILED] = "failure", [JUNIT_ERROR] = "error", [JUNIT_SKIPPED] = "skipped"};
    g_autofree char *title = escape(name);
    g_autofree char *line = escape(message);
    g_autofree char *body = escape(details);
    j->total++;
    j->counts[outcome]++;
    g_string_append_printf(j->cases, "    <testcase classname=\"%s\" name=\"%s\">\n", j->name,
                           title);
    if (outcome == JUNIT_PASSED)
        g_string_append_printf(j->cases, "      <system-out>%s\n%s</system-out>\n", line, body);
    else
        g_string_append_printf(j->cases, "      <%s message=\"%s\">%s</%s>\n", tags[outcome], line,
                               body, tags[outcome]);
    g_string_append(j->cases, "    </testcase>\n");
}

bool junit_save(const junit *j, const char *path, GError **error)
{
    g_autofree char *text = g_strdup_printf(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n"
        "%s  </testsuite>\n</testsuites>\n",
        j->name, j->total, j->counts[JUNIT_FAILED], j->counts[JUNIT_ERROR],
        j->counts[JUNIT_SKIPPED], j->cases->str);
    return draft_save(path, text, strlen(text), error);
}
