"""skewjoin-bench: its workloads, verification, result file and refusals."""

import json
import os
import platform
import re
import signal
import subprocess

import pyarrow.compute as pc
import pytest

from skewjoin import early_results
from skewjoin.harness import find_bench, list_cells
from skewjoin.peers.workloads import generate
from support import ROOT, bench, bench_cells

SMALL = "--left-rows 40K --right-rows 10K"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.json"


def overloads(out, flags):
    return {cell["strategy"]: cell["overload"] for cell in bench_cells(out, flags)}


def test_a_hot_key_overloads_naive_only(out):
    found = overloads(out, "--dop 4 --hot-fraction 0.75")
    assert found["naive"] == pytest.approx(2.5, abs=0.02)
    assert max(found["hybrid"], found["remapped"]) <= 1.15


def test_nulls_overload_naive_and_hybrid(out):
    found = overloads(out, "--dop 4 --null-fraction 0.75 --join left")
    assert [found["naive"], found["hybrid"]] == pytest.approx([2.5, 2.5], abs=0.02)
    assert found["remapped"] <= 1.15


def test_every_key_type_and_kind_verifies(out):
    cells = bench_cells(
        out,
        f"{SMALL} --key int32,int64,float64,decimal,composite,string,uuid --dop 3 --skew 1 "
        "--join inner,left,right,full,semi,anti --null-fraction 0.2 --match-rate 0.7 "
        "--duplicates 3 --strategy remapped,shared",
    )
    assert len(cells) == 7 * 6 * 2
    assert all(cell["verified"] and cell["output_rows"] > 0 for cell in cells)


def test_not_in_leaves_out_nulls(out):
    flags = f"{SMALL} --join anti,not_in --null-fraction 0.5 --match-rate 0 --strategy naive"
    anti, not_in = (cell["output_rows"] for cell in bench_cells(out, flags))
    assert (anti, not_in) == (40960, pytest.approx(20480, rel=0.02))


def test_counted_figures_depend_on_neither_threads_nor_isa(out):
    cells = bench_cells(
        out,
        "--left-rows 300K --right-rows 100K --skew 1.25 --null-fraction 0.3 --join full "
        "--strategy remapped --dop 37 --threads 1,2,5 --isa scalar,auto",
    )
    figures = [
        (c["checksum"], c["workers"]["load"], c["replicated_rows"], c["comparisons"]) for c in cells
    ]
    assert figures == figures[:1] * 6


def test_the_file_has_the_public_fields(out):
    assert (
        bench(*SMALL.split(), "--dop", "4096", "--repetitions", "2", "--out", out).returncode == 0
    )
    document = json.loads(out.read_text(), parse_constant=pytest.fail)
    assert document["context"].keys() >= {
        "skewjoin_format",
        "commit",
        "compiler",
        "cpu",
        "topology",
        "binding",
        "page_policy",
    }
    fields = {
        "output_rows",
        "overload",
        "replicated_rows",
        "comparisons",
        "modelled_time",
        "verified",
    }
    assert {entry["run_type"] for entry in document["benchmarks"]} == {"iteration", "aggregate"}
    axes = [axis["name"] for axis in document["context"]["axes"]]
    for entry in document["benchmarks"]:
        assert entry.keys() >= {*axes, *fields}
        assert (entry["modelled_time"] is None) == (entry["strategy"] == "shared")
    assert list(list_cells([])[0]["axes"]) == axes


def test_no_axis_renames_an_earlier_cell(out):
    """A name leaves out the defaults. So a new axis needs a default, and none may change."""
    flags = [*SMALL.split(), "--strategy=naive", "--threads=2", "--repetitions=1"]
    assert bench(*flags, "--out", out).returncode == 0
    document = json.loads(out.read_text())
    name = "join/strategy:naive/dop:2/threads:2/right_rows:10K/left_rows:40K"
    assert document["benchmarks"][0]["run_name"] == name
    assert [axis for axis in early_results.AXES if axis not in document["context"]["axes"]] == []


def test_the_files_model_tasks_give_its_modelled_time(out):
    [cell] = bench_cells(out, f"{SMALL} --strategy adaptive --dop 8 --skew 1 --join full")
    tasks = json.loads(out.read_text())["context"]["model_tasks"]
    by_phase = cell["workers"]["microseconds"]
    assert by_phase.keys() <= {phase for task in tasks for phase in task}
    modelled = cell["workers"]["serial_microseconds"]
    for task in tasks:
        by_worker = zip(*(by_phase[phase] for phase in task if phase in by_phase), strict=True)
        modelled += max(map(sum, by_worker), default=0)
    rounding = len(by_phase) + 1
    assert modelled == pytest.approx(cell["modelled_time"] * 1e3, abs=rounding)


def test_the_harness_folders_depend_one_way():
    order = ["support", "cells", "workloads", "command_line", "measure", "output", "run"]
    for place, folder in enumerate(order):
        text = "".join(path.read_text() for path in (ROOT / "harness" / folder).iterdir())
        assert not set(re.findall(r'#include "(\w+)/', text)) & set(order[place + 1 :]), folder


