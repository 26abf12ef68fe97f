# SPDX-License-Identifier: Apache-2.0
"""Flow of control that a function's own text does not show never makes a line's count wrong."""

from pathlib import Path

import pytest

from support import LONG, ROOT, statements
from support.statements import COMPILERS, LEVELS, tally

FAR = "#define FAR_TRY(e) TRY(e)\n#define FAR_TAKE TAKE\n"
OPTION = "-DOPTION_TRY(e)=TRY(e)"
HIDDEN = statements.HEAD + '#include "far.h"\n' + (ROOT / "tests/elf_cases/hidden.txt").read_text()


@pytest.mark.parametrize("compiler", COMPILERS if LONG else ["gcc", "clang"])
@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_lines_are_exact_or_refused(compiler, folder):
    """No debug information names the second folder, so the header there cannot be found."""
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "far.h").write_text(FAR)
    Path("body.h").write_text("if (x & 1) return 3;\n")
    truth = statements.true_counts(HIDDEN, f"-I{folder}", OPTION)
    for level in LEVELS if LONG or folder == "." else ["-O2"]:
        shares = tally(HIDDEN, truth, compiler, f"{level} -I{folder} {OPTION}")
        assert shares["lines", True] > (90 if level == "-O0" else 30)
