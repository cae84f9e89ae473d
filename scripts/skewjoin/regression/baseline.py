"""Check the counted figures of `skewjoin-bench --preset ci` against a committed baseline.

They are the same on every machine, so any difference is the code's doing, and fails the check.

examples:
  skewjoin baseline results/baseline.json
  skewjoin baseline results/baseline.json --update
"""

import argparse
import json
from pathlib import Path
from typing import Any

from skewjoin import results
from skewjoin.errors import Exit, UsageError
from skewjoin.files import check_writable, output_folder, write_atomically
from skewjoin.harness import verified_run

FORMAT = 1
COUNTED = ("checksum", "output_rows", "overload", "replicated_rows", "comparisons", "peak_bytes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--update", action="store_true", help="write today's figures to FILE")


def _count() -> dict[str, dict[str, Any]]:
    """Runs the preset ci, and returns each cell's counted figures."""
    cells = verified_run(["--preset", "ci"]).cells
    return {cell.name: {figure: cell[figure] for figure in COUNTED} for cell in cells}


def _read(path: Path) -> dict[str, dict[str, Any]]:
    document = results.read_json(path)
    results.check_format(document, "skewjoin_baseline", FORMAT, str(path))
    cells = document.get("cells")
    if not isinstance(cells, dict) or not all(isinstance(cell, dict) for cell in cells.values()):
        raise UsageError(f"{path} is damaged: it has no table of cells")
    return cells


def run(arguments: argparse.Namespace) -> Exit:
    path: Path = arguments.file
    # --update reads an existing file too, so that one that is not a baseline is never overwritten.
    expected = _read(path) if path.exists() or not arguments.update else {}
    if arguments.update:
        output_folder(path.parent, "--update")
        check_writable(path)
    found = _count()
    differences = [
        f"{name}: {'new' if name in found else 'vanished'}"
        for name in sorted(expected.keys() ^ found.keys())
    ]
    differences += [
        f"{name}: {figure} was {expected[name].get(figure)}, and is {value}"
        for name, figures in found.items()
        for figure, value in figures.items()
        if name in expected and expected[name].get(figure) != value
    ]
    print(*differences, f"{len(found)} cells, {len(differences)} differences.", sep="\n")
    if arguments.update:
        lines = ",\n".join(
            f"{json.dumps(name)}: {json.dumps(cell)}" for name, cell in found.items()
        )
        write_atomically(path, f'{{"skewjoin_baseline": {FORMAT}, "cells": {{\n{lines}\n}}}}\n')
    elif differences:
        print(f"If they are intended: skewjoin baseline {path} --update")
    return Exit.FAILED if differences and not arguments.update else Exit.FINE
