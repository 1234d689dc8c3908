"""What the benchmarks share: the real tables, and timing a process."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

import psutil

ROOT = Path(__file__).resolve().parents[1]
# Each table's file, target and columns to drop.
TABLES = {
    "iranian": ("iranian_churn.csv", "Churn", []),
    "telco": ("telco_churn.csv", "Churn", []),
    "bank": ("bank_marketing.csv", "y", ["duration"]),
    "credit": ("credit_default.csv", "default payment next month", []),
}


@dataclass(frozen=True)
class Measurement:
    seconds: float
    gigabytes: float
    output: str
    seconds_to_file: float = math.nan


def data_folder() -> Path:
    if "OMNIBUS_TEST_DATA" not in os.environ:
        sys.exit("Set OMNIBUS_TEST_DATA to the folder whose data/ holds the public tables; see docs/architecture.md.")
    return Path(os.environ["OMNIBUS_TEST_DATA"], "data").resolve()


def table_path(name: str) -> Path:
    return data_folder() / TABLES[name][0]


def train_arguments(name: str) -> list[str]:
    _, target, drop = TABLES[name]
    return ["-m", "modeling", "train", str(table_path(name)), "--target", target, "--set", f"data.drop={drop}"]


def run_python(
    arguments: Sequence[object],
    cwd: Path = ROOT,
    *,
    memory: bool = False,
    expect: int = 0,
    python: Path | None = None,
    awaited: Path | None = None,
) -> Measurement:
    """Time a fresh Python that imports from this checkout.

    With `memory`, also sample its and its workers' memory. With `awaited`, also note when that file appears.
    """
    peak, start, seconds_to_file = 0, time.perf_counter(), math.nan
    with TemporaryFile() as output:
        environment = {**os.environ, "PYTHONPATH": str(ROOT)}
        command = [str(python.absolute()) if python else sys.executable, *map(str, arguments)]
        process = psutil.Popen(command, cwd=cwd, env=environment, stdout=output, stderr=subprocess.STDOUT)
        while awaited and process.poll() is None and not awaited.exists():
            time.sleep(0.05)
            seconds_to_file = time.perf_counter() - start
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(item.memory_info().rss for item in (process, *process.children(recursive=True))))
            time.sleep(0.1)
        code, seconds = process.wait(), time.perf_counter() - start
        output.seek(0)
        text = output.read().decode(errors="replace")
    if code != expect:
        sys.exit(f"{command} exited {code}:\n{text}")
    return Measurement(seconds, peak / 1e9, text, seconds_to_file)


def report(label: str, values: Sequence[float], target: str) -> None:
    each = ", ".join(f"{value:.2f}" for value in values)
    print(f"{label}: median {median(values):.2f} (each: {each}; target: {target})", flush=True)
