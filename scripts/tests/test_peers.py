import dataclasses

import pytest

from skewjoin import results
from skewjoin.cli import main
from skewjoin.errors import RunError
from skewjoin.peers import engines, race
from skewjoin.peers.standings import standings
from skewjoin.peers.workloads import Workload
from support import table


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


def test_a_disagreement_fails_the_run(monkeypatch):
    def wrong_ways(work, threads):
        return engines.duckdb_ways(dataclasses.replace(work, right=work.right[::-1]), threads)

    monkeypatch.setitem(engines.ENGINES, "DuckDB", wrong_ways)
    with pytest.raises(RunError, match="disagree"):
        race.race(Workload(table([1]), table([1, 2]), "inner"), ["DuckDB"], 1, 1)


@pytest.mark.parametrize("flags", ["--engines Oracle", "--cell huge", "--repetitions 0"])
def test_bad_usage(flags, capsys):
    assert main(["peers", *flags.split()]) == 2
    assert flags.split()[0] in capsys.readouterr().err
