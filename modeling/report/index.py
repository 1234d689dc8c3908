"""The list of a project's runs."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..files import write_file
from ..kinds import Experiment, Quick, Training
from ..store.stored_run import list_runs
from .pages import render
from .parameters import dotted_settings

# What picks the test rows, or changes what they count for. Figures from runs that differ in these do not compare.
OF_THE_TEST = ("split.", "data.weight", "data.base_rate", "data.sheet", "data.skip_rows")
# The promoted run's checks over time, beside the list.
HISTORY_FIGURE = "history.png"


@dataclass(frozen=True)
class _Run:
    """One run, with its settings by dotted key and the contents of its copy of the user's code by file name."""

    folder: Path
    summary: dict[str, Any]
    settings: dict[str, str]
    code: dict[str, bytes]

    @classmethod
    def of(cls, folder: Path, summary: dict[str, Any]) -> "_Run":
        inputs, settings, code = folder / "inputs", {}, {}
        with suppress(OSError, ValueError, AttributeError, yaml.YAMLError):
            code = {path.relative_to(inputs).as_posix(): path.read_bytes() for path in inputs.rglob("*.py")}
            settings = dotted_settings(yaml.safe_load((inputs / "settings.yaml").read_text(encoding="utf-8")))
        return cls(folder, summary, settings, code)

    @property
    def split(self) -> dict[str, str]:
        """The settings that decide its test rows. The folds within the training rows do not."""
        is_training = self.summary.get("kind") in (Training.name, Quick.name, Experiment.name)
        own = {key: text for key, text in self.settings.items() if key.startswith(OF_THE_TEST) and text != "False"}
        if own.get("split.test", "holdout") == "holdout":
            own = {key: text for key, text in own.items() if key not in ("split.test", "split.folds")}
        if not is_training:
            return {key: text for key, text in own.items() if not key.startswith("split.")}
        at_random = not {"split.time", "split.test_path"} & set(own)
        return own | {"seed": self.settings.get("seed", "unknown")} if at_random else own

    def changes_from(self, earlier: "_Run") -> list[str]:
        before, now = earlier.settings, self.settings
        settings = [
            f"{key}: {before.get(key, 'none')} → {now.get(key, 'none')}"
            for key in sorted(before | now)
            if before.get(key) != now.get(key)
        ]
        files = sorted(name for name in earlier.code | self.code if earlier.code.get(name) != self.code.get(name))
        other_software = earlier.summary.get("versions") != self.summary.get("versions")
        return [
            *settings,
            *(f"{name} differs" for name in files),
            *(["other software versions"] if other_software else []),
        ]


def _groups(listed: list[tuple[Path, dict[str, Any]]]) -> list[list[_Run]]:
    """The runs that were judged on the same rows, the group with the newest run first."""
    groups: dict[str, list[_Run]] = {}
    for folder, summary in listed:
        run, data = _Run.of(folder, summary), summary["data"]
        key = [data.get(name) for name in ("sha256", "target", "positive", "test_rows", "test_positives")]
        groups.setdefault(json.dumps([*key, summary.get("kind"), run.split], sort_keys=True), []).append(run)
    return list(groups.values())


def write_index(runs: Path) -> None:
    listed = list_runs(runs)
    while True:
        history = HISTORY_FIGURE if (runs / HISTORY_FIGURE).exists() else None
        write_file(
            runs / "index.html", render("index.html", count=len(listed), groups=_groups(listed), history=history)
        )
        # Another run may have finished meanwhile, and this write may have replaced the one that listed it.
        now = list_runs(runs)
        if now == listed:
            return
        listed = now
