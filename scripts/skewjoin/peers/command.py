"""Time the same joins in skewjoin, DuckDB, Polars, Acero and DataFusion, and check they agree.

Without flags for skewjoin-bench, it runs the fifteen cells of the panel, which takes six to twelve
minutes on two cores and up to 16 GB of memory.

examples:
  skewjoin peers --out peers
  skewjoin peers --out peers --cell cached,medium --engines DuckDB
  skewjoin peers --out peers --preset tables --cell h2o,wide-full
  skewjoin peers --out peers -- --left-rows 3M --right-rows 100K --key uuid --join left
  skewjoin peers --out peers --tables lineitem.parquet orders.parquet --on l_orderkey=o_orderkey
"""

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from skewjoin import results
from skewjoin.errors import Exit, UsageError
from skewjoin.files import output_folder
from skewjoin.harness import bench_document, list_cells
from skewjoin.options import set_retain_limit
from skewjoin.outputs import check_outputs, write_outputs
from skewjoin.peers.rules import LEAST_TIME_LIMIT, TIMES_OUR_FIRST_CALL, Rules
from skewjoin.peers.standings import (
    HEADER,
    Standing,
    drop_sentence,
    family_means,
    family_of,
    mean_speed_up,
    standings,
)
from skewjoin.peers.watchdog import OverdueError, Watchdog, run_watched
from skewjoin.tables import parse_on

PACKAGES = {"DuckDB": "duckdb", "Polars": "polars", "Acero": "pyarrow", "DataFusion": "datafusion"}

# Page faults cost as much as a join, so every allocator is told to keep what it frees.
RETAIN_MEMORY = {
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:-1,muzzy_decay_ms:-1",
    "JE_ARROW_MALLOC_CONF": "dirty_decay_ms:-1,muzzy_decay_ms:-1",
    "DUCKDB_JE_MALLOC_CONF": "dirty_decay_ms:-1,muzzy_decay_ms:-1",
    "MIMALLOC_PURGE_DELAY": "-1",
}
LONGEST_TIME_LIMIT = 1_000_000
ROW = "{:<15} {:>10} {:>10}  {:<27} {:>8} {:>8} {:>9} {:>9} {:>9}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("peers"),
        metavar="DIR",
        help="for peers.json and the plot (default: peers)",
    )
    parser.add_argument(
        "--preset",
        choices=["panel", "tables"],
        default="panel",
        help="race for the pairs of row numbers (default), or for whole joined tables",
    )
    parser.add_argument("--cell", metavar="NAMES", help="only these cells of the preset")
    parser.add_argument(
        "--scale",
        type=float,
        metavar="X",
        help="multiply the sizes of --preset tables (default: 1)",
    )

    parser.add_argument(
        "--engines",
        metavar="NAMES",
        help=f"from {', '.join(PACKAGES)} (default: all that are installed)",
    )
    parser.add_argument("--threads", metavar="N", help="for every engine (default: the cores)")
    parser.add_argument("--repetitions", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="drop a peer's way from a cell if one call takes longer "
        f"(default: {LEAST_TIME_LIMIT}, or {TIMES_OUR_FIRST_CALL} times skewjoin's first call "
        "if that is more)",
    )
    parser.add_argument("--chunk-rows", type=int, metavar="N", help="cut the inputs into chunks")
    parser.add_argument(
        "--tables", nargs=2, type=Path, metavar=("LEFT", "RIGHT"), help="join two Parquet files"
    )
    parser.add_argument("--on", action="append", metavar="KEY[=KEY][,...]", help="their keys")
    parser.add_argument("--how", metavar="KIND", help="their kind of join (default: inner)")
    parser.add_argument("flags", nargs="*", help="after --, skewjoin-bench's flags for a workload")


def _versions(chosen: str | None) -> dict[str, str]:
    """The peers to time, with their versions: those chosen, or else all that are installed."""
    versions = {}
    for engine in PACKAGES if chosen is None else chosen.split(","):
        if engine not in PACKAGES:
            raise UsageError(f"--engines: unknown {engine!r}; choose from {', '.join(PACKAGES)}")
        try:
            versions[engine] = metadata.version(PACKAGES[engine])
        except metadata.PackageNotFoundError:
            missing = f"{engine} is not installed: pip install {PACKAGES[engine]}"
            if chosen is not None:
                raise UsageError(f"--engines: {missing}") from None
            print(missing)
    return versions


