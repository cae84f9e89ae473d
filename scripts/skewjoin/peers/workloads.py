"""The harness's generated workloads, as Arrow tables."""

import json
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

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
    """Both tables hold the key columns and nothing else, under the same names."""

    left: pa.Table
    right: pa.Table
    how: str
    output_rows: int | None = None

    @property
    def keys(self) -> list[str]:
        return list(self.left.column_names)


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
