"""The pool under several threads, with real worker processes."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from modeling.execution.dispatch import WORKER_DIED
from modeling.execution.local import LocalWorkers
from modeling.execution.log import RunLog
from modeling.execution.pool import Failure, Pool, Shared, Task
from modeling.execution.worker import OUT_OF_MEMORY, Call, Invocation, dumps
from tests.execution.test_faults import all_gone, posix_only, wait_for
from tests.processes import environment

# It has no `if __name__` guard, and its function can be imported from nowhere.
SCRIPT = """
import signal, sys, time
from pathlib import Path
from modeling.execution.log import RunLog
from modeling.execution.pool import Pool, Task

def stall():
    Path("stalled").touch()
    time.sleep(120)

for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, signal.default_int_handler)
try:
    with Pool(RunLog(), 2) as pool:
        pool.warm_up()
        pool.side_by_side("Stalling", [lambda: pool.run("Inner", [Task("stall", stall, ())] * 3)] * 9)
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_calls_share_the_workers_one_line_of_progress_and_each_shared_argument(tmp_path, capsys):
    def doubled(number):
        with (tmp_path / "made").open("a") as log:
            log.write("x")
        return 2 * number

    made, threads = [], set()
    plain = Shared(lambda: made.append(time.sleep(0.1)) or 50)
    derived = Shared(Task("double", doubled, (plain,)))

    def call(number):
        threads.add(threading.get_ident())
        with pool.log.timing("stage"):
            (first,) = pool.run("Inner", [Task("add", lambda a, b: a + b, (derived, number))])
            return pool.run("Inner", [Task("add", lambda a, b: (a + b, os.getpid()), (plain, first))])[0]

    with Pool(RunLog(verbose=True), 2) as pool:
        totals, workers = zip(*pool.side_by_side("Outer", [partial(call, n) for n in range(9)]), strict=True)
    assert totals == tuple(range(150, 159))
    assert (len(made), (tmp_path / "made").read_text(), len(threads)) == (1, "x", 4)
    assert len(set(workers) - {os.getpid()}) == len(set(workers)) <= 2
    assert not any(map(psutil.pid_exists, workers))
    assert re.fullmatch(r"Outer: 9 to do\n(Outer: \d done, about \d+ s left\n)*", capsys.readouterr().out)
    assert 0 < pool.log.timings["stage"] <= pool.log.seconds


def test_with_one_job_everything_stays_in_this_thread():
    here = Task("where", lambda: (os.getpid(), threading.get_ident()), ())
    with Pool(RunLog()) as pool:
        pool.warm_up()
        assert pool.side_by_side("Outer", [lambda: pool.run("Inner", [here])] * 2) == [[here.function()]] * 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_the_task_that_kills_its_worker_is_blamed(jobs):
    def work(number):
        time.sleep(0.02)
        return os._exit(9) if number == 7 else number

    with Pool(RunLog(), jobs, isolated=True) as pool:
        groups = [[Task("work", work, (number,)) for number in range(start, start + 5)] for start in (0, 5, 10)]
        results = pool.side_by_side("Outer", [partial(pool.run, "Inner", tasks) for tasks in groups])
    assert results == [[0, 1, 2, 3, 4], [5, 6, Failure(WORKER_DIED), 8, 9], [10, 11, 12, 13, 14]]


def test_a_task_that_runs_out_of_memory_fails_alone():
    with Pool(RunLog()) as pool:
        tasks = [Task("huge", np.empty, (2**58,)), Task("small", abs, (-1,))]
        assert pool.run("Work", tasks) == [Failure(OUT_OF_MEMORY), 1]


@pytest.mark.parametrize("in_shared", [False, True])
def test_an_error_in_one_call_stops_the_rest_and_is_raised(in_shared):
    def fail():
        time.sleep(0.1)
        raise OSError("disk full")

    def stall(seconds):
        pool.run("Inner", [Task("stall", time.sleep, (seconds,))])
        finished.append(seconds)

    finished, before = [], set(threading.enumerate())
    calls = [partial(stall, Shared(fail))] * 3 if in_shared else [fail]
    with pytest.raises(OSError, match="disk full"), Pool(RunLog(), 2) as pool:
        pool.side_by_side("Outer", [partial(stall, 600), *calls, *[partial(stall, 600)] * 9])
    assert not finished
    assert not [thread for thread in set(threading.enumerate()) - before if thread.name.startswith("omnibus")]


@posix_only
@pytest.mark.parametrize(("name", "starting"), [("SIGINT", False), ("SIGINT", True), ("SIGTERM", False)])
def test_a_signal_stops_every_thread_and_worker_in_silence(name, starting):
    Path("script.py").write_text(SCRIPT, encoding="utf-8")
    process = subprocess.Popen(
        [sys.executable, "script.py"], env=environment(), stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    parent = psutil.Process(process.pid)
    # Two workers, and two trackers of their resources.
    wait_for(lambda: len(parent.children()) >= 4 if starting else Path("stalled").exists())
    children = parent.children()
    (os.killpg if name == "SIGINT" else os.kill)(process.pid, getattr(signal, name))
    assert (process.communicate(timeout=20)[1], process.returncode) == ("", 130)
    wait_for(lambda: all_gone(children), 20)


def test_the_users_own_joblib_is_undisturbed():
    # joblib comes first, as in a notebook that began with scikit-learn. The array is large enough to be shared by file.
    script = """
import joblib, numpy
import modeling.execution.pool
rows = numpy.ones(400_000)
for _ in range(2):
    print(sum(joblib.Parallel(2)(joblib.delayed(len)(rows) for _ in range(6))))
"""
    done = subprocess.run([sys.executable, "-c", script], env=environment(), capture_output=True, encoding="utf-8")
    assert (done.stdout.split(), done.stderr) == (["2400000"] * 2, "")


def test_workers_can_be_stopped_the_moment_that_they_are_given_work(tmp_path, monkeypatch):
    crashes = []
    monkeypatch.setattr(threading, "excepthook", crashes.append)
    call = Call(dumps(Invocation(time.sleep, [60], [])), None, 0)

    def start_and_stop():
        workers = LocalWorkers(2, tmp_path)
        for _ in range(workers.capacity):
            workers.submit(call)
        workers.close()

    # A thread of its own, as the workers' owner blocks Ctrl-C.
    with ThreadPoolExecutor(1) as owner:
        for _ in range(20):
            owner.submit(start_and_stop).result(timeout=30)
    assert crashes == []
