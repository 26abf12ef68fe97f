/* SPDX-License-Identifier: Apache-2.0 */
/* Prints what extract/ finds in an image, as tab-separated rows, for tests to compare.
 *
 *     extract_dump code ELF                  segments, functions and transfers
 *     extract_dump select ELF SELECTOR...    objects
 *     extract_dump describe ELF              each hexadecimal address on standard input
 */
#include "extract/selector.h"

#include <stdio.h>
#include <string.h>

static bool dump_code(image *img, GError **error)
{
    static const char *const kinds[] = {"branch", "jump",        "indirect", "call",
                                        "return", "trap_return", "trap"};
    const code *c = code_of(img, error);
    if (!c)
        return false;
    size_t count = 0;
    const image_segment *segments = image_segments(img, &count);
    for (size_t i = 0; i < count; i++)
        printf("segment\t%x\t%zx\t%x\n", segments[i].load_address,
               g_bytes_get_size(segments[i].bytes), segments[i].size_bytes);
    for (uint32_t i = 0; i < c->function_count; i++) {
        const code_function *f = &c->functions[i];
        printf("function\t%s\t%d\t%d\t%x", f->name, f->address_taken, f->switches_stack,
               f->falls_in_from);
        for (uint32_t k = 0; k < f->range_count; k++)
            printf("\t%x\t%x", f->ranges[k].first, f->ranges[k].end);
        printf("\n");
    }
    for (uint32_t i = 0; i < c->transfer_count; i++) {
        const code_transfer *t = &c->transfers[i];
        g_assert_nonnull(code_transfer_at(c, t->last));
        printf("transfer\t%s\t%s\t%d\t%x\t%x\t%x\t%x", kinds[t->kind],
               t->function == CODE_NONE ? "" : c->functions[t->function].name, t->conditional,
               t->address, t->last, t->next, t->target);
        for (uint32_t k = 0; k < t->table_count; k++)
            printf("\t%x", t->table[k]);
        printf("\n");
    }
    return true;
}

static bool dump_objects(image *img, const char *const *selectors, GError **error)
{
    g_autoptr(GPtrArray) objects = selector_resolve(img, selectors, error);
    for (uint32_t i = 0; objects && i < objects->len; i++) {
        const object *o = objects->pdata[i];
        uint32_t copies = CODE_NONE;
        selector_inlined_copies(img, o, &copies);
        printf("%s\t%x\t%x\t%x\n", o->name, o->address, o->size_bytes, copies);
    }
    return objects != NULL;
}

static bool dump_places(image *img)
{
    char line[32];
    while (fgets(line, sizeof line, stdin)) {
        g_autofree char *place = image_describe(img, (uint32_t)g_ascii_strtoull(line, NULL, 16));
        puts(place);
    }
    return true;
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, >=, 3);
    g_autoptr(GError) error = NULL;
    g_autoptr(image) img = image_load(argv[2], &error);
    if (img && strcmp(argv[1], "code") == 0)
        dump_code(img, &error);
    else if (img && strcmp(argv[1], "select") == 0)
        dump_objects(img, (const char *const *)argv + 3, &error);
    else if (img)
        dump_places(img);
    if (error)
        g_printerr("%s\n", error->message);
    return error ? 2 : 0;
}
