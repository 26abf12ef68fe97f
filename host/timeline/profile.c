/* SPDX-License-Identifier: Apache-2.0 */
/* Reads a kernel profile, and finds what it names in an image. */
#include "host/timeline/profile.h"

#include "extract/layout.h"
#include "host/error.h"
#include "host/nearest.h"
#include "host/text.h"
#include "host/timeline/profiles.h"

#define GROUP "kernel"
#define MAX_FILE_BYTES ((size_t)1 << 20)
#define POINTER_BYTES 4U
#define MAX_NAME_BYTES 64U

static const char *const KEYS[] = {
    "name",     "symbols",        "current",      "adopts_main", "task",  "pools", "task_name",
    "priority", "priority_shift", "urgent",       "created",     "state", "ready", "unsettled",
    "mutex",    "mutex_after",    "mutex_inside", "handlers",    "idle",  NULL};

static const struct {
    const char *name, *text;
} BUILT_IN[] = {PROFILES};

typedef struct {
    GKeyFile *file;
    image *img;
    kernel *k;
    const char *task; /* The type, or "". */
} resolver;

/* "" if it is not there. The caller frees it. */
static char *value_of(GKeyFile *file, const char *key)
{
    char *value = g_key_file_get_value(file, GROUP, key, NULL);
    return value != NULL ? g_strstrip(value) : g_strdup("");
}

static char **list_of(GKeyFile *file, const char *key)
{
    g_autofree char *value = value_of(file, key);
    char **items = g_strsplit(value, ",", -1);
    for (char **item = items; *item != NULL; item++)
        g_strstrip(*item);
    return items;
}

static bool refuse(GError **error, const char *key, const char *value, const char *reason)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s = %s: %s", key, value, reason);
    return false;
}

static GKeyFile *parse(const char *text, GError **error)
{
    g_autoptr(GKeyFile) typed = g_key_file_new();
    g_autofree char *whole = g_strconcat("[" GROUP "]\n", text, NULL);
    if (!g_key_file_load_from_data(typed, whole, (gsize)-1, G_KEY_FILE_NONE, error))
        return NULL;
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_auto(GStrv) keys = g_key_file_get_keys(typed, GROUP, NULL, NULL);
    for (char **key = keys; *key != NULL; key++) {
        g_autofree char *lower = g_ascii_strdown(*key, -1);
        g_autofree char *value = value_of(typed, *key);
        const char *meant = nearest_name(lower, KEYS);
        if (!g_strv_contains(KEYS, lower)) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "no key is called '%s'%s%s%s",
                        *key, meant ? ": did you mean '" : "", meant ? meant : "",
                        meant ? "'?" : "");
            return NULL;
        }
        value[strcspn(value, "#")] = '\0';
        g_key_file_set_value(file, GROUP, lower, g_strdelimit(value, "\"'", ' '));
    }
    return g_steal_pointer(&file);
}

static bool has_symbols(GKeyFile *file, const image *img)
{
    g_auto(GStrv) symbols = list_of(file, "symbols");
    uint32_t address = 0;
    for (char **symbol = symbols; *symbol != NULL; symbol++)
        if (!image_symbol(img, *symbol, &address, NULL))
            return false;
    return true;
}

static bool read_switch(const resolver *r, const char *key, const char *off, const char *on,
                        uint32_t *flag, GError **error)
{
    g_autofree char *value = value_of(r->file, key);
    g_autofree char *reason = g_strdup_printf("write %s or %s", off, on);
    *flag = g_ascii_strcasecmp(value, on) == 0;
    return *flag || *value == '\0' || g_ascii_strcasecmp(value, off) == 0 ||
           refuse(error, key, value, reason);
}

