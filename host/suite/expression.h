/* SPDX-License-Identifier: Apache-2.0 */
/* The formulas of metrics, expectations and conditions. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    double number;    /* NAN for one that there is not. */
    const char *text; /* If not NULL, it is a string of `text_bytes` instead. */
    size_t text_bytes;
} expression_value;

/* Gives the value of `name`, or of `name(subject)` if `subject` is not NULL. */
typedef bool expression_lookup(void *context, const char *name, const char *subject,
                               expression_value *value, GError **error);

/* Looks up every name in the text, whatever the values. The caller adds the place to an error. */
G_GNUC_WARN_UNUSED_RESULT bool expression_evaluate(const char *text, expression_lookup *lookup,
                                                   void *context, double *result, GError **error);
