"""Workloads as Arrow tables: the harness's generated ones, or a user's Parquet files."""

import json
import re
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from skewjoin.errors import UsageError
from skewjoin.harness import run_bench

TYPES = {
    "i": pa.int32(),
    "l": pa.int64(),
    "g": pa.float64(),
    "u": pa.string(),
    "U": pa.large_string(),
    "d:38,2": pa.decimal128(38, 2),
}


@dataclass(frozen=True)
class Workload:
    """Both tables hold the key columns and nothing else, named k0, k1 and so on."""

    left: pa.Table
    right: pa.Table
    how: str
    output_rows: int | None = None
    names: tuple[list[str], list[str]] | None = None  # of the left and right keys in their files

    @property
    def keys(self) -> list[str]:
        return list(self.left.column_names)

    def with_own_names(self, message: str) -> str:
        """A peer's message, with each key spelled as in --on."""
        if not self.names:
            return message
        spelled = {
            key: left if left == right else f"{left}={right}"
            for key, left, right in zip(self.keys, *self.names, strict=True)
        }
        return re.sub(r"\bk\d+\b", lambda key: spelled.get(key[0], key[0]), message)


@dataclass(frozen=True)
class WholeWorkload(Workload):
    """Both tables hold all their columns. The keys are those whose names they share."""

    library: str = "polars"  # whose tables skewjoin gets

    @property
    def keys(self) -> list[str]:
        return [name for name in self.left.column_names if name in self.right.column_names]

    @classmethod
    def of(
        cls, left: pa.Table, right: pa.Table, keys: tuple[list[str], list[str]], how: str
    ) -> "WholeWorkload":
        """Renames the right columns, since each engine has a rule of its own for clashes."""
        if any(len(set(names)) < len(names) for names in keys):
            raise UsageError("--on: with whole tables, a column can be only one key")
        as_left, taken = dict(zip(keys[1], keys[0], strict=True)), set(left.column_names)
        names = []
        for name in right.column_names:
            if name in as_left:
                names.append(as_left[name])
                continue
            while name in taken:
                name += "_right"
            taken.add(name)
            names.append(name)
        return cls(left, right.rename_columns(names), how)


def generate(cell: dict[str, Any]) -> Workload:
    flags = [f"--{axis.replace('_', '-')}={value}" for axis, value in cell["axes"].items()]
    dump = run_bench([*flags, f"--seed={cell['seed']}", "--dump"])
    position = dump.index(b"\n") + 1
    header = json.loads(dump[:position])

    def next_buffer(size: int | None) -> pa.Buffer | None:
        """Copied, so that it is aligned and allocated like any Arrow buffer."""
        nonlocal position
        if size is None:
            return None
        buffer = pa.allocate_buffer(size)
        memoryview(buffer).cast("B")[:] = memoryview(dump)[position : position + size]
        position += size
        return buffer

    left, right = (
        pa.table(
            {
                f"k{index}": pa.Array.from_buffers(
                    TYPES[column["format"]], side["rows"], list(map(next_buffer, column["buffers"]))
                )
                for index, column in enumerate(side["columns"])
            }
        )
        for side in header["sides"]
    )
    return Workload(left, right, cell["axes"]["join"], header["output_rows"])


def _read(path: str, keys: list[str], *, whole: bool) -> pa.Table:
    try:
        table = pq.read_table(path, columns=None if whole else keys)
        table.select(keys if whole else [])
    except (pa.ArrowException, OSError, KeyError) as error:
        raise UsageError(f"--tables: cannot read {keys} from {path}: {error}") from None
    return table


def read_whole_files(
    paths: list[str], keys: tuple[list[str], list[str]], how: str
) -> WholeWorkload:
    left, right = (_read(path, on, whole=True) for path, on in zip(paths, keys, strict=True))
    return WholeWorkload.of(left, right, keys, how)


def read_files(cell: dict[str, Any]) -> Workload:
    def read(path: str, keys: list[str]) -> pa.Table:
        return _read(path, keys, whole=False).rename_columns([f"k{n}" for n in range(len(keys))])

    left, right = map(read, cell["files"], cell["keys"])
    return Workload(left, right, cell["axes"]["join"], names=cell["keys"])
