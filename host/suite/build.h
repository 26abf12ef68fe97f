/* SPDX-License-Identifier: Apache-2.0 */
/* Compiles and links a configuration's image, to the same bytes wherever that is done. */
#pragma once

#include "host/suite/suite.h"

#include <gio/gio.h>

#define BUILD_IMAGE "firmware.elf"

/* All that decides an image's bytes, apart from the sources' text. */
typedef struct {
    char *id; /* A hash of the rest: the same for configurations that share an image. */
    char *header;
    char **sources, **flags;
    size_t key_count, plan_cells;
    uint32_t stepped_register;
    bool framed;
    const sweep *sweep;
} build;

/* The suite must have passed sources_check. */
build *build_new(const sweep *w, uint64_t configuration);
void build_free(build *b);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(build, build_free)

/* The first line of the compiler's --version. Fails if the platform cannot build benchmarks. */
G_GNUC_WARN_UNUSED_RESULT char *build_compiler_version(const platform *p, GError **error);

/* Makes `place`, an absolute path, and in it BUILD_IMAGE and the record of how that was built.
 * `scratch`, unless NULL, is searched for headers.
 * Appends the compiler's warnings to `messages`; its errors are in a HOST_ERROR_TARGET. */
G_GNUC_WARN_UNUSED_RESULT bool build_run(const build *b, const suite *s, const char *scratch,
                                         const char *place, GString *messages, GError **error);
