# SPDX-License-Identifier: Apache-2.0
"""An address that need not run once for each arrival gives a refusal, and never a count."""

import random

import pytest

from support import firmware, seeds
from support.tool import by_name, bystander, execute, parse_csv, table

SOURCE = """#define INLINE static inline __attribute__((always_inline))
volatile int left, counted, owner;
INLINE void drain(void) { while (--left > 0) continue; }
INLINE void contend(void) { counted++; }
INLINE void plain(void) { counted += 2; }
struct mutex { int owner; } mutex;
__attribute__((noipa)) void take(struct mutex *m) { m->owner = 0; }
static void lock(struct mutex *m) { if (m->owner) contend(); take(m); }
__attribute__((noipa)) void run(int n) {
    for (int i = 0; i < 10; i++) { take(&mutex); if (n != 1) lock(&mutex); take(&mutex); }
}
int main(void) {
    run(0);
    left = 9;
    drain();
    plain();
    left = 9;
    while (--left > 0) continue;
}
"""


@pytest.fixture(name="elf", scope="module")
def build(tmp_path_factory):
    return firmware.build(tmp_path_factory.mktemp("uncertain"), {"main.c": SOURCE}, "-O2")


@pytest.mark.parametrize(("name", "true_count"), [("drain", "1"), ("contend", "0")])
def test_an_inlined_copy_is_exact_or_refused(elf, name, true_count):
    done = bystander("observe", elf, "-w", name, "--format", "csv", status=None)
    if done.returncode == 0:
        assert f"{name},{true_count}," in done.stdout
        return
    assert done.returncode == 2 and "noinline" in done.stderr
    rows = by_name(table("observe", elf, "-w", name, "plain", status=1))
    assert (rows[name]["calls"], rows[name]["kind"], rows["plain"]["calls"]) == ("", "refused", "1")


def statements(dice, depth):
    """C, a statement to a line. Each with an @ is counted on the host."""
    for _ in range(dice.randint(2, 3)):
        k, kind = dice.randint(2, 7), dice.randrange(8 if depth else 5)
        if kind < 5:
            yield dice.choice(
                [f"@sink = x + {k};", f"@cells[x & 7] += {k};", "@x = next(x);", "@sink++;"]
            )
            continue
        counter = f"i{depth}"
        if kind == 7:
            yield f"for (int {counter} = 0; {counter} < (x & 3) + {k}; {counter}++) {{"
        else:
            yield f"@if ((x = x * 5 + 1) >> {k} & {dice.choice((1, 3))}) {{"
        yield from statements(dice, depth - 1)
        if kind == 6:
            yield "} else {"
            yield from statements(dice, depth - 1)
        yield "}"


@pytest.mark.parametrize("seed", seeds(4, 100))
def test_a_line_counts_as_in_the_source_or_is_refused(tmp_path, seed):
    lines = [
        "volatile unsigned sink, cells[8];",
        "__attribute__((noipa)) unsigned next(unsigned x) { return x * 33 + 7; }",
        "__attribute__((noipa)) void work(unsigned x) {",
        "for (int i = 0; i < 30; i++) {",
        *statements(random.Random(seed), 3),
        "} sink = x; }",
        "int main(void) { work(1); }",
    ]
    source = "\n".join(lines)
    counting = source.replace("@", 'printf("%d\\n", __LINE__); ')
    (tmp_path / "host.c").write_text(f"int printf(const char *, ...); {counting}")
    execute("cc", tmp_path / "host.c", "-o", tmp_path / "host")
    ran = execute(tmp_path / "host").stdout.split()
    # Nothing in an image shows that two lines were merged into one.
    flags = (("-O2", "-Os")[seed % 2], "-fno-crossjumping", "-fno-tree-tail-merge")
    elf = firmware.build(tmp_path, {"main.c": source.replace("@", "")}, *flags)
    counts = {}
    for number in (n for n, line in enumerate(lines, 1) if line.startswith("@")):
        done = bystander("observe", elf, "-w", f"main.c:{number}", "--format=csv", status=None)
        if done.returncode == 0:
            counts[str(number)] = int(parse_csv(done.stdout)[0]["calls"])
        else:
            assert "is refused" in done.stderr or "has no code" in done.stderr
    print("SHARE", len(counts), source.count("@"))
    assert counts and counts == {number: ran.count(number) for number in counts}
