# SPDX-License-Identifier: Apache-2.0
"""Holds what `bystander` reports against the oracle, for one image at one setting of the SoC."""

import fnmatch
import functools
from fractions import Fraction

from . import simulator, steps
from .listing import Listing
from .oracle import Timeline
from .tool import bystander, parse_csv, setting, table, watching

TAPS = ("bus", "retire")
TIMES = ("min", "mean", "p50", "p99", "max", "total", "exec_min", "exec_mean", "exec_max")


def agrees(text, value):
    """Whether a printed number is `value`: exactly, or for a mean, rounded to the digits shown."""
    if not isinstance(value, Fraction):
        return text == str(value)
    return bool(text) and abs(Fraction(text) - value) * 2 * 10 ** len(text.partition(".")[2]) <= 1


class Trial:
    """The witness is a run with no observer in the SoC at all, which ends with `status`."""

    def __init__(self, elf, *, limit=20_000_000, status=0, **settings):
        self.elf, self.settings = elf, settings
        self.listing = Listing(elf)
        self.trace = elf.with_suffix(".trace")
        log = elf.with_suffix(".log")
        simulator.run(elf, log=log, limit=limit, status=status, **settings)
        self.log = simulator.read_log(log)
        self.steps = functools.cache(lambda tap: steps.from_log(self.log, self.listing, tap))
        self.timeline = functools.cache(lambda tap: Timeline(self.listing, self.steps(tap)))

    def address(self, row):
        """Of the function that a row names. Aliases are joined by "="."""
        return self.listing.symbols[row["name"].split("=")[0].rpartition(":")[2]]

    def selected(self, selectors):
        """The addresses of the functions that these names or globs stand for, with their clones."""
        return {
            address
            for address, names in self.listing.names.items()
            for name in names
            if any(fnmatch.fnmatchcase(name.split(".")[0], selector) for selector in selectors)
        }

    def observe(self, selectors, tap="bus", options=(), **run_options):
        """Runs `observe`, keeping its trace in `self.trace`."""
        self.trace.unlink(missing_ok=True)
        target = ("--tap", tap, *setting(**self.settings), *options)
        output = ("-o", self.trace, "--format", "csv")
        return bystander(
            "observe", self.elf, *watching(*selectors), *target, *output, **run_options
        )

    def events(self, status=0):
        """The last trace's events, in the form of `Timeline.event_rows`."""
        return [
            (
                int(row["cycle"]),
                row["kind"],
                self.address(row) if row["name"] else None,
                int(row["value"]) if row["value"] else None,
            )
            for row in table("events", self.trace, status=status)
        ]

    def check(self, selectors, tap="bus", options=(), status=0, first_cycle=0):
        """Observes, then compares every event and every statistic. Returns the rows of `stats`."""
        if first_cycle:
            options = (*options, *setting(first_cycle=first_cycle))
        done = self.observe(selectors, tap, options, status=status)
        label = f"{self.elf} -w {' '.join(selectors)} --tap {tap} {options} {self.settings}"
        watched, timeline = self.selected(selectors), self.timeline(tap)
        expected = [(cycle + first_cycle, *rest) for cycle, *rest in timeline.event_rows(watched)]
        self.compare_events(self.events(status=None if status else 0), expected, label)
        rows = parse_csv(done.stdout)
        self.compare_stats(rows, timeline.stats(watched), label)
        return rows

    def compare_events(self, events, expected, label):
        if events == expected:
            return
        pairs = zip([*events, None], [*expected, None], strict=False)
        first = next(index for index, (one, other) in enumerate(pairs) if one != other)
        lines = [f"{label}: event {first} differs"]
        for title, rows in (("reported", events), ("expected", expected)):
            for cycle, kind, address, value in rows[max(first - 3, 0) : first + 3]:
                lines.append(f"{title} {cycle} {kind} {self.listing.names.get(address)} {value}")
        raise AssertionError("\n".join(lines))

    def compare_stats(self, rows, expected, label):
        assert sorted(map(self.address, rows)) == sorted(expected), f"{label}: wrong set of rows"
        for row in rows:
            wanted = expected[self.address(row)]
            wrong = {key: value for key, value in wanted.items() if not agrees(row[key], value)}
            if "min" not in wanted:  # No call finished, so there is no time to show but empty sums.
                wrong |= {
                    key: "" for key in TIMES if row[key] and (key, row[key]) != ("total", "0")
                }
            assert not wrong, f"{label}: {row} should have {wrong}"
