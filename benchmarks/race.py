"""What the race can lose: replay it on a full search's scores, with the folds in every order.

The replay has no heat, so it is for tables that are too small for one. search.py measures the loss on a large table.
"""

import argparse
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from modeling.execution.log import RunLog
from modeling.execution.pool import Pool
from modeling.project.folder import open_config, project_code
from modeling.training.race import Race, plan_stages
from modeling.training.scoring import check_scoring
from modeling.training.search import Search, search_grids

from .harness import ROOT
from .search import load_table, tuned_entries

WITHOUT_HEAT = ["iranian", "telco"]


def losses(table: str, seed: int) -> Iterator[float]:
    """For each model and order of the folds, the winner's CV loss in percent above the full search's."""
    dataset = load_table(table, seed)
    features, actual = dataset.train.features, dataset.train.actual
    with open_config(project_code(ROOT)) as config, Pool(RunLog(), -1, seed, config.code) as pool:
        scorer, _ = check_scoring(config.scorer, config.metrics)
        specs = tuned_entries(features, seed)
        searches = search_grids(specs, dataset.train, dataset.folds, scorer, "full", pool)
    for search in searches.values():
        assert isinstance(search, Search)
        scores = search.cv_results.sort_index().filter(like="fold_").to_numpy()
        for order in permutations(range(len(dataset.folds))):
            race = Race([{}] * len(scores), plan_stages(actual, [dataset.folds[fold] for fold in order], "race"))
            while fits := race.next_fits():
                race.scores |= {(candidate, fold): scores[candidate, order[fold]] for candidate, fold in fits}
            yield 100 * (race.results()["mean_score"].iloc[0] / search.cv_score - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=WITHOUT_HEAT, choices=WITHOUT_HEAT)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for table in options.tables:
        lost = np.array([loss for seed in range(options.seeds) for loss in losses(table, seed)])
        print(f"{table}: mean {lost.mean():.2f}%, worst {lost.max():.2f}%,", end=" ")
        print(f"over 0.5% in {(lost > 0.5).mean():.1%} of {len(lost):,} races", flush=True)


if __name__ == "__main__":
    main()
