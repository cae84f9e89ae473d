"""What each strategy, scenario and chain must show. Every figure here is counted."""

import numpy as np
import pyarrow as pa
import pytest

import skewjoin
from skewjoin import Step, results
from skewjoin.cli import main
from skewjoin.report.tables import scenarios
from support import bench, bench_cells, table


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.json"


def scenario(out, name, flags=""):
    return {
        (cell["cell"], cell["strategy"]): cell
        for cell in bench_cells(out, f"--scenario {name} {flags}")
    }


@pytest.mark.parametrize("name", ["hot-key", "null-outer"])
def test_the_skewed_variants_are_and_the_cured_are_not(out, name):
    cells = scenario(out, name, "--row-cost 0")
    for (label, _), cell in cells.items():
        assert cell["overload"] == pytest.approx(2.5 if label == "skewed" else 1, abs=0.05)
        assert cell["article_seconds"] > 0
    assert len(cells) >= 5


def test_product_join_compares_quadratically_while_balanced(out):
    cells = {label: cell for (label, _), cell in scenario(out, "product-join").items()}
    for rows in (10, 100, 1000):
        cell = cells[f"{rows} rows a user"]
        assert cell["comparisons"] / (100_000 / rows) == pytest.approx(rows**2, rel=0.25)
        assert (cell["overload"] < 1.35, cell["ran"]["exchanges"]) == (True, 0)
    for label, exchanges in (("redistributed", 2), ("whole-key hash", 0)):
        assert (cells[label]["comparisons"] < 250_000, cells[label]["ran"]["exchanges"]) == (
            True,
            exchanges,
        )


def plan(cell):
    return cell["ran"]["exchanges"], [
        "skewed" if o > 2 else "even" if o <= 1.1 else o for o in cell["ran"]["overloads"]
    ]


def test_hybrid_chain(out):
    assert [plan(cell) for cell in scenario(out, "hybrid-chain").values()] == [
        (3, ["skewed", "skewed"]),
        (4, ["even", "skewed"]),
        (3, ["even", "even"]),
    ]


def test_outer_chain(out):
    second = [plan(cell)[1] for cell in scenario(out, "outer-chain").values()]
    assert second == [["even", "skewed"]] * 2 + [["even", "even"]] * 2


@pytest.mark.parametrize(
    "flags",
    [
        "--skew 0,0.75,1,1.25,2 --null-fraction 0,0.5 --join "
        "inner,left,right,full,semi,anti,not_in",
        "--hot-fraction 0.1,0.5,0.99 --match-rate 0.3,1 --join inner,full,semi,anti",
        "--null-fraction 0.99 --layout spread,sorted --join left",
        "--skew 0.7 --right-skew 0.7 --join inner,full",
        "--skew 0,1.25,2 --chain same-key",
        "--match-rate 0.05 --chain padded --join left",
    ],
)
def test_adaptive_is_never_overloaded(out, flags):
    cells = bench_cells(
        out, f"--left-rows 256K --right-rows 256K --strategy adaptive --dop 4,64,256 {flags}"
    )
    worst = max(cells, key=lambda cell: cell["overload"])
    assert worst["overload"] <= 1.10, worst["name"]


@pytest.mark.parametrize("dop", [4, 7, 64, 256])
@pytest.mark.parametrize("shuffled", [True, False])
@pytest.mark.parametrize("repeats", [400, 3000])
def test_adaptive_cuts_a_key_that_only_the_output_shows(dop, shuffled, repeats):
    keys = np.maximum(np.arange(1_000_000), repeats)
    left, right = (
        table(np.random.default_rng(seed).permutation(keys) if shuffled else keys)
        for seed in (1, 2)
    )
    overloads = {
        s: skewjoin.join(left, right, on="k", strategy=s, dop=dop).stats.overload
        for s in ("hybrid", "adaptive")
    }
    assert overloads["adaptive"] <= 1.10 < overloads["hybrid"]


def test_each_strategy_has_its_weakness():
    keys = np.where(np.arange(80_000) < 40_000, 0, np.arange(80_000))

    def stats(strategy, **options):
        return skewjoin.join(
            table(keys), table(np.arange(8000)), on="k", strategy=strategy, dop=8, **options
        ).stats

    assert stats("broadcast").replicated_rows == 7 * 8000
    assert stats("broadcast").exchanges == (None, "broadcast")
    assert sum(worker.rows_scanned for worker in stats("split").workers) == 2 * 88_000
    assert stats("prpd").loads == stats("naive").loads
    informed = stats("prpd", popular_left=table([0]))
    assert [worker.rows_out > 5000 for worker in informed.workers] == [True] * 4 + [False] * 4
    with pytest.raises(TypeError, match="int64, but its popular values are string"):
        stats("prpd", popular_left=table(["0"]))