static bool read_current(const resolver *r, GError **error)
{
    g_autofree char *value = value_of(r->file, "current");
    g_autofree char *symbol = g_strndup(value, strcspn(value, ".["));
    const char *path = value + strlen(symbol);
    if (!image_symbol(r->img, symbol, &r->k->current, NULL))
        return refuse(error, "current", value,
                      *value != '\0' ? "the image has no such variable"
                                     : "a profile must name the pointer to the running task");
    if (*path == '\0')
        return true;
    g_autoptr(layout) l = layout_find(r->img, symbol, path + (*path == '.'), error);
    if (l != NULL)
        r->k->current += l->offset_bytes;
    return l != NULL;
}

/* The first of a key's members that the task structure has. Else `*reason` says why not. */
static layout *find_member(const resolver *r, const char *key, char **reason)
{
    g_auto(GStrv) paths = list_of(r->file, key);
    g_autoptr(GError) fault = NULL;
    for (char **path = paths; *path != NULL && *r->task != '\0'; path++) {
        g_clear_error(&fault);
        layout *l = layout_find(r->img, r->task, *path, &fault);
        if (l != NULL && l->field_count > 0)
            return l;
        layout_free(l);
    }
    if (reason != NULL)
        *reason = fault != NULL ? g_strdup(fault->message)
                                : g_strdup_printf("the profile gives no '%s'",
                                                  *r->task != '\0' ? key : "task");
    return NULL;
}

/* VALUE, VALUE/MASK, or a variable that the value points into. */
static bool read_test(const resolver *r, const char *key, kernel_test *test, GError **error)
{
    g_autofree char *value = value_of(r->file, key);
    uint32_t size_bytes = 0;
    if (*value == '\0')
        return true;
    if (image_symbol(r->img, value, &test->first, &size_bytes)) {
        test->mask = UINT32_MAX;
        test->last = test->first + MAX(size_bytes, 1) - 1;
        return true;
    }
    char *end = NULL;
    test->first = test->last = (uint32_t)g_ascii_strtoull(value, &end, 0);
    test->mask = *end == '/' ? (uint32_t)g_ascii_strtoull(end + 1, &end, 0) : UINT32_MAX;
    return (*end == '\0' && test->mask != 0) ||
           refuse(error, key, value, "write a number, NUMBER/MASK or a variable of the image");
}

/* Without the member that the profile counts on, cleared memory could pass for a ready task, and a
 * new task for the one that had its structure before. */
static void refuse_members(kernel *k, const char *created)
{
    k->task_name.size_bytes = k->priority.size_bytes = k->state.size_bytes = 0;
    g_free(k->no_jobs);
    g_free(k->no_priority);
    k->no_jobs =
        g_strdup_printf("the task structure has no pointer %s, which shows a creation", created);
    k->no_priority = g_strdup(k->no_jobs);
}

static void read_created(const resolver *r)
{
    g_autofree char *value = value_of(r->file, "created");
    g_auto(GStrv) sides = g_strsplit(*value != '\0' ? value : " ", "->", 2);
    g_autoptr(layout) pointer = layout_find(r->img, r->task, g_strstrip(sides[0]), NULL);
    g_autoptr(layout) target =
        layout_find(r->img, r->task, sides[1] != NULL ? g_strstrip(sides[1]) : "", NULL);
    if (*value == '\0')
        return;
    if (pointer == NULL || target == NULL || pointer->size_bytes != POINTER_BYTES) {
        refuse_members(r->k, sides[0]);
        return;
    }
    r->k->created = (kernel_member){pointer->offset_bytes, POINTER_BYTES};
    r->k->created_target = target->offset_bytes;
}

