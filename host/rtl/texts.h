/* SPDX-License-Identifier: Apache-2.0 */
/* The text of the files that go with an observer. The caller owns each result. */
#pragma once

#include "host/rtl/design.h"

/* The entity DESIGN_TOP, which fixes the generics and has only the ports that apply. */
char *texts_top(const design *d);

/* An instance of it, in the design's language. */
char *texts_instance(const design *d);

/* A platform file, in which what only the user knows is left to fill in. */
char *texts_platform(const design *d);

/* A FuseSoC core file for the observer in the file `name`. */
char *texts_core(const design *d, const char *name);
