/* SPDX-License-Identifier: Apache-2.0 */
/* The SoC's main RAM. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define RAM_BASE 0x80000000U
#define RAM_BYTES (128U << 20)

/* Maps the RAM, of which only touched pages cost anything, and loads an ELF file's segments at
 * their physical addresses. Ends the process on failure. */
uint32_t *ram_load(const char *path, uint32_t *entry);

/* The bytes at a bus address, or NULL unless all of them are in RAM. */
uint8_t *ram_bytes(uint32_t *ram, uint32_t address, size_t size_bytes);
