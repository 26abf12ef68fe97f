/* SPDX-License-Identifier: Apache-2.0 */
/* Errors that the system reports. */
#include "host/error.h"

#include <errno.h>

bool host_fail_errno(const char *path, const char *action, GError **error)
{
    int code = errno;
    g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(code), "%s: cannot %s: %s", path,
                action, g_strerror(code));
    return false;
}