def _race(cell: dict[str, Any], rules: Rules, watchdog: Watchdog) -> dict[str, Any]:
    os.environ.update(RETAIN_MEMORY, POLARS_MAX_THREADS=str(cell["axes"]["threads"]))
    from skewjoin.peers.race import race_cell

    set_retain_limit(None, lend=False)
    return race_cell(cell, rules, watchdog)


def _race_in_new_process(cell: dict[str, Any], label: str, rules: Rules) -> dict[str, Any]:
    """Times one cell in a new process, where no engine is warm or holds memory from other cells.

    A way that exceeds the time limit ends the process. The cell then starts again without that way.
    """
    dropped: list[dict[str, Any]] = []
    while True:
        rules = replace(rules, dropped=[(call["engine"], call["way"]) for call in dropped])
        try:
            raced: dict[str, Any] = run_watched(partial(_race, cell, rules), cell["name"])
        except OverdueError as overdue:
            dropped.append(overdue.call)
            print(drop_sentence(label, overdue.call), flush=True)
        else:
            return raced | {"dropped": dropped}


def _entries(raced: dict[str, Any], label: str) -> Iterator[dict[str, Any]]:
    for way in raced["ways"]:
        name = f"peers/{label}/{way['engine']}/{way['way']}"
        shared = {"name": name, "run_name": name, "run_type": "iteration", "cell": label}
        details = {key: value for key, value in way.items() if key != "samples"}
        if way["engine"] == "skewjoin":
            details |= raced["axes"] | raced["figures"] | {"dropped": raced["dropped"]}
        for seconds in way["samples"]:
            milliseconds = round(seconds * 1e3, 6)
            times = {"real_time": milliseconds, "cpu_time": milliseconds, "time_unit": "ms"}
            yield shared | times | {"iterations": 1} | details


def _labels(cells: list[dict[str, Any]]) -> list[str]:
    """A short label for each cell: the preset's name for it, if that is unique.

    Otherwise the label also has the parts of the cell's full name that not all cells share.
    """
    parts = [cell["name"].split("/") for cell in cells]
    common = set.intersection(*map(set, parts))
    uses = Counter(cell["cell"] for cell in cells)

    def label(name: str | None, mine: list[str]) -> str:
        if name and uses[name] == 1:
            return name
        return " ".join([name or "", *(p for p in mine[1:] if p not in common)]).strip() or "join"

    return [label(cell["cell"], mine) for cell, mine in zip(cells, parts, strict=True)]


def _check_axes(cell: dict[str, Any]) -> None:
    axes = cell["axes"]
    if axes["join"] == "not_in":
        raise UsageError("--join: Polars and Acero have no not_in")
    if axes["payload"]:
        raise UsageError("--payload does not apply: --preset tables races whole rows")
    # Only prpd reads --statistics, so it cannot change the joins that are timed here.
    tuned = [axis for axis in cell["tuned"] if axis != "statistics"]
    if axes["dop"] != axes["threads"]:
        tuned.append("dop")
    if tuned:
        flag = tuned[0].replace("_", "-")
        raise UsageError(f"--{flag} does not apply: peers times the default options")


def _shape_cells(arguments: argparse.Namespace, threads: int) -> list[dict[str, Any]]:
    """--cell names cells of the tables preset, or whole families of them."""
    from skewjoin.peers.shapes import SHAPES

    names: list[str] = []
    for wanted in [""] if arguments.cell is None else arguments.cell.split(","):
        found = [name for name in SHAPES if wanted in ("", name, family_of(name))]
        if not found:
            raise UsageError(f"--cell: unknown {wanted!r}; choose from {', '.join(SHAPES)}")
        names += found
    if any(family_of(name) == "pandas" for name in names) and not find_spec("pandas"):
        raise UsageError("the pandas cells need it: pip install pandas, or choose others by --cell")
    axes = {"threads": threads, "scale": arguments.scale or 1}
    return [{"name": name, "cell": name, "axes": dict(axes)} for name in dict.fromkeys(names)]


