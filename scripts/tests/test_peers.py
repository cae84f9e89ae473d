"""skewjoin peers: agreement between engines, the time limit, and refusals."""

import dataclasses
import itertools
import os
import signal
from functools import partial
from importlib import metadata
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from skewjoin import results
from skewjoin.cli import main
from skewjoin.errors import RunError, UsageError
from skewjoin.outputs import check_outputs
from skewjoin.peers import command, engines, race, table_engines
from skewjoin.peers.rules import Rules
from skewjoin.peers.standings import standings
from skewjoin.peers.watchdog import Watchdog
from skewjoin.peers.workloads import WholeWorkload, Workload
from support import table

SMALL = ["--", "--left-rows", "100", "--right-rows", "37"]


def test_every_engine_agrees_and_is_reported(tmp_path):
    workload = "--left-rows 5K --right-rows 2K --match-rate 0.5 --null-fraction 0.1 --key composite"
    flags = ["--out", str(tmp_path), "--repetitions", "1", "--chunk-rows", "700"]
    assert main(["peers", *flags, "--", *workload.split(), "--join", "full,anti"]) == 0
    found = standings(results.load(tmp_path / "peers.json"))
    assert [standing.name for standing in found] == ["join:full", "join:anti"]
    assert all(
        standing.peers.keys() == {"DuckDB", "Polars", "Acero", "DataFusion"} for standing in found
    )
    assert (tmp_path / "peers.png").read_bytes().startswith(b"\x89PNG")
    check_outputs(tmp_path.iterdir())  # A second run may replace them all.


def test_a_disagreement_fails_the_run(monkeypatch):
    def wrong_ways(work, threads):
        return engines.duckdb_ways(dataclasses.replace(work, right=work.right[::-1]), threads)

    monkeypatch.setitem(engines.ENGINES, "DuckDB", wrong_ways)
    with pytest.raises(RunError, match="disagree"):
        race.race(Workload(table([1]), table([1, 2]), "inner"), 1, Rules(["DuckDB"], 1), Watchdog())


def test_a_peer_that_refuses_the_join_is_named():
    work = Workload(table([1], pa.int32()), table([1], pa.int64()), "inner")
    with pytest.raises(RunError, match=r"Acero failed.*--engines"):
        race.race(work, 1, Rules(["Acero"], 1), Watchdog())


def test_datafusion_takes_a_table_without_batches():
    nothing = pa.Table.from_batches([], table([1]).schema)
    raced = race.race(
        Workload(nothing, table([1]), "right"), 1, Rules(["DataFusion"], 1), Watchdog()
    )
    assert raced["figures"]["output_rows"] == 1


def never_return():
    """Loops for ever, without releasing the GIL."""
    sum(itertools.repeat(0))


def stuck_ways(log, work, threads):
    yield engines.Way("DuckDB", "stuck", never_return, tuple)


def ways_that_stick_later(log, work, threads):
    """DuckDB's ways, of which "sums" hangs on its second call.

    That call makes the alarm ring at once. So the test can set a limit that no other call reaches.
    """
    for pid in log.read_text().split():
        assert not Path("/proc", pid).exists(), "an earlier attempt is still running"
    with log.open("a") as file:
        print(os.getpid(), file=file)
    sums, pairs = engines.duckdb_ways(work, threads)
    calls = itertools.count()

    def run():
        if next(calls):
            assert signal.setitimer(signal.ITIMER_REAL, 0.001)[0] > 0, "no alarm was set"
            never_return()
        return sums.run()

    return [dataclasses.replace(sums, run=run), pairs]


def race_with(ways, log, *arguments):
    """Runs in the cell's process, which monkeypatching does not reach."""
    engines.ENGINES["DuckDB"] = partial(ways, log)
    return race.race_cell(*arguments)


@pytest.fixture
def run_with(tmp_path, monkeypatch):
    def run(ways, *flags):
        (tmp_path / "pids").touch()
        monkeypatch.setattr(command, "_race", partial(race_with, ways, tmp_path / "pids"))
        return main(["peers", "--out", str(tmp_path), "--engines", "DuckDB", *flags, *SMALL])

    return run


def test_an_overdue_way_is_dropped_and_the_rest_race_again(run_with, tmp_path, capsys):
    assert run_with(ways_that_stick_later, "--time-limit", "9000", "--repetitions", "2") == 0
    line = "join: dropped DuckDB (sums), which took over 9000 s for one call."
    assert line in capsys.readouterr().out
    assert len((tmp_path / "pids").read_text().split()) == 2
    ours, peer = results.load(tmp_path / "peers.json").of_kind("peer")
    assert ours["dropped"] == [{"engine": "DuckDB", "way": "sums", "time_limit": 9000}]
    assert (peer["way"], len(peer.samples), len(ours.samples)) == ("pairs", 2, 2)
    assert main(["report", str(tmp_path / "peers.json"), "--out", str(tmp_path)]) == 0
    assert line in (tmp_path / "index.html").read_text()


