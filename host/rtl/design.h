/* SPDX-License-Identifier: Apache-2.0 */
/* An observer for a user's own SoC: what they chose, and the ports that follow from it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DESIGN_TOP "bystander_observer"

typedef enum {
    DESIGN_AHB,
    DESIGN_AHB_LITE,
    DESIGN_WISHBONE,
    DESIGN_WISHBONE_PIPELINED,
    DESIGN_AXI_LITE,
} design_bus;

typedef enum {
    DESIGN_RETIRE_NONE,
    DESIGN_RETIRE_PC,
    DESIGN_RETIRE_FULL,
} design_retire;

typedef enum {
    DESIGN_VHDL,
    DESIGN_VHDL_93,
    DESIGN_VERILOG,
} design_language;

/* The words for each value above, ending with NULL. */
extern const char *const DESIGN_BUSES[];
extern const char *const DESIGN_RETIRES[];
extern const char *const DESIGN_LANGUAGES[];

typedef struct {
    design_bus bus;
    design_retire retire;
    design_language language;
    uint32_t points, ranges, buffer_records;
    uint32_t monitors;    /* Only on little-endian AHB-Lite. */
    bool firmware_points; /* A bus slave, even with no monitors. */
    uint32_t outstanding; /* Requests that await their answers, on a bus that queues them. */
    uint32_t cpu_master;  /* On AHB. */
    uint32_t baud;        /* Of the UART; 0 leaves the byte link bare. */
    uint32_t bit_cycles;  /* Of the link's clock, in one of its bits. */
    bool separate_fetch, big_endian;
} design;

typedef struct {
    const char *name; /* An output's ends in "_o". */
    unsigned bits;
    const char *meaning; /* May be NULL. */
    const char *formal;  /* What it drives in the wrapper, if not the port of the same name. */
    unsigned when;
} design_port;

/* The wrapper in rtl/observer/ for the design's bus. */
const char *design_entity(const design *d);

/* The design's ports in order, as design_port. The caller owns the array. */
GArray *design_ports(const design *d);

/* The same for the wrapper, whose byte link a UART hides. */
GArray *design_inner_ports(const design *d);

/* The wrapper's generics, as "NAME => value". The caller owns the array. */
GPtrArray *design_generics(const design *d);

bool design_is_output(const design_port *port);
