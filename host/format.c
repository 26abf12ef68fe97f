/* SPDX-License-Identifier: Apache-2.0 */
/* Refuses a later format by its number. */
#include "host/format.h"

#include "host/error.h"
#include "host/version.h"

bool format_check(const char *path, const char *kind, uint64_t version, unsigned latest,
                  GError **error)
{
    if (version == 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is damaged: it has no number of a %s format; write it again", path, kind);
    else if (version > latest)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s has %s format %" G_GUINT64_FORMAT ", and Bystander " BYSTANDER_VERSION
                    " reads formats up to %u: use a later release",
                    path, kind, version, latest);
    return version > 0 && version <= latest;
}
