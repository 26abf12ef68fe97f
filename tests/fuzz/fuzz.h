/* SPDX-License-Identifier: Apache-2.0 */
/* What the harnesses share. They run in a folder that seeds.py has filled. */
#pragma once

#include "host/timeline/recording.h"

/* The fuzzer's bytes. The first two are no part of the text: they choose what goes with it. */
typedef struct {
    unsigned fixture; /* A trace or an image. */
    unsigned way;     /* What is done with the result. */
    const uint8_t *bytes;
    size_t size_bytes;
} fuzz_input;

#define FUZZ_PICK(choices, number) ((choices)[(number) % G_N_ELEMENTS(choices)])
#define FUZZ_FORMAT(number)                                                                        \
    FUZZ_PICK(((const char *[]){"table", "csv", "json", "markdown", "tex", "dataref"}), number)

/* clang-format off */
#define FUZZ_PARSERS(X) \
    X(trace) X(suite) X(rules) X(selectors) X(platform) X(points) X(tasks) X(vcd) X(stream) \
    X(container) X(profile) X(annotations) X(claims) X(samples) X(schedule) X(results) \
    X(baseline) X(source) X(image)
/* clang-format on */

#define FUZZ_DECLARE(name) void fuzz_##name(const fuzz_input *in);
FUZZ_PARSERS(FUZZ_DECLARE)

/* Writes the text to a file, and returns `path`. */
const char *fuzz_save(const fuzz_input *in, const char *path);

/* The text up to its first zero byte. The caller owns it. */
char *fuzz_text(const fuzz_input *in);

/* Insists that there is an error just if `done` is false, and clears it. Returns `done`. */
bool fuzz_judge(bool done, GError **error);

/* Runs one of the product's commands, in this process. `words` ends with NULL. */
bool fuzz_command(const char *const *words);
#define FUZZ_COMMAND(...) fuzz_command((const char *const[]){__VA_ARGS__, NULL})

/* The fixtures are traces/0.trace and so on, with their images. Numbers wrap round. */
void fixtures_load(void);
const recording *fixtures_recording(unsigned number);
const char *fixtures_path(unsigned number);
image *fixtures_image(unsigned number);

/* A few bytes that open as that image, so that no run pays to pack and parse it again. The caller
 * owns them. */
GBytes *fixtures_stand_in(unsigned number);

/* One step of an edit script: a form of input that keeps all the structure which it leaves alone.
 */
typedef struct {
    unsigned action;
    unsigned place;
    uint32_t operand;
} edit;

/* Takes the next step off the front of `script`. */
bool edits_next(fuzz_input *script, edit *step);

/* Changes one member or element, at any depth. */
void edits_change_json(json_t *root, const edit *step);

/* A number near `old`, near a power of two, or the operand itself. */
int64_t edits_number(int64_t old, uint32_t operand);
