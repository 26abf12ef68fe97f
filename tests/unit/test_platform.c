/* SPDX-License-Identifier: Apache-2.0 */
/* Platform files and settings. */
#include "host/error.h"
#include "host/platform/platform.h"

#include <glib/gstdio.h>
#include <string.h>

#define HEAD "isa = rv32i\nclock = 1MHz\ntaps = retire\n"

static char *canonical(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("platform-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "b.platform", NULL);
    g_assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(platform) p = platform_load(path, &error);
    g_assert_cmpint(g_remove(path) + g_rmdir(folder), ==, 0);
    g_assert_no_error(error);
    return platform_to_text(p);
}

static void assert_refused(const GError *error, const char *pattern)
{
    g_assert_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT);
    if (!g_pattern_match_simple(pattern, error->message))
        g_error("'%s' does not match '%s'", error->message, pattern);
}

static void test_reference(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(platform) p = platform_load(NULL, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(p->clock_hz, ==, 50000000);
    g_assert_cmpint(p->tap, ==, FILTER_TAP_BUS);

    g_autoptr(platform) copy = platform_copy(p);
    g_assert_true(platform_apply(copy, " Wait_States = 0x10 ", NULL));
    g_assert_true(platform_apply(copy, "cache=ON", NULL));
    g_assert_true(platform_apply(copy, "trap_vector=0x80000100", NULL));
    g_assert_true(platform_choose_tap(copy, "retire", NULL));
    g_assert_cmpuint(platform_find_setting(p, "cache")->value, ==, 0);

    g_autofree char *text = platform_to_text(copy);
    g_assert_null(strstr(text, "lib/bystander"));
    g_autoptr(platform) stored = platform_from_text(text, "trace", &error);
    g_assert_no_error(error);
    g_assert_cmpuint(platform_find_setting(stored, "wait_states")->value, ==, 16);
    g_assert_cmpuint(platform_find_setting(stored, "cache")->value, ==, 1);
    g_assert_cmpuint(stored->trap_vector, ==, 0x80000100);
    g_assert_cmpint(stored->tap, ==, FILTER_TAP_RETIRE);
    g_autofree char *again = platform_to_text(stored);
    g_assert_cmpstr(again, ==, text);
}

static void test_as_people_save_it(void)
{
    static const char *const texts[] = {
        "\xEF\xBB\xBFisa=rv32i\r\nclock=12.5MHz\r\ntaps=retire,bus\r\nprefetch_words=1\r\n",
        "; caf\xE9\r\r ISA\t=\tRV32I\rClock = 12500 kHz # x\rTAPS = Retire Bus\rprefetch_words: 1",
        "prefetch_words = 0x1\nram\u00A0=\ntaps = retire; bus\nclock = \"12500000\"\nisa = "
        "'rv32i'\n\n",
    };
    g_autofree char *clean =
        canonical("isa = rv32i\nclock = 12500000Hz\ntaps = retire, bus\nprefetch_words = 1\n");
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *text = canonical(texts[i]);
        g_assert_cmpstr(text, ==, clean);
    }
}

static void test_flags_survive_storage(void)
{
    g_autofree char *text = canonical(HEAD "flags = '-DA=a #b' \"-DB=it's\" '-DC=$(x)' # note\n");
    g_autoptr(platform) p = platform_from_text(text, "trace", NULL);
    const char *const expected[] = {"-DA=a #b", "-DB=it's", "-DC=$(x)", NULL};
    g_assert_cmpstrv(p->flags, expected);
}

/* Each text of up to four of the characters that the syntax gives a meaning. */
static void test_any_text_survives_storage(void)
{
    static const char marks[] = "a #'\"\\";
    g_autoptr(platform) p = platform_from_text(HEAD "flags = a\n", "typed", NULL);
    for (size_t number = 1; number < 1555; number++) {
        char value[5] = "";
        for (size_t rest = number, i = 0; rest > 0; rest = (rest - 1) / strlen(marks))
            value[i++] = marks[(rest - 1) % strlen(marks)];
        g_free(p->name);
        g_free(p->flags[0]);
        p->name = g_strdup(value);
        p->flags[0] = g_strdup(value);
        g_autofree char *text = platform_to_text(p);
        g_autoptr(GError) error = NULL;
        g_autoptr(platform) stored = platform_from_text(text, value, &error);
        g_assert_no_error(error);
        g_assert_cmpstr(stored->name, ==, value);
        g_assert_cmpstrv(stored->flags, p->flags);
    }
}

