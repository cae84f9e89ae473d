"""Add a run to its machine's history, test it against the best sustained level, and draw trends.

The level never rises by itself: after a slowdown every run fails, until one is given --accept.
The exit status is that of `compare`.

example:
  skewjoin-bench --preset times --out run.json && skewjoin track run.json --history history
"""

import argparse
from pathlib import Path

from skewjoin import results
from skewjoin.errors import Exit, UsageError
from skewjoin.files import output_folder
from skewjoin.outputs import check_outputs
from skewjoin.regression import history, summary, trends
from skewjoin.regression.compare import timed_cells
from skewjoin.regression.history import Entry
from skewjoin.regression.verdicts import Outcome, Verdict, judge, status_of, unpaired
from skewjoin.report.page import PAGE, Section, picture, write_page
from skewjoin.report.style import figure_paths

MOST_STEPS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a result file")
    parser.add_argument(
        "--history", type=Path, default=Path("history"), metavar="DIR", help="default: history"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="for the trends (default: beside the machine's runs)",
    )
    parser.add_argument(
        "--accept", action="store_true", help="make this run the standard from now on"
    )
    summary.add_arguments(parser)


def _outcomes(
    earlier: list[Entry], entry: Entry, failed: set[str], min_effect: float
) -> list[Outcome]:
    """Tests a run against the history.

    A cell has vanished only if an earlier run of the same preset had it. Runs without a preset may
    have any cells.
    """
    expected: dict[str, None] = {}
    for each in earlier:
        if entry.suite and each.suite == entry.suite:
            if each.accepted:
                expected.clear()
            expected |= dict.fromkeys(each.cells)
    outcomes = [
        Outcome(n, Verdict.VANISHED) for n in expected if n not in entry.cells.keys() | failed
    ]
    shifts = {}
    for name, timing in entry.cells.items():
        if best := history.reference(earlier, name):
            shifts[name] = unpaired(
                best.samples, timing.samples, (best.yardstick, timing.yardstick)
            )
        else:
            outcomes.append(Outcome(name, Verdict.NEW))
    return outcomes + judge(shifts, min_effect)


def run(arguments: argparse.Namespace) -> Exit:
    latest = results.load(arguments.file)
    if not timed_cells(latest):
        raise UsageError(f"{arguments.file} times nothing of skewjoin's")
    folder = history.folder_of(arguments.history, latest)
    out = output_folder(arguments.out, "--out") if arguments.out else folder
    earlier, entry = history.load(folder), history.entry_of(latest, arguments.accept)
    # A refused run must not enter the history, or the next attempt would add it twice.
    check_outputs([out / PAGE, *figure_paths(out / "trends")])
    history.append(folder, entry)

    failed = {name for name, cell in timed_cells(latest).items() if not cell.verified}
    outcomes = [Outcome(name, Verdict.FAILED) for name in sorted(failed)]
    outcomes += _outcomes([] if arguments.accept else earlier, entry, failed, arguments.min_effect)
    entries = [*earlier, entry]
    sections = [
        Section(
            "Trends",
            pictures=[picture(trends.trends(entries, arguments.min_effect), out, "trends")],
        ),
        Section("Steps", trends.step_sentences(entries, arguments.min_effect)[:MOST_STEPS]),
    ]
    page = write_page(out, "skewjoin history", sections, latest.machine)
    status = status_of(outcomes)
    summary.print_summary(
        outcomes,
        status,
        [f"Run {len(entries)} of this machine; trends in {page}"],
        arguments,
    )
    return status
