"""Joins across MPI ranks: from Python, in the harness, and on emulated hosts."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pytest

import skewjoin
from skewjoin.cli import main
from support import ROOT, bench, bench_cells

BUILT = ROOT / "build-test" / "harness"
HARNESS = BUILT / "skewjoin-bench-mpi"
MPIRUN = [
    "mpirun",
    "--allow-run-as-root",
    "--oversubscribe",
    "--bind-to",
    "none",
    "--quiet",
    "--timeout",
    "240",
]
# Loopback only. A failed run ends at once, and not after two seconds.
MPIRUN += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
MPIRUN += ["--mca", "odls_base_sigkill_timeout", "0"]
SMALL = "--left-rows 20000 --right-rows 3000 --repetitions 1"
STRATEGIES = ",".join(name for name in skewjoin.STRATEGIES if name != "shared")


def on_ranks(count, *command):
    command = [*MPIRUN, "-n", str(count), *map(str, command)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run_functions(*names):
    done = on_ranks(
        4, sys.executable, "-m", "mpi4py", Path(__file__).with_name("on_ranks.py"), *names
    )
    assert done.returncode == 0, done.stderr


def cells_on_ranks(count, path, flags):
    done = on_ranks(count, HARNESS, *flags.split(), "--out", path)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(path.read_text())["benchmarks"]


def test_tables_on_1_3_and_4_ranks_are_duckdbs():
    run_functions("match_duckdb")


def test_types_and_failures_across_ranks():
    run_functions(
        "pandas_keeps_its_types",
        "ranks_may_have_guessed_other_types",
        "unusual_columns_come_back_as_they_were",
        "types_are_never_unified_with_loss",
        "dictionaries_may_differ",
        "large_dictionaries_travel_as_values",
        "long_strings_take_several_messages",
        "a_failure_on_one_rank_is_raised_on_all",
        "waiting_ranks_sleep_and_can_be_interrupted",
    )


def test_comm_must_be_a_communicator():
    table = pa.table({"k": [1]})
    with pytest.raises(TypeError, match="communicator of mpi4py, not a int"):
        skewjoin.join_tables(table, table, on="k", comm=4)


@pytest.mark.parametrize(
    "flags",
    [
        f"--join {','.join(skewjoin.KINDS)} --layout sorted --hot-fraction 0.4 --null-fraction 0.2 "
        "--match-rate 0.7 --duplicates 3 --build left --payload 5",
        "--key int32,float64,decimal,composite,string,uuid --skew 1 --right-skew 0.5 --join full",
        "--chain same-key,padded --join inner,left --hot-fraction 0.5 --match-rate 0.6 --payload 8",
    ],
)
def test_ranks_make_the_result_of_one_process(tmp_path, flags):
    flags = f"{SMALL} {flags} --strategy"
    alone = bench_cells(tmp_path / "alone.json", f"{flags} shared")
    across = cells_on_ranks(3, tmp_path / "across.json", f"{flags} {STRATEGIES}")
    assert len(across) == len(alone) * len(STRATEGIES.split(","))
    assert all(cell["verified"] and cell["transport"] == "mpi" for cell in across)
    assert {cell["checksum"] for cell in across} == {cell["checksum"] for cell in alone}


def test_a_chain_leaves_placed_rows_where_they_are(tmp_path):
    flags = "--scenario hybrid-chain --left-rows 64K --right-rows 64K --repetitions 1 --explain"
    ran = {c["strategy"]: c["ran"] for c in cells_on_ranks(4, tmp_path / "run.json", flags)}
    assert {name: each["exchanges"] for name, each in ran.items()} == {
        "naive": 3,
        "hybrid": 4,
        "adaptive": 3,
    }
    assert max(ran["adaptive"]["overloads"]) < 1.1 < 2 < ran["hybrid"]["overloads"][1]


@pytest.mark.parametrize(("payload", "message"), [(0, "checksum"), (8, "1 payloads are not")])
def test_one_wrong_row_on_one_rank_is_noticed(payload, message):
    faulty = BUILT / "tests" / "skewjoin-bench-mpi-faulty"
    done = on_ranks(2, faulty, *SMALL.split(), "--strategy", "naive", "--payload", payload)
    assert done.returncode == 1
    assert message in done.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--dop 3", "the number of ranks, which is 2"),
        ("--strategy shared", "shared memory"),
        ("--preset panel", "none of these cells"),
        ("--link fast", "not a rate"),
    ],
)
def test_bad_flags_are_named_once(flags, message):
    done = on_ranks(2, HARNESS, *flags.split())
    assert (done.returncode, done.stderr.count(message)) == (2, 1)


def test_one_process_refuses_to_pass_for_several():
    assert "needs skewjoin-bench-mpi" in bench("--transport", "mpi").stderr


def test_one_process_counts_the_bytes_that_ranks_send(tmp_path):
    flags = (
        "--left-rows 256K --right-rows 16K --payload 32 --join left --hot-fraction 0,0.9 --dop 4"
    )
    flags += " --null-fraction 0,0.05 --link 100mbit --strategy naive,hybrid,remapped,adaptive"
    alone = bench_cells(tmp_path / "alone.json", flags)
    across = cells_on_ranks(4, tmp_path / "across.json", f"{flags} --repetitions 1")
    for first, second in zip(alone, across, strict=True):
        assert first["link_bytes"] == pytest.approx(second["link_bytes"], rel=0.06)
        assert first["link_time"] == pytest.approx(first["link_bytes"] * 8 / 100e6 * 1e3)
        assert first["modelled_time"] > first["link_time"]


def processes_naming(text):
    def names(process):
        try:
            return str(text).encode() in (process / "cmdline").read_bytes()
        except OSError:
            return False

    return [int(process.name) for process in Path("/proc").glob("[0-9]*") if names(process)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def start_cluster(tmp_path):
    """Starts scripts/cluster in an empty folder, which is its TMPDIR too."""
    check = subprocess.run(
        ["bash", ROOT / "scripts/hosts.sh", "--check"], capture_output=True, text=True
    )
    if check.returncode:
        assert "does not allow" in check.stderr
        pytest.skip(check.stderr)
    environment = os.environ | {"SKEWJOIN_BENCH_MPI": str(HARNESS), "TMPDIR": str(tmp_path)}
    started = []

    def start(flags):
        command = [ROOT / "scripts/cluster", "--hosts", "3", "--link", "200mbit", "--"]
        command += [*flags.split(), "--out", tmp_path / "run.json"]
        started.append(
            subprocess.Popen(
                command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_emulated_hosts_name_their_links(start_cluster, tmp_path):
    printed, _ = start_cluster(SMALL).communicate(timeout=120)
    assert "measured on emulated links of 200mbit" in printed
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]
    for cell in json.loads((tmp_path / "run.json").read_text())["benchmarks"]:
        assert (cell["transport"], cell["link"], cell["dop"]) == ("emulated", 200_000_000, 3)
        assert cell["verified"]


@pytest.mark.parametrize(
    ("victim", "number"),
    [("script", signal.SIGKILL), ("script", signal.SIGTERM), ("rank", signal.SIGKILL)],
)
def test_a_killed_run_leaves_nothing(start_cluster, tmp_path, victim, number):
    process = start_cluster("--left-rows 256K --right-rows 16K --repetitions 10000")
    while "strategy" not in (line := process.stdout.readline()):
        assert line
    ranks = [
        pid for pid in processes_naming(tmp_path) if Path(f"/proc/{pid}/exe").resolve() == HARNESS
    ]
    assert len(ranks) == 3
    routes = Path(f"/proc/{ranks[0]}/net/route").read_text().splitlines()[1:]
    assert [route.split()[:3] for route in routes] == [["eth0", "0000000A", "00000000"]]

    os.kill(process.pid if victim == "script" else max(ranks), number)
    status = process.wait(timeout=60)
    assert status == -number if victim == "script" else status > 0
    wait_until(lambda: not processes_naming(tmp_path))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--hosts 0 --link 1gbit", "--hosts must be"),
        ("--hosts 2 --link 5", "--link must be"),
        ("--hosts", "needs a value"),
        ("--dop 2", "Usage"),
    ],
)
def test_the_script_names_a_bad_flag(flags, message):
    done = subprocess.run(
        [ROOT / "scripts/cluster", *flags.split()], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert message in done.stderr


def test_the_script_says_where_namespaces_are_forbidden(tmp_path):
    refusing = tmp_path / "unshare"
    refusing.write_text("#!/bin/sh\necho Operation not permitted >&2; exit 1\n")
    refusing.chmod(0o755)
    command = [ROOT / "scripts/cluster", "--hosts", "2", "--link", "1gbit"]
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 2
    assert "namespaces with shaped links, which this system does not allow" in done.stderr


def test_a_run_across_ranks_is_drawn_as_measured_and_checks_the_model(tmp_path, capsys):
    path = tmp_path / "run.json"
    cells_on_ranks(4, path, f"{SMALL} --hot-fraction 0,0.75 --link 1mbit")
    assert main(["report", str(path), "--out", str(tmp_path)]) == 0
    assert "at DOP 4 (measured)" in (tmp_path / "index.html").read_text()
    assert (tmp_path / "remedies.png").exists()
    # Shared memory is nothing like so slow a link.
    assert main(["model", str(path)]) == 3
    assert "Error over 6 cells" in capsys.readouterr().out
