import csv
import json
import re

import pytest

from skewjoin.cli import main
from support import SAMPLES, bench

SMALL = ["--left-rows", "16K", "--right-rows", "4K", "--repetitions", "1"]


def report(folder, *files):
    assert main(["report", *map(str, files), "--out", str(folder)]) == 0
    return (folder / "index.html").read_text()


def run(path, flags):
    assert bench(*SMALL, *flags.split(), "--out", path).returncode == 0
    return path


def test_a_sweep_gets_every_figure_and_sentence(tmp_path):
    sweep = run(
        tmp_path / "sweep.json",
        "--skew 0,2 --null-fraction 0,0.9 --dop 1,2,16 --threads 2 --join left",
    )
    scenario = run(tmp_path / "scenario.json", "--scenario hybrid-chain")
    page = report(tmp_path / "out", sweep, scenario)
    names = {"winners", "heatmaps", "speedup", "loads", "activity", "phases"}
    for suffix in ("png", "svg"):
        assert {path.stem for path in (tmp_path / "out").glob(f"*.{suffix}")} == names
    assert re.findall(r'(?:src|href)="(?!data:)', page) == []
    assert "4, one buffered" in page

    rows = list(csv.DictReader((tmp_path / "out/data.csv").read_text().splitlines()))
    assert len(rows) == 2 * 2 * 3 * 4 + 3
    worst = max(
        float(row["overload"]) for row in rows if row["strategy"] == "naive" and row["dop"] == "16"
    )
    assert f"The worst overload at DOP 16 (counted) is {worst:.1f} for naive" in page


@pytest.mark.parametrize(
    ("flags", "figure"),
    [
        ("--strategy shared", "heatmaps"),
        ("--strategy naive --dop 64", "loads"),
        ("--key int32,uuid --strategy shared", "by-key"),
    ],
)
def test_any_axes_are_drawn(tmp_path, flags, figure):
    report(tmp_path / "out", run(tmp_path / "run.json", flags))
    assert (tmp_path / f"out/{figure}.png").exists()


def test_machines_stand_side_by_side_and_their_text_stays_text(tmp_path):
    document = json.loads((SAMPLES / "result-1.json").read_text())
    document["context"]["cpu"] = "<script>alert(1)</script>"
    for entry in document["benchmarks"]:
        entry["run_name"] = "=" + entry["run_name"]
        entry["verified"] = entry["strategy"] != "shared"
    other = tmp_path / "$x^$.json"
    other.write_text(json.dumps(document))
    page = report(tmp_path / "out", SAMPLES / "result-1.json", other)
    assert "<script>" not in page
    assert "1 cells FAILED" in page
    assert (tmp_path / "out/machines.svg").exists()
    assert ",'=join" in (tmp_path / "out/data.csv").read_text()


def test_an_unwritable_folder(capsys):
    assert main(["report", str(SAMPLES / "result-1.json"), "--out", "/proc/report"]) == 2
    assert "--out" in capsys.readouterr().err
