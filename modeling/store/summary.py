"""summary.json: the run as data."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from .. import __version__
from ..comparison.estimates import estimates
from ..comparison.who_is_listed import who_is_on_the_list
from ..dataset.columns import DATE
from ..dataset.load import Dataset
from ..dataset.profiles import Profile
from ..dataset.roles import time_column, time_text
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..decision.policies import Policy
from ..diagnostics.common.definition import FAILED, DiagnosticResult
from ..diagnostics.common.running import ModelEvaluation
from ..execution.versions import library_versions
from ..files import jsonable, safe_name
from ..findings import Finding
from ..reading.read import Source, content_hash
from ..study import RunInfo, Study
from ..training.fitted import Refit

FORMAT_VERSION = 3
RUNNING, COMPLETE, PARTIAL = "running", "complete", "partial"
# What names a policy, or sets it against the decision, says nothing of the decision itself.
OF_ALTERNATIVES = ("name", "label", "note", "over_capacity", "baseline", "advantage", "advantage_low", "advantage_high")


def describe_data(schema: Schema, source: Source, name: str, test: Sample) -> dict[str, Any]:
    """The summary's `data`: the table, which the user knows by `name`, before any split."""
    labels = schema.labels
    return {
        "source": name,
        "sha256": content_hash(source),
        "rows": len(test),
        "training_rows": 0,
        "test_rows": len(test),
        "test_positives": int(test.actual.sum()),
        "test_units": test.sampling.effective_units if len(test) else 0,
        "test_rarer": test.rarer_count,
        "weighted": test.weights is not None,
        "target": labels.target,
        "positive": labels.positive,
        "negative": labels.negative,
        "id": schema.id,
        "features": schema.headers,
        "derived": [column.name for column in schema.derived if not column.excluded],
        "excluded": {c.name: c.excluded for c in schema.columns if c.excluded and c.name != labels.target},
    }


def describe_split(dataset: Dataset) -> dict[str, Any]:
    """What a training run adds to the summary's `data`. With outer folds, every row is both trained and tested on."""
    train, test, split = len(dataset.train), len(dataset.test), dataset.settings.split
    return {
        "split": {
            "test": split.test,
            "time": split.time or None,
            "group": split.group or None,
            "why": dataset.why_this_split,
            "periods": _periods(dataset),
        },
        "rows": test if dataset.outer else train + dataset.gap_rows + test + dataset.unopened_rows,
        "training_rows": train,
        "gap_rows": dataset.gap_rows,
        "has_row_record": bool(test),
        "folds": len(dataset.folds),
        "outer_folds": len(dataset.outer),
    }


def _periods(dataset: Dataset) -> dict[str, list[str]] | None:
    """The first and the last time of the training rows and of the test rows."""
    if dataset.train.times is None:
        return None
    are_dates = time_column(dataset.schema, dataset.settings).kind == DATE
    parts = {"training": dataset.train.times, "test": dataset.test.times}
    return {
        name: [time_text(end, are_dates) for end in (times.min(), times.max())]
        for name, times in parts.items()
        if times is not None and len(times)
    }


def opening_summary(info: RunInfo, status: str = RUNNING, failed: Mapping[str, str] | None = None) -> dict[str, Any]:
    """What is known before any model is evaluated, and the models that have `failed`, each with its reason."""
    return {
        "format_version": FORMAT_VERSION,
        "status": status,
        "trust": None,
        "verdict": None,
        "kind": info.kind.name,
        "created": datetime.now().astimezone().isoformat(timespec="milliseconds"),
        "data": info.data,
        "notes": info.notes,
        "recommended": None,
        "decision": None,
        "listed": [],
        "panel": [],
        "next_steps": [],
        "checks": _findings(info.findings),
        "models": {
            name: {"status": FAILED, "reason": reason, "diagnostics": {}} for name, reason in (failed or {}).items()
        },
        "not_portable": dict(info.not_portable),
        "comparison": {"diagnostics": {}, "reasons": {}},
        "versions": {"omnibus-eval": __version__, **library_versions()},
        "timings": {},
    }


