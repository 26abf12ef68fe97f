/* SPDX-License-Identifier: Apache-2.0 */
/* A built image, with what a sweep watches in it. For one thread at a time. */
#pragma once

#include "extract/selector.h"
#include "host/analysis/rules/syntax.h"
#include "host/suite/suite.h"

typedef struct {
    const sweep *sweep;
    char *id; /* Of its build. */
    image *img;
    GPtrArray *objects;   /* As measure.h orders them. */
    GHashTable *subjects; /* See firmware_series. */
    rule_set *rules;      /* Or NULL. */
    uint32_t plan_address;
} firmware;

/* Loads build `id` from the folder `builds`. A `watch` that matches nothing is an error. */
G_GNUC_WARN_UNUSED_RESULT firmware *
firmware_load(const suite *s, const sweep *w, const char *builds, const char *id, GError **error);
void firmware_free(firmware *f);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(firmware, firmware_free)

/* The series, as size_t, that one of the sweep's subjects matches; never none. */
const GArray *firmware_series(const firmware *f, const char *selector);