A = pa.table(
    {
        "x": np.arange(3000),
        "y": np.arange(3000) % 50,
        "small": pa.array(np.arange(3000), pa.int32()),
    }
)


@pytest.mark.parametrize(
    ("first", "second", "stays"),
    [
        ({"on": "x"}, {"on": "x"}, True),
        ({"on": "x", "how": "full"}, {"on": "x", "left_table": 1}, True),
        ({"on": "x"}, {"on": ["y", "x"]}, True),
        ({"on": ["x", "y"]}, {"on": ["y", "x"], "left_table": [0, 1]}, True),
        ({"on": "x"}, {"on": "y"}, False),
        ({"on": ["x", "y"]}, {"on": "x"}, False),
        ({"on": "small"}, {"left_on": "small", "right_on": "x"}, False),
    ],
)
@pytest.mark.parametrize("strategy", ["naive", "adaptive"])
def test_an_exchange_is_skipped_exactly_when_that_is_safe(first, second, stays, strategy):
    stats = skewjoin.chain(
        A, [Step(A, **first), Step(A, **second)], strategy=strategy, dop=5
    ).stats[1]
    assert (stats.exchanges[0] is None) == stays
    assert (sum(worker.rows_sent[0] for worker in stats.workers) == 0) == stays


@pytest.mark.parametrize("strategy", ["naive", "hybrid", "remapped", "split", "prpd", "adaptive"])
@pytest.mark.parametrize(("how", "kept"), [("left", 0), ("right", 2), ("full", 0), ("full", 2)])
@pytest.mark.parametrize("nulls_equal", [False, True])
def test_a_null_outside_the_placement_loses_no_match(strategy, how, kept, nulls_equal):
    # The first join places by x, the second pads every row for its NULL y, the third is on x again.
    table = pa.table({"x": range(500), "y": pa.nulls(500, pa.int64())})
    first = pa.table({"x": range(500), "y": range(500)}) if nulls_equal else table
    second = Step(table, ["x", "y"], how, nulls_equal=nulls_equal)
    steps = [Step(table, "x"), second, Step(table, "x", left_table=kept)]
    chained = skewjoin.chain(first, steps, strategy=strategy, dop=8)
    assert sorted(pa.chunked_array(chained.rows[3]).to_pylist()) == list(range(500))


def test_bad_chains():
    with pytest.raises(ValueError, match="left_table below 1"):
        skewjoin.chain(A, [Step(A, "x", left_table=1)])
    with pytest.raises(ValueError, match="table 1, which is not in its left side"):
        skewjoin.chain(A, [Step(A, "x", "semi"), Step(A, "x", left_table=1)])
    with pytest.raises(ValueError, match="2 to 32 tables"):
        skewjoin.chain(A, [Step(A, "x")] * 40)
    with pytest.raises(MemoryError, match="memory limit"):
        skewjoin.chain(A, [Step(A, "y")] * 4, memory_limit=50 << 20)


CAUSES = ["popular key:", "NULLs:", "too few distinct keys:", "output explosion:", "product join:"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", None),
        ("--hot-fraction 0.5", 0),
        ("--null-fraction 0.5 --join left", 1),
        ("--right-rows 5", 2),
        ("--duplicates 100", 3),
        ("--key composite --group-rows 200 --placed-by 1 --algorithm merge", 4),
    ],
)
def test_explain_tells_the_causes_apart(flags, cause):
    sizes = "--left-rows 64K" + ("" if "rows 5" in flags else " --right-rows 64K")
    done = bench(*f"{sizes} --strategy naive --dop 8 --repetitions 1 --explain {flags}".split())
    assert [text for text in CAUSES if f"- {text}" in done.stdout] == (
        [] if cause is None else [CAUSES[cause]]
    )
    assert "skew factor" in done.stdout


def test_explain_shows_the_plan_of_a_chain():
    flags = "--scenario hybrid-chain --left-rows 64K --right-rows 64K --explain --cell"
    text = bench(*flags.split(), "skewed again").stdout
    assert "output of join 1, buffered" in text
    assert "Exchange 4" in text
    assert "on 4 workers" in text
    assert "stays where it is" in bench(*flags.split(), "cured").stdout


