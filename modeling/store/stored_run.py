"""Open a run folder. It needs nothing from the project that made it."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..dataset.features import FeatureMaker
from ..dataset.profiles import Profile
from ..dataset.project_settings import OF_ONE_FILE
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..decision.rules import Rule
from ..decision.trust import doubts_of
from ..diagnostics.common.definition import FAILED
from ..errors import InputError, describe_error, suggest
from ..experiments.effect_model import saved_scores
from ..findings import Accepted, Finding
from ..kinds import Experiment, Quick, stores_models
from ..phrases import joined
from ..project.folder import open_config
from ..project.resolve import read_settings_file, resolve_settings
from ..project.settings import Settings, as_typed
from ..project.user_code import UserCode
from ..stats.arrays import Array
from ..training.fitted import JUDGED_FOLDER, FittedModel
from .migration import upgraded_schema, upgraded_summary
from .probes import PROBES_FILE, probe_key, typed_rows
from .requirements import REQUIREMENTS_FILE, changed_libraries
from .results import read_json
from .saved_models import load_model, load_proven_model
from .seen_rows import RowRecord
from .summary import FORMAT_VERSION, RUNNING
from .text_models import read_text_models

# These say how the training rows were sampled and split, which is nothing to a later table.
OF_THE_TRAINING_ROWS = ("data.base_rate", "split.test", "split.test_from", "split.test_path")
# Accepting these for the training table says nothing of the next table.
PER_TABLE_FINDINGS = ("overlap", "late_outcomes", "few_groups", "few_positives", "drift", "no_skill", "outearned")
# A batch's features may grow thirtyfold in one-hot encoding.
CELLS_PER_BATCH = 1_000_000


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    summary: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "StoredRun":
        summary = read_json(folder / "summary.json")
        if "format_version" not in summary:
            raise InputError(f"{folder} is no run of Omnibus. Name a run folder, like diagnostics/<timestamp>.")
        if summary["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{folder} has format version {summary['format_version']}, and this Omnibus reads "
                f"1 to {FORMAT_VERSION}. Upgrade omnibus-eval."
            )
        if summary["status"] == RUNNING:
            raise InputError(
                f"The run in {folder} has not finished. If it was stopped, train again: finished fits are reused."
            )
        return cls(folder.absolute(), upgraded_summary(summary, folder))

    @cached_property
    def schema(self) -> Schema:
        """How `predict` reads a table."""
        return self._schema(refit=any(model.get("refit") for model in self.models.values()))

    @property
    def judged_schema(self) -> Schema:
        """How a table is read for the fits that the run judged. Only its texts' models can differ."""
        return self._schema(refit=False)

    @cached_property
    def make_features(self) -> FeatureMaker:
        if not self.schema.derived:
            return FeatureMaker.of(self.schema)
        with open_config(self.code) as config:
            if config.derive is None:
                raise InputError(f"The config.py in {self.folder} no longer sets DERIVE_FEATURES. Restore the file.")
            return FeatureMaker.of(self.schema, config.derive)

    @cached_property
    def code(self) -> UserCode:
        inputs = self.folder / "inputs"
        if not (inputs / "config.py").is_file():
            raise InputError(f"{inputs / 'config.py'} is missing. Copy the run folder whole.")
        return UserCode.read(inputs / "config.py", inputs)

    @cached_property
    def findings(self) -> list[Finding]:
        return [Finding.from_json(finding) for finding in self.summary["checks"]]

    def serious_findings(self, accepted: Accepted) -> list[Finding]:
        """Those that were serious when the run ended, each marked if it has been accepted since."""
        return accepted.applied_to(finding for finding in self.findings if finding.serious)

    def doubts(self, accepted: Accepted | None = None) -> list[str]:
        """Why the run should not be relied on, if there is any reason."""
        return doubts_of(self.serious_findings(accepted or Accepted()))

    @property
    def models(self) -> dict[str, Any]:
        return {name: model for name, model in self.summary["models"].items() if model["status"] != FAILED}

    @property
    def is_experiment(self) -> bool:
        return bool(self.summary["kind"] == Experiment.name)

    def refuse_an_experiment(self, what: str, remedy: str) -> None:
        if self.is_experiment:
            raise InputError(
                f"{what} does not apply to {self.folder.name}, an experiment, whose models predict what acting changes "
                f"and not the outcome. {remedy}"
            )

    def settings(self, *overrides: Mapping[str, Any]) -> Settings:
        """The run's settings, for use on another file."""
        stored = self._stored_settings
        cleared = dict.fromkeys([*OF_ONE_FILE, *OF_THE_TRAINING_ROWS, "dask_scheduler", "cache.folder"])
        trained = resolve_settings(stored)
        lasting = [name for name in Accepted.of(trained.checks.accept).names if name.lower() not in PER_TABLE_FINDINGS]
        settings = resolve_settings(stored, cleared, {"checks.accept": lasting}, *overrides)
        if settings.data.is_experiment and not self.is_experiment:
            raise InputError(f"{self.folder.name} is no experiment, so data.treatment does not apply to it. Use train.")
        chosen_for = ["payoff", "largest_share", "min_precision", "min_recall", "cutoff"]
        if self.is_experiment:
            chosen_for += ["outcome_value", "action_cost"]
        if any(getattr(settings.decision, key) != getattr(trained.decision, key) for key in chosen_for):
            raise InputError(
                f"A run's cutoffs were chosen for its own {trained.money_setting}, limits and cutoff. To change those, "
                "train again, which reuses the fits. To act on fewer rows now, use --top N."
            )
        return settings

    @cached_property
    def written_settings(self) -> dict[str, Any]:
        """The settings that it was trained with, by dotted key. Those that were unset are left out."""
        written = resolve_settings(self._stored_settings).model_dump(mode="json", exclude_none=True)
        flat: dict[str, Any] = pd.json_normalize(as_typed(written)).to_dict("records")[0]
        # Paths were started at the run folder, which says nothing of the file.
        return flat | {key: Path(flat[key]).name for key in ("split.test_path", "data.outcomes") if key in flat}

    def model_name(self, name: str | None) -> str:
        """The named model or else the recommended one, if this run can predict with it."""
        if self.summary["kind"] == Quick.name:
            raise InputError(
                f"{self.folder} is a quick run, which no test rows have judged, so it stores no model. "
                "Each quick run is set against the one before it. When you are done, train again without --quick, "
                "which reuses its fits, and name that run."
            )
        if not stores_models(self.summary) or not self.models:
            raise InputError(f"{self.folder} holds no trained model. Name the folder of a training run.")
        if name is not None and name not in self.models:
            raise InputError(f"The run has no finished model {name!r}. {suggest(name, self.models)}")
        return name or str(self.summary["recommended"])

    def load_model(self, name: str, *, judged: bool = False) -> FittedModel:
        """Load a model with its rules. Call this, and use the model, within `self.code.importable()`.

        Under `refit` that is the fit on all rows. `judged` asks for the fit on the training rows alone, which is the
        one that the run's test figures describe.
        """
        stored = self.models[name]
        folder = self.folder / stored["folder"]
        estimator = self.load_saved(folder / JUDGED_FOLDER if judged and stored["refit"] else folder)
        rules = None if self.is_experiment else self.rules(name, judged=judged)
        return FittedModel(name=name, estimator=estimator, baseline=stored["baseline"], stored_rules=rules)

    def load_saved(self, folder: Path) -> Any:
        """What is saved in one of its folders, put to the proof if it has probe rows."""
        scores = self._probes["scores"].get(probe_key(self.folder, folder))
        if scores is None:
            return load_model(folder, self.summary["versions"])
        return load_proven_model(
            folder,
            lambda: self.make_features(typed_rows(self._probes["rows"], self.schema)),
            np.array(scores),
            self.changed_libraries,
            self.folder / REQUIREMENTS_FILE,
        )

    @cached_property
    def changed_libraries(self) -> str:
        """Which of the libraries that it pins are installed in another version, in words."""
        return joined(changed_libraries(self.folder, self.summary["versions"]))

    def needs_proof(self, name: str) -> bool:
        """Whether a model must reproduce its probe rows to be used. One that has none needs its own scikit-learn."""
        return bool(self.changed_libraries) and self.models[name]["folder"] in self._probes["scores"]

    def upgrade_notes(self, name: str) -> list[str]:
        """For a model that has been loaded, a note if that took a proof."""
        if not self.needs_proof(name):
            return []
        return [
            f"Since this run was made, {self.changed_libraries}. {name} still gives its probe rows the same scores."
        ]

    @cached_property
    def rows(self) -> RowRecord | None:
        """The record of the rows that it has seen. A very old run has none."""
        return RowRecord.read(self.folder) if self.summary["data"]["has_row_record"] else None

    def score_profile(self, name: str, *, judged: bool = False) -> Profile | None:
        """How a model's scores were spread over the test rows."""
        stored = self._fit(name, judged)["score_profile"]
        return Profile.from_json(stored) if stored else None

    def rules(self, name: str, *, judged: bool = False) -> dict[str, Rule]:
        """The rules, by name, of the fit that `load_model` gives."""
        return {rule["name"]: Rule(**rule) for rule in self._fit(name, judged)["rules"]}

    def _schema(self, refit: bool) -> Schema:
        stored = read_json(self.folder / "inputs" / "schema.json")
        schema = Schema.from_json(upgraded_schema(stored, self.summary["format_version"]))
        if not (schema.text_columns and stores_models(self.summary) and self.models):
            return schema
        return replace(schema, text_models=read_text_models(self.folder, schema.text_columns, refit=refit))

    def _fit(self, name: str, judged: bool) -> dict[str, Any]:
        stored = self.models[name]
        return dict(stored if judged else stored["refit"] or stored)

    @cached_property
    def _probes(self) -> dict[str, Any]:
        path = self.folder / PROBES_FILE
        return read_json(path) if path.exists() else {"scores": {}}

    @cached_property
    def _stored_settings(self) -> dict[str, Any]:
        return read_settings_file(self.folder / "inputs" / "settings.yaml", self.folder)


