"""What a training run records for its later use: the rows that it has seen, probe rows, and its libraries."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..dataset.probes import make_up_rows, typed_rows
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.seen import Fingerprints
from ..diagnostics._setup import EvaluationSetup
from ..errors import InputError, describe_error
from ..execution.journal import Journal
from ..execution.versions import library_versions
from ..files import replacing, write_json
from ..project.settings import Settings
from ..project.user_code import UserCode
from ..reading.text import match_column
from ..report.model_folder import model_folder
from ..stats.arrays import Array
from ..study import Study
from ..training.preprocessing import positive_probability
from ..training.saved import MODEL_FILE, SAME_SCORE, load_model
from .requirements import write_requirements

ROWS_FILE, PROBES_FILE = "inputs/rows.npz", "inputs/probes.json"


@dataclass(frozen=True)
class RowRecord:
    """A run's rows, without their values.

    Attributes:
        seen: The fingerprints of all of them.
        fitted: Which of those the stored models were fitted on.
        test_weights, test_groups: The test rows', in the order of predictions.csv, if they have any.
    """

    seen: Fingerprints
    fitted: Array
    test_weights: Array | None = None
    test_groups: Array | None = None

    @classmethod
    def of(cls, setup: EvaluationSetup, schema: Schema, gap: Sample | None) -> "RowRecord":
        """`gap` holds the rows between training and test, which only a refit learns from."""
        train, test, time = setup.holdout.train, setup.test, time_column(schema, setup.settings)
        assert train is not None, "only a training run has rows to record"
        parts = [train] if setup.outer else [train, test]
        if gap and setup.settings.refit:
            parts.append(gap)
        seen = Fingerprints.joined([Fingerprints.of(part, schema, time) for part in parts])
        fitted_rows = len(seen.actual) if setup.settings.refit else len(train)
        return cls(seen, np.arange(len(seen.actual)) < fitted_rows, test.weights, test.groups)

    @classmethod
    def read(cls, folder: Path) -> "RowRecord":
        try:
            with (folder / ROWS_FILE).open("rb") as stream:
                arrays = dict(np.load(stream))
            own = {name: arrays.pop(name, None) for name in ("fitted", "test_weights", "test_groups")}
            return cls(Fingerprints(**arrays), **own)
        except Exception as error:
            raise InputError(
                f"{folder / ROWS_FILE} cannot be read ({describe_error(error)}). Copy the run folder whole."
            ) from error

    def write(self, folder: Path) -> None:
        arrays = {**vars(self.seen), **vars(self), "seen": None}
        with replacing(folder / ROWS_FILE) as scratch, scratch.open("wb") as stream:
            np.savez(stream, **{name: values for name, values in arrays.items() if values is not None})


def time_column(schema: Schema, settings: Settings) -> str | None:
    """The column in `split.time`, as the schema names it."""
    time = settings.split.time
    return match_column(time, [column.name for column in schema.columns]) if time else None


def probe_key(run_folder: Path, model_folder: Path) -> str:
    """What a saved model's probe scores are stored under."""
    return model_folder.relative_to(run_folder).as_posix()


def write_records(
    study: Study, schema: Schema, gap: Sample | None, code: UserCode, folder: Path, journal: Journal
) -> None:
    """Write the records of a training run whose models are saved. The user's code must be importable."""
    RowRecord.of(study.setup, schema, gap).write(folder)
    write_requirements(folder, code, [model.case.estimator for model in study.models])
    rows, make_features, scores = make_up_rows(schema, study.setup.settings.seed), study.setup.make_features, {}
    assert make_features is not None, "a training run makes its own features"
    files = [file for model in study.models for file in model_folder(folder, model.name).rglob(MODEL_FILE)]
    for file in files:
        key = probe_key(folder, file.parent)
        try:
            # From the file, since that is what will be put to the proof.
            saved, features = load_model(file.parent, library_versions()), make_features(typed_rows(rows, schema))
            first, again = (positive_probability(saved, features) for _ in range(2))
            if np.abs(first - again).max() > SAME_SCORE:
                raise ValueError("it scores the same rows otherwise each time")
            scores[key] = first
        except Exception as error:
            journal.log(f"{key} has no probe rows, so it needs this scikit-learn: {describe_error(error)}")
    write_json(folder / PROBES_FILE, {"rows": rows, "scores": scores})
