"""The workloads of `--preset tables`: whole tables, all of whose columns are joined."""

import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from skewjoin.errors import RunError, UsageError
from skewjoin.peers.workloads import WholeWorkload, read_whole_files

# Makes a workload at a fraction of its full size.
Shape = Callable[[float], WholeWorkload]


def _scaled(rows: int, scale: float) -> int:
    return max(10, round(rows * scale))


def _as_text(prefix: str, numbers: Any) -> Any:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def h2o(level: int, key: str, how: str, scale: float) -> WholeWorkload:
    """The join task of the h2o db-benchmark. The right table is unique in id1, id2 or id3, by
    `level`, and has the smaller keys too. id4 to id6 are the same keys as text."""
    random = np.random.default_rng(1)
    sizes = [10, _scaled(10**4, scale), _scaled(10**7, scale)]
    # Each side lacks a tenth of the other's keys.
    pools = [random.permutation(size + size // 10).astype(np.int32) + 1 for size in sizes]

    def table(keys: list[Any], rows: int, value: str) -> pa.Table:
        numbers = [random.permutation(np.resize(values, rows)) for values in keys]
        columns = {f"id{n + 1}": values for n, values in enumerate(numbers)}
        columns |= {f"id{n + 4}": _as_text("id", values) for n, values in enumerate(numbers)}
        return pa.table(columns | {value: random.random(rows) * 100})

    left = table([pool[:size] for pool, size in zip(pools, sizes, strict=True)], sizes[2], "v1")
    right_keys = [pool[-size:] for pool, size in zip(pools, sizes, strict=True)][:level]
    return WholeWorkload.of(left, table(right_keys, sizes[level - 1], "v2"), ([key], [key]), how)


def _wide_table(random: Any, keys: Any, text_bytes: int) -> pa.Table:
    rows = len(keys)
    lengths = random.integers(text_bytes // 2, text_bytes * 3 // 2 + 1, rows)
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    letters = random.integers(ord("a"), ord("z") + 1, offsets[-1], np.uint8)
    return pa.table(
        {
            "k": keys * 0x2545F4914F6CDD1D,  # scattered, and still distinct
            "count": random.integers(1 << 40, size=rows),
            "price": pa.array(random.random(rows), mask=random.random(rows) < 0.1),
            "day": pa.array(random.integers(20_000, size=rows, dtype=np.int32), pa.date32()),
            "size": random.integers(100, size=rows, dtype=np.int16),
            "flag": random.random(rows) < 0.5,
            "code": _as_text("c", random.integers(1000, size=rows)),
            "text": pa.StringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(letters)),
        }
    )


def wide(
    left_rows: int,
    right_rows: int,
    scale: float,
    *,
    how: str = "inner",
    duplicates: int = 1,
    matching: float = 0.9,
    text_bytes: int = 20,
) -> WholeWorkload:
    """Eight columns a side. `matching` is the share of the left rows that have a partner."""
    random = np.random.default_rng(1)
    keys = _scaled(right_rows, scale) // duplicates
    left = random.integers(round(keys / matching), size=_scaled(left_rows, scale))
    right = random.permutation(keys * duplicates) % keys
    tables = (_wide_table(random, side, text_bytes) for side in (left, right))
    return WholeWorkload.of(next(tables), next(tables), (["k"], ["k"]), how)


def tpch(names: tuple[str, str], keys: tuple[str, str], how: str, scale: float) -> WholeWorkload:
    """Two tables of TPC-H, from the tpchgen-cli package. Their full size is scale factor 1."""
    program = shutil.which("tpchgen-cli", path=sysconfig.get_path("scripts"))
    if not program:
        raise UsageError("the TPC-H cells need their generator: pip install tpchgen-cli")
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--scale-factor={scale}", f"--tables={','.join(names)}", f"--output-dir={folder}"]
        made = subprocess.run([program, "parquet", *flags], capture_output=True, text=True)
        if made.returncode:
            raise RunError(f"tpchgen-cli failed: {made.stderr.strip()}")
        paths = [str(Path(folder, f"{name}.parquet")) for name in names]
        return read_whole_files(paths, ([keys[0]], [keys[1]]), how)


def _through_parquet(shape: Shape, scale: float) -> WholeWorkload:
    """In the chunks that Parquet's row groups give."""

    def saved(table: pa.Table) -> pa.Table:
        file = pa.BufferOutputStream()
        pq.write_table(table, file, row_group_size=1 << 17)
        return pq.read_table(pa.BufferReader(file.getvalue()))

    work = shape(scale)
    return replace(work, left=saved(work.left), right=saved(work.right))


def _held_by(library: str, shape: Shape, scale: float) -> WholeWorkload:
    return replace(shape(scale), library=library)


H2O: dict[str, Shape] = {
    "small": partial(h2o, 1, "id1", "inner"),
    "medium": partial(h2o, 2, "id2", "inner"),
    "left": partial(h2o, 2, "id2", "left"),
    "text": partial(h2o, 2, "id5", "inner"),
    "big": partial(h2o, 3, "id3", "inner"),
}
WIDE: dict[str, Shape] = {
    "fan-out": partial(wide, 500_000, 400_000, duplicates=8),
    "selective": partial(wide, 8_000_000, 100_000, matching=0.02),
    "full": partial(wide, 3_000_000, 2_000_000, how="full", matching=0.6),
    "long": partial(wide, 2_000_000, 200_000, text_bytes=150),
    "200K": partial(wide, 200_000, 20_000),
    "chunks": partial(_through_parquet, partial(wide, 4_000_000, 1_000_000)),
    "arrow": partial(_held_by, "pyarrow", partial(wide, 4_000_000, 300_000)),
}
TPCH: dict[str, Shape] = {
    "orders": partial(tpch, ("lineitem", "orders"), ("l_orderkey", "o_orderkey"), "inner"),
    "part": partial(tpch, ("lineitem", "part"), ("l_partkey", "p_partkey"), "inner"),
    "customer": partial(tpch, ("customer", "orders"), ("c_custkey", "o_custkey"), "left"),
}
FAMILIES: dict[str, dict[str, Shape]] = {
    "h2o": H2O,
    "parquet": {name: partial(_through_parquet, shape) for name, shape in H2O.items()},
    "wide": WIDE,
    "tpch": TPCH,
    "pandas": {name: partial(_held_by, "pandas", shape) for name, shape in H2O.items()},
}
SHAPES = {
    f"{family}-{name}": shape
    for family, shapes in FAMILIES.items()
    for name, shape in shapes.items()
}
