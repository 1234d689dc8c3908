"""Faults, with real processes and signals."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from modeling import InputError, load_run
from tests.processes import command, environment, omnibus
from tests.support import append, clean_table, flags, make_project, only, quick_train, read_summary

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals and limits")
FAULTY = '''
import os, time, warnings
from pathlib import Path
from sklearn.linear_model import LogisticRegression

class Faulty(LogisticRegression):
    """max_iter says what goes wrong."""

    def fit(self, X, y):
        if self.max_iter == 200:
            raise RuntimeError("boom")
        if self.max_iter == 300:
            os._exit(9)
        if self.max_iter == 400:
            warnings.warn("mind the gap")
        if self.max_iter == 500 and len(X) == 960 and Path("stall").exists():
            Path("stalled").write_text(str(os.getpid()))
            time.sleep(120)
        # Saved as scikit-learn's own class, it spares each run the process that tries a user's model.
        self.__class__ = LogisticRegression
        return self.fit(X, y)
'''


def faulty_project(folder, **grids):
    entries = {
        name: f'{{"model": Faulty(), "param_grid": {{"model__max_iter": [100 * n for n in {values}]}}, "version": 1}}'
        for name, values in grids.items()
    }
    lines = [f"MODEL_TRAINING_DICT[{name!r}] = {entry}" for name, entry in entries.items()]
    make_project(folder, "\n".join(["from helpers.faulty import Faulty", *lines]))
    (folder / "helpers" / "faulty.py").write_text(FAULTY, encoding="utf-8")
    clean_table().to_csv(folder / "table.csv", index=False)
    return folder


def training(*more, **settings):
    return ["train", "table.csv", "--target", "churn", *flags(only(isolate=True) | settings), *more]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def start(project, arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    if os.name == "posix":
        # A shell's background job ignores Ctrl-C, and hands that on to its children.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command(*arguments), cwd=project, env=environment(), start_new_session=True, **pipes, **options
    )


def stalled_run(project, arguments):
    """A run that has finished its search, and hangs in the last refit."""
    (project / "stall").touch()
    process = start(project, arguments)
    wait_for(lambda: (project / "stalled").exists() and (project / "stalled").stat().st_size)
    (project / "stall").unlink()
    return process


def all_gone(processes):
    return not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in processes)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_failures_are_reported_while_the_rest_finish(tmp_path):
    project = faulty_project(tmp_path, some=[1, 2], broken=[2], noisy=[4])
    (project / "helpers" / "bad_sum.py").write_text("compute = lambda case: 1 / 0\ndraw = print", encoding="utf-8")
    (project / "helpers" / "bad_plot.py").write_text(
        "compute = lambda case: case.features[:1]\ndraw = lambda t, ax: t.nope", encoding="utf-8"
    )
    append(
        project / "modeling" / "config.py",
        "from helpers import bad_plot, bad_sum\nEXTRA_DIAGNOSTICS = [bad_sum, bad_plot]",
    )
    done = omnibus(*training("--output", "run", isolate=False), cwd=project)
    summary, log = read_summary(project / "run"), (project / "run" / "run.log").read_text(encoding="utf-8")
    assert (done.returncode, summary["status"], done.stderr) == (1, "partial", "")
    assert (summary["models"]["broken"]["status"], summary["models"]["broken"]["reason"]) == (
        "failed",
        "RuntimeError: boom",
    )
    statuses = summary["models"]["logistic"]["diagnostics"]
    assert [statuses[name] for name in ("metrics", "bad_sum", "bad_plot")] == ["done", "failed", "failed"]
    assert list(load_run(project / "run").table("cv_results", "some")["error"].fillna("")) == ["", "RuntimeError: boom"]
    assert "broken failed: RuntimeError: boom" in done.stdout
    assert (done.stdout.count("6 UserWarning"), done.stdout.count("mind the gap"), log.count("mind the gap")) == (
        1,
        0,
        1,
    )
    assert "ZeroDivisionError" in log


def test_a_failed_candidate_alone_leaves_the_run_complete_and_no_model_leaves_it_partial(tmp_path):
    project = faulty_project(tmp_path, some=[1, 2], broken=[2])
    assert quick_train(project, models=["some"]).summary["status"] == "complete"
    nothing = quick_train(project, models=["broken"])
    assert (nothing.summary["status"], nothing.models) == ("partial", [])
    assert nothing.verdict == "Every model failed. broken failed: RuntimeError: boom."


def test_a_candidate_that_kills_its_worker_is_found_and_left_out_even_with_one_job(tmp_path):
    project = faulty_project(tmp_path, crashing=[1, 3])
    settings = only(**{"split.folds": 2})
    del settings["isolate"]
    arguments = ["table.csv", "--target", "churn", "--output", "run", "--models", "crashing", *flags(settings)]
    done = omnibus("train", *arguments, cwd=project)
    assert done.returncode == 0, done.stderr
    assert "worker process died" in load_run(project / "run").table("cv_results")["error"][1]


def test_a_killed_worker_s_work_is_done_again(tmp_path):
    project = faulty_project(tmp_path, slow=[5])
    process = stalled_run(project, training("--output", "run"))
    psutil.Process(int((project / "stalled").read_text(encoding="utf-8"))).kill()
    assert "A worker died" in process.communicate(timeout=90)[0]
    assert (process.returncode, read_summary(project / "run")["status"]) == (0, "complete")


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_no_worker_and_the_same_command_picks_up(tmp_path, name):
    project = faulty_project(tmp_path, slow=[5])
    earlier = quick_train(project, models=["dummy"]).folder
    before = contents(earlier)
    process = stalled_run(project, training())
    workers = psutil.Process(process.pid).children(recursive=True)
    assert len(workers) >= 2
    # A terminal sends Ctrl-C to the whole group; the system kills one process.
    (os.killpg if name == "SIGINT" else os.kill)(process.pid, getattr(signal, name))
    printed = process.communicate(timeout=20)[0]
    wait_for(lambda: all_gone(workers), 20)
    if name == "SIGINT":
        assert (process.returncode, "Traceback" in printed, "Stopped." in printed) == (130, False, True)
    (stopped,) = set(earlier.parent.glob("2*")) - {earlier}
    assert read_summary(stopped)["status"] == "running"
    with pytest.raises(InputError, match="has not finished"):
        load_run(stopped)
    again = omnibus(*training(isolate=False), cwd=project)
    assert again.returncode == 0
    assert "slow (5 of 6 fits)" in again.stdout
    assert "Reused from the cache: logistic" in again.stdout
    assert contents(earlier) == before


@posix_only
def test_when_a_write_fails_no_file_is_half_written_and_the_same_command_picks_up(tmp_path):
    project = faulty_project(tmp_path)
    earlier = quick_train(project, models=["dummy"]).folder
    before = contents(earlier)
    # The kernel refuses bytes past this size as it does on a full disk. Only the report is as large.
    limit = (
        "import os, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (150_000,) * 2); "
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    arguments = training(**only("roc", "gains", "calibration"))
    done = subprocess.run(
        [sys.executable, "-c", limit, *command(*arguments)],
        cwd=project,
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "run the same command" in done.stderr
    (stopped,) = set(earlier.parent.glob("2*")) - {earlier}
    assert read_summary(stopped)["status"] == "running"
    assert not [*stopped.glob("report.html"), *project.rglob("*.part")]
    assert "Reused from the cache: logistic, dummy." in omnibus(*arguments, cwd=project).stdout
    assert contents(earlier) == before


def test_two_runs_at_once_do_not_disturb_each_other(tmp_path):
    project = faulty_project(tmp_path)
    processes = [start(project, training(isolate=False)) for _ in range(2)]
    printed = [process.communicate(timeout=120)[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], printed
    first, second = (project / "diagnostics").glob("2*")
    assert load_run(first).leaderboard.equals(load_run(second).leaderboard)
    index = (project / "diagnostics" / "index.html").read_text(encoding="utf-8")
    assert all(f"{run.name}/report.html" in index for run in (first, second))


@posix_only
def test_after_a_kill_the_same_command_runs_again_in_its_named_folder(tmp_path):
    project, arguments = faulty_project(tmp_path, slow=[5]), training("--output", "run", "--models", "slow")
    process = stalled_run(project, arguments)
    assert "Another run is writing" in omnibus(*arguments, cwd=project).stderr
    process.kill()
    process.communicate(timeout=20)
    again = omnibus(*arguments, "--set", "isolate=false", cwd=project)
    assert (again.returncode, "slow (5 of 6 fits)" in again.stdout) == (0, True)
    assert "already holds files" in omnibus(*arguments, cwd=project).stderr
