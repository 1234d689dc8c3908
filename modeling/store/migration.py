"""Bring what an earlier release stored up to today's format, as it is loaded.

No other code knows of old formats, though some allows for a part that a run lacks, such as its background rows.
The files on disk stay as they are, and `format_version` still says which release wrote them.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..comparison.estimates import SLOPE, calibration_estimates
from ..dataset.profiles import Profile
from ..decision.trust import DOUBTED
from ..files import jsonable, read_csv
from ..findings import Finding
from ..kinds import Training
from ..reading.numbers import PERCENT
from ..stats.measure import PROBABILITY
from ..stats.sampling import Sampling
from .tables import read_predictions

Json = dict[str, Any]

# Format 1 stored no reading, but these notes say part of it.
READINGS_IN_NOTES: dict[str, Json] = {
    "day before month": {"day_first": True},
    "month before day": {"day_first": False},
    "percentages read as shares of 1": {"unit": PERCENT},
}


def upgraded_summary(summary: Json, folder: Path) -> Json:
    """The contents of a run's summary.json, with all the keys that today's has."""
    version = summary["format_version"]
    if version < 2:
        summary = _summary_from_1(summary, folder)
    if version < 3:
        checks = [{"column": None, "accepted": False, **finding} for finding in summary["checks"]]
        models = {
            name: {"cost": None, **_with_calibration(summary, model, folder)}
            for name, model in summary["models"].items()
        }
        data = {"has_row_record": True, **summary["data"]}
        summary = {**summary, "checks": checks, "next_steps": [], "data": data, "models": models}
    return summary


def upgraded_schema(schema: Json, version: int) -> Json:
    """The contents of a run's schema.json, so that it reads a table as its own release did."""
    if version < 2:
        schema = _schema_from_1(schema)
    if version < 3:
        schema = {**schema, "conventions": schema["habits"]}
        del schema["habits"]
        schema["columns"] = [{**own, "reading": {**own["reading"], "first_year": 1950}} for own in schema["columns"]]
    return schema


def _summary_from_1(summary: Json, folder: Path) -> Json:
    data, alarm = summary["data"], (summary["verdict"] or {}).get("alarm")
    rarer = min(data["test_positives"], data["test_rows"] - data["test_positives"])
    # It had one alarm for all its doubts, and did not judge whether a run was sound.
    checks = [{**finding, "doubt": alarm if finding["serious"] and alarm else ""} for finding in summary["checks"]]
    if alarm and not any(finding["serious"] for finding in checks):
        finding = Finding("no_skill", alarm, "", serious=True, doubt=alarm)
        checks.append({**asdict(finding), "message": finding.message})
    models = {
        name: {"blend": None, "refit": None, "score_profile": _score_profile(summary, model, folder), **model}
        for name, model in summary["models"].items()
    }
    return {
        "listed": [],
        "panel": [],
        "not_portable": {},
        **summary,
        "trust": {"level": DOUBTED, "doubts": [alarm]} if alarm else None,
        "data": {"has_row_record": False, "test_units": data["test_rows"], "test_rarer": rarer, **data},
        "checks": checks,
        "models": models,
    }


def _score_profile(summary: Json, model: Json, folder: Path) -> Json | None:
    path = folder / model.get("folder", "") / "predictions.csv"
    if summary["kind"] != Training.name or not path.is_file():
        return None
    scores = read_csv(path)[PROBABILITY].to_numpy(dtype=float)
    return asdict(Profile.of_scores(scores, Sampling(len(scores))))


def _with_calibration(summary: Json, model: Json, folder: Path) -> Json:
    """A run that skipped the calibration figure stored no slope or intercept."""
    path = folder / model.get("folder", "") / "predictions.csv"
    if summary["kind"] != Training.name or SLOPE in model.get("estimates", {}) or not path.is_file():
        return model
    found = calibration_estimates(*read_predictions(path))
    return {**model, "estimates": model["estimates"] | jsonable(found)}


def _schema_from_1(schema: Json) -> Json:
    columns = []
    for column in schema["columns"]:
        reading = {"decimal": schema["habits"].get("decimal")}
        for note in column["notes"]:
            reading |= READINGS_IN_NOTES.get(note, {})
        columns.append({**column, "reading": reading})
    split_keys = [schema["group"]] if schema["id"] is None and schema["group"] is not None else []
    return {**schema, "columns": columns, "derived": [], "split_keys": split_keys}
