"""A project's record of its training runs: what each tried, how it split its table, and which rows judged it.

It is kept apart from the run folders, so that a run counts wherever it was written, and after it has been deleted.
"""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ..dataset.earlier_split import RandomSplit
from ..dataset.sample import array_key
from ..execution.log import RunLog
from ..files import replacing, write_json
from ..stats.arrays import Array

HISTORY_FOLDER = ".history"
BY_POSITION, BY_ID, BY_FEATURES = "position", "id", "features"
# A run has looked at some test rows if it was judged on this much of their rarer class, going by a sample.
SAME_ROWS_SHARE, SAMPLED_ROWS = 0.75, 200
MOST_SPLITS = 10


@dataclass(frozen=True)
class Attempt:
    """What one run tried. Equal keys mean equal things.

    Attributes:
        name: That of its folder.
        outcome: The target, its positive label and, in an experiment, the treatment.
        table_key, folds_key: Stand for the table's file, and for the training rows with their classes and folds.
        headers, columns: All the table's columns, and those that were features.
        models, code: The key of each entry of MODEL_TRAINING_DICT, and of each of the user's files.
        settings: Those that bear on the results, by dotted key.
        best, scores_key: The best model by cross-validation, and what stands for its out-of-fold scores.
        test_rows: For a full run, what `sampled_rows` gives for its test rows.
        look: For a full run, the key of what those were used to judge.
    """

    name: str
    outcome: list[str]
    table_key: str
    folds_key: str
    headers: list[str]
    columns: list[str]
    models: dict[str, str | None]
    code: dict[str, str]
    settings: dict[str, str]
    versions: dict[str, str]
    best: str
    scores_key: str
    test_rows: dict[str, list[int]]
    look: str | None

    def is_of_same_table(self, other: "Attempt") -> bool:
        """Whether both predict one outcome from the same rows, or from mostly the same columns."""
        own, others = set(self.headers), set(other.headers)
        alike = self.folds_key == other.folds_key or len(own & others) > len(own | others) / 2
        return alike and self.outcome == other.outcome


def read_history(runs: Path) -> list[Attempt]:
    """The attempts that are recorded in a project's folder of runs, oldest first."""
    attempts = []
    for path in sorted((runs / HISTORY_FOLDER).glob("*.json")):
        with suppress(OSError, ValueError, TypeError):
            attempts.append(Attempt(**json.loads(path.read_text(encoding="utf-8"))))
    return attempts


def record(attempt: Attempt, scores: Array | None, split: RandomSplit | None, runs: Path, log: RunLog) -> None:
    """Each attempt has a file of its own, so that runs at the same time lose none.

    The best model's out-of-fold `scores` take the place of the last ones on the same folds, and so does a
    random `split` of the same rows.
    """
    name = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}-{secrets.token_hex(3)}.json"
    try:
        write_json(runs / HISTORY_FOLDER / name, attempt)
        if scores is not None:
            with replacing(_scores_path(attempt, runs)) as scratch, scratch.open("wb") as stream:
                np.save(stream, scores)
        if split:
            path = runs / HISTORY_FOLDER / f"{array_key(split.actual, split.terms)}.npz"
            with replacing(path) as scratch, scratch.open("wb") as stream:
                np.savez(stream, **vars(split))
    except OSError as error:
        log.say(f"{runs / HISTORY_FOLDER} cannot be written ({error.strerror}), so later runs will not count this one.")


def recorded_splits(runs: Path) -> list[RandomSplit]:
    """The random splits of the project's latest tables, newest first."""
    splits = []
    for path in sorted((runs / HISTORY_FOLDER).glob("*.npz"), key=lambda path: -path.stat().st_mtime_ns)[:MOST_SPLITS]:
        with suppress(OSError, ValueError, TypeError, EOFError, BadZipFile), path.open("rb") as stream:
            splits.append(RandomSplit(**{name: own[()] for name, own in np.load(stream).items()}))
    return splits


def recorded_scores(attempt: Attempt, runs: Path) -> Array | None:
    """Its best model's out-of-fold scores, unless they are gone."""
    with suppress(OSError, ValueError, EOFError):
        if array_key(scores := np.load(_scores_path(attempt, runs))) == attempt.scores_key:
            return np.asarray(scores)
    return None


def _scores_path(attempt: Attempt, runs: Path) -> Path:
    return runs / HISTORY_FOLDER / f"{attempt.folds_key}.npy"


def sampled_rows(actual: Array, names: Mapping[str, Array]) -> dict[str, list[int]]:
    """For each way to name the rows, such as by position or id, the smallest hashes of the rarer class's names.

    The smallest hashes of two sets are a sample of both, from which their overlap can be read (Broder 1997).
    """
    rarer = actual == int(actual.mean() <= 0.5)
    hashes = {way: pd.util.hash_array(own[rarer].astype(str).astype(object)) for way, own in names.items()}
    return {way: np.unique(own)[:SAMPLED_ROWS].tolist() for way, own in hashes.items()}


def count_looks(attempts: Iterable[Attempt], test_rows: Mapping[str, Sequence[int]]) -> int:
    """How many different runs have been judged on these test rows."""
    return len(
        {
            attempt.look
            for attempt in attempts
            if any(_mostly_among(test_rows[way], own) for way, own in attempt.test_rows.items() if way in test_rows)
        }
    )


def _mostly_among(rows: Sequence[int], earlier: Sequence[int]) -> bool:
    limit = min((own[-1] for own in (rows, earlier) if len(own) == SAMPLED_ROWS), default=np.inf)
    sampled = {value for value in rows if value <= limit}
    return len(sampled.intersection(earlier)) >= SAME_ROWS_SHARE * max(len(sampled), 1)
