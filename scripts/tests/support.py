import json
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

from skewjoin.harness import find_bench

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = Path(__file__).with_name("samples")
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real-data folder is absent")


def table(values, type=None, name="k"):
    arrow = isinstance(values, pa.Array | pa.ChunkedArray)
    return pa.table({name: values if arrow else pa.array(values, type)})


def ordered(rows):
    return sorted(rows, key=lambda row: [-1 if number is None else number for number in row])


def rows_of(pairs):
    sides = [side for side in (pairs.left, pairs.right) if side is not None]
    return ordered(zip(*(pa.chunked_array(side).to_pylist() for side in sides), strict=True))


def bench(*flags, program=None):
    command = [program or find_bench(), *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def bench_cells(path, flags):
    """The first entry of each cell."""
    done = bench(*flags.split(), "--repetitions", "1", "--out", path)
    assert done.returncode == 0, done.stderr
    return json.loads(path.read_text())["benchmarks"]
