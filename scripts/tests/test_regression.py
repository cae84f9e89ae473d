"""compare, track and baseline, on made-up times: no test here depends on a clock."""

import copy
import gzip
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from skewjoin import early_results, harness, results
from skewjoin.cli import main
from skewjoin.errors import Exit, RunError, UsageError
from skewjoin.regression import compare, history, trends
from skewjoin.regression.compare import status_of_compared
from skewjoin.regression.verdicts import Outcome, Verdict, judge, paired, status_of
from support import ROOT, SAMPLES, bench

SAMPLE = json.loads((SAMPLES / "result-1.json").read_text())
TEMPLATE = next(entry for entry in SAMPLE["benchmarks"] if "workers" in entry)


def write_run(path, times, *, samples=10, noise=0.02, yardstick=1.0, **context):
    """times: milliseconds by cell."""
    rng = random.Random(str(path.name))
    entries = [
        TEMPLATE
        | {
            "run_name": name,
            "real_time": ms * rng.lognormvariate(0, noise),
            "yardstick_time": yardstick,
        }
        for name, ms in times.items()
        for _ in range(samples)
    ]
    path.write_text(results.dumps(SAMPLE["context"] | context, entries))
    return str(path)


TWENTY = {f"cell{i}": 100 for i in range(20)}


@pytest.mark.parametrize(
    ("head", "options", "status", "text"),
    [
        (TWENTY, {}, 0, "No regression: 20 same"),
        (TWENTY | {"cell3": 103}, {}, 0, "No regression"),
        (TWENTY | {"cell3": 60, "extra": 5}, {}, 0, "1 faster, 1 new"),
        (TWENTY | {"cell3": 125}, {}, 1, "1 slower"),
        (dict.fromkeys(TWENTY, 140), {}, 1, "20 slower"),
        ({name: 100 for name in TWENTY if name != "cell3"}, {}, 1, "1 vanished"),
        (dict.fromkeys(TWENTY, 120), {"yardstick": 1.2}, 3, "20 machine slower"),
        (TWENTY, {"noise": 1.0}, 3, "too noisy"),
        (TWENTY, {"samples": 2}, 3, "too few samples"),
        (TWENTY, {"cpu": "Other"}, 3, "The machines differ"),
    ],
)
def test_two_files(tmp_path, capsys, head, options, status, text):
    files = (
        write_run(tmp_path / "base.json", TWENTY),
        write_run(tmp_path / "head.json", head, **options),
    )
    assert main(["compare", *files]) == status
    assert text in capsys.readouterr().out


def test_a_failed_cell_is_a_regression_and_markdown_keeps_text_as_text(tmp_path, capsys):
    base = write_run(tmp_path / "base.json", {"a|<b>": 1})
    head = tmp_path / "head.json"
    head.write_text(Path(base).read_text().replace('"verified":true', '"verified":false', 1))
    assert main(["compare", base, str(head), "--markdown"]) == 1
    assert "| failed verification |  |  |  | a\\|\\<b\\> |" in capsys.readouterr().out


@pytest.mark.parametrize(("slowdown", "status"), [(1, Exit.FINE), (1.15, Exit.FAILED)])
def test_drift_halfway_through_turns_is_no_alarm(slowdown, status):
    rng, rounds, turns = random.Random(1), compare.CONFIRMING_ROUNDS, compare.CONFIRMING_TURNS
    clock = iter(range(2 * rounds * turns))

    def sample(code):
        machine = 1.2 if next(clock) > rounds * turns + 2 else 1
        return code * machine * rng.lognormvariate(0, 0.03)

    taken = [
        list(zip(*((sample(1), sample(slowdown)) for _ in range(turns)), strict=True))
        for _ in range(rounds)
    ]
    assert status_of(judge({"cell": paired(taken)}, 0.08)) == status


def test_programs_take_turns_and_a_wrong_one_fails():
    good, faulty = (
        ROOT / "build-test/harness" / name
        for name in ("skewjoin-bench", "tests/skewjoin-bench-faulty")
    )
    suite = ["--left-rows", "8K", "--right-rows", "1K", "--strategy", "naive,shared"]
    outcomes = compare.compare_programs([good, faulty], [suite], min_effect=5)
    assert sorted((o.verdict, bool(o.shift)) for o in outcomes) == [
        ("failed verification", False),
        ("same", True),
    ]


def test_flags_for_the_harness_may_follow_an_option(capsys):
    assert main(["compare", "a.json", "b.json", "--markdown", "--", "--preset", "times"]) == 2
    assert "apply to revisions" in capsys.readouterr().err


def test_an_interrupted_run_does_not_become_the_baseline(tmp_path, monkeypatch, capsys):
    def terminated(flags, program):
        write_run(Path(flags[-1]), {"first": 1}, interrupted=True)
        raise RunError("skewjoin-bench ended with status -15")

    monkeypatch.setattr(harness, "run_bench", terminated)
    assert main(["baseline", str(tmp_path / "baseline.json"), "--update"]) == 1
    assert "interrupted" in capsys.readouterr().err
    assert not (tmp_path / "baseline.json").exists()


def test_comparing_nothing_is_inconclusive():
    assert status_of([]) == Exit.INCONCLUSIVE
    assert status_of_compared([Outcome("cell", Verdict.NEW)]) == Exit.INCONCLUSIVE


def test_an_unknown_revision(capsys):
    assert main(["compare", "no-such-revision", "HEAD"]) == 2
    assert "neither a file nor a git revision" in capsys.readouterr().err


