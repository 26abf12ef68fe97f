/* SPDX-License-Identifier: Apache-2.0 */
/* A platform's lifetime, and the choices that users make for a run. */
#include "host/platform/platform.h"

#include "host/error.h"
#include "host/platform/values.h"

platform *platform_copy(const platform *p)
{
    platform *copy = g_memdup2(p, sizeof *p);
    copy->name = g_strdup(p->name);
    copy->isa = g_strdup(p->isa);
    copy->compiler = g_strdup(p->compiler);
    copy->varying_setting = g_strdup(p->varying_setting);
    copy->flags = g_strdupv(p->flags);
    copy->linker_script = g_strdup(p->linker_script);
    copy->start_up = g_strdupv(p->start_up);
    copy->signals = g_strdupv(p->signals);
    copy->ram = g_array_copy(p->ram);
    copy->settings = g_array_copy(p->settings);
    for (guint i = 0; i < copy->settings->len; i++) {
        platform_setting *setting = &g_array_index(copy->settings, platform_setting, i);
        setting->name = g_strdup(setting->name);
        setting->description = g_strdup(setting->description);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(p->simulators); i++)
        copy->simulators[i] = g_strdup(p->simulators[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(p->commands); i++)
        copy->commands[i] = g_strdupv(p->commands[i]);
    copy->folder = g_strdup(p->folder);
    copy->port = g_strdup(p->port);
    return copy;
}

void platform_free(platform *p)
{
    if (!p)
        return;
    g_free(p->name);
    g_free(p->isa);
    g_free(p->compiler);
    g_free(p->varying_setting);
    g_strfreev(p->flags);
    g_free(p->linker_script);
    g_strfreev(p->start_up);
    g_strfreev(p->signals);
    g_array_unref(p->ram);
    for (guint i = 0; i < p->settings->len; i++) {
        g_free(g_array_index(p->settings, platform_setting, i).name);
        g_free(g_array_index(p->settings, platform_setting, i).description);
    }
    g_array_unref(p->settings);
    for (size_t i = 0; i < G_N_ELEMENTS(p->simulators); i++)
        g_free(p->simulators[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(p->commands); i++)
        g_strfreev(p->commands[i]);
    g_free(p->folder);
    g_free(p->port);
    g_free(p);
}

bool platform_choose_sim(platform *p, const char *name, GError **error)
{
    int sim = 0;
    if (!name)
        return true;
    if (!values_word(name, VALUES_SIMS, &sim, error)) {
        g_prefix_error(error, "unknown simulator: ");
        return false;
    }
    if (!p->simulators[sim]) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "platform %s has no %s simulator",
                    p->name, VALUES_SIMS[sim]);
        return false;
    }
    p->sim = (platform_sim)sim;
    return true;
}

bool platform_choose_port(platform *p, const char *name, GError **error)
{
    if (name && p->baud == 0) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "platform %s describes no board; give --port a --platform that does, such as "
                    "ulx3s, or add a line 'baud = ...' to its file",
                    p->name);
        return false;
    }
    g_free(p->port);
    p->port = g_strdup(name);
    return true;
}

bool platform_choose_tap(platform *p, const char *name, GError **error)
{
    int tap = 0;
    if (!name)
        return true;
    if (!values_word(name, FILTER_TAP_NAMES, &tap, error)) {
        g_prefix_error(error, "unknown tap: ");
        return false;
    }
    if (!p->has_tap[tap]) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "platform %s has no %s tap; use its %s tap", p->name, FILTER_TAP_NAMES[tap],
                    FILTER_TAP_NAMES[p->tap]);
        return false;
    }
    p->tap = (filter_tap)tap;
    return true;
}

const platform_setting *platform_find_setting(const platform *p, const char *name)
{
    for (guint i = 0; i < p->settings->len; i++) {
        const platform_setting *setting = &g_array_index(p->settings, platform_setting, i);
        if (g_ascii_strcasecmp(setting->name, name) == 0)
            return setting;
    }
    return NULL;
}

uint32_t platform_first_cycle(const platform *p)
{
    const platform_setting *first = platform_find_setting(p, PLATFORM_FIRST_CYCLE);
    return first ? first->value : 0;
}

bool platform_set(platform *p, const char *key, const char *value, GError **error)
{
    guint count = p->settings->len;
    g_autofree const char **names = g_new0(const char *, count + 2);
    for (guint i = 0; i < count; i++)
        names[i] = g_array_index(p->settings, platform_setting, i).name;
    names[count] = "trap_vector";

    int index = 0;
    if (!values_word(key, names, &index, error)) {
        g_prefix_error(error, "unknown setting of platform %s: ", p->name);
        return false;
    }
    bool valid = false;
    if ((guint)index == count) {
        valid = values_number(value, 0, UINT32_MAX, &p->trap_vector, error);
        p->has_trap_vector |= valid;
    } else {
        platform_setting *setting = &g_array_index(p->settings, platform_setting, index);
        valid = values_setting(value, setting, &setting->value, error);
    }
    if (!valid)
        g_prefix_error(error, "setting %s: ", names[index]);
    return valid;
}

bool platform_apply(platform *p, const char *assignment, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);
    if (g_strv_length(parts) != 2) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "a setting is typed as KEY=VALUE, not '%s'", assignment);
        return false;
    }
    return platform_set(p, g_strstrip(parts[0]), g_strstrip(parts[1]), error);
}

char *platform_data_path(const char *relative, GError **error)
{
    g_autofree char *executable = g_file_read_link("/proc/self/exe", error);
    if (!executable)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(executable);
    g_autofree char *data = g_build_filename(folder, "lib", "bystander", NULL);
    if (!g_file_test(data, G_FILE_TEST_IS_DIR)) {
        g_free(data);
        data = g_canonicalize_filename("../lib/bystander", folder);
    }
    g_autofree char *path = g_build_filename(data, relative, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "%s is missing; build or install Bystander whole (./bootstrap build)", path);
        return NULL;
    }
    return g_steal_pointer(&path);
}

bool platform_timing_is_fixed(const platform *p, const char **setting)
{
    if (!p->varying_setting)
        return p->fixed_timing;
    const platform_setting *found = platform_find_setting(p, p->varying_setting);
    if (found && found->value == 0)
        return true;
    *setting = p->varying_setting;
    return false;
}