static void read_members(const resolver *r)
{
    kernel *k = r->k;
    g_autoptr(layout) name = find_member(r, "task_name", NULL);
    if (name != NULL) {
        k->task_name = (kernel_member){name->offset_bytes, MIN(name->size_bytes, MAX_NAME_BYTES)};
        k->name_form = name->fields->dimension_count > 0     ? KERNEL_NAME_ARRAY
                       : name->fields->kind == VALUE_POINTER ? KERNEL_NAME_POINTER
                                                             : KERNEL_NAME_PACKED;
    }
    g_autoptr(layout) priority = find_member(r, "priority", &k->no_priority);
    if (priority != NULL && priority->size_bytes <= sizeof(uint64_t)) {
        k->priority = (kernel_member){priority->offset_bytes, priority->size_bytes};
        k->priority_signed = priority->fields->is_signed;
    }
    g_autoptr(layout) state = find_member(r, "state", &k->no_jobs);
    if (state != NULL && k->ready.mask == 0)
        k->no_jobs = g_strdup("the profile gives no 'ready'");
    else if (state != NULL && state->size_bytes <= POINTER_BYTES)
        k->state = (kernel_member){state->offset_bytes, state->size_bytes};
    if (state != NULL)
        read_created(r);
    const char *unseen = "its structure is in no variable or pool that the profile covers";
    k->no_jobs = k->no_jobs != NULL ? k->no_jobs : g_strdup(unseen);
    k->no_priority = k->no_priority != NULL ? k->no_priority : g_strdup(unseen);
}

static void add_place(kernel *k, kernel_place_kind kind, uint32_t first, uint32_t last)
{
    kernel_place place = {kind, first, last};
    g_array_append_val(k->places, place);
}

/* A pool is a variable, or FIRST..END, the heap, which counts only if the image has malloc. */
static void read_storage(const resolver *r)
{
    g_auto(GStrv) types = list_of(r->file, "task");
    for (char **type = types; *type != NULL; type++) {
        g_autoptr(GArray) found = layout_instances(r->img, *type, NULL);
        for (guint i = 0; found != NULL && i < found->len; i++) {
            uint32_t address = g_array_index(found, layout_instance, i).address;
            add_place(r->k, KERNEL_TASK, address, address);
        }
    }
    g_auto(GStrv) pools = list_of(r->file, "pools");
    for (char **pool = pools; *pool != NULL; pool++) {
        g_auto(GStrv) ends = g_strsplit(*pool, "..", 2);
        uint32_t first = 0;
        uint32_t size_bytes = 0;
        uint32_t end = 0;
        if (ends[0] == NULL || !image_symbol(r->img, ends[0], &first, &size_bytes))
            continue;
        if (ends[1] == NULL)
            end = first + size_bytes;
        else if (!image_symbol(r->img, "malloc", &end, NULL) ||
                 !image_symbol(r->img, ends[1], &end, NULL))
            continue;
        if (end > first)
            add_place(r->k, KERNEL_POOL, first, end - 1);
    }
}

static void add_exits(const resolver *r, uint32_t entry)
{
    const code *c = code_of(r->img, NULL);
    uint32_t function = code_function_at(c, entry);
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++)
        if (t->function == function && t->kind != TRANSFER_CALL &&
            (t->kind == TRANSFER_RETURN ||
             (t->target != CODE_NONE && code_function_at(c, t->target) != function)))
            add_place(r->k, KERNEL_MUTEX_EXIT, t->last, t->last);
}

/* Where an inlined copy begins is not exact: compilers move it above the branch that guards it.
 * Waits for a mutex and the ends of jobs would be taken for each other. */
static void refuse_jobs(kernel *k, const char *function)
{
    k->state.size_bytes = 0;
    g_free(k->no_jobs);
    k->no_jobs = g_strdup_printf(
        "%s was inlined, which hides waits for a mutex: build the kernel without -flto", function);
}

/* Takes clones too. A function that the image lacks never runs. Returns whether
 * the profile names any. */
static bool read_functions(const resolver *r, const char *key, kernel_place_kind kind,
                           bool with_exits)
{
    g_auto(GStrv) names = list_of(r->file, key);
    for (char **name = names; *name != NULL; name++) {
        g_autoptr(GPtrArray) objects =
            selector_resolve(r->img, (const char *const[]){*name, NULL}, NULL);
        for (guint i = 0; objects != NULL && i < objects->len; i++) {
            const object *o = objects->pdata[i];
            if (o->kind == OBJECT_FUNCTION)
                add_place(r->k, kind, o->address, o->address);
            if (o->kind == OBJECT_FUNCTION && with_exits)
                add_exits(r, o->address);
            else if (o->kind == OBJECT_INLINED && kind == KERNEL_MUTEX_ENTRY)
                refuse_jobs(r->k, *name);
        }
    }
    return names[0] != NULL;
}

