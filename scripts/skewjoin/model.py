"""Check the modelled times against measurement, on this machine's cores.

Each cell runs twice: with a thread for each worker, which gives its measured time, and with all
the workers on one thread, which gives the model only task times, as a smaller machine would.

Given result files of runs across ranks, it checks the model of links instead. Each of their cells
runs again in one process, which counts the bytes for each link but sends none.

examples:
  skewjoin model --dop 2,4,8
  skewjoin model cluster.json
"""

import argparse
import statistics
from pathlib import Path

from skewjoin import results
from skewjoin.errors import Exit, UsageError
from skewjoin.harness import list_cells, verified_run
from skewjoin.results import Cell, Run

WORKLOADS = (
    "--skew 0,1.25 --null-fraction 0,0.75 --join left --payload 32",
    "--hot-fraction 0,0.75 --payload 32",
)
ROW = "{:<62} {:>11} {:>11} {:>7}"
# The median error up to which the model may speak for more hosts than were measured.
TRUSTED_ERROR = 0.15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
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


def _compare(name: str, measured: float, modelled: float) -> float:
    """Prints a row, and returns the size of its error."""
    error = modelled / measured - 1
    times = (f"{seconds * 1e3:.2f}" for seconds in (measured, modelled))
    print(ROW.format(name, *times, f"{error:+.1%}"), flush=True)
    return abs(error)


def _summary(errors: list[float]) -> str:
    return f"median {statistics.median(errors):.1%}, largest {max(errors):.1%}"


def _in_one_process(run: Run, cell: Cell) -> Cell:
    axes = [axis for axis in run.axes if axis not in ("transport", "threads")]
    flags = [f"--{axis.replace('_', '-')}={cell[axis]}" for axis in axes]
    flags += [f"--seed={run.context.get('seed', 1)}", "--threads=1", "--repetitions=1"]
    return verified_run(flags).cells[0]


def _on_shared_cores(cell: Cell, cores: int) -> float:
    """The modelled seconds if each task also takes at least its total time over so many cores."""
    if len(cell["ran"]["overloads"]) > 1:  # a chain's file has the task times of only one join
        return cell.modelled_seconds or 0
    times, seconds = cell["workers"]["microseconds"], cell["workers"]["serial_microseconds"] / 1e6
    for task in cell.model_tasks:
        phases = [times[phase] for phase in task if phase in times]
        by_worker = [sum(each) / 1e6 for each in zip(*phases, strict=True)]
        link = cell["link_time"] / 1e3 if task is cell.model_tasks[0] else 0
        seconds += max(link, sum(by_worker) / cores, *by_worker)
    return float(seconds)


def _check_links(paths: list[Path]) -> Exit:
    cells = [
        (run, cell)
        for run in map(results.load, paths)
        for cell in run.of_kind("join")
        if cell.crosses_ranks and cell["link"]
    ]
    if not cells:
        raise UsageError("no cell ran across ranks with --link; scripts/cluster makes such files")
    print(ROW.format("cell", "measured ms", "modelled ms", "error"))
    errors, with_own_cores = [], []
    for run, cell in cells:
        alone = _in_one_process(run, cell)
        cores = run.context["topology"]["cpus"] if cell["transport"] == "emulated" else cell["dop"]
        varying = [a for a in run.axes if any(other[a] != cell[a] for _, other in cells)]
        name = " ".join(f"{a}:{cell[a]}" for a in varying[::-1] if cell[a] != run.axes[a].default)
        errors.append(
            _compare(name.removeprefix("strategy:"), cell.seconds, _on_shared_cores(alone, cores))
        )
        with_own_cores.append(abs((alone.modelled_seconds or 0) / cell.seconds - 1))
    print(f"\nError over {len(errors)} cells: {_summary(errors)}.")
    if any(cell["transport"] == "emulated" for _, cell in cells):
        print(f"Without allowing for the cores that the hosts shared: {_summary(with_own_cores)}.")
    if statistics.median(errors) > TRUSTED_ERROR:
        print("That is too much for the model to speak for more hosts. Were the links the limit?")
        return Exit.INCONCLUSIVE
    return Exit.FINE


def run(arguments: argparse.Namespace) -> Exit:
    if arguments.files and arguments.dop:
        raise UsageError("--dop does not apply to files, whose cells have their own")
    if arguments.files:
        return _check_links(arguments.files)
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
                name = " ".join(
                    part for part in serial.name.split("/")[1:] if "threads" not in part
                ).removeprefix("strategy:")
                errors.append(_compare(name, parallel.seconds, serial.modelled_seconds or 0))
    print(f"\nError over {len(errors)} cells: {_summary(errors)}.")
    return Exit.FINE
