"""A fixture of real Dask processes on loopback, started in a folder that has no project."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.execution.test_faults import wait_for
from tests.support import ROOT


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the folder that its two workers run in."""
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    # The workers find this checkout's engine under its installed name, whatever is installed.
    shutil.copytree(ROOT / "modeling", elsewhere / "omnibus_eval")
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "scheduler.json",
    ]
    roles = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    with (elsewhere / "log").open("wb") as log:
        processes = [
            subprocess.Popen([sys.executable, "-m", "dask", *role, *local], cwd=elsewhere, stdout=log, stderr=log)
            for role in roles
        ]
    try:
        wait_for(lambda: (elsewhere / "log").read_bytes().count(b"Registered to") == 2)
        yield json.loads((elsewhere / "scheduler.json").read_text(encoding="utf-8"))["address"], elsewhere
    finally:
        for process in processes:
            process.kill()
            process.wait()
