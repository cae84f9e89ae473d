"""Living in someone else's process: its signals, threads, children and memory."""

import multiprocessing
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pytest

import skewjoin
from support import table

MIB = 2**20


def run_python(code):
    prelude = "import numpy as np, pyarrow as pa, skewjoin\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextmanager
def interrupted_after(seconds):
    """Expects the block to end in KeyboardInterrupt. Gives the functions that were interrupted."""
    handled_in = []

    def interrupt(number, frame):
        handled_in.append(frame.f_code.co_name)
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGUSR1, interrupt)
    timer = threading.Timer(seconds, signal.raise_signal, [signal.SIGUSR1])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield handled_in
    finally:
        timer.join()
        signal.signal(signal.SIGUSR1, previous)


def long_input():
    """Four billion rows in a few megabytes."""
    return table(pa.chunked_array([np.arange(2**20)] * 4000))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_interrupts_a_join_and_other_threads_run_meanwhile(threads):
    left, results = long_input(), []
    with interrupted_after(0.5) as handled_in:
        results.append(skewjoin.join(left, table([1]), on="k", threads=threads))
    assert (handled_in, results) == (["call"], [])
    assert skewjoin.count(table([1, 2]), table([1]), on="k") == 1


def test_a_signal_does_not_wait_for_another_threads_join():
    assert (
        run_python("""
        import os, signal, threading, time
        keys = np.arange(2**20) << 32
        left, right = pa.table({"k": pa.chunked_array([keys] * 4000)}), pa.table({"k": keys})
        other = threading.Thread(target=skewjoin.count, args=(left, right, "k"))
        other.start()
        time.sleep(0.5)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            skewjoin.count(right, right, "k")
        except KeyboardInterrupt:
            other.join(0.1)
            print(other.is_alive(), flush=True)
        os._exit(0)
    """)
        == "True\n"
    )


class Opaque:
    """A table of no known library."""

    def __init__(self, source):
        self.source = source

    def __arrow_c_stream__(self, requested_schema=None):
        return self.source.__arrow_c_stream__()


@pytest.mark.parametrize("wrap", [lambda source: source, Opaque])
def test_a_signal_interrupts_a_slow_stream(wrap):
    """The iterators are built-in ones, which run no signal handler themselves."""
    pauses, (batch,) = iter([0.01] * 1000), table([1]).to_batches()
    batches = map(itemgetter(1), zip(map(time.sleep, pauses), repeat(batch)))
    with interrupted_after(0.2):
        skewjoin.count(wrap(pa.RecordBatchReader.from_batches(batch.schema, batches)), batch, "k")
    assert list(pauses)


def test_a_signal_interrupts_a_query():
    assert (
        run_python("""
        import duckdb, signal
        # With more threads DuckDB itself may miss the signal.
        duckdb.execute("SET threads = 1")
        endless = duckdb.sql("SELECT sum(hash(range)) AS k FROM range(100000000000000)")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            skewjoin.count(endless, pa.table({"k": [1]}), on="k")
        except KeyboardInterrupt:
            print("stopped")
    """)
        == "stopped\n"
    )


@pytest.mark.parametrize(
    ("wrap", "kind"),
    [(lambda r: r, KeyboardInterrupt), (lambda r: r, SystemExit), (Opaque, KeyboardInterrupt)],
)
def test_a_generators_request_to_stop_is_not_an_error(wrap, kind):
    def batches():
        yield from table([1]).to_batches()
        raise kind

    reader = pa.RecordBatchReader.from_batches(table([1]).schema, batches())
    with pytest.raises(kind):
        skewjoin.join(wrap(reader), table([1]), on="k")


@pytest.mark.parametrize("threads", [1, 2])
def test_python_can_exit_while_a_daemon_thread_joins(threads):
    assert (
        run_python(f"""
        import threading, time
        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        def deep(frames):
            if frames:
                return list(map(deep, [frames - 1]))
            left = pa.table({{"k": pa.chunked_array([np.arange(2**20)] * 4000)}})
            while True:
                skewjoin.count(left, left[:100000], "k", threads={threads})
        threading.Thread(target=deep, args=[30], daemon=True).start()
        np.last_to_go = SlowToGo()
        time.sleep(0.5)
        print("done")
    """)
        == "done\n"
    )


def count_range(rows):
    return skewjoin.count(table(np.arange(rows)), table(np.arange(10**6)), on="k", dop=2)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_children():
    sizes = [10, 10**5, 1000, 10**6]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(count_range, sizes)) == sizes
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert children.map_async(count_range, sizes).get(120) == sizes


def test_the_host_keeps_its_room_under_ulimit():
    assert (
        run_python(f"""
        import resource
        def room():
            with open("/proc/self/statm") as status:
                return limit - int(status.read().split()[0]) * resource.getpagesize()
        some, many = (pa.table({{"k": np.zeros(rows, int)}}) for rows in (5000, 20000))
        skewjoin.count(some, some, "k", dop=2)
        limit = 0
        limit = {800 * MIB} - room()
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        try:
            skewjoin.join(many, many, "k", threads=1)
        except MemoryError as error:
            print("400000000 rows" in str(error), room() > {700 * MIB})
        print(len(skewjoin.join(some, some, "k", threads=1)), room() > {700 * MIB})
    """)
        == "True True\n25000000 True\n"
    )


def test_new_threads_leave_the_host_its_room_under_ulimit():
    assert (
        run_python(f"""
        import resource
        keys = pa.table({{"k": np.zeros(200_000, int)}})
        skewjoin.count(keys[:1], keys[:1], "k")
        with open("/proc/self/statm") as status:
            limit = int(status.read().split()[0]) * resource.getpagesize() + {400 * MIB}
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        try:
            skewjoin.join(keys, keys, "k")
        except MemoryError:
            print(len(np.empty({350 * MIB}, "u1")) >> 20)
    """)
        == "350\n"
    )


def test_the_retain_limit_can_be_set():
    keys = table(np.zeros(2000, int))
    kept = []
    try:
        for limit in (0, 10 * MIB, None):
            skewjoin.set_retain_limit(limit)
            skewjoin.join(keys, keys, on="k")
            kept.append(skewjoin.release_memory())
    finally:
        skewjoin.set_retain_limit(None)
    assert kept[0] == 0 < kept[1] <= 10 * MIB < kept[2]
    with pytest.raises(ValueError, match="limit must be from 0"):
        skewjoin.set_retain_limit(-1)
