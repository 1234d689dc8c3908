"""Commands and scripts, each in a process of its own.

Importing the libraries takes longer than most commands do, so the processes are forked from one that has imported
them. Each still imports Omnibus afresh. A test of how Python starts or stops uses `subprocess` and `command`.
"""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

LIBRARIES = ["jinja2", "matplotlib.figure", "pandas", "pydantic.main", "rich.progress", "sklearn.ensemble", "typer"]
TIMEOUT_SECONDS = 900

_context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_context.set_forkserver_preload(LIBRARIES)


def command(*arguments):
    return [sys.executable, "-m", "modeling", *map(str, arguments)]


def environment(**more):
    return {**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parents[1]), "PYTHONIOENCODING": "utf-8", **more}


def omnibus(*arguments, cwd):
    return _run(runpy.run_module, "modeling", arguments, cwd)


def python(code, cwd):
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch, "script.py")
        script.write_text(code, encoding="utf-8")
        return _run(runpy.run_path, str(script), (), cwd)


def _run(runner, program, arguments, cwd):
    argv = [program, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, name) for name in ("stdout", "stderr")]
        process = _context.Process(target=_be_main, args=(runner, argv, cwd, environment(), outputs))
        process.start()
        try:
            process.join(TIMEOUT_SECONDS)
            assert process.exitcode is not None, f"{argv} did not finish"
        finally:
            process.kill()
        return CompletedProcess(argv, process.exitcode, *(path.read_text(encoding="utf-8") for path in outputs))


def _be_main(runner, argv, cwd, variables, outputs):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv = argv
    sys.path.insert(0, os.fspath(cwd))
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        with path.open("wb") as file:
            os.dup2(file.fileno(), stream.fileno())
        stream.reconfigure(encoding="utf-8")
    runner(argv[0], run_name="__main__")
