"""Time `skewjoin.build` and its probes, in batches of 64K rows, beside one whole `hash` join.

Both run on one thread, the build is included, and every batch's pairs are kept to the end. Each
way's pairs are checked against the keys first.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import skewjoin

LEFT_ROWS, RIGHT_ROWS, BATCH_ROWS, REPETITIONS = 16 << 20, 1 << 20, 64 << 10, 7
LIBRARIES: dict[str, Callable[[dict[str, Any]], Any]] = {
    "pyarrow": pa.table,
    "Polars": pl.DataFrame,
    "pandas": pd.DataFrame,
}


def verify(pairs: skewjoin.Pairs, partners: Any) -> None:
    """`partners` holds the one right row of each left row."""
    left, right = np.asarray(pairs.left), np.asarray(pairs.right)
    found = np.full(len(partners), -1)
    found[left] = right
    if len(left) != len(partners) or (found != partners).any():
        raise SystemExit("the pairs are wrong")


def time_case(make: Callable[[dict[str, Any]], Any], keys: Any, partners: Any) -> list[float]:
    """The median seconds of the whole join, and of the batches."""
    left, right = make({"k": keys[partners]}), make({"k": keys})
    starts = range(0, LEFT_ROWS, BATCH_ROWS)
    batches = [left[start : start + BATCH_ROWS] for start in starts]

    def whole() -> list[skewjoin.Pairs]:
        return [skewjoin.join(left, right, on="k", algorithm="hash", threads=1)]

    def in_batches() -> list[skewjoin.Pairs]:
        built = skewjoin.build(right, on="k", threads=1)
        return [built.probe(batch) for batch in batches]

    verify(whole()[0], partners)
    for start, pairs in zip(starts, in_batches(), strict=True):
        verify(pairs, partners[start : start + BATCH_ROWS])
    seconds: list[list[float]] = [[], []]
    for _ in range(REPETITIONS):
        for samples, way in zip(seconds, (whole, in_batches), strict=True):
            began = time.perf_counter()
            way()
            samples.append(time.perf_counter() - began)
    return [statistics.median(samples) for samples in seconds]


def main() -> None:
    random = np.random.default_rng(1)
    dense = random.permutation(RIGHT_ROWS)
    # Multiplying by an odd number scatters the keys, and keeps them distinct.
    key_sets = {"int64": dense * 0x2545F4914F6CDD1D, "dense": dense}
    partners = random.integers(RIGHT_ROWS, size=LEFT_ROWS)
    print(f"16M rows against 1M. Measured medians of {REPETITIONS} runs, in ms.\n")
    print(f"{'case':<16} {'whole':>8} {'batches':>8}")
    for library, make in LIBRARIES.items():
        for name, keys in key_sets.items():
            whole, batches = time_case(make, keys, partners)
            case = f"{library} {name}"
            print(f"{case:<16} {whole * 1e3:8.1f} {batches * 1e3:8.1f} {batches / whole:5.2f}x")


if __name__ == "__main__":
    main()
