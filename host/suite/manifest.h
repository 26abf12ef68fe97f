/* SPDX-License-Identifier: Apache-2.0 */
/* Describes a run for its result folder. */
#pragma once

#include "host/suite/suite.h"

/* All of FOLDER_MANIFEST but the images' hash and the shard. Fails if a compiler is missing. */
G_GNUC_WARN_UNUSED_RESULT json_t *manifest_describe(const suite *s, GError **error);
