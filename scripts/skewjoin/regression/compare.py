"""Test whether HEAD is slower than BASE.

Both are result files, or both are git revisions of skewjoin. Revisions are built and run in turns
on this machine, and suspects are run again; on a noisy machine only that is reliable.

Exit status: 0 no regression; 1 a regression, or a cell that vanished or failed verification;
2 bad input; 3 inconclusive (too noisy, too few samples, different machines).

examples:
  skewjoin compare before.json after.json
  skewjoin compare origin/main HEAD --markdown
  skewjoin compare v1 v2 -- --preset panel --cell cached,dense
"""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from skewjoin import results
from skewjoin.errors import Exit, UsageError
from skewjoin.harness import bench_document
from skewjoin.regression import revisions, summary
from skewjoin.regression.verdicts import Outcome, Shift, Verdict, judge, paired, status_of, unpaired
from skewjoin.results import Cell, Run

SUITES = (["--preset", "times"], ["--preset", "kernels"])
SCREENING_ROUNDS, CONFIRMING_ROUNDS = 3, 10
SCREENING_TURNS, CONFIRMING_TURNS = 3, 7


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE")
    parser.add_argument("head", metavar="HEAD")
    summary.add_arguments(parser)
    parser.add_argument(
        "flags",
        nargs="*",
        help="after --, what revisions run (default: the presets times and kernels)",
    )


def timed_cells(run: Run) -> dict[str, Cell]:
    """The cells that time skewjoin, by name: not the machine's limits, nor other engines."""
    return {
        c.name: c for c in run.cells if c.kind in ("join", "kernel") or c["engine"] == "skewjoin"
    }


def match_cells(base: Run, head: Run) -> tuple[list[Outcome], list[str]]:
    """The outcomes of vanished, failed and new cells, and the names of the cells to compare."""
    before, after = timed_cells(base), timed_cells(head)
    same_data = base.context.get("seed") == head.context.get("seed")
    settled, common = [Outcome(name, Verdict.VANISHED) for name in before if name not in after], []
    for name, cell in after.items():
        old = before.get(name)
        if not cell.verified or (
            same_data and old and old.verified and old["checksum"] != cell["checksum"]
        ):
            settled.append(Outcome(name, Verdict.FAILED))
        elif old and old.verified:
            common.append(name)
        else:
            settled.append(Outcome(name, Verdict.NEW))
    return settled, common


def status_of_compared(outcomes: list[Outcome]) -> Exit:
    """A new cell was compared with nothing, so new cells alone are inconclusive."""
    return status_of([outcome for outcome in outcomes if outcome.verdict != Verdict.NEW])


def compare_runs(base: Run, head: Run, min_effect: float) -> tuple[list[Outcome], Exit, list[str]]:
    outcomes, common = match_cells(base, head)
    if base.machine != head.machine:
        # A cell's name includes its threads or instruction set, which differ between machines. So
        # a cell that is missing from one run has not vanished, and only failures are reported.
        failed = [outcome for outcome in outcomes if outcome.verdict == Verdict.FAILED]
        note = f"The machines differ: {base.machine}; {head.machine}."
        return failed, Exit.FAILED if failed else Exit.INCONCLUSIVE, [note]
    before, after = timed_cells(base), timed_cells(head)
    shifts = {
        n: unpaired(before[n].samples, after[n].samples, (before[n].yardstick, after[n].yardstick))
        for n in common
    }
    outcomes += judge(shifts, min_effect)
    return outcomes, status_of_compared(outcomes), []


def _time_in_turns(
    programs: Sequence[Path], suite: Sequence[str], names: Sequence[str], rounds: int, turns: int
) -> tuple[dict[str, Shift], set[str]]:
    """Runs the named cells in both programs. Returns their shifts, and the cells that failed."""
    if not names:
        return {}, set()
    flags = [*suite, f"--repetitions={turns}", *(f"--name={name}" for name in names)]
    runs = [
        list(map(timed_cells, revisions.run_in_lockstep(programs, flags))) for _ in range(rounds)
    ]
    failed = {name for _, head in runs for name in names if not head[name].verified}
    return {
        n: paired([(base[n].samples, head[n].samples) for base, head in runs])
        for n in names
        if n not in failed
    }, failed


def compare_programs(
    programs: Sequence[Path], suites: Sequence[Sequence[str]], min_effect: float
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    confirmed: dict[str, Shift] = {}
    for suite in suites:
        base, head = (
            results.parse(bench_document([*suite, "--repetitions=1"], str(p)), p.name)
            for p in programs
        )
        settled, common = match_cells(base, head)
        # Joins use the vector primitives where there are any, so the scalar ones are not compared.
        if any(cell["isa"] != "scalar" for cell in head.of_kind("kernel")):
            common = [name for name in common if not name.endswith("isa:scalar")]
        print(f"Screening {len(common)} cells", file=sys.stderr)
        screened, failed = _time_in_turns(
            programs, suite, common, SCREENING_ROUNDS, SCREENING_TURNS
        )
        suspects = [
            name
            for name, shift in screened.items()
            if abs(shift.mean) > math.log1p(min_effect) * (0.6 if shift.mean > 0 else 1)
        ]
        # Only fresh samples decide. The suspects' first samples were selected for being extreme.
        shifts, failed_later = _time_in_turns(
            programs, suite, suspects, CONFIRMING_ROUNDS, CONFIRMING_TURNS
        )
        confirmed |= shifts
        outcomes += [*settled, *(Outcome(name, Verdict.FAILED) for name in failed | failed_later)]
        outcomes += [
            Outcome(n, Verdict.SAME, shift) for n, shift in screened.items() if n not in suspects
        ]
    return outcomes + judge(confirmed, min_effect)


def run(arguments: argparse.Namespace) -> Exit:
    given = (arguments.base, arguments.head)
    if any(Path(each).is_file() or each.endswith(".json") for each in given):
        if arguments.flags:
            raise UsageError("flags for skewjoin-bench apply to revisions, not to result files")
        base, head = (results.load(Path(each)) for each in given)
        outcomes, status, notes = compare_runs(base, head, arguments.min_effect)
    else:
        commits = [revisions.resolve(each) for each in given]
        programs = [revisions.build(commit) for commit in commits]
        outcomes = compare_programs(
            programs, [arguments.flags] if arguments.flags else SUITES, arguments.min_effect
        )
        status, notes = (
            status_of_compared(outcomes),
            [f"{commits[1][:12]} against {commits[0][:12]}."],
        )
    summary.print_summary(outcomes, status, notes, arguments)
    return status
