# SPDX-License-Identifier: Apache-2.0
"""GCC reshapes jumps without optimisation too, and gives some instructions no position."""

import pytest

from support import LONG, statements
from support.statements import COMPILERS, LEVELS, observed_counts, tally, true_counts

# In each, two ways do nothing but jump to one place.
BODIES = [
    "@switch (x & 1) {|case 0:|@if (next(x) & 8)|@goto out;|@break;|case 1:|@sink++;|}|out:",
    "@switch (x & 1) {|case 0:|@if (x & 2)|@goto out;|@break;|case 1:|@sink++;|}|out:",
    "@while (x--) {|@if (x & 4) {|@if (next(x) & 8)|@break;|@break;|}|@sink++;|}",
    "@while (x--) {|@if (x & 4) {|@if (next(x) & 8 && next(x) & 2)|@goto out;|@break;|}|}|out:",
    "@while (x--) {|@if (x & 4) {|@if (x & 1) {|@if (x & 2)|@goto out;|}|@break;|}|}|out:",
    "@while (x--) {|@sink++;|@if (next(x) & 8)|@continue;|}",
    "@if (x & 1) {|@if (next(x) & 8)|@return;|@return;|}",
    "@if (x & 1) {|@if (next(x) & 8)|@goto out;|else|@goto out;|}|@sink++;|out:",
    "@switch (x & 3) {|case 0:|@break;|case 1:|@break;|case 2:|@sink++;|default:|@break;|}",
    "@switch (next(x) & 3) {|case 0:|@break;|default:|@break;|}",
    "@if (x & 1) {|@while (next(x) & 8)|@break;|@return;|}",
]
AFTER_SWITCH = """KEEP int pick(unsigned x) {$
@switch (x) {
case 1:
@sink = 1;
@break;
default:
@sink = 2;
@break;
}
@return sink;
}
void run(void) { for (unsigned x = 0; x < 5; x++) pick(x); }
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_jump_that_stands_for_two_is_exact_or_refused(compiler):
    source = statements.HEAD
    for n, body in enumerate(BODIES):
        source += f"KEEP void f{n}(unsigned x) {{$|{body}|@note(x);|}}|".replace("|", "\n")
    calls = " ".join(f"f{n}(x);" for n in range(len(BODIES)))
    source += f"void run(void) {{ for (unsigned x = 0; x < 23; x++) {{ {calls} }} }}\n"
    truth = true_counts(source)
    assert tally(source, truth, compiler, "-O0")["lines", True] > len(truth) / 2
    for level in LEVELS[1:] if LONG else []:
        tally(source, truth, compiler, level)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_return_after_a_switch_is_counted(compiler):
    source = statements.HEAD + AFTER_SWITCH
    truth = true_counts(source)
    assert observed_counts(source, truth, COMPILERS[compiler], "-O0") == truth


def test_an_inlined_call_does_not_take_in_the_arguments_of_the_next():
    source = statements.random_program(522)
    assert tally(source, true_counts(source), "gcc", "-O0")["lines", True] > 70