def track(tmp_path, ms, *flags):
    number = len(list(tmp_path.glob("run*.json")))
    path = write_run(tmp_path / f"run{number}.json", {"cell": ms}, noise=0.005, commit=f"c{number}")
    return main(["track", path, "--history", str(tmp_path / "history"), *flags])


def test_a_regression_does_not_become_the_baseline(tmp_path):
    assert [track(tmp_path, ms) for ms in (100, 140, 141, 140, 141)] == [0, 1, 1, 1, 1]
    assert re.findall(
        r"\+\d\d% at (c\d)", next(tmp_path.glob("history/*/index.html")).read_text()
    ) == ["c1"]
    assert [track(tmp_path, 141, "--accept"), track(tmp_path, 140), track(tmp_path, 170)] == [
        0,
        0,
        1,
    ]


@pytest.mark.parametrize("damage", [{"samples": []}, {"samples": [0]}, {"yardstick": "slow"}])
def test_a_damaged_history_is_refused(tmp_path, damage):
    entry = history.Entry("", "", "", False, {"cell": history.Timing([1.0], 1.0)})
    history.append(tmp_path, entry)
    [path] = tmp_path.iterdir()
    document = json.loads(path.read_text())
    document["cells"]["cell"] |= damage
    path.write_text(json.dumps(document))
    with pytest.raises(UsageError, match="damaged"):
        history.load(tmp_path)


def test_creep_and_lost_gains_are_caught(tmp_path):
    assert [track(tmp_path, ms) for ms in (100, 105, 110, 115, 120)][-1] == 1
    assert [track(tmp_path, ms) for ms in (70, 70, 70, 100)] == [0, 0, 0, 1]


def test_a_blip_is_not_a_step():
    assert trends.steps([100, 101, 150, 99, 100, 100, 130, 131, 129], 0.08) == {
        6: pytest.approx(1.3)
    }


def test_concurrent_and_interrupted_tracking_lose_nothing(tmp_path):
    assert track(tmp_path, 100) == 0
    [folder] = (tmp_path / "history").iterdir()
    (folder / ".123-4.json.4.tmp").write_text('{"skewjoin_hist')
    command = [
        sys.executable,
        "-m",
        "skewjoin",
        "track",
        tmp_path / "run0.json",
        "--history",
        folder.parent,
    ]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(history.load(folder)) == 4


def test_released_formats_still_open():
    run = results.load(SAMPLES / "result-1.json")
    assert [(cell["strategy"], len(cell.samples), cell["output_rows"]) for cell in run.cells] == [
        ("naive", 3, 4096),
        ("shared", 3, 4096),
    ]
    [entry] = history.load(SAMPLES / "history-1")
    assert {name: timing.samples for name, timing in entry.cells.items()} == {
        c.name: c.samples for c in run.cells
    }


def test_a_result_may_be_gzipped(tmp_path):
    path = tmp_path / "run.json.gz"
    path.write_bytes(gzip.compress((SAMPLES / "result-1.json").read_bytes()))
    assert results.load(path).cells == results.load(SAMPLES / "result-1.json").cells
    path.write_bytes(path.read_bytes()[:-30])
    assert main(["compare", str(path), str(path)]) == 2


def listing(axis):
    return [*early_results.AXES, {"name": axis, "type": "integer", "default": 0}]


def damaged(change):
    document = copy.deepcopy(SAMPLE)
    change(document)
    return json.dumps(document)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(SAMPLE)[:900], "truncated"),
        ("", "truncated"),
        ("[1]", "no skewjoin_format"),
        (damaged(lambda d: d["context"].pop("skewjoin_format")), "no skewjoin_format"),
        (damaged(lambda d: d["context"].update(skewjoin_format=99)), "upgrade"),
        (damaged(lambda d: d["benchmarks"][0].pop("real_time")), "'real_time' is missing"),
        (damaged(lambda d: d["benchmarks"][0].update(dop="two")), "bad dop"),
        (damaged(lambda d: d["benchmarks"].clear()), "no benchmarks"),
        (damaged(lambda d: d["context"].update(axes=[])), "'key' is missing"),
        (damaged(lambda d: d["context"].update(axes=listing("extra"))), "'extra' is missing"),
        (damaged(lambda d: d["context"].update(axes=listing("a/b"))), "bad name"),
        (damaged(lambda d: d["context"].update(model_tasks=["probe"])), "model tasks"),
    ],
    ids=range(12),
)
@pytest.mark.parametrize(
    "command", ["report {} --out {}.d", "compare {} {}", "track {} --history {}.d"]
)
def test_bad_files_exit_2(tmp_path, capsys, content, message, command):
    path = tmp_path / "bad.json"
    path.write_text(content)
    assert main(command.replace("{}", str(path)).split()) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path]


def test_google_benchmarks_compare_reads_our_files(tmp_path):
    tool = Path("/usr/share/benchmark/compare.py")
    if not tool.exists():
        pytest.skip("libbenchmark-tools is not installed")
    path = tmp_path / "run.json"
    assert bench("--left-rows", "4K", "--right-rows", "1K", "--out", path).returncode == 0
    done = subprocess.run(
        [sys.executable, tool, "--no-color", "benchmarks", path, path],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "strategy:remapped" in done.stdout


def test_the_counted_figures_are_the_baselines(tmp_path, capsys):
    committed = ROOT / "results/baseline.json"
    assert main(["baseline", str(committed)]) == 0, capsys.readouterr().out
    changed = tmp_path / "baseline.json"
    changed.write_text(committed.read_text().replace('"comparisons": ', '"comparisons": 1', 1))
    assert main(["baseline", str(changed)]) == 1
    assert main(["baseline", str(changed), "--update"]) == 0
    assert changed.read_text() == committed.read_text()
