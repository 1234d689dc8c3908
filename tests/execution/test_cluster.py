"""Fits on a Dask cluster."""

# ruff: noqa: F811

import os
import socket
import sys
from pathlib import Path

import psutil
import pytest
from lightgbm import LGBMClassifier

from modeling import InputError
from modeling.execution.log import RunLog
from modeling.execution.pool import Pool, Shared, Task
from modeling.training.specs import check_entry, libraries_of
from tests.dask_cluster import cluster  # noqa: F401
from tests.execution.test_faults import faulty_project, start, training, wait_for
from tests.processes import omnibus
from tests.support import append, clean_table, quick_train, read_summary, replace_in


def test_a_cluster_gives_the_local_results_even_if_a_worker_is_killed_mid_search(cluster, tmp_path):
    address, elsewhere = cluster
    project = faulty_project(tmp_path / "project", slow=[1, 5])
    # The first fit of this candidate hangs, on whichever worker gets it.
    replace_in(
        project / "helpers" / "faulty.py",
        'len(X) == 960 and Path("stall").exists():',
        'Path("stall").exists() and not Path("stalled").exists():',
    )
    append(project / "modeling" / "config.py", "MODEL_TRAINING_DICT['forest'] = {'model': RandomForestClassifier(10)}")
    (elsewhere / "stall").touch()
    process = start(project, training("--output", "remote", "--fresh", isolate=False, dask_scheduler=address))
    wait_for(
        lambda: (
            process.poll() is not None or ((elsewhere / "stalled").exists() and (elsewhere / "stalled").stat().st_size)
        )
    )
    assert process.poll() is None, process.communicate()[0]
    psutil.Process(int((elsewhere / "stalled").read_text(encoding="utf-8"))).kill()
    printed = process.communicate(timeout=110)[0]
    assert process.returncode == 0, printed
    assert omnibus(*training("--output", "local", "--fresh", isolate=False), cwd=project).returncode == 0
    assert len(read_summary(project / "remote")["models"]) == 5
    for path in (project / "local").rglob("*.csv"):
        assert path.read_bytes() == (project / "remote" / path.relative_to(project / "local")).read_bytes(), path


def test_an_unreachable_scheduler_is_a_clear_error(project):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        arguments = ["train", "--set", f"dask_scheduler=tcp://127.0.0.1:{deaf.getsockname()[1]}"]
        done = omnibus(*arguments, cwd=project)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "No Dask scheduler answers" in done.stderr
    assert not list((project / "diagnostics").iterdir())


def test_a_missing_extra_is_a_clear_error(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"dask\[distributed\]"):
        quick_train(project, settings={"dask_scheduler": "tcp://127.0.0.1:1"})


def test_data_lost_with_a_worker_is_sent_again_and_a_cluster_with_no_workers_is_an_error(cluster, monkeypatch):
    monkeypatch.setattr("modeling.execution.cluster.WORKER_WAIT_SECONDS", 0.5)

    def die_once(number):
        if not Path("died").exists():
            Path("died").touch()
            os._exit(9)
        return number

    # The first task runs on the one worker that holds its data.
    data = Shared(lambda: 5)
    with Pool(RunLog(), scheduler=cluster[0]) as pool:
        assert pool.run("Work", [Task("once", die_once, (data,))], fits=True) == [5]
        with pytest.raises(OSError, match="all its workers"):
            pool.run("Work", [Task("always", os._exit, (data,))], fits=True)


def test_workers_need_the_versions_that_a_fit_is_made_of(cluster):
    entry = {"model": LGBMClassifier(), "param_grid": {"model__num_leaves": [4]}}
    versions = libraries_of([check_entry("own", entry, clean_table()[["usage"]], seed=0)])
    assert {"sklearn", "numpy", "scipy", "pandas", "lightgbm"} <= set(versions)
    with Pool(RunLog(), scheduler=cluster[0]) as pool:
        pool.check_cluster(versions)
        with pytest.raises(InputError, match=r"has lightgbm .* and this machine has 0\.1"):
            pool.check_cluster(versions | {"lightgbm": "0.1"})
