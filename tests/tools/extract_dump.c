/* SPDX-License-Identifier: Apache-2.0 */
/* Prints what extract/ finds in an image, as tab-separated rows, for tests to compare.
 *
 *     extract_dump code ELF                  segments, functions and transfers
 *     extract_dump select ELF SELECTOR...    objects
 *     extract_dump hits ELF SELECTOR...      each one alone: its refusal or "-", and its addresses
 *     extract_dump describe ELF              each hexadecimal address on standard input
 *     extract_dump frames ELF                the same: the frame's size, and its rule
 *     extract_dump values ELF SELECTOR...    each scalar's name, address and initial value
 *     extract_dump layout ELF ROOT PATH      a type's scalars, and its instances
 */
#include "extract/frame.h"
#include "extract/layout.h"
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
        printf("function\t%s\t%d\t%d\t%x", f->name, f->address_taken, code_switches_stack(c, i),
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

static void dump_hits(image *img, char **selectors)
{
    for (; *selectors; selectors++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) objects =
            selector_resolve(img, (const char *[]){*selectors, NULL}, &error);
        const object *o = objects ? objects->pdata[0] : NULL;
        printf("%s\t%s", *selectors, !o ? error->message : o->uncertain ? o->caveat : "-");
        for (uint32_t i = 0; o && i < o->address_count; i++)
            printf("\t%x", o->addresses[i]);
        printf("\n");
    }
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

static void dump_frames(image *img)
{
    char line[32];
    while (fgets(line, sizeof line, stdin)) {
        uint32_t address = (uint32_t)g_ascii_strtoull(line, NULL, 16);
        uint32_t size_bytes = CODE_NONE;
        frame_rule rule = {CODE_NONE, 0};
        frame_size_at(img, address, &size_bytes);
        frame_rule_at(img, address, &rule);
        printf("%d\t%d\t%d\n", (int)size_bytes, (int)rule.base, rule.offset_bytes);
    }
}

static void dump_element(image *img, const object *o, const value_field *f, uint32_t element)
{
    uint32_t offset_bytes = value_element_offset(f, element);
    const object_piece *piece = &o->pieces[o->piece_count - 1];
    while (piece->offset_bytes > offset_bytes)
        piece--;
    uint32_t address = piece->address + offset_bytes - piece->offset_bytes;
    uint8_t bytes[8];
    g_autoptr(GString) text = g_string_new(o->name);
    value_append_path(text, f, element);
    g_string_append_printf(text, "\t%x\t", address);
    if (image_read_initial(img, address, f->size_bytes, bytes))
        value_append(text, f, value_decode(f, bytes, o->big_endian), img);
    puts(text->str);
}

static void dump_values(image *img, const char *const *selectors, GError **error)
{
    g_autoptr(GPtrArray) objects = selector_resolve(img, selectors, error);
    for (uint32_t i = 0; objects && i < objects->len; i++) {
        const object *o = objects->pdata[i];
        for (uint32_t k = 0; k < o->field_count && o->piece_count > 0; k++)
            for (uint32_t n = 0; n < MIN(value_element_count(&o->fields[k]), 1000); n++)
                dump_element(img, o, &o->fields[k], n);
    }
}

static void dump_layout(image *img, const char *root, const char *path, GError **error)
{
    g_autoptr(layout) l = layout_find(img, root, path, error);
    g_autoptr(GArray) instances = l ? layout_instances(img, root, error) : NULL;
    for (uint32_t i = 0; l && i < l->field_count; i++)
        printf("%s%s\t%u\n", path, l->fields[i].path, l->offset_bytes + l->fields[i].offset_bytes);
    for (uint32_t i = 0; instances && i < instances->len; i++)
        printf("%s\t%x\n", g_array_index(instances, layout_instance, i).name,
               g_array_index(instances, layout_instance, i).address);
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
    else if (img && strcmp(argv[1], "hits") == 0)
        dump_hits(img, argv + 3);
    else if (img && strcmp(argv[1], "values") == 0)
        dump_values(img, (const char *const *)argv + 3, &error);
    else if (img && strcmp(argv[1], "layout") == 0 && argc == 5)
        dump_layout(img, argv[3], argv[4], &error);
    else if (img && strcmp(argv[1], "frames") == 0)
        dump_frames(img);
    else if (img)
        dump_places(img);
    if (error)
        g_printerr("%s\n", error->message);
    return error ? 2 : 0;
}