def summarise(study: Study, timings: Mapping[str, float]) -> dict[str, Any]:
    """All that summary.json holds, in strict JSON's types."""
    summary, decision = opening_summary(study.info, failed=study.failed), study.decision
    rule, follow_up = asdict(decision.rule), study.follow_up
    sentences = [*study.verdict.sentences, *follow_up.sentences]
    summary |= {
        "trust": asdict(study.trust),
        "recommended": study.recommended,
        "verdict": {**asdict(study.verdict), "text": " ".join(sentences), **follow_up.verdict},
        "standing": asdict(study.standing),
        "decision": {
            "model": decision.model,
            "rule": rule.pop("name"),
            **rule,
            "cross_fitted": decision.cross_fitted,
            **{key: value for key, value in _policy(decision.chosen).items() if key not in OF_ALTERNATIVES},
            "alternatives": [_policy(policy) for policy in decision.alternatives],
        },
        "listed": who_is_on_the_list(study.featured.case),
        "panel": study.panel,
        "checks": _findings(study.findings),
        "models": {model.name: _model(model, study) for model in study.models} | summary["models"],
        "comparison": statuses_of(study.comparison),
        "timings": timings,
    }
    return ended(summary | follow_up.summary)


def summarise_quick(
    info: RunInfo,
    models: Sequence[ModelEvaluation],
    failed: Mapping[str, str],
    more: Mapping[str, Any],
    timings: Mapping[str, float],
) -> dict[str, Any]:
    """The summary of a quick run, whose best model is the first. `more` has its verdict's sentences, among others."""
    summary, verdict = opening_summary(info, failed=failed), more["verdict"]
    summary |= {
        **more,
        "verdict": {**verdict, "text": " ".join(filter(None, verdict.values()))},
        "recommended": models[0].name,
        "models": {model.name: _trained_model(model) for model in models} | summary["models"],
        "timings": timings,
    }
    return ended(summary)


def ended(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The summary with its final status, in strict JSON's types."""
    return dict(jsonable({**summary, "status": PARTIAL if failures(summary) else COMPLETE}))


def failures(summary: Mapping[str, Any]) -> list[str]:
    """A sentence for each model or diagnostic that failed, and each model that needs its project."""
    found = [
        f"{name} failed: {model['reason']}" for name, model in summary["models"].items() if model["status"] == FAILED
    ]
    found += [f"{name} was trained, but {reason}" for name, reason in summary["not_portable"].items()]
    for owner, part in [*summary["models"].items(), ("the comparison", summary["comparison"])]:
        failed = [name for name, status in part["diagnostics"].items() if status == FAILED]
        found += [f"{name} failed for {owner}: {part['reasons'][name]}" for name in failed]
    return found


def _trained_model(model: ModelEvaluation) -> dict[str, Any]:
    fitted = model.case.model
    return {
        "status": model_status(model.results),
        "folder": safe_name(model.name),
        "baseline": model.case.baseline,
        "colour": model.case.colour,
        "cv_score": model.cv_score,
        "parameters": fitted.parameters if fitted else {},
        "blend": asdict(fitted.logit_sum) if fitted and fitted.logit_sum else None,
        "failed_candidates": len(fitted.search.errors) if fitted and fitted.search else 0,
        "rule_in_words": model.case.rule_in_words,
        **statuses_of(model.results),
    }


def _model(model: ModelEvaluation, study: Study) -> dict[str, Any]:
    fitted = model.case.model
    return {
        **_trained_model(model),
        "refit": _refit(fitted.refit) if fitted and fitted.refit else None,
        "rules": [asdict(rule) for rule in model.case.rules.values()],
        "estimates": estimates(model, study.decision),
        "cost": study.costs.get(model.name),
        "score_profile": asdict(Profile.of_scores(model.case.scores, model.case.sampling))
        if study.info.kind.stores_models
        else None,
    }


def _refit(refit: Refit) -> dict[str, Any]:
    return {"rows": refit.rows, "rules": refit.rules, "score_profile": refit.score_profile}


def _policy(policy: Policy) -> dict[str, Any]:
    """Without payoffs, no money appears."""
    return {key: value for key, value in asdict(policy).items() if value is not None}


def model_status(results: Mapping[str, DiagnosticResult]) -> str:
    return PARTIAL if any(result.status == FAILED for result in results.values()) else COMPLETE


def statuses_of(results: Mapping[str, DiagnosticResult]) -> dict[str, dict[str, str]]:
    return {
        "diagnostics": {name: result.status for name, result in results.items()},
        "reasons": {name: result.reason for name, result in results.items() if result.reason},
    }


def _findings(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return [{**asdict(finding), "message": finding.message} for finding in findings]
