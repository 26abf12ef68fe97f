/* SPDX-License-Identifier: Apache-2.0 */
/* The filter and the watched objects as a trace stores them, in JSON. */
#pragma once

#include "extract/selector.h"
#include "host/trace/trace_file.h"

json_t *description_of_filter(const filter *f);
json_t *description_of_objects(const GPtrArray *objects);

/* These return NULL if the value is not of the right form. The caller owns the result. */
filter *description_to_filter(json_t *value);
GPtrArray *description_to_objects(json_t *value);

/* "function", "variable" and so on. */
const char *description_of_kind(object_kind kind);

/* A JSON string for text that need not be UTF-8. */
json_t *description_of_text(const char *text);

/* The place of a name in a list that ends with NULL, or -1. */
int description_index_of(const char *const *names, const char *name);

/* An array of three numbers. */
json_t *description_of_triple(uint32_t a, uint32_t b, uint32_t c);
bool description_to_triple(json_t *value, uint32_t *a, uint32_t *b, uint32_t *c);
