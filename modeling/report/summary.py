"""summary.json: the run as data."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from .. import __version__
from ..comparison.changes import estimates
from ..dataset.schema import Schema
from ..decision.policies import CHOSEN
from ..diagnostics._evaluation import Diagnosis
from ..diagnostics._form import FAILED, Outcome
from ..execution.fingerprint import library_versions
from ..files import jsonable, safe_name
from ..study import Origin, Study

FORMAT_VERSION = 1
RUNNING, COMPLETE, PARTIAL = "running", "complete", "partial"


def describe_data(schema: Schema, source: str, sha256: str, training_rows: int, test_actual: Any) -> dict[str, Any]:
    labels = schema.labels
    return {
        "source": source,
        "sha256": sha256,
        "rows": training_rows + len(test_actual),
        "training_rows": training_rows,
        "test_rows": len(test_actual),
        "test_positives": int(test_actual.sum()),
        "target": labels.target,
        "positive": labels.positive,
        "negative": labels.negative,
        "id": schema.id,
        "features": [column.name for column in schema.features],
        "excluded": {c.name: c.excluded for c in schema.columns if c.excluded and c.name != labels.target},
    }


def opening_summary(origin: Origin, status: str = RUNNING) -> dict[str, Any]:
    """What is known before any model is judged."""
    return {
        "format_version": FORMAT_VERSION,
        "status": status,
        "kind": origin.kind,
        "created": datetime.now().astimezone().isoformat(timespec="milliseconds"),
        "data": origin.data,
        "notes": origin.notes,
        "recommended": origin.recommended,
        "verdict": None,
        "decision": None,
        "checks": _findings(origin.findings),
        "models": {
            name: {"status": FAILED, "reason": reason, "diagnostics": {}} for name, reason in origin.failed.items()
        },
        "comparison": {"diagnostics": {}, "reasons": {}},
        "versions": {"omnibus-eval": __version__, **library_versions()},
        "timings": {},
    }


def summarise(study: Study, timings: Mapping[str, float]) -> dict[str, Any]:
    summary = opening_summary(study.origin)
    decision, has_money = study.decision, study.featured.case.payoffs is not None
    policies = [
        {key: value for key, value in asdict(policy).items() if has_money or value is not None}
        for policy in decision.policies
    ]
    chosen = {
        key: value
        for key, value in policies[0].items()
        if key not in ("name", "label", "note") and "advantage" not in key
    }
    rule = {"rule" if key == "name" else key: value for key, value in asdict(decision.rule).items()}
    summary |= {
        "verdict": {**asdict(study.verdict), "text": " ".join(study.verdict.sentences)},
        "standing": asdict(study.standing),
        "decision": {
            "model": decision.model,
            **rule,
            "cross_fitted": decision.cross_fitted,
            **chosen,
            "alternatives": [policy for policy in policies if policy["name"] != CHOSEN],
        },
        "checks": _findings(study.findings),
        "models": {model.name: _model(model, study) for model in study.models} | summary["models"],
        "comparison": _statuses(study.comparison),
        "timings": {stage: round(seconds, 2) for stage, seconds in timings.items()},
    }
    if study.changes is not None:
        summary["changes"] = study.changes.to_dict("records")
    summary["status"] = PARTIAL if failures(summary) else COMPLETE
    return dict(jsonable(summary))


def failures(summary: Mapping[str, Any]) -> list[str]:
    """A sentence for each model or diagnostic that failed."""
    found = [
        f"{name} failed: {model['reason']}" for name, model in summary["models"].items() if model["status"] == FAILED
    ]
    for owner, part in [*summary["models"].items(), ("the comparison", summary["comparison"])]:
        failed = [name for name, status in part["diagnostics"].items() if status == FAILED]
        found += [f"{name} failed for {owner}: {part['reasons'][name]}" for name in failed]
    return found


def _model(model: Diagnosis, study: Study) -> dict[str, Any]:
    search, statuses = study.origin.searches.get(model.name), _statuses(model.outcomes)
    return {
        "status": PARTIAL if FAILED in statuses["diagnostics"].values() else COMPLETE,
        "folder": safe_name(model.name),
        "baseline": model.case.baseline,
        "colour": model.case.colour,
        "cv_score": search.cv_score if search else None,
        "parameters": search.parameters if search else {},
        "failed_candidates": int((search.cv_results["error"] != "").sum()) if search else 0,
        "rule_in_words": model.case.rule_in_words,
        "rules": [asdict(rule) for rule in model.case.rules.values()],
        "estimates": estimates(model, study.decision),
        **statuses,
    }


def _statuses(outcomes: Mapping[str, Outcome]) -> dict[str, dict[str, str]]:
    return {
        "diagnostics": {name: outcome.status for name, outcome in outcomes.items()},
        "reasons": {name: outcome.reason for name, outcome in outcomes.items() if outcome.reason},
    }


def _findings(findings: Any) -> list[dict[str, Any]]:
    return [{**asdict(finding), "message": finding.message} for finding in findings]
