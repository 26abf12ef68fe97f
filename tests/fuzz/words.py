# SPDX-License-Identifier: Apache-2.0
"""Makes each parser's dictionary from the short strings in its source, so that none goes stale."""

import re

from support import ROOT

SOURCES = {
    "suite": "host/suite/*.c host/units.c",
    "rules": "host/analysis/rules/*.c host/units.c",
    "selectors": "extract/select*.c",
    "platform": "host/platform/platform*.[ch] host/platform/values.c",
    "points": "host/observe/point_file.c extract/selector.c",
    "tasks": "host/analysis/taskset*.c host/analysis/cheddar.c host/sheet.c host/units.c",
    "vcd": "host/platform/wave/*.[ch]",
    "profile": "host/timeline/profile.c",
    "annotations": "host/analysis/wcet/facts.c",
    "claims": "host/analysis/wcet/claims.c host/units.c",
    "samples": "host/analysis/wcet/sample_file.c",
    "schedule": "host/analysis/cheddar.c",
    "baseline": "host/report/compare/baseline.c",
    "source": "extract/tokens.c extract/sources.c extract/macros.c extract/includes.c"
    " extract/hidden.c extract/operands.c host/analysis/wcet/source_loops.c",
}
EDGES = [str(2**bits + step) for bits in (16, 31, 32, 52, 53, 63, 64) for step in (-1, 0)]
EDGES += ["-9223372036854775808", "0xffffffff", "0xfffffffe", "1e308", "1e-320", "nan", "inf", "-1"]
EDGES += ["\ufeff", "\u00a0", "\u00b5s", "\r\n", "%s"]


def dictionary(parser, names):
    """The text of a libFuzzer dictionary. `names` are those that the fixtures define."""
    words = {*EDGES, *names}
    for pattern in SOURCES.get(parser, "").split():
        for path in ROOT.glob(pattern):
            code = re.sub(r"(?m)^#include.*", "", path.read_text())
            texts = re.findall(r"""'(?:[^'\\\n]|\\.)'|"((?:[^"\\\n]|\\.)*)\"""", code)
            words |= {
                text for text in texts if 0 < len(text) <= 24 and not re.search(r"[%\\]", text)
            }
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in sorted(words))
    return "".join(f'"{word}"\n' for word in escaped)
