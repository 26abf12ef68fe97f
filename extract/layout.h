/* SPDX-License-Identifier: Apache-2.0 */
/* The layout of types, and where their instances lie. */
#pragma once

#include "extract/value.h"

typedef struct {
    uint32_t offset_bytes; /* From the start of the outermost type. */
    uint32_t size_bytes;
    value_field *fields; /* Every scalar inside, with offsets from `offset_bytes`. */
    uint32_t field_count;
} layout;

/* `root` is a type ("struct task", "TCB_t"), a variable with static storage ("tasks"), or what one
 * points to ("*current"). `path` is "" for all of it, or leads inside: "name", "link.next",
 * "regs[2]". */
G_GNUC_WARN_UNUSED_RESULT layout *layout_find(image *img, const char *root, const char *path,
                                              GError **error);
void layout_free(layout *l);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(layout, layout_free)

typedef struct {
    char *name; /* "threads[2]", "kernel.idle". */
    uint32_t address;
} layout_instance;

/* Every structure of `root`'s type in static storage, elements and members too, by address. The
 * array owns its layout_instance items. */
G_GNUC_WARN_UNUSED_RESULT GArray *layout_instances(image *img, const char *root, GError **error);