def test_the_model_check_runs(capsys):
    status = main(["model", "--dop", "2", "--rows", "32K", "--repetitions", "1"])
    text = capsys.readouterr()
    assert "Error over 24 cells" in text.out if status == 0 else "a core for each" in text.err
    assert main(["model", "--dop", "1"]) == 2


def test_a_chains_exchanges_are_explained_in_their_own_widths(out):
    flags = "--scenario hybrid-chain --left-rows 8K --right-rows 8K --cell cured --strategy hybrid"
    lines = bench(*flags.split(), "--explain", "--out", out).stdout.splitlines()
    rows = [line.split() for line in lines if line.startswith("         0 ")]
    assert [int(row[2]) // int(row[1]) for row in rows] == [44, 44, 76, 44]
    [cell] = bench_cells(out, flags)
    assert cell["peak_bytes"] > 8192 * (2 + 3) * 32  # both intermediates


def test_adaptive_sends_what_it_receives():
    stats = skewjoin.join(
        table([0] * 9000 + list(range(1000))), table(range(1000)), "k", strategy="adaptive", dop=4
    ).stats
    assert stats.replicated_rows > 0
    assert sum(w.bytes_sent - w.bytes_received for w in stats.workers) == 0


def test_a_swept_scenario_is_several_experiments(out):
    flags = "--scenario hot-key --left-rows 8K --right-rows 8K --row-cost 0 --payload 0,32"
    lines = bench(*flags.split(), "--out", out).stdout.splitlines()
    serial = [line.split() for line in lines if line.startswith("serial")]
    assert [(row[1], "1.00x" in row) for row in serial] == [("0", True), ("32", True)]
    grids = list(scenarios(results.load(out)))
    assert [grid.rows[0][5] for grid in grids] == ["1.00x", "1.00x"]


def test_adaptive_does_nothing_on_even_keys_and_broadcasts_a_small_side(out):
    flags = "--left-rows 1M --right-rows 1M,100 --dop 64 --strategy naive,adaptive"
    naive, even, _, small = bench_cells(out, flags)
    assert even["workers"]["load"] == naive["workers"]["load"]
    assert even["exchanged_bytes"] == naive["exchanged_bytes"]
    assert small["exchanged_bytes"] == 100 * 64 * 12


@pytest.mark.parametrize(("layout", "share_sent"), [("spread", 0.3), ("sorted", 1)])
def test_adaptive_leaves_popular_rows_only_if_they_lie_evenly(out, layout, share_sent):
    flags = f"--left-rows 1M --right-rows 64K --hot-fraction 0.75 --layout {layout} --dop 16"
    naive, adaptive = bench_cells(out, f"{flags} --strategy naive,adaptive")
    assert adaptive["exchanged_bytes"] / naive["exchanged_bytes"] == pytest.approx(
        share_sent, abs=0.1
    )
    assert adaptive["overload"] < 1.1


def test_adaptive_sends_again_for_a_key_that_its_sample_missed():
    """200 rows a side make 40,000, which is most of a worker's load."""
    rows, scans = 1_000_000, set()
    for seed in range(4):
        rng = np.random.default_rng(seed)
        left, right = (np.maximum(rng.permutation(rows), 199) for _ in range(2))
        nulls = left % 100 == 0
        pairs = skewjoin.join(
            table(pa.array(left, mask=nulls)),
            table(right),
            on="k",
            how="left",
            strategy="adaptive",
            dop=64,
        )
        assert len(pairs) == rows - 200 + 200 * 200
        assert pairs.stats.overload < 1.1
        scans.add(sum(worker.rows_scanned for worker in pairs.stats.workers) // (2 * rows))
    assert 2 in scans


@pytest.mark.parametrize("how", ["inner", "semi"])
def test_adaptive_notices_matches_that_lie_together(how):
    left, right = table(np.arange(1_000_000) // 100), table(np.arange(500))
    assert (
        skewjoin.join(left, right, on="k", how=how, strategy="adaptive", dop=16).stats.overload
        < 1.1
    )


@pytest.mark.parametrize("seed", range(3))
def test_adaptive_notices_a_key_with_few_build_rows(seed):
    rng = np.random.default_rng(seed)
    left, right = rng.permutation(1_000_000), rng.permutation(1_000_000)
    left[left < 500], right[right < 30] = 0, 0
    pairs = skewjoin.join(table(left), table(right), on="k", strategy="adaptive", dop=64)
    assert pairs.stats.overload < 1.1
