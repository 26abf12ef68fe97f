/* SPDX-License-Identifier: Apache-2.0 */
/* Shrinks an integer program to one with the same maximum. The simplex method takes time that grows
 * with the square of a program's size, and most of a function is sequences and plain branches. */
#pragma once

#include <glib.h>
#include <glpk.h>

/* Shrinks `problem`, which seeks a maximum and has whole coefficients. Its columns keep their
 * numbers, and those that go are fixed at 0. Returns what reduction_values needs. */
GArray *reduction_apply(glp_prob *problem);

/* From the solved `problem`, the first program's solution, by column from 1. To be freed. */
double *reduction_values(glp_prob *problem, const GArray *merges);
