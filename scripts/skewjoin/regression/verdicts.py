"""The statistics: from raw samples to a verdict for each cell, and an exit status.

A cell has regressed if it is slower by at least the minimum effect, and a one-sided t-test on the
logarithms of its times rules out half of that effect, with Holm's correction for the cells tested.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import stats

from skewjoin.errors import Exit

ALPHA = 0.01
LEAST_SAMPLES = 3
# The samples of one run share a memory layout and the machine's speed at that time, so they
# understate how much two runs differ. This standard deviation of a log ratio is added for that.
BETWEEN_RUNS = 0.03
# Samples that scatter this much could hide any ordinary regression.
HOPELESS_SCATTER = 0.3


class Verdict(StrEnum):
    FAILED = "failed verification"
    VANISHED = "vanished"
    SLOWER = "slower"
    NOISY = "too noisy"
    DRIFT = "machine slower"
    FEW = "too few samples"
    FASTER = "faster"
    NEW = "new"
    SAME = "same"


ALARMS = {Verdict.FAILED, Verdict.VANISHED, Verdict.SLOWER}
DOUBTS = {Verdict.NOISY, Verdict.DRIFT, Verdict.FEW}


@dataclass(frozen=True)
class Shift:
    """An estimate of log(head / base)."""

    base: float
    head: float
    mean: float
    error: float = math.inf  # the standard error of `mean`
    freedom: float = 0  # degrees of freedom; 0 if there are too few samples for a test
    scatter: float = 0  # the standard deviation of the samples' logarithms
    drift: float = 0  # log(head / base) of the yardstick's time

    def p_beyond(self, bound: float, sign: int) -> float:
        return float(stats.t.sf((sign * self.mean - bound) / max(self.error, 1e-9), self.freedom))


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: Verdict
    shift: Shift | None = None


def unpaired(
    base: Sequence[float], head: Sequence[float], yardsticks: tuple[float | None, float | None]
) -> Shift:
    """Welch's estimate, for samples from two separate runs."""
    medians = float(np.median(base)), float(np.median(head))
    mean = math.log(medians[1] / medians[0])
    if min(len(base), len(head)) < LEAST_SAMPLES:
        return Shift(*medians, mean)
    # With five samples or more, winsorising keeps a disturbed one from hiding a regression.
    # Dividing by 0.6, the share that it leaves unchanged, corrects the standard error.

    logs = [stats.mstats.winsorize(np.log(times), (0.2, 0.2)) for times in (base, head)]
    variances = [float(np.var(times, ddof=1)) / len(times) / 0.6**2 for times in logs]
    total = sum(variances) + BETWEEN_RUNS**2
    freedom = total**2 / max(
        sum(v**2 / (len(times) - 1) for v, times in zip(variances, logs, strict=True)), 1e-12
    )
    before, after = yardsticks
    drift = math.log(after / before) if before and after else 0
    return Shift(*medians, mean, math.sqrt(total), freedom, float(max(map(np.std, logs))), drift)


def paired(rounds: Sequence[tuple[Sequence[float], Sequence[float]]]) -> Shift:
    """The estimate for samples taken in turns. Each round (a pair of processes) is one sample."""
    ratios = [float(np.median(np.log(head) - np.log(base))) for base, head in rounds]
    medians = (float(np.median([np.median(each[build]) for each in rounds])) for build in (0, 1))
    if len(ratios) < LEAST_SAMPLES:
        return Shift(next(medians), next(medians), float(np.mean(ratios)))
    return Shift(
        next(medians),
        next(medians),
        float(np.mean(ratios)),
        float(stats.sem(ratios)),
        len(ratios) - 1,
        float(np.std(ratios)),
    )


def _significant(p_values: Mapping[str, float]) -> set[str]:
    """The names whose p-values are significant at ALPHA, with Holm's correction."""
    passed = set()
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        if p_values[name] > ALPHA / (len(p_values) - rank):
            break
        passed.add(name)
    return passed


def judge(shifts: Mapping[str, Shift], min_effect: float) -> list[Outcome]:
    effect = math.log1p(min_effect)
    testable = {name: shift for name, shift in shifts.items() if shift.freedom}
    slower, faster = (
        _significant({name: shift.p_beyond(effect / 2, sign) for name, shift in testable.items()})
        for sign in (1, -1)
    )

    def verdict(name: str, shift: Shift) -> Verdict:
        if name not in testable:
            return Verdict.FEW
        if shift.mean < effect:
            if shift.mean <= -effect and name in faster:
                return Verdict.FASTER
            return Verdict.NOISY if shift.scatter > HOPELESS_SCATTER else Verdict.SAME
        # A join suffers up to twice as much from a busy machine as the yardstick does.
        if shift.mean - 2 * max(shift.drift, 0) < effect:
            return Verdict.DRIFT
        return Verdict.SLOWER if name in slower else Verdict.NOISY

    return [Outcome(name, verdict(name, shift), shift) for name, shift in shifts.items()]


def status_of(outcomes: Sequence[Outcome]) -> Exit:
    """FAILED on any alarm; otherwise INCONCLUSIVE on any doubt, or with no outcomes at all."""
    verdicts = {outcome.verdict for outcome in outcomes}
    if verdicts & ALARMS:
        return Exit.FAILED
    return Exit.INCONCLUSIVE if verdicts & DOUBTS or not verdicts else Exit.FINE