static void test_bad_files(void)
{
    static const char *const cases[][2] = {
        {"", "b: isa is missing*"},
        {HEAD "clok = 1\n", "b:4: unknown key*did you mean 'clock'?"},
        {HEAD "Clock = 2MHz\n", "b:4: Clock is on line 2 already*"},
        {"My board\n" HEAD, "b:1: expected KEY = VALUE*"},
        {"isa = x\nclock = 12,5MHz\ntaps = bus", "b:2: clock: expected a frequency*"},
        {"isa = x\nclock = 1\ntaps = bus", "b: prefetch_words is missing*"},
        {HEAD "ram = 9..1\n", "b:4: ram: expected FIRST..LAST*"},
        {HEAD "flags = 'open\n", "b:4: flags: *"},
        {HEAD "data_cache = on\n", "b:4: data_cache: 'on' is not one of none, write-through*"},
        {HEAD "[board]\n", "b:4: expected [setting NAME]*"},
        {HEAD "[setting a]\nrange = 1..2\n", "b:4: default is missing*"},
        {HEAD "[setting a]\nrange = 1..2\ndefault = 3\n", "b:6: *from 1 to 2*"},
        {HEAD "[setting a]\ndefault = on\n[setting A]\n", "b:6: there is a setting A already"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(platform_from_text(cases[i][0], "b", &error));
        assert_refused(error, cases[i][1]);
    }
}

static void test_bad_settings(void)
{
    static const char *const cases[][2] = {
        {"cache", "*KEY=VALUE*"},
        {"cahce=on", "unknown setting*did you mean 'cache'?"},
        {"cache=maybe", "setting cache: expected on or off*"},
        {"wait_states=-1", "setting wait_states: *from 0 to 255*"},
        {"wait_states=256", "setting wait_states: *from 0 to 255*"},
        {"cache_seed=4294967296", "setting cache_seed: *"},
        {"trap_vector=", "setting trap_vector: *"},
    };
    g_autoptr(platform) p = platform_load("Reference", NULL);
    g_autofree char *before = platform_to_text(p);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(platform_apply(p, cases[i][0], &error));
        assert_refused(error, cases[i][1]);
    }
    g_autofree char *after = platform_to_text(p);
    g_assert_cmpstr(after, ==, before);
}

static void test_files(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(platform_load("refrence", &error));
    assert_refused(error, "*did you mean 'reference'?");
    g_clear_error(&error);

    g_autofree char *folder = g_dir_make_tmp("a board XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "mine.platform", NULL);
    g_assert_true(g_file_set_contents(path, HEAD "linker_script = my map.ld\n", -1, NULL));
    g_autoptr(platform) p = platform_load(path, &error);
    g_assert_no_error(error);
    g_autofree char *script = g_build_filename(folder, "my map.ld", NULL);
    g_assert_cmpstr(p->name, ==, "mine");
    g_assert_cmpstr(p->linker_script, ==, script);
    g_assert_false(platform_choose_tap(p, "bus", &error));
    assert_refused(error, "platform mine has no bus tap*");
    g_clear_error(&error);

    g_assert_true(g_file_set_contents(path, "\xFF\xFEi\0s\0", 6, NULL));
    g_assert_null(platform_load(path, &error));
    assert_refused(error, "*not 'is'*");
    g_assert_cmpint(g_remove(path), ==, 0);
    g_assert_cmpint(g_rmdir(folder), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/platform/reference", test_reference);
    g_test_add_func("/platform/as-people-save-it", test_as_people_save_it);
    g_test_add_func("/platform/flags-survive-storage", test_flags_survive_storage);
    g_test_add_func("/platform/any-text-survives-storage", test_any_text_survives_storage);
    g_test_add_func("/platform/bad-files", test_bad_files);
    g_test_add_func("/platform/bad-settings", test_bad_settings);
    g_test_add_func("/platform/files", test_files);
    return g_test_run();
}
