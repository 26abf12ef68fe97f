#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Starts the GHDL simulator. Where GHDL has only its mcode back end, which writes no programs, the
# VHDL is compiled in memory.
here=$(dirname -- "$0")
export LD_LIBRARY_PATH="$here/ghdl"
if [ -x "$here/ghdl/ghdl_top" ]; then
    exec "$here/ghdl/ghdl_top" --ieee-asserts=disable -- "$@"
fi
exec ghdl -c --std=08 "$here"/ghdl/*.vhd -r ghdl_top --ieee-asserts=disable -- "$@"