def workload(flags):
    return generate(list_cells(f"--strategy shared {SMALL} {flags}".split())[0])


def test_workloads_have_the_shape_asked_for():
    work = workload("--hot-fraction 0.3 --null-fraction 0.2 --match-rate 0.5 --duplicates 4")
    left, right = work.left["k0"], work.right["k0"]
    assert left.null_count / len(left) == pytest.approx(0.2, abs=0.01)
    assert pc.mode(left)[0]["count"].as_py() / len(left) == pytest.approx(0.3, abs=0.01)
    assert pc.sum(pc.is_in(left, right.combine_chunks())).as_py() / len(left) == pytest.approx(
        0.55, abs=0.01
    )
    assert set(pc.value_counts(right).field("counts").to_pylist()) == {4}
    assert workload("--layout sorted").right["k0"].to_pylist() == list(range(10240))


def test_the_seed_fixes_the_data():
    assert (
        workload("--skew 1").left
        == workload("--skew 1 --seed 1").left
        != workload("--skew 1 --seed 2").left
    )


@pytest.mark.parametrize(
    "flags",
    [
        "--null-fraction 0,1.5",
        "--hot-fraction -0.1",
        "--match-rate nan",
        "--skew 1,,2",
        "--dop 0",
        "--dop 4097",
        "--dop 2.5",
        "--strategy clever",
        "--preset slow",
        "--cell tiny",
        "--repetitions 0",
        f"--isa {'avx2' if platform.machine() == 'aarch64' else 'neon'}",
        "--left-rows 8G",
        "--left-rows 3G --right-rows 1G --duplicates 1M",
        "--out /proc/run.json",
        "--out .",
        "--join not_in --key composite",
        "--frobnicate",
    ],
)
def test_bad_usage_names_the_flag(flags):
    done = bench(*flags.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert flags.split()[0] in done.stderr


@pytest.mark.parametrize("preset", ["ci", "kernels", "limits"])
def test_a_name_that_selects_nothing_is_refused(preset):
    done = bench("--preset", preset, "--name", "absent")
    assert done.returncode == 2
    assert "--name" in done.stderr


@pytest.mark.parametrize("payload", ["0", "13"])
def test_a_wrong_pair_or_payload_exits_1(out, payload):
    program = ROOT / "build-test/harness/tests/skewjoin-bench-faulty"
    flags = [*SMALL.split(), "--strategy", "naive,shared", "--payload", payload]
    done = bench(*flags, "--out", out, program=program)
    assert done.returncode == 1
    assert "wrong result" in done.stdout
    entries = json.loads(out.read_text())["benchmarks"]
    assert {(e["strategy"], e["verified"]) for e in entries} == {("naive", False), ("shared", True)}


def test_payloads_travel_with_each_replica_and_are_counted(out):
    flags = f"{SMALL} --payload 0,40 --dop 8 --threads 1 --strategy naive,broadcast,shared"
    cells = {(cell["strategy"], cell["payload"]): cell for cell in bench_cells(out, flags)}
    left, right = 40 << 10, 10 << 10
    for strategy, rows in (("naive", left + right), ("broadcast", 8 * right), ("shared", 0)):
        plain, carrying = cells[strategy, 0], cells[strategy, 40]
        assert (plain["exchanged_bytes"], carrying["exchanged_bytes"]) == (rows * 12, rows * 52)
        # The exchange's copies and the output's both take memory.
        assert carrying["peak_bytes"] > (rows + 2 * left) * 40
        assert carrying["checksum"] == plain["checksum"]
        assert "payload" not in plain["run_name"]


def test_ctrl_c_keeps_the_finished_cells(out):
    flags = [*SMALL.split(), "--row-cost", "0,1000000", "--strategy", "naive", "--out", out]
    with subprocess.Popen([find_bench(), *flags], stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.endswith("ok\n"))
        process.send_signal(signal.SIGINT)
        assert "Interrupted: 1 of 2" in process.stdout.read()
    assert process.returncode == -signal.SIGINT
    document = json.loads(out.read_text())
    assert document["context"]["interrupted"]
    assert {entry["row_cost"] for entry in document["benchmarks"]} == {0}
    assert list(out.parent.iterdir()) == [out]


def test_the_result_names_the_cpus_allowed(out):
    cpu = max(os.sched_getaffinity(0))
    flags = [*SMALL.split(), "--dop", "2", "--repetitions", "1", "--out", out]
    subprocess.run(["taskset", "-c", str(cpu), find_bench(), *flags], check=True)
    document = json.loads(out.read_text())
    assert [place["cpu"] for place in document["context"]["binding"]] == [cpu]
    assert all(entry["ran"]["cpus"] == [cpu] for entry in document["benchmarks"])


def test_kernels_are_verified(out):
    entries = bench_cells(out, "--preset kernels")
    assert {"hash", "select", "scatter", "probe"} <= {entry.get("kernel") for entry in entries}
    assert {"read", "write", "random"} <= {entry.get("limit") for entry in entries}
    assert all(entry["verified"] for entry in entries if "kernel" in entry)