def list_runs(runs: Path, others: Iterable[Path] = ()) -> list[tuple[Path, dict[str, Any]]]:
    """Each run folder in `runs` or among the `others`, with its summary, newest first. Anything else is passed over."""
    found = []
    for path in (*runs.glob("*/summary.json"), *(folder / "summary.json" for folder in others)):
        with suppress(OSError, ValueError, TypeError, KeyError):
            summary = json.loads(path.read_text(encoding="utf-8"))
            if isinstance(summary, dict) and {"format_version", "created", "status", "data"} <= set(summary):
                # As text, times from two zones would sort wrongly.
                created = datetime.fromisoformat(summary["created"]).timestamp()
                found.append((created, path.parent, upgraded_summary(summary, path.parent)))
    return [(folder, summary) for _, folder, summary in sorted(found, key=lambda run: run[:2], reverse=True)]


def score_rows(run: StoredRun, model: FittedModel, rows: Sample) -> Array:
    """A stored model's scores for typed rows, or a learner's effects. The run's code must be importable."""
    size = max(1000, CELLS_PER_BATCH // len(run.schema.features))
    batches = (rows.values.iloc[start : start + size] for start in range(0, len(rows), size))
    try:
        return np.concatenate([saved_scores(model.estimator, run.make_features(batch)) for batch in batches])
    except Exception as error:
        raise InputError(
            f"{model.name} cannot score these rows ({describe_error(error)}). Compare them with columns.csv in the run."
        ) from error
