"""The list of a project's runs."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from ..comparison.estimates import AUC
from ..files import read_csv, write_file
from ..kinds import Experiment, GivenScores, Quick, Training
from ..phrases import joined, metric_title, number, points
from ..store.pin import read_pin
from ..store.stored_run import list_runs
from .gallery import Picture
from .pages import render
from .parameters import dotted_settings

INDEX_FILE = "index.html"
# Each line is a run's folder, from the project's.
ELSEWHERE_FILE = ".elsewhere"
# What picks the test rows, or changes what they count for. Figures from runs that differ in these do not compare.
OF_THE_TEST = ("split.", "data.weight", "data.base_rate", "data.sheet", "data.skip_rows")
# The promoted run's checks over time, beside the list.
HISTORY_PICTURE = Picture(
    "history",
    "Checks over time",
    "Each check of the run, oldest first. Watch for an AUC that slides, and for a rate that parts from the mean score.",
    "The AUC, the rate, the drift and the advice in each check",
    "history.png",
    "figure-history",
)
# What to call one run of each kind, and a group of them.
KINDS = {
    Training.name: ("A full run", "full runs"),
    Quick.name: ("A quick run", "quick runs"),
    Experiment.name: ("An experiment", "experiments"),
    GivenScores.name: ("Scores made elsewhere", "scores"),
}
LATER_CHECKS, MOST_NAMED = ("A later check", "later checks"), 6


@dataclass(frozen=True)
class _Run:
    """One run, with its settings by dotted key and the contents of its copy of the user's code by file name."""

    folder: Path
    name: str
    link: str
    summary: dict[str, Any]
    settings: dict[str, str]
    code: dict[str, bytes]
    checks: list["_Run"] = field(default_factory=list)

    @classmethod
    def of(cls, folder: Path, summary: dict[str, Any], runs: Path) -> "_Run":
        inputs, settings, code = folder / "inputs", {}, {}
        with suppress(OSError, ValueError, AttributeError, yaml.YAMLError):
            code = {path.relative_to(inputs).as_posix(): path.read_bytes() for path in inputs.rglob("*.py")}
            settings = dotted_settings(yaml.safe_load((inputs / "settings.yaml").read_text(encoding="utf-8")))
        home = next((own for own in (runs.resolve(), runs.parent.resolve()) if own in folder.resolve().parents), None)
        name = folder.resolve().relative_to(home).as_posix() if home else folder.name
        return cls(folder, name, _link(folder / "report.html", runs), summary, settings, code)

    @property
    def what(self) -> str:
        if "recalibration" in self.summary:
            return f"A recalibration of {self.summary['data']['run']}"
        return KINDS.get(self.summary.get("kind", ""), LATER_CHECKS)[0]

    @property
    def what_they_are(self) -> str:
        if "recalibration" in self.summary:
            return "recalibrations"
        return KINDS.get(self.summary.get("kind", ""), LATER_CHECKS)[1]

    @property
    def model(self) -> str | None:
        return (self.summary.get("decision") or {}).get("model") or self.summary.get("recommended")

    @property
    def scores(self) -> dict[str, str]:
        """Its model's headline figures, by their titles."""
        own = self.summary.get("models", {}).get(self.model, {})
        if "estimates" not in own:
            by = metric_title(self.summary.get("standing", {}).get("metric", ""))
            return {f"CV score ({by})": number(own["cv_score"], 4)} if "cv_score" in own else {}
        if self.summary.get("kind") == Experiment.name:
            return {"AUTOC, in points": points(own["estimates"]["autoc"]["value"])}
        names = [name for name in (self.summary["standing"]["metric"], AUC) if name in own["estimates"]]
        return {metric_title(name): number(own["estimates"][name]["value"]) for name in names}

    @property
    def alarm(self) -> str:
        serious = (finding["message"] for finding in self.summary["checks"] if finding["serious"])
        return str(self.summary["verdict"].get("alarm") or next(serious, ""))

    @property
    def since(self) -> str:
        """A quick run's own account of what changed, and whether that moved its score."""
        steps = self.summary.get("next_steps", ()) if self.summary.get("kind") == Quick.name else ()
        return next((str(step["text"]) for step in steps if step["about"] == "last_run"), "")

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

    @property
    def columns(self) -> list[str]:
        return [*self.summary["data"].get("features", ()), *self.summary["data"].get("derived", ())]

    def is_a_check_of(self, other: "_Run") -> bool:
        """Runs in different folders can share a name, but hardly the second in which they were made."""
        data, created = self.summary["data"], other.summary["created"]
        is_named = bool(self.summary.get("advice")) and data.get("run") == other.folder.name
        return is_named and data.get("run_created", created) == created

    def changes_from(self, earlier: "_Run") -> list[str]:
        before, now = earlier.settings, self.settings
        settings = [
            f"{key}: {before.get(key, 'none')} → {now.get(key, 'none')}"
            for key in sorted(before | now)
            if before.get(key) != now.get(key) and (key != "data.drop" or earlier.columns == self.columns)
        ]
        files = sorted(name for name in earlier.code | self.code if earlier.code.get(name) != self.code.get(name))
        other_software = earlier.summary.get("versions") != self.summary.get("versions")
        return [
            *_added_and_dropped("model", earlier.summary["models"], self.summary["models"]),
            *_added_and_dropped("column", earlier.columns, self.columns),
            *settings,
            *(f"{name} differs" for name in files),
            *(["other software versions"] if other_software else []),
        ]


