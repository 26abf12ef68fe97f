/* SPDX-License-Identifier: Apache-2.0 */
/* Compiles events and conditions to the monitors' local tests. */
#pragma once

#include "host/chip/program.h"
#include "host/timeline/kernel.h"

#define CHIP_BIT(name) (1U << WIRE_CHIP_##name)

/* A monitor's A or B. */
typedef struct {
    uint32_t kind; /* A WIRE_CHIP_SOURCE, or 0 for never. */
    uint32_t line; /* A data probe, or an index into `lines`. */
    bool may_trap; /* A trap may lead straight to it. */
} chip_source;

typedef struct {
    uint32_t address;
    uint32_t flags;
    uint32_t raises[2]; /* The monitors whose A, and whose B, it is. */
    uint32_t index;     /* Of its first column, once it is placed. */
} chip_code_probe;

typedef struct {
    uint32_t registers[4]; /* By WIRE_CHIP_DATA_WORD and those after it. */
} chip_data_probe;

struct chip_probes {
    image *img;
    const platform *platform;
    const code *code;
    kernel *kernel; /* NULL if none is followed. */
    bool one_task;  /* The user says that there is no kernel. */
    GArray *code_probes;
    GArray *data_probes;
    GPtrArray *lines; /* Of GBytes: the kind of each set of code events, and its addresses. */
};

/* A scalar of a watched variable. */
typedef struct {
    const object *variable;
    const value_field *field;
    uint32_t element;
} chip_scalar;

/* Sets the reason why something does not fit, and returns false. */
G_GNUC_PRINTF(2, 3) bool chip_refuse(GError **error, const char *format, ...);

/* Any of these functions' entries or exits, or any of these lines' hits. */
G_GNUC_WARN_UNUSED_RESULT bool chip_code_source(chip_probes *p, const GPtrArray *objects,
                                                bool exits, chip_source *source, GError **error);

/* Makes a code source the A (side 0) or the B of a monitor. */
void chip_connect_code(chip_probes *p, chip_source source, unsigned side, unsigned monitor);

/* Gives every code probe its index. */
G_GNUC_WARN_UNUSED_RESULT bool chip_place_code(chip_probes *p, GError **error);

/* Refuses a function that can reach itself by direct calls. */
G_GNUC_WARN_UNUSED_RESULT bool chip_check_not_recursive(const chip_probes *p, const object *o,
                                                        GError **error);

/* `access` is OBJECT_READS, OBJECT_WRITES or both. `b` may be NULL, for all of the object. */
G_GNUC_WARN_UNUSED_RESULT bool chip_access_source(chip_probes *p, const object *o,
                                                  const bind_source *b, unsigned access,
                                                  chip_source *source, GError **error);

G_GNUC_WARN_UNUSED_RESULT bool chip_condition_source(chip_probes *p, const formula *f,
                                                     const GArray *bindings,
                                                     const GPtrArray *objects, chip_source *source,
                                                     GError **error);
