"""skewjoin report, and reading result files of different ages together."""

import csv
import json
import re

import pytest

from skewjoin import early_results, results
from skewjoin.cli import main
from skewjoin.report import workers
from skewjoin.report.sweeps import sweeps_of
from support import ROOT, SAMPLES, bench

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


EARLY = SAMPLES / "result-1.json"


def with_new_axis(path, values, **context):
    """The early sample, as a harness with one more axis would have written it."""
    document = json.loads(EARLY.read_text())
    axes = [{"name": "padding", "type": "integer", "default": 8}, *early_results.AXES]
    entries = [
        entry
        | {"padding": value}
        | {"run_name": entry["run_name"] + ("" if value == 8 else f"/padding:{value}")}
        for value in values
        for entry in document["benchmarks"]
    ]
    path.write_text(results.dumps(document["context"] | {"axes": axes} | context, entries))
    return path


def csv_column(folder, name):
    return [row[name] for row in csv.DictReader((folder / "data.csv").read_text().splitlines())]


def test_an_early_file_merges_with_one_that_has_a_new_axis(tmp_path):
    page = report(tmp_path / "out", EARLY, with_new_axis(tmp_path / "new.json", [64]))
    assert csv_column(tmp_path / "out", "padding") == ["8", "8", "64", "64"]
    assert (tmp_path / "out/by-padding.png").exists()
    assert "2 threads, padding 64" in page
    assert "padding 8" not in page


def test_an_early_file_stands_beside_one_that_has_a_new_axis(tmp_path):
    later = with_new_axis(tmp_path / "new.json", [8, 64])
    assert "Side by side" in report(tmp_path / "out", EARLY, later, "--sweeps=0")


def test_a_new_axis_keeps_each_cells_history(tmp_path, capsys):
    later = with_new_axis(tmp_path / "new.json", [8, 64])
    for path in (EARLY, later):
        main(["track", str(path), "--history", str(tmp_path / "history")])
    assert "2 new, 2 same" in capsys.readouterr().out
    main(["compare", str(EARLY), str(later)])
    assert "2 new, 2 same" in capsys.readouterr().out


def test_the_phases_drawn_are_the_files_own(tmp_path):
    path = with_new_axis(tmp_path / "new.json", [8], model_tasks=[["partition", "send"], ["probe"]])
    [sweep] = sweeps_of(results.load(path))
    [legend] = workers.phases(sweep).legends
    assert [text.get_text() for text in legend.texts] == ["serial", "partition", "send", "probe"]


def test_the_very_first_files_get_defaults_for_the_axes_they_lack():
    document = json.loads(EARLY.read_text())
    for entry in document["benchmarks"]:
        for axis in early_results.SOMETIMES_ABSENT:
            del entry[axis]
    assert results.parse(document, "first").cells == results.load(EARLY).cells


@pytest.mark.parametrize("path", sorted(ROOT.glob("results/[qr]*/*.json.gz")), ids=lambda p: p.name)
def test_the_committed_results_open_whole(path):
    names = {entry["run_name"] for entry in results.read_json(path)["benchmarks"]}
    assert {cell.name for cell in results.load(path).cells} == names


def test_an_unwritable_folder(capsys):
    assert main(["report", str(SAMPLES / "result-1.json"), "--out", "/proc/report"]) == 2
    assert "--out" in capsys.readouterr().err
