"""A later check's advice, measured as a classifier: whole checks of real runs, on batches whose change is known."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import modeling
from modeling.comparison import COMPARISONS
from modeling.diagnostics import BUILT_IN, LEARNING_CURVE
from modeling.result import Result

from .simulated_batches import BREAKS, TRAINING_ROWS, Base, Change

SIZES, RATES, DRAWN = (200, 2000, 5000, 20_000), (0.08, 0.25), ("plain", "weighted", "panel")
# The rules were worked out on lower seeds.
FIRST_SEED = 1000
TRUTH_ROWS, COSTLY, CONTROL = 40_000, 0.2, 0.2
SKIPPED = [LEARNING_CURVE, *(item.name for item in (*BUILT_IN, *COMPARISONS) if item.name != "metrics")]
QUIET = {"evaluation.skip": SKIPPED, "evaluation.resamples": 200, "jobs": 1, "cache.megabytes": 0}
# Each kind of batch, the right advice, and how a change of that kind is drawn.
KINDS: dict[str, tuple[str, Callable[[np.random.Generator], Change]]] = {
    "no change": ("keep", lambda rng: Change()),
    "shifted rows": ("keep", lambda rng: Change(rows=rng.choice([-1, 1]) * rng.uniform(0.3, 0.6))),
    "shifted rate": ("recalibrate", lambda rng: Change(level=rng.choice([-1, 1]) * rng.uniform(0.3, 1))),
    "lost signal": ("retrain", lambda rng: Change(lost=rng.uniform(0.4, 1))),
    "broken column": ("fix_data", lambda rng: Change(broken=str(rng.choice(BREAKS)))),
    "late outcomes": ("fix_data", lambda rng: Change(late=rng.uniform(0.25, 0.5))),
    "harmful campaign": ("stop_acting", lambda rng: Change(campaign=rng.uniform(0.15, 0.3))),
    "helpful campaign": ("keep", lambda rng: Change(campaign=-rng.uniform(0.05, 0.1))),
}


def advice_for(run: Result, base: Base, change: Change, rows: int, rng: np.random.Generator) -> str:
    table, chances = base.population(base.rows_for(rows), change, rng, later=True)
    actions = None
    if change.campaign is not None:
        actions = run.predict(table, control=CONTROL)
        chances = np.clip(chances + change.campaign * actions["act"].to_numpy(), 0, 1)
    table = base.with_outcomes(table, chances, change.late, rng)
    # A small batch may have no positive at all.
    with TemporaryDirectory() as project, suppress(modeling.InputError):
        return str(modeling.evaluate_run(str(run.folder), table, actions=actions, project=project).summary["advice"])
    return "refused"


def cost_of(run: Result, base: Base, change: Change) -> float:
    """The share of the true profit that the change takes or, if that is more, that the old model now forgoes."""

    def earned_and_most(own: Change) -> tuple[float, float]:
        table, chances = base.population(TRUTH_ROWS, own, np.random.default_rng(1), later=True)
        acted = run.predict(table, accept="drift")["act"].to_numpy()
        return base.profit(chances, acted), base.profit(chances, chances * (base.gain + 1) > 1)

    (before, most_before), (now, most_now) = earned_and_most(Change()), earned_and_most(change)
    return max(1 - now / before, 1 - (now / most_now) / (before / most_before))


def checks_of_one_run(seed: int) -> list[dict[str, Any]]:
    rng, base = np.random.default_rng([4, seed]), Base(RATES[seed % 2], DRAWN[seed % 3])
    table = base.with_outcomes(*base.population(base.rows_for(TRAINING_ROWS), Change(), rng, later=False), 0, rng)
    found = []
    with TemporaryDirectory() as project, catch_warnings(action="ignore"):
        models = ["logistic_regression", "heuristic", "dummy"]
        run = modeling.train(table, "churn", models=models, settings=[QUIET, base.settings()], project=Path(project))
        for kind, (right, draw) in KINDS.items():
            change = draw(rng)
            cost = cost_of(run, base, change) if change.level or change.lost or change.broken else 0
            about = {**vars(base), "kind": kind, "right": right, "cost": cost}
            found += [about | {"rows": rows, "advice": advice_for(run, base, change, rows, rng)} for rows in SIZES]
    return found


def show(table: pd.DataFrame) -> None:
    def share(label: str, among: pd.DataFrame, holds: pd.Series, target: str) -> None:
        print(f"\n{label}: {holds.mean():.1%} of {len(holds):,} (target: {target})")
        for name in ("rows", "drawn", "rate"):
            print("  ", holds.groupby(among[name]).mean().round(3).to_dict())

    for rows in SIZES:
        own = table[table["rows"] == rows]
        print(f"\n{rows:,} rows\n{pd.crosstab(own['kind'], own['advice'], normalize='index').round(2).to_string()}")
    same = table[table["kind"] == "no change"]
    share("An alarm where nothing changed", same, ~same["advice"].isin(["keep", "too_few_rows"]), "≤ 5%")
    costly = table[(table["cost"] >= COSTLY) & (table["rows"] >= 2000)]
    share("keep, where the change costs a fifth or more", costly, costly["advice"] == "keep", "≤ 5%")
    barely = costly[costly["cost"] < 0.3]
    share("keep, where it costs 20 to 30%", barely, barely["advice"] == "keep", "none")
    for kind, own in table[table["rows"] == 5000].groupby("kind", sort=False):
        share(f"The right advice at 5,000 rows, {kind}", own, own["advice"] == own["right"], "≥ 90%")


def main(runs: int) -> None:
    by_run = Parallel(-1)(delayed(checks_of_one_run)(seed) for seed in range(FIRST_SEED, FIRST_SEED + runs))
    show(pd.DataFrame([check for checks in by_run for check in checks]))
