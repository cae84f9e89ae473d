"""The report's opening sentences, which sum up a run."""

import statistics
from collections import Counter
from collections.abc import Iterator

from skewjoin.peers.standings import drop_sentences, mean_speed_up, standings
from skewjoin.report.style import number_text
from skewjoin.report.sweeps import Sweep, count_text
from skewjoin.results import Run


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _who_wins(sweep: Sweep, dop: int) -> Iterator[str]:
    races = {p: times for p in sweep.points if len(times := sweep.exchange_times(p, dop)) > 1}
    if not races:
        return
    wins = Counter(min(times, key=times.__getitem__) for times in races.values())
    tally = _listed([f"{name} in {count}" for name, count in wins.most_common()])
    sentence = (
        f"At DOP {dop} ({sweep.kind_of_time(dop)}), of {count_text(len(races), 'workload')}, "
        f"the fastest exchange is {tally}."
    )
    gains = [
        (times["naive"] / min(times.values()), point)
        for point, times in races.items()
        if "naive" in times
    ]
    if gains and (best := max(gains))[0] >= 1.05:
        winner = min(races[best[1]], key=races[best[1]].__getitem__)
        sentence += f" The largest gain over naive is {best[0]:.1f}x, by {winner} on {best[1]}."
    yield sentence


def _worst_overloads(sweep: Sweep) -> Iterator[str]:
    dop, worst = sweep.dops[-1], []
    for strategy in sweep.exchanges:
        cells = [
            (cell["overload"], p)
            for p in sweep.points
            if (cell := sweep.cells.get((p, dop, strategy)))
        ]
        if cells:
            worst.append(f"{number_text(max(cells)[0])} for {strategy} ({max(cells)[1]})")
    if worst and dop > 1:
        yield f"The worst overload at DOP {dop} (counted) is {_listed(worst)}."


def _measured_ratios(sweep: Sweep, strategy: str, *, uniform: bool) -> list[float]:
    """The strategy's measured time over naive's, for each workload and DOP that has both.

    DOP 1 counts only if the sweep has no other. For shared, only DOPs up to the number of threads
    count. With `uniform`, only workloads without skew or NULLs do.
    """
    return [
        cell.seconds / naive.seconds
        for (point, dop, name), cell in sweep.cells.items()
        if name == strategy
        and (dop > 1 or sweep.dops == [1])
        and (strategy != "shared" or not sweep.is_modelled(dop))
        and (not uniform or not any([*point.skew, point.nulls]))
        and (naive := sweep.cells.get((point, dop, "naive")))
    ]


def _costs(sweep: Sweep) -> Iterator[str]:
    costs = [
        f"{statistics.median(ratios) - 1:+.0%} for {strategy}"
        for strategy in sweep.exchanges
        if strategy != "naive" and (ratios := _measured_ratios(sweep, strategy, uniform=True))
    ]
    if costs:
        yield (
            "Without skew, the time against naive's (measured, median over DOPs) is "
            f"{_listed(costs)}."
        )
    if ratios := _measured_ratios(sweep, "shared", uniform=False):
        speed = 1 / statistics.geometric_mean(ratios)
        yield (
            f"shared, which exchanges nothing, runs at {speed:.2f}x the speed of naive (measured, "
            "geometric mean)."
        )


def _of_sweep(sweep: Sweep) -> Iterator[str]:
    measured_dops = [dop for dop in sweep.dops if not sweep.is_modelled(dop)]
    for dop in dict.fromkeys([*measured_dops[-1:], sweep.dops[-1]]):
        yield from _who_wins(sweep, dop)
    yield from _worst_overloads(sweep)
    yield from _costs(sweep)


def findings(run: Run, sweeps: list[Sweep]) -> Iterator[str]:
    if failed := [cell for cell in run.cells if not cell.verified]:
        yield (
            f"{len(failed)} cells FAILED verification and are left out; the first is "
            f"{failed[0].name}."
        )
    if run.context.get("interrupted"):
        yield "The run was interrupted, so some cells are missing."
    if sweeps:
        times = sorted(cell.seconds * 1e3 for sweep in sweeps for cell in sweep.cells.values())
        span = " to ".join(dict.fromkeys(map(number_text, (times[0], times[-1]))))
        joins = "join" if len(times) == 1 else "joins"
        yield f"{len(times):,} verified {joins} took {span} ms (measured)."
        for number, sentence in enumerate(_of_sweep(sweeps[0])):
            yield (
                sentence
                if number
                else f"For the {sweeps[0].title}: {sentence[0].lower()}{sentence[1:]}"
            )
    if table := standings(run):
        worst = min(table, key=lambda standing: standing.speed_up)
        yield (
            f"Against the fastest other engine in each of {len(table)} cells, skewjoin measures "
            f"{mean_speed_up(table):.1f}x as fast (geometric mean); its least is "
            f"{worst.speed_up:.1f}x, on {worst.name}."
        )
    yield from drop_sentences(run)
    if limits := {cell["limit"]: cell["rate"] for cell in run.of_kind("limit")}:
        rates = [
            f"{name}s {limits[name] / 1e9:.0f} GB/s" for name in ("read", "write") if name in limits
        ]
        if rates:
            yield f"The machine {_listed(rates)} (measured)."
