#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Starts the GHDL simulator. Where GHDL has only its mcode back end, which writes no programs, the
# VHDL is compiled in memory.
here=$(dirname -- "$0")
case $0 in
*-chip) monitors=20 ;;
*) monitors=0 ;;
esac
export LD_LIBRARY_PATH="$here/ghdl"
if [ -x "$here/ghdl/ghdl_top" ]; then
    exec "$here/ghdl/ghdl_top" -gMONITORS=$monitors --ieee-asserts=disable -- "$@"
fi
exec ghdl -c --std=08 "$here"/ghdl/*.vhd -r ghdl_top -gMONITORS=$monitors --ieee-asserts=disable -- "$@"