def test_losing_every_peer_is_inconclusive(run_with, tmp_path, capsys):
    assert run_with(stuck_ways, "--time-limit", "0.01") == 3
    assert "no peer is left" in capsys.readouterr().out
    [ours] = results.load(tmp_path / "peers.json").of_kind("peer")
    assert [call["way"] for call in ours["dropped"]] == ["stuck"]
    assert main(["report", str(tmp_path / "peers.json"), "--out", str(tmp_path)]) == 0


def test_there_is_a_limit_by_default_and_it_grows_with_the_workload():
    rules = Rules(["DuckDB"], 1)
    assert [rules.seconds_allowed(first_call) for first_call in (0.001, 2)] == [30, 200]


@pytest.mark.parametrize(
    "flags",
    [
        "--engines Oracle",
        "--cell huge",
        "--repetitions 0",
        "--time-limit 0",
        "--time-limit nan",
        "--how left",
        "-- --algorithm radix",
        "-- --dop 4096",
    ],
)
def test_bad_usage(flags, capsys):
    assert main(["peers", *flags.split()]) == 2
    assert flags.split()[-2] in capsys.readouterr().err


def test_polars_is_needed_only_if_it_is_raced(tmp_path, monkeypatch, capsys):
    def version(package, installed=metadata.version):
        if package == "polars":
            raise metadata.PackageNotFoundError(package)
        return installed(package)

    monkeypatch.setattr(metadata, "version", version)
    # The cell's process inherits the path.
    (tmp_path / "polars.py").write_text("raise ModuleNotFoundError('polars')")
    monkeypatch.syspath_prepend(tmp_path)
    flags = ["peers", "--out", str(tmp_path), "--repetitions=1"]
    assert main([*flags, *SMALL]) == 0
    raced = results.load(tmp_path / "peers.json").context["peers"]
    assert list(raced) == ["DuckDB", "Acero", "DataFusion"]
    assert main([*flags, "--engines=Polars", *SMALL]) == 2
    assert "pip install polars" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("right", "error"), [(pa.array(["1"]), UsageError), (pa.array([1], pa.int32()), RunError)]
)
def test_a_refusal_names_the_users_columns(tmp_path, right, error):
    files = [str(tmp_path / name) for name in ("left.parquet", "right.parquet")]
    pq.write_table(table([1], name="customer"), files[0])
    pq.write_table(table(right, name="account"), files[1])
    axes = {"join": "inner", "threads": 1}
    cell = {"files": files, "keys": (["customer"], ["account"]), "axes": axes}
    with pytest.raises(error, match=r"customer.*account") as refusal:
        race.race_cell(cell, Rules(["Acero"], 1, chunk_rows=1), Watchdog())
    assert "k0" not in str(refusal.value)


def test_one_column_may_serve_as_two_keys(tmp_path):
    file = str(tmp_path / "table.parquet")
    pq.write_table(pa.table({"a": [1, 2], "b": [1, 3]}), file)
    axes = {"join": "inner", "threads": 1}
    cell = {"files": [file, file], "keys": (["a", "a"], ["a", "b"]), "axes": axes}
    raced = race.race_cell(cell, Rules(["Acero"], 1), Watchdog())
    assert raced["figures"]["output_rows"] == 1


def test_whole_tables_agree_in_every_family(tmp_path):
    cells = ["h2o-left", "parquet-text", "wide-full", "tpch-customer", "pandas-left"]
    flags = ["--preset", "tables", "--scale", "0.001", "--repetitions", "1"]
    assert main(["peers", "--out", str(tmp_path), *flags, "--cell", ",".join(cells)]) == 0
    found = standings(results.load(tmp_path / "peers.json"))
    assert [standing.name for standing in found] == cells
    assert [len(standing.peers) for standing in found] == [4, 4, 4, 4, 1]


@pytest.mark.parametrize("how", ["right", "anti"])
def test_a_users_files_race_whole(tmp_path, how):
    paths = [str(tmp_path / name) for name in ("left.parquet", "right.parquet")]
    pq.write_table(pa.table({'a "key"': [1, 2], "v": ["x", None], "b": [5, 6]}), paths[0])
    pq.write_table(pa.table({"v": [0.5, 1.5], "b": [2, 3]}), paths[1])
    flags = ["--preset", "tables", "--tables", *paths, "--on", 'a "key"=b', "--how", how]
    assert main(["peers", "--out", str(tmp_path / "out"), "--repetitions", "1", *flags]) == 0


def test_a_wrong_value_in_a_table_fails_the_run(monkeypatch):
    def wrong_ways(work, threads):
        swapped = pa.table({"k": [1, 2], "v": ["b", "a"]})
        return table_engines.acero_ways(dataclasses.replace(work, right=swapped), threads)

    monkeypatch.setitem(table_engines.TABLE_ENGINES, "Acero", wrong_ways)
    work = WholeWorkload(table([1, 2]), pa.table({"k": [1, 2], "v": ["a", "b"]}), "inner")
    with pytest.raises(RunError, match="disagree"):
        race.race(work, 1, Rules(["Acero"], 1), Watchdog())