def _added_and_dropped(noun: str, before: Collection[str], now: Collection[str]) -> Iterator[str]:
    for verb, names, others in (("added", now, before), ("dropped", before, now)):
        if own := [name for name in names if name not in others]:
            more = [f"{len(own) - MOST_NAMED} more"] if len(own) > MOST_NAMED else []
            yield f"{verb} the {noun}{'s' * (len(own) > 1)} {joined([*own[:MOST_NAMED], *more])}"


def _with_their_checks(runs: list[_Run]) -> list[_Run]:
    """A later check goes under the run that it checks, if that is listed."""
    kept: list[_Run] = []
    for run in runs:
        checked = next((other for other in runs if run.is_a_check_of(other)), None)
        (checked.checks if checked else kept).append(run)
    return kept


def _groups(runs: list[_Run]) -> list[list[_Run]]:
    """The runs that were judged on the same rows, the group with the newest run first."""
    groups: dict[str, list[_Run]] = {}
    for run in runs:
        key = [
            run.summary["data"].get(name) for name in ("sha256", "target", "positive", "test_rows", "test_positives")
        ]
        groups.setdefault(json.dumps([*key, run.what_they_are, run.split], sort_keys=True), []).append(run)
    return list(groups.values())


def _page(runs: Path, listed: list[tuple[Path, dict[str, Any]]]) -> str:
    pin, history = read_pin(runs), (runs / HISTORY_PICTURE.source).with_suffix(".csv")
    pinned = pin.folder.resolve() if pin else None
    shown = _with_their_checks([_Run.of(folder, summary, runs) for folder, summary in listed])
    promoted = next((run for run in shown if run.folder.resolve() == pinned), None)
    has_history = promoted is not None and history.exists()
    return render(
        "index.html",
        count=len(shown),
        checks=len(listed) - len(shown),
        groups=_groups(shown),
        is_pinned=pin is not None,
        promoted=promoted,
        leading=promoted or next((run for run in shown if run.summary.get("verdict")), None),
        history=HISTORY_PICTURE,
        has_history=has_history,
        latest_check=_latest_check(history) if has_history else None,
    )


def _latest_check(history: Path) -> dict[str, Any] | None:
    """The promoted run's own, and none of a run that it was recalibrated from."""
    checks = read_csv(history, ("label",)).to_dict("records")
    return next((check for check in reversed(checks) if not check.get("before_recalibrating")), None)


def _link(target: Path, start: Path) -> str:
    return quote(Path(os.path.relpath(target.resolve(), start.resolve())).as_posix())


def index_link(folder: Path, runs: Path) -> str:
    """The way from a run's folder to the project's list, or nothing if the run lies outside the project."""
    is_listed = runs.is_dir() and folder.resolve().parent.is_relative_to(runs.parent.resolve())
    return _link(runs / INDEX_FILE, folder) if is_listed or folder.resolve().parent == runs.resolve() else ""


def add_to_index(folder: Path, runs: Path) -> None:
    if folder.resolve().parent != runs.resolve():
        with (runs / ELSEWHERE_FILE).open("a", encoding="utf-8") as file:
            print(folder.resolve().relative_to(runs.parent.resolve()).as_posix(), file=file)
    write_index(runs)


def _listed(runs: Path) -> list[tuple[Path, dict[str, Any]]]:
    """The runs in the project's folder of runs, those that --output put beside it, and the promoted one."""
    file, pin = runs / ELSEWHERE_FILE, read_pin(runs)
    others = [runs.parent / line for line in file.read_text(encoding="utf-8").splitlines()] if file.exists() else []
    folders = {folder.resolve() for folder in (*others, *([pin.folder] if pin else []))}
    return list_runs(runs, sorted(folder for folder in folders if folder.parent != runs.resolve()))


def write_index(runs: Path) -> None:
    listed = _listed(runs)
    while True:
        write_file(runs / INDEX_FILE, _page(runs, listed))
        # Another run may have finished meanwhile, and this write may have replaced the one that listed it.
        now = _listed(runs)
        if now == listed:
            return
        listed = now
