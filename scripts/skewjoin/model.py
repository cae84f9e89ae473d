"""Check the modelled times against measurement, on this machine's cores.

Each cell runs twice: with a thread for each worker, which gives its measured time, and with all
the workers on one thread, which gives the model only task times, as a smaller machine would.

example:
  skewjoin model --dop 2,4,8
"""

import argparse
import statistics

from skewjoin.errors import Exit, UsageError
from skewjoin.harness import list_cells, verified_run
from skewjoin.results import Cell

WORKLOADS = (
    "--skew 0,1.25 --null-fraction 0,0.75 --join left --payload 32",
    "--hot-fraction 0,0.75 --payload 32",
)
ROW = "{:<62} {:>11} {:>11} {:>7}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dop", metavar="LIST", help="at most the cores (default: all of them)")
    parser.add_argument("--rows", default="2M", metavar="N", help="on each side (default: 2M)")
    parser.add_argument("--repetitions", default="7", metavar="N", help="default: 7")


def _serial_and_parallel(flags: list[str]) -> list[tuple[Cell, Cell]]:
    """Runs the cells, and pairs each that ran on one thread with the same cell on many."""
    by_setting: dict[tuple[object, ...], list[Cell]] = {}
    measured = verified_run(flags)
    for cell in measured.cells:
        setting = tuple(cell[axis] for axis in measured.axes if axis != "threads")
        by_setting.setdefault(setting, []).append(cell)
    return [(serial, parallel) for serial, parallel in by_setting.values()]


def run(arguments: argparse.Namespace) -> Exit:
    cores = list_cells([])[0]["axes"]["threads"]
    asked = list_cells(["--strategy=naive", f"--dop={arguments.dop or cores}"])
    dops = [cell["axes"]["dop"] for cell in asked]
    if min(dops) < 2 or max(dops) > cores:
        raise UsageError(
            f"--dop: the check needs 2 or more workers and a core for each; there are {cores}"
        )
    common = [f"--{side}-rows={arguments.rows}" for side in ("left", "right")]
    common += [
        f"--repetitions={arguments.repetitions}",
        "--strategy=naive,hybrid,remapped,adaptive",
    ]

    print(ROW.format("cell", "measured ms", "modelled ms", "error"))
    errors = []
    for dop in dops:
        for workload in WORKLOADS:
            for serial, parallel in _serial_and_parallel(
                [*common, *workload.split(), f"--dop={dop}", f"--threads=1,{dop}"]
            ):
                modelled = serial.modelled_seconds or 0
                errors.append(modelled / parallel.seconds - 1)
                name = " ".join(
                    part for part in serial.name.split("/")[1:] if "threads" not in part
                )
                times = (f"{seconds * 1e3:.2f}" for seconds in (parallel.seconds, modelled))
                print(
                    ROW.format(name.removeprefix("strategy:"), *times, f"{errors[-1]:+.1%}"),
                    flush=True,
                )
    sizes = sorted(map(abs, errors))
    print(
        f"\nError over {len(errors)} cells: median {statistics.median(sizes):.1%}, largest "
        f"{sizes[-1]:.1%}."
    )
    return Exit.FINE