static kernel *resolve(GKeyFile *file, image *img, GError **error)
{
    g_autoptr(kernel) k = kernel_new();
    g_auto(GStrv) types = list_of(file, "task");
    g_autofree char *shift = value_of(file, "priority_shift");
    resolver r = {file, img, k, types[0] != NULL ? types[0] : ""};
    k->name = value_of(file, "name");
    k->idle = value_of(file, "idle");
    uint64_t shift_bits = 0;
    if (!read_current(&r, error) ||
        !read_switch(&r, "adopts_main", "no", "yes", &k->adopts_main, error) ||
        !read_switch(&r, "urgent", "high", "low", &k->low_is_urgent, error) ||
        !read_test(&r, "ready", &k->ready, error) ||
        !read_test(&r, "unsettled", &k->unsettled, error) ||
        !read_test(&r, "mutex", &k->mutex, error) ||
        (*shift != '\0' && !g_ascii_string_to_unsigned(shift, 10, 0, 31, &shift_bits, error)))
        return NULL;
    k->priority_shift = (uint32_t)shift_bits;
    read_members(&r);
    if (k->task_name.size_bytes + k->priority.size_bytes + k->state.size_bytes > 0)
        read_storage(&r);
    read_functions(&r, "handlers", KERNEL_HANDLER, false);
    bool after = read_functions(&r, "mutex_after", KERNEL_MUTEX_ENTRY, false);
    bool inside = read_functions(&r, "mutex_inside", KERNEL_MUTEX_ENTRY, true);
    if (!after && !inside && k->mutex.mask == 0)
        k->no_mutex = g_strdup("the profile has no key for mutexes");
    return g_steal_pointer(&k);
}

static bool resolve_built_in(image *img, kernel **found, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(BUILT_IN) && *found == NULL; i++) {
        g_autoptr(GKeyFile) file = parse(BUILT_IN[i].text, error);
        if (file == NULL)
            return false;
        /* If it cannot be resolved, calls across a switch are refused as with any other kernel. */
        if (has_symbols(file, img))
            *found = resolve(file, img, NULL);
    }
    return true;
}

static char *text_of(const char *choice, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(BUILT_IN); i++) {
        if (g_ascii_strcasecmp(choice, BUILT_IN[i].name) == 0)
            return g_strdup(BUILT_IN[i].text);
        g_string_append_printf(names, "%s, ", BUILT_IN[i].name);
    }
    if (g_file_test(choice, G_FILE_TEST_EXISTS))
        return text_load(choice, MAX_FILE_BYTES, error);
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "--kernel %s: give a profile's file, or one of %s" PROFILE_NONE, choice,
                names->str);
    return NULL;
}

bool profile_resolve(image *img, const char *choice, kernel **found, GError **error)
{
    static GMutex dwarf; /* An image reads its DWARF on first use. */
    g_autoptr(GMutexLocker) alone = g_mutex_locker_new(&dwarf);
    (void)alone;
    *found = NULL;
    if (choice == NULL)
        return resolve_built_in(img, found, error);
    if (strcmp(choice, PROFILE_NONE) == 0)
        return true;
    g_autofree char *text = text_of(choice, error);
    if (text == NULL)
        return false;
    g_autoptr(GKeyFile) file = parse(text, error);
    *found = file != NULL ? resolve(file, img, error) : NULL;
    if (*found == NULL) {
        g_prefix_error(error, "%s: ", choice);
    } else if (*(*found)->name == '\0') {
        g_free((*found)->name);
        (*found)->name = g_path_get_basename(choice);
    }
    return *found != NULL;
}
