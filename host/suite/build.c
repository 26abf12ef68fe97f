/* SPDX-License-Identifier: Apache-2.0 */
/* Compiles and links a configuration's image, to the same bytes wherever that is done. */
#include "host/suite/build.h"

#include "host/results/draft.h"
#include "host/suite/bind.h"
#include "host/suite/fault.h"
#include "host/suite/sources.h"

#include <glib/gstdio.h>

#define LOOP_SOURCE "target/bystander_loop.c"
#define DEFAULT_FLAGS "-O2", "-g"
#define RECORDING_FLAG "-g3"

enum {
    ID_DIGITS = 16
};

typedef struct {
    const build *b;
    const suite *s;
    const platform *target;
    const char *place, *scratch;
    const char *target_folder; /* Holds bystander.h. */
    GPtrArray *objects;
    GString *messages;
} builder;

static json_t *to_json(char **words)
{
    json_t *array = json_array();
    for (; *words; words++)
        json_array_append_new(array, json_string(*words));
    return array;
}

static json_t *describe(const build *b)
{
    return json_pack("{so so sI sI sI sb ss*}", "sources", to_json(b->sources), "flags",
                     to_json(b->flags), "keys", (json_int_t)b->key_count, "plan_cells",
                     (json_int_t)b->plan_cells, "stepped_register", (json_int_t)b->stepped_register,
                     "framed_output", b->framed, "platform",
                     suite_sweep_label(b->sweep, "platform"));
}

build *build_new(const sweep *w, uint64_t configuration)
{
    static const char *const source_keys[] = {"code", "sources", "reference"};
    GPtrArray *sources = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(source_keys); i++) {
        const parameter *p = suite_sweep_find(w, source_keys[i]);
        if (p)
            sources_split(parameter_string(p, schedule_index(w, p, configuration)), sources);
    }
    g_ptr_array_add(sources, NULL);
    const parameter *flags = suite_sweep_find(w, "flags");

    build *b = g_new0(build, 1);
    b->sources = (char **)g_ptr_array_free(sources, FALSE);
    b->flags = sources_split_flags(
        flags ? parameter_string(flags, schedule_index(w, flags, configuration)) : "", NULL);
    b->header = bind_header(w, configuration);
    b->key_count = bind_key_count(w);
    b->plan_cells = bind_plan_cells(w);
    b->stepped_register = bind_stepped_register(w);
    b->framed = w->framed;
    b->sweep = w;

    json_auto_t *description = describe(b);
    json_object_set_new(description, "header", json_string(b->header));
    g_autofree char *text = json_dumps(description, JSON_COMPACT);
    b->id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    b->id[ID_DIGITS] = '\0';
    return b;
}

void build_free(build *b)
{
    if (!b)
        return;
    g_free(b->id);
    g_free(b->header);
    g_strfreev(b->sources);
    g_strfreev(b->flags);
    g_free(b);
}

/* Runs the compiler, through no shell, and returns what it printed. */
static char *run_compiler(const char *folder, char **words, GError **error)
{
    g_autofree char *out = NULL, *err = NULL;
    g_autoptr(GError) fault = NULL;
    /* The compiler would record PWD, which may name the folder through a link. */
    g_auto(GStrv) variables = g_environ_unsetenv(g_get_environ(), "PWD");
    int status;
    if (!g_spawn_sync(folder, words, variables, G_SPAWN_SEARCH_PATH, NULL, NULL, &out, &err,
                      &status, &fault)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "cannot run the compiler: %s; 'bystander doctor' says what to install",
                    fault->message);
        return NULL;
    }
    if (status != 0) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "%s failed:\n%s%s", words[0], out,
                    g_strchomp(err));
        return NULL;
    }
    return g_strconcat(out, err, NULL);
}

char *build_compiler_version(const platform *p, GError **error)
{
    if (!p->compiler || !p->linker_script) {
        (void)SUITE_FAULT(error,
                          "platform %s cannot build suites; give it a compiler and a "
                          "linker_script",
                          p->name);
        return NULL;
    }
    g_autofree char *text = run_compiler(NULL, (char *[]){p->compiler, "--version", NULL}, error);
    return text ? g_utf8_make_valid(text, (gssize)strcspn(text, "\n")) : NULL;
}

G_GNUC_PRINTF(2, 3) static void add_word(GStrvBuilder *words, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *word = g_strdup_vprintf(format, values);
    va_end(values);
    g_strv_builder_add(words, word);
}

static GStrvBuilder *start_command(const builder *r)
{
    GStrvBuilder *words = g_strv_builder_new();
    g_strv_builder_add(words, r->target->compiler);
    g_strv_builder_addv(words, (const char **)r->target->flags);
    g_strv_builder_add_many(words, DEFAULT_FLAGS, "-ffunction-sections", NULL);
    /* No folder of this machine gets into the image. Later maps take precedence. GCC 12 hands
     * only the debug maps to the assembler. */
    static const char *const maps[] = {"macro", "debug"};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++) {
        add_word(words, "-f%s-prefix-map=%s=.", maps[i], r->s->folder);
        add_word(words, "-f%s-prefix-map=%s=bystander", maps[i], r->target_folder);
        add_word(words, "-f%s-prefix-map=%s=build", maps[i], r->place);
        if (r->scratch)
            add_word(words, "-f%s-prefix-map=%s=scratch", maps[i], r->scratch);
    }
    add_word(words, "-I%s", r->target_folder);
    return words;
}

