"""Printing verdicts, for a terminal or a pull request."""

import argparse
import math
import re
from collections import Counter
from collections.abc import Sequence

from skewjoin.errors import Exit
from skewjoin.regression.verdicts import Outcome, Verdict

HEADLINES = {
    Exit.FINE: "No regression",
    Exit.FAILED: "Regression",
    Exit.INCONCLUSIVE: "Inconclusive",
}
MOST_UNCHANGED = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def fraction(text: str) -> float:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if not 0 < value < 10:
            raise ValueError
        return value

    parser.add_argument(
        "--min-effect",
        type=fraction,
        default=0.08,
        metavar="X",
        help="the least slowdown that counts (default: 0.08, or 8%%)",
    )
    parser.add_argument(
        "--markdown", action="store_true", help="print Markdown, for a pull request"
    )


def _row(outcome: Outcome) -> list[str]:
    shift = outcome.shift
    if shift is None:
        return [outcome.verdict, "", "", "", outcome.name]
    error = f" ± {shift.error:.1%}" if shift.freedom else ""
    times = (f"{seconds * 1e3:.4g}" for seconds in (shift.base, shift.head))
    return [outcome.verdict, *times, f"{math.expm1(shift.mean):+.1%}{error}", outcome.name]


def _escape(text: str) -> str:
    return re.sub(r"([\\`*_|<>\[\]&@#~$!])", r"\\\1", " ".join(text.split()))


def print_summary(
    outcomes: Sequence[Outcome], status: Exit, notes: Sequence[str], arguments: argparse.Namespace
) -> None:
    order = list(Verdict)
    ranked = sorted(
        outcomes, key=lambda o: (order.index(o.verdict), -(o.shift.mean if o.shift else 0))
    )
    changed = sum(outcome.verdict != Verdict.SAME for outcome in ranked)
    header = ["verdict", "base ms", "head ms", "change", "cell"]
    rows = [header, *map(_row, ranked[: changed + MOST_UNCHANGED])]
    tally = ", ".join(f"{n} {verdict}" for verdict, n in Counter(o.verdict for o in ranked).items())
    closing = (
        f"{HEADLINES[status]}: {tally or 'no times were compared'}, counting changes from "
        f"{100 * arguments.min_effect:g}%. Times are measured. A change is estimated from all "
        "samples, not from the two times shown; ± is one standard error."
    )
    if arguments.markdown:
        lines = ["| " + " | ".join(map(_escape, row)) + " |" for row in rows]
        lines.insert(1, "|---|---:|---:|---:|---|")
        print(f"**{closing}**", *map(_escape, notes), "\n".join(lines), sep="\n\n")
        return
    widths = [max(len(row[column]) for row in rows) for column in range(4)]
    if ranked:
        for verdict, *figures, name in rows:
            print(verdict.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), name, sep="  ")
    print("", *notes, closing, sep="\n")
