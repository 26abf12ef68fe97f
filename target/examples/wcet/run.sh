#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Builds the study in the current folder, and prints each kernel's three figures: for every input
# with the cache off, and then for RUNS random inputs with random replacement.
set -eu
study=$(dirname "$0")
target=${TARGET:-$study/../..}
bystander=${BYSTANDER:-bystander}
kernels=$(sed -n 's/^ *X(\([a-z0-9_]*\),.*/\1/p' "$study/study.h")

# measure NAME RUNS [OPTION...]
# shellcheck disable=SC2086 # The kernels are separate words.
measure() {
    name=$1 runs=$2
    shift 2
    riscv64-unknown-elf-gcc -misa-spec=2.2 -march=rv32imc -mabi=ilp32 -O2 -g3 --specs=picolibc.specs \
        -nostartfiles -I"$target" -T"$target/link.ld" "$target/crt0.S" "$target/console.c" \
        -DRUNS="$runs" "$study"/*.c -o "$name.elf"
    "$bystander" observe "$name.elf" -w $kernels --flow --for 60s -o "$name.trace" --force "$@" >/dev/null
    "$bystander" wcet "$name.trace" $kernels --annotations "$study/study.facts"
}

echo "Cache off, every input:"
measure fixed 0 --set wait_states=1
printf '\nRandom replacement, random inputs:\n'
measure random "${RUNS:-2000}" --set wait_states=3 --set cache=on --set cache_seed=1
