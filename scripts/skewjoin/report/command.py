"""Write index.html, each figure as SVG and PNG, and data.csv.

Files from one machine with different cells make one run. Other files stand side by side.

example:
  skewjoin report sweep.json kernels.json other-machine.json --out report
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from matplotlib.figure import Figure

from skewjoin import results
from skewjoin.errors import Exit, UsageError
from skewjoin.files import output_folder
from skewjoin.outputs import check_outputs
from skewjoin.peers.standings import standings
from skewjoin.report import kernels, maps, overview, scaling, tables, workers
from skewjoin.report.findings import findings
from skewjoin.report.page import PAGE, Picture, Section, picture, write_page
from skewjoin.report.peers import peers_figure
from skewjoin.report.remedies import remedies
from skewjoin.report.sweeps import Sweep, sweeps_of
from skewjoin.results import Run

SWEEP_FIGURES = {
    "remedies": remedies,
    "winners": maps.winners,
    "heatmaps": maps.heat_maps,
    "speedup": scaling.speed_up,
    "loads": workers.loads,
    "activity": workers.activity,
    "phases": workers.phases,
}
NOTE = (
    "Measured is wall time on real threads or ranks. Counted is exact, and the same on any "
    "machine. Modelled is for workers that lack a core or their link: serial time plus each "
    "phase's slowest worker or link, without contention. "
    "Overload is the busiest worker's load over an even share."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--sweeps", type=int, default=2, metavar="N",
        help="draw each run's N largest sweeps in full (default: 2)",
    )  # fmt: skip


def _identities(run: Run) -> set[tuple[str, str]]:
    return {(cell.name, cell["scenario"]) for cell in run.cells if cell.kind != "limit"}


def _merge(earlier: Run, later: Run) -> Run:
    """Makes one run of two from the same machine.

    Both may have measured the machine's limits, and only one set is kept. The set that was measured
    with the peers is preferred, because the peers' table is computed from it.
    """
    cells = [cell for run in (earlier, later) for cell in run.cells if cell.kind != "limit"]
    limits = later.of_kind("limit") if later.of_kind("peer") else earlier.of_kind("limit")
    cells += limits or later.of_kind("limit")
    return Run(earlier.source, later.context | earlier.context, cells, earlier.axes)


def _merged(loaded: Iterable[Run]) -> dict[str, Run]:
    """Merges the runs of one machine that share no cell. Returns the runs by their labels."""
    runs: list[Run] = []
    for run in loaded:
        for index, earlier in enumerate(runs):
            if earlier.machine == run.machine and not _identities(run) & _identities(earlier):
                runs[index] = _merge(earlier, run)
                break
        else:
            runs.append(run)
    return {
        f"{number}: {Path(run.source).stem[:24]}" if len(runs) > 1 else "this run": run
        for number, run in enumerate(runs, 1)
    }


def _sweep_figures(sweep: Sweep, number: int) -> Iterator[tuple[str, Figure | None]]:
    for name, draw in SWEEP_FIGURES.items():
        yield name if number == 1 else f"{name}-{number}", draw(sweep)


def _sections(run: Run, folder: Path, prefix: str, most_sweeps: int) -> Iterator[Section]:
    def pictures(figures: Iterable[tuple[str, Figure | None]]) -> list[Picture]:
        return [picture(figure, folder, prefix + name) for name, figure in figures if figure]

    sweeps = sweeps_of(run)
    yield Section("Findings", list(findings(run, sweeps)))
    shown = [s for s in sweeps if len(s.cells) > 1 or len(sweeps) == 1][:most_sweeps]
    for number, sweep in enumerate(shown, 1):
        yield Section(f"The {sweep.title}", pictures=pictures(_sweep_figures(sweep, number)))
    notes = []
    if 0 < len(shown) < len(sweeps):
        notes.append(
            f"{len(shown)} of {len(sweeps)} sweeps are drawn in full; --sweeps draws more, and "
            "data.csv has every cell."
        )
    yield Section("Other axes", notes, pictures(overview.by_axis(run)))
    yield Section("Scenarios beside their articles", tables=list(tables.scenarios(run)))
    yield Section(
        "Kernels and limits",
        pictures=pictures(
            [("kernels", kernels.primitives(run)), ("limits", kernels.random_access(run))]
        ),
    )
    if table := standings(run):
        yield Section(
            "Other engines", [], pictures([("peers", peers_figure(table))]), list(tables.peers(run))
        )


def run(arguments: argparse.Namespace) -> Exit:
    if arguments.sweeps < 0:
        raise UsageError("--sweeps cannot be negative")
    runs = _merged(results.with_common_axes([results.load(path) for path in arguments.files]))
    folder = output_folder(arguments.out, "--out")
    data = folder / "data.csv"
    # Drawing is slow, so refuse early. The figures' names are known, and checked, only afterwards.
    check_outputs([data, folder / PAGE])
    openings, sections = [], []
    for number, (label, each) in enumerate(runs.items(), 1):
        prefix = f"run{number}-" if len(runs) > 1 else ""
        opening, *rest = _sections(each, folder, prefix, arguments.sweeps)
        if len(runs) > 1:
            for section in (opening, *rest):
                section.heading += f" ({label})"
        openings.append(opening)
        sections += rest
    if figure := overview.machines(runs):
        openings.append(Section("Side by side", pictures=[picture(figure, folder, "machines")]))
    sections.append(Section("Machine, build and pinning", tables=[tables.machines(runs)]))
    attachments = {data: tables.as_csv(runs)}
    print(write_page(folder, "skewjoin report", openings + sections, NOTE, attachments))
    return Exit.FINE
