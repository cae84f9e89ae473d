"""Draw a result file of skewjoin-bench."""

import argparse
from pathlib import Path

from skewjoin import results
from skewjoin.errors import Exit, UsageError
from skewjoin.files import output_folder
from skewjoin.report import maps, scaling, workers
from skewjoin.report.style import save
from skewjoin.report.sweeps import sweeps_of

FIGURES = {"heatmaps": maps.heat_maps, "speedup": scaling.speed_up, "loads": workers.loads}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")


def run(arguments: argparse.Namespace) -> Exit:
    sweeps = sweeps_of(results.load(arguments.file))
    if not sweeps:
        raise UsageError(f"{arguments.file} holds no verified join")
    folder = output_folder(arguments.out, "--out")
    for number, sweep in enumerate(sweeps, 1):
        for name, draw in FIGURES.items():
            if figure := draw(sweep):
                stem = folder / (name if number == 1 else f"{name}-{number}")
                save(figure, stem)
                print(f"{stem}.png")
    return Exit.FINE