def _plan(arguments: argparse.Namespace) -> list[dict[str, Any]]:
    for flag in ("repetitions", "chunk_rows"):
        if (value := getattr(arguments, flag)) is not None and value < 1:
            raise UsageError(f"--{flag.replace('_', '-')} must be at least 1")
    if arguments.time_limit is not None and not 0 < arguments.time_limit <= LONGEST_TIME_LIMIT:
        raise UsageError(f"--time-limit must be above 0, and at most {LONGEST_TIME_LIMIT}")
    if bool(arguments.tables) != bool(arguments.on) or (arguments.tables and arguments.flags):
        raise UsageError(
            "--tables and --on go together, and without flags for a generated workload"
        )
    if arguments.how and not arguments.tables:
        raise UsageError("--how goes with --tables; a generated workload takes -- --join KIND")
    whole = arguments.preset == "tables"
    shaped = whole and not arguments.tables
    if whole and arguments.flags:
        raise UsageError("--preset tables takes no flags for a generated workload")
    if arguments.scale is not None and not (shaped and 0.001 <= arguments.scale <= 10):
        raise UsageError("--scale goes with the cells of --preset tables, and is from 0.001 to 10")
    workload = (
        ["--join", arguments.how or "inner"] if whole or arguments.tables else arguments.flags
    )

    flags = [*(workload or ["--preset", "panel"]), "--strategy", "shared"]
    passed = ("threads",) if shaped else ("cell", "threads")
    flags += [f"--{f}={v}" for f in passed if (v := getattr(arguments, f)) is not None]
    cells = list_cells(flags)
    if shaped:
        if len(cells) > 1:
            raise UsageError("--threads: the tables preset takes one number")
        return _shape_cells(arguments, cells[0]["axes"]["threads"])

    for cell in cells:
        _check_axes(cell)
        if arguments.tables:
            cell["cell"] = "-".join(path.stem for path in arguments.tables)
            cell["axes"] = {axis: cell["axes"][axis] for axis in ("join", "threads")}
            cell |= {"files": list(map(str, arguments.tables)), "keys": parse_on(arguments.on)}
            cell["whole"] = whole

    return cells


def run(arguments: argparse.Namespace) -> Exit:
    # Imported here because each cell's process imports this module, and needs no Matplotlib.
    from skewjoin.report.peers import peers_figure
    from skewjoin.report.style import figure_paths, render

    versions, cells = _versions(arguments.engines), _plan(arguments)
    rules = Rules(list(versions), arguments.repetitions, arguments.chunk_rows, arguments.time_limit)
    folder = output_folder(arguments.out, "--out")
    check_outputs([folder / "peers.json", *figure_paths(folder / "peers")])
    document = bench_document(["--preset", "limits"])
    document["context"] |= {"preset": None, "peers": versions}

    print(", ".join(f"{engine} {version}" for engine, version in versions.items()))
    print("Times are measured, in ms; peak memory is counted.\n")
    print(ROW.format(*HEADER))
    table: list[Standing] = []
    for cell, label in zip(cells, _labels(cells), strict=True):
        raced = _race_in_new_process(cell, label, rules)
        document["benchmarks"] += _entries(raced, label)
        text = results.dumps(document["context"], document["benchmarks"])
        write_outputs({folder / "peers.json": text})
        table = standings(results.parse(document, "peers.json"))
        if table and table[-1].name == label:
            print(ROW.format(*table[-1].row()), flush=True)
        else:
            print(f"{label}: no peer is left to compare with.", flush=True)
    if not table:
        print(f"\nWrote {folder / 'peers.json'}; --time-limit gives the peers longer.")
        return Exit.INCONCLUSIVE
    print(f"\nGeometric mean: {mean_speed_up(table):.1f}x the fastest peer of each cell.")
    if arguments.preset == "tables" and not arguments.tables:
        print(", ".join(f"{name} {mean:.1f}x" for name, mean in family_means(table).items()))
    write_outputs(render(peers_figure(table), folder / "peers"))
    print(f"Wrote {folder / 'peers.json'} and {folder / 'peers.png'}")
    return Exit.FINE
