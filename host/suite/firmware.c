/* SPDX-License-Identifier: Apache-2.0 */
/* A built image, with what a sweep watches in it. */
#include "host/suite/firmware.h"

#include "host/suite/build.h"
#include "host/suite/fault.h"

static GPtrArray *resolve(image *img, const parameter *watch, GError **error)
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    g_strv_builder_add_many(list, MEASURE_SELECTORS, NULL);
    g_auto(GStrv) more = g_strsplit(watch ? parameter_string(watch, 0) : "", ",", -1);
    for (char **selector = more; *selector; selector++)
        if (*g_strstrip(*selector))
            g_strv_builder_add(list, *selector);
    g_auto(GStrv) selectors = g_strv_builder_end(list);
    return selector_resolve(img, (const char *const *)selectors, error);
}

static bool examine(firmware *f, const suite *s, GError **error)
{
    const parameter *watch = suite_sweep_find(f->sweep, "watch");
    unsigned code_line = suite_sweep_find(f->sweep, "code")->line;
    f->objects = resolve(f->img, watch, error);
    if (!f->objects)
        return SUITE_PLACE(error, s, watch ? watch->line : code_line);
    uint32_t address;
    if (f->objects->len <= MEASURE_CODE ||
        !image_symbol(f->img, "benchmarked_code", &address, NULL) ||
        address != ((const object *)f->objects->pdata[MEASURE_CODE])->address ||
        !image_symbol(f->img, "bystander_plan", &f->plan_address, NULL))
        return SUITE_FAULT_AT(error, s, code_line,
                              "the image lacks symbols of the benchmark loop; "
                              "use no flags that strip or merge them");
    return true;
}

firmware *firmware_load(const suite *s, const sweep *w, const char *builds, const char *id,
                        GError **error)
{
    g_autoptr(firmware) f = g_new0(firmware, 1);
    f->sweep = w;
    f->id = g_strdup(id);
    g_autofree char *path = g_build_filename(builds, id, BUILD_IMAGE, NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return NULL;
    /* Traces and messages hold this name, which is the same wherever the folder is. */
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    f->img = image_from_bytes(bytes, BUILD_IMAGE, error);
    return f->img && examine(f, s, error) ? g_steal_pointer(&f) : NULL;
}

void firmware_free(firmware *f)
{
    if (!f)
        return;
    g_clear_pointer(&f->objects, g_ptr_array_unref);
    image_free(f->img);
    g_free(f->id);
    g_free(f);
}
