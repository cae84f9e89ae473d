"""Timing every engine on one workload, in one process."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa

from skewjoin.errors import RunError, UsageError
from skewjoin.pairs import LEFT_ONLY_KINDS
from skewjoin.peers.engines import ENGINES, Totals, Way
from skewjoin.peers.rules import Rules
from skewjoin.peers.shapes import SHAPES
from skewjoin.peers.table_engines import TABLE_ENGINES
from skewjoin.peers.watchdog import Watchdog
from skewjoin.peers.workloads import WholeWorkload, Workload, generate, read_files, read_whole_files

# Calls are repeated until a sample is this long.
LEAST_SAMPLE_SECONDS = 0.03
# A peer's way is not run again once its median is this many times the fastest peer's.
TOO_SLOW_TO_WIN = 1.4


@dataclass
class Runner:
    way: Way
    time_limit: Callable[[], AbstractContextManager[None]] = nullcontext
    first_call: float = 0.0
    samples: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)

    def call(self, expected: Totals | None) -> tuple[float, Any]:
        """Returns the seconds and the result of one call. The check is outside the timer."""
        with self.time_limit():
            began = time.perf_counter()
            result = self.way.run()
            seconds = time.perf_counter() - began
        if expected and (found := self.way.totals(result)) != expected:
            raise RunError(
                f"{self.way.engine} ({self.way.name}) and skewjoin disagree: "
                f"rows and sums {found} against {expected}"
            )
        return seconds, result

    def sample(self, expected: Totals) -> None:
        calls = [self.call(expected)[0]]
        while sum(calls) < LEAST_SAMPLE_SECONDS:
            calls.append(self.call(expected)[0])
        self.samples.append(statistics.median(calls))


def _contenders(runners: list[Runner]) -> list[Runner]:
    ours, *peers = runners
    best = min((runner.seconds for runner in peers), default=0)
    return [ours, *(runner for runner in peers if runner.seconds < TOO_SLOW_TO_WIN * best)]


@contextmanager
def _naming_failures(peer: str, work: Workload) -> Iterator[None]:
    """Turns a peer's exception into a RunError that names the peer.

    Peers refuse some joins that skewjoin takes, each with exception types of its own.
    """
    try:
        yield
    except RunError:
        raise
    except Exception as error:
        cause = work.with_own_names(str(error))
        raise RunError(f"{peer} failed, and --engines can leave it out: {cause}") from error


def _figures(work: Workload, result: Any) -> dict[str, Any]:
    """A table has no statistics. Nor has it a limit, since it may share its inputs' memory."""
    if isinstance(work, WholeWorkload):
        return {}
    stats = result.stats
    return {
        "input_bytes": work.left.nbytes + work.right.nbytes,
        "output_bytes": stats.output_rows * (4 if work.how in LEFT_ONLY_KINDS else 8),
        "peak_bytes": stats.peak_bytes,
        "ran": {"algorithm": stats.algorithm, "isa": stats.isa, "threads": stats.threads},
    }


def race(work: Workload, threads: int, rules: Rules, watchdog: Watchdog) -> dict[str, Any]:
    engines: dict[str, Any] = TABLE_ENGINES if isinstance(work, WholeWorkload) else ENGINES
    runners = [Runner(way) for way in engines["skewjoin"](work, threads)]
    for peer in rules.peers:
        with _naming_failures(peer, work):
            ways = engines[peer](work, threads)
            runners += [Runner(way) for way in ways if (peer, way.name) not in rules.dropped]
    ours = runners[0]
    try:
        ours.first_call, result = ours.call(None)
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from None
    expected, figures = ours.way.totals(result), _figures(work, result)
    del result

    if work.output_rows not in (None, expected[0]):
        raise RunError(f"skewjoin gave {expected[0]} rows; the generator says {work.output_rows}")
    allowed = rules.seconds_allowed(ours.first_call)
    for runner in runners[1:]:
        runner.time_limit = partial(watchdog.limit, runner.way.engine, runner.way.name, allowed)
        with _naming_failures(runner.way.engine, work):
            runner.first_call = runner.call(expected)[0]

    running = runners
    for _ in range(rules.repetitions):
        for runner in running:
            runner.sample(expected)
        running = _contenders(running)
    return {
        "figures": {"output_rows": expected[0]} | figures,
        "ways": [
            {
                "engine": runner.way.engine,
                "way": runner.way.name,
                "first_call": runner.first_call,
                "verified": True,
                "samples": runner.samples,
            }
            for runner in runners
        ],
    }


def _workload(cell: dict[str, Any], rules: Rules) -> Workload:
    if "scale" in cell["axes"]:
        work = SHAPES[cell["cell"]](cell["axes"]["scale"])
    elif cell.get("whole"):
        work = read_whole_files(cell["files"], cell["keys"], cell["axes"]["join"])
    else:
        return read_files(cell) if "files" in cell else generate(cell)
    without_polars = work.library == "polars" and "Polars" not in rules.peers
    return replace(work, library="pyarrow") if without_polars else work


def race_cell(cell: dict[str, Any], rules: Rules, watchdog: Watchdog) -> dict[str, Any]:
    work = _workload(cell, rules)
    cell["axes"]["join"] = work.how
    if isinstance(work, WholeWorkload) and work.library == "pandas":
        rules = replace(rules, peers=["pandas"])

    if rules.chunk_rows:
        left, right = (
            pa.Table.from_batches(table.to_batches(rules.chunk_rows), table.schema)
            for table in (work.left, work.right)
        )
        work = replace(work, left=left, right=right)
    return cell | race(work, cell["axes"]["threads"], rules, watchdog)
