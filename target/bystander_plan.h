/* SPDX-License-Identifier: Apache-2.0 */
/* The layout of a boot's plan, which the host patches into the image and the loop follows. */
#pragma once

#define BYSTANDER_CELL_BYTES 8

/* Where the host needs output, the console also carries frames: the mark, then NAME:HEX for a
 * buffer or nothing at a configuration's end, then the end character. */
#define BYSTANDER_FRAME_MARK "\036bystander "
#define BYSTANDER_FRAME_END '\037'

/* The plan's cells. One for each key follows, then one for each step, then the strings. */
enum {
    BYSTANDER_CELL_STEPS,   /* How many configurations this boot runs. */
    BYSTANDER_CELL_STEPPED, /* The key that takes each step's value. */
    BYSTANDER_CELL_VALUES,
};

/* Keys into the name space. */
enum {
    BYSTANDER_KEY_LOOPS,
    BYSTANDER_KEY_WARMUP,
    BYSTANDER_KEY_USER,
};
