"""An experiment's summary and tables."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..diagnostics.common.definition import DONE
from ..experiments.decision import Policy
from ..experiments.learners import BASELINES
from ..experiments.study import ExperimentStudy, JudgedLearner
from ..files import safe_name, write_csv
from ..stats.sampling import Estimate
from ..study import RunInfo
from .summary import ended, model_status, opening_summary, statuses_of
from .tables import with_ids
from .write import model_folder

# Where a run that learnt from a list keeps the model of which rows it speaks for.
SCOPE_FOLDER = "inputs/scope"


def summarise_experiment(info: RunInfo, study: ExperimentStudy, timings: Mapping[str, float]) -> dict[str, Any]:
    summary, design = opening_summary(info, failed=study.failed), study.design
    chosen, *others = (_policy(policy, study) for policy in study.decision.policies)
    lead = study.decision.lead_in_training
    refit = design.dataset.all_rows and {"rows": len(design.dataset.all_rows)}
    summary |= {
        "trust": asdict(study.trust),
        "recommended": study.learners[0].name,
        "verdict": {**asdict(study.verdict), "text": study.verdict.text},
        "standing": asdict(study.standing),
        "decision": {
            "model": study.learners[0].name,
            **{key: value for key, value in chosen.items() if not key.startswith("advantage")},
            "lead_in_training": lead and _ends(lead),
            "alternatives": others,
        },
        "experiment": {
            "stakes": design.stakes,
            "is_list": design.reader.drawn is not None,
            "coverage": design.scope.coverage if design.scope.knows_the_base else None,
        },
        "models": {judged.name: _learner(judged) | {"refit": refit} for judged in study.learners} | summary["models"],
        "comparison": statuses_of(study.results),
        "timings": timings,
    }
    return ended(summary)


def write_experiment_tables(study: ExperimentStudy, folder: Path) -> None:
    """Write decision.csv and leaderboard.csv, and each learner's tables that are no diagnostic's."""
    policies = pd.DataFrame(_policy(policy, study) for policy in study.decision.policies)
    write_csv(folder / "decision.csv", policies.drop(columns="shares"))
    board = [
        {
            "model": judged.name,
            "cv_score": judged.learner.cv_score,
            **{name: estimate.value for name, estimate in judged.metrics.items()},
            "baseline": judged.name in BASELINES,
        }
        for judged in study.learners
    ]
    write_csv(folder / "leaderboard.csv", pd.DataFrame(board))
    for judged in study.learners:
        own_folder = model_folder(folder, judged.name)
        write_csv(own_folder / "cv_results.csv", judged.learner.cv_results)
        metrics = pd.DataFrame({"metric": name, **_ends(estimate)} for name, estimate in judged.metrics.items())
        write_csv(own_folder / "metrics.csv", metrics)
        write_csv(own_folder / "predictions.csv", _predictions(judged, study))


def _predictions(learner: JudgedLearner, study: ExperimentStudy) -> pd.DataFrame:
    test, labels = study.design.dataset.test, study.design.stakes.arms
    columns = {"row": test.position, "arm": np.array(labels)[study.design.reader.arms_of(test)], "actual": test.actual}
    for place, label in enumerate(labels[1:]):
        suffix = f": {label}" if len(labels) > 2 else ""
        columns |= {f"effect{suffix}": learner.case.effects[:, place], f"score{suffix}": study.test_scores[:, place]}
    weights = {} if test.weights is None else {"weight": test.weights}
    return with_ids(pd.DataFrame(columns | weights), test.ids, position=1)


def _policy(policy: Policy, study: ExperimentStudy) -> dict[str, Any]:
    """Without money none appears, and the advantage is in the outcome's rate."""
    stakes, gain = study.design.stakes, policy.gain
    return {
        "policy": policy.name,
        "label": policy.label,
        "share": policy.share,
        "shares": dict(zip(stakes.arms[1:], policy.shares, strict=True)),
        **_ends(policy.effect, "effect"),
        **({"profit": gain.value, "low": gain.low, "high": gain.high} if stakes.has_money else {}),
        **_ends(policy.advantage, "advantage"),
        "over_capacity": policy.over_capacity,
    }


def _learner(judged: JudgedLearner) -> dict[str, Any]:
    statuses = statuses_of(judged.results)
    statuses["diagnostics"]["metrics"] = DONE
    return {
        "status": model_status(judged.results),
        "folder": safe_name(judged.name),
        "baseline": judged.name in BASELINES,
        "colour": judged.colour,
        "cv_score": judged.learner.cv_score,
        "parameters": judged.learner.parameters,
        "failed_candidates": int((judged.learner.cv_results["error"] != "").sum()),
        "estimates": {name: _ends(estimate) for name, estimate in judged.metrics.items()},
        "rule": judged.rule,
        **statuses,
    }


def _ends(estimate: Estimate, name: str = "") -> dict[str, float]:
    prefix = f"{name}_" if name else ""
    return {name or "value": estimate.value, f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}
