"""Every column of Arrow's and Parquet's public test files, as a key and as payload."""

from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skewjoin
from support import DATA, needs_data, rows_of, table

pytestmark = needs_data

FILES = sorted([*DATA.glob("public/arrow/*.stream"), *DATA.glob("public/parquet/*.parquet")])
INTERVALS = {"month_interval": 4, "day_time_interval": 8, "month_day_nano_interval": 16}


def read(path):
    return pq.read_table(path) if path.suffix == ".parquet" else pa.ipc.open_stream(path).read_all()


def stored_type(kind):
    while True:
        if isinstance(kind, pa.BaseExtensionType):
            kind = kind.storage_type
        elif pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
            kind = kind.value_type
        else:
            return kind


def retyped(batch, kind):
    """pyarrow has no arrays of some intervals, but can take their buffers for another type's."""
    schema = pa.schema([("k", kind)]).__arrow_c_schema__()
    return pa.RecordBatch._import_from_c_capsule(schema, batch.__arrow_c_array__()[1])


def values_of(single):
    """Hashable, and equal where the keys are."""
    kind = single.schema.types[0]
    if str(kind) in INTERVALS:
        parts = [retyped(batch, pa.binary(INTERVALS[str(kind)])) for batch in single.to_batches()]
        return [value for part in parts for value in part[0].to_pylist()]
    column = single[0]
    if pa.types.is_temporal(kind) or isinstance(kind, pa.BaseExtensionType):
        plain = getattr(kind, "storage_type", None) or pa.binary(kind.byte_width)
        column = pa.chunked_array([chunk.view(plain) for chunk in column.chunks], plain)
    return ["NaN" if value != value else value for value in column.to_pylist()]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_flat_column_joins_to_itself(path):
    whole = read(path)

    for place, kind in enumerate(whole.schema.types):
        single = whole.select([place]).rename_columns(["k"])
        if pa.types.is_nested(stored_type(kind)):
            with pytest.raises(TypeError, match='column "k" has a type that cannot be joined'):
                skewjoin.join(single, table([1]), on="k")
            continue
        rows = defaultdict(list)
        for row, value in enumerate(values_of(single)):
            rows[value].append(row)
        matching = [group for value, group in rows.items() if value is not None]
        expected = sum(len(group) ** 2 for group in matching)
        assert skewjoin.count(single, single, on="k") == expected, kind
        if expected < 20_000:
            pairs = sorted((a, b) for group in matching for a in group for b in group)
            assert rows_of(skewjoin.join(single, single, on="k")) == pairs, kind


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_column_survives_as_payload(path):
    whole = read(path)
    rows = min(len(whole), 300)
    names = [f"c{place}" for place in range(whole.num_columns)]
    right = whole.rename_columns(names)[:rows].append_column("k", pa.array(range(rows), pa.int64()))
    wanted = [*reversed(range(rows)), *range(0, rows, 3)]
    left = table([*wanted, -1], pa.int64())
    joined = skewjoin.join_tables(left, right, on="k", how="left", keep_order=True)
    joined.validate(full=True)
    for name in names:
        assert joined.schema.field(name).type == right.schema.field(name).type
        if pa.types.is_nested(stored_type(right.schema.field(name).type)):
            assert joined[name].equals(right[name].take(pa.array([*wanted, None], pa.int64())))
            continue
        found, source = (values_of(side.select([name])) for side in (joined, right))
        assert found == [*(source[row] for row in wanted), None], name
