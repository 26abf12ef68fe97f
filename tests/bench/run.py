# SPDX-License-Identifier: Apache-2.0
"""Runs the benchmarks, or those named, and prints each figure beside its target.

A benchmark is a file bench_NAME.py whose `measure(folder)` yields `support.measure.Figure`s.
The exit status is 1 if a figure misses its target.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or known
    for name in set(names) - set(known):
        parser.error(f"no benchmark is called {name}; choose from {', '.join(known)}")
    sys.path.insert(0, str(HERE.parent))
    missed = False
    for name in names:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for figure in importlib.import_module(f"bench_{name}").measure(Path(folder)):
                print(f"  {figure}", flush=True)
                missed |= figure.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