static bool finish_command(builder *r, GStrvBuilder *words, const char *output, GError **error)
{
    g_strv_builder_add_many(words, "-o", output, NULL);
    g_auto(GStrv) command = g_strv_builder_end(words);
    g_autofree char *printed = run_compiler(r->s->folder, command, error);
    if (printed)
        g_string_append(r->messages, printed);
    return printed != NULL;
}

static bool compile(builder *r, GStrvBuilder *words, const char *source, GError **error)
{
    char *output = g_strdup_printf("%s/%u.o", r->place, r->objects->len);
    add_word(words, "-frandom-seed=%u", r->objects->len);
    g_ptr_array_add(r->objects, output);
    g_strv_builder_add_many(words, "-c", source, NULL);
    return finish_command(r, words, output, error);
}

/* The loop and start-up are the same code under any of the user's flags, ISA and ABI aside. */
static bool compile_support(builder *r, const char *source, GError **error)
{
    g_autoptr(GStrvBuilder) words = start_command(r);
    for (char **flag = r->b->flags; *flag; flag++)
        if (g_str_has_prefix(*flag, "-march=") || g_str_has_prefix(*flag, "-mabi="))
            g_strv_builder_add(words, *flag);
    add_word(words, "-DBYSTANDER_KEYS=%zu", r->b->key_count);
    add_word(words, "-DBYSTANDER_PLAN_CELLS=%zu", r->b->plan_cells);
    if (r->b->stepped_register)
        add_word(words, "-DBYSTANDER_STEPPED_REGISTER=%#x", r->b->stepped_register);
    if (r->b->framed)
        g_strv_builder_add(words, "-DBYSTANDER_FRAMED");
    return compile(r, words, source, error);
}

/* Lines and wide values need them. Units share these records, so one of the support's, which the
 * linker may discard with its unit, must not stand for the user's. */
static void record_macros(const builder *r, GStrvBuilder *words)
{
    g_autofree char *compiler = g_path_get_basename(r->target->compiler);
    g_strv_builder_add_many(words, RECORDING_FLAG,
                            strstr(compiler, "clang") ? "-fdebug-macro" : NULL, NULL);
}

static bool compile_all(builder *r, const char *loop, GError **error)
{
    for (char **source = r->target->start_up; *source; source++)
        if (!compile_support(r, *source, error))
            return false;
    if (!compile_support(r, loop, error))
        return false;
    for (char **source = r->b->sources; *source; source++) {
        g_autoptr(GStrvBuilder) words = start_command(r);
        record_macros(r, words);
        add_word(words, "-I%s", r->place);
        if (r->scratch)
            add_word(words, "-I%s", r->scratch);
        g_strv_builder_addv(words, (const char **)r->b->flags);
        if (!compile(r, words, *source, error))
            return false;
    }
    return true;
}

static bool link_image(builder *r, GError **error)
{
    g_autoptr(GStrvBuilder) words = start_command(r);
    g_strv_builder_add_many(words, "-Wl,--gc-sections", "-frandom-seed=link", NULL);
    for (size_t i = 0; i < r->objects->len; i++)
        g_strv_builder_add(words, r->objects->pdata[i]);
    g_strv_builder_addv(words, (const char **)r->b->flags);
    add_word(words, "-T%s", r->target->linker_script);
    g_autofree char *output = g_build_filename(r->place, BUILD_IMAGE, NULL);
    if (finish_command(r, words, output, error))
        return true;
    if (error != NULL && g_regex_match_simple("(definition of|duplicate symbol:) \\W?main\\b",
                                              (*error)->message, 0, 0)) {
        g_autoptr(GError) fault = g_steal_pointer(error);
        g_set_error(
            error, fault->domain, fault->code,
            "%s\nthe suite's loop is main: rename yours with flags+=-Dmain=program_main, and "
            "call that from benchmarked_code",
            fault->message);
    }
    return false;
}

bool build_run(const build *b, const suite *s, const char *scratch, const char *place,
               GString *messages, GError **error)
{
    g_autofree char *loop = platform_data_path(LOOP_SOURCE, error);
    if (!loop)
        return false;
    if (g_mkdir(place, 0777) != 0)
        return host_fail_errno(place, "make the folder", error);
    g_autofree char *header = g_build_filename(place, "bystander_parameters.h", NULL);
    g_autofree char *record = g_build_filename(place, "build.json", NULL);
    json_auto_t *description = describe(b);
    json_object_set_new(description, "default_flags",
                        to_json((char *[]){DEFAULT_FLAGS, RECORDING_FLAG, NULL}));

    g_autofree char *target_folder = g_path_get_dirname(loop);
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func(g_free);
    builder r = {b, s, b->sweep->target, place, scratch, target_folder, objects, messages};
    bool built = draft_save(header, b->header, strlen(b->header), error) &&
                 draft_save_json(record, description, error) && compile_all(&r, loop, error) &&
                 link_image(&r, error);
    for (size_t i = 0; i < objects->len; i++)
        remove(objects->pdata[i]);
    return built;
}
