"""What `train`, `evaluate` and `load_run` return."""

import shutil
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .comparison import COMPARISONS
from .diagnostics import BUILT_IN, LEARNING_CURVE, OTHER_FILES, TRAINING_FILES
from .diagnostics.common.definition import DONE, DiagnosticResult
from .errors import InputError, suggest
from .experiments.diagnostics import OF_A_LEARNER, OF_THE_RUN
from .files import read_csv, safe_name
from .findings import Accepted, Conditions, FailOn, Names
from .kinds import Experiment
from .reading.read import as_source
from .report.figures import make_figure, stored_figure
from .report.pages import render
from .serving.predict import Predictor, Request
from .serving.predict_arms import predictor_for
from .store import tables
from .store.claim import require_empty_folder
from .store.results import COMPARISON, StoredResult, read_results
from .store.stored_run import StoredRun
from .store.summary import failures
from .study import Study

TEXT_COLUMNS = (
    "model",
    "model_a",
    "model_b",
    "better",
    "metric",
    "column",
    "segment",
    "note",
    "error",
    "group",
    "reference",
    "level",
    "arm",
)


class Result:
    """A finished study. `summary` is what summary.json holds, and `folder` is None until it is on disk."""

    def __init__(
        self,
        summary: dict[str, Any],
        folder: Path | None = None,
        study: Study | None = None,
        write: Callable[[Path], dict[str, Any]] | None = None,
    ) -> None:
        self.summary = summary
        self.folder = folder and folder.absolute()
        self._study, self._write = study, write

    @property
    def models(self) -> list[str]:
        """The models that finished, best first."""
        return [name for name, model in self.summary["models"].items() if "folder" in model]

    @property
    def recommended(self) -> str | None:
        """The best model by cross-validation. Scores made elsewhere have none."""
        name: str | None = self.summary["recommended"]
        return name

    @property
    def verdict(self) -> str:
        """The run's conclusion in plain sentences or, if no model finished, why each failed."""
        if self.summary["verdict"]:
            return str(self.summary["verdict"]["text"])
        return " ".join(["Every model failed.", *(f"{failure.rstrip('.')}." for failure in failures(self.summary))])

    @property
    def leaderboard(self) -> pd.DataFrame:
        self._model(None)
        return tables.leaderboard(self._study) if self._study else self._read("leaderboard.csv")

    @property
    def metrics(self) -> pd.DataFrame:
        """Every model's metrics with their intervals."""
        self._model(None)
        parts = {name: self.table("metrics", name) for name in self.models}
        return pd.concat(parts, names=["model", None]).reset_index(level=0).reset_index(drop=True)

    @property
    def pairwise(self) -> pd.DataFrame:
        """Paired differences; empty for a single model."""
        if self.summary["comparison"]["diagnostics"].get("pairwise") != DONE:
            return pd.DataFrame(columns=["model_a", "model_b", "metric", "difference", "low", "high", "p_value"])
        return self.table("pairwise")

    def table(self, name: str, model: str | None = None) -> pd.DataFrame:
        """A diagnostic's table. `model` is by default the best one; "comparison" gives the overlaid curves."""
        if self._is_learning_curve(name):
            return self._learning_curve().table
        owner, folder = self._locate(name, model)
        if self._study and name == "predictions":
            return tables.case_predictions(self._study.model(str(owner)).case)
        if self._study and name not in OTHER_FILES:
            table = self._in_memory(self._study, name, owner).table
            return pd.DataFrame(table, copy=True)
        return self._read(f"{folder}/{safe_name(name)}.csv")

    def figure(self, name: str, model: str | None = None) -> Figure:
        """A diagnostic's figure. A loaded run shows the stored image of one that is the user's own, or has no facts."""
        if name in OTHER_FILES or (name == "metrics" and self._is_experiment):
            raise InputError(f"{name} is a table with no figure. Use table({name!r}).")
        if self._is_learning_curve(name):
            return stored_figure(self._learning_curve().folder / f"{name}.png")
        owner, folder = self._locate(name, model)
        known = (self._study.diagnostics if self._study else BUILT_IN) if owner else COMPARISONS
        known = [*OF_A_LEARNER, *OF_THE_RUN] if self._is_experiment else known
        diagnostic = next((item for item in known if item.name == name), None)
        result = (
            self._in_memory(self._study, name, owner)
            if self._study
            else read_results(self._on_disk() / folder).get(name)
        )
        if diagnostic and result:
            return make_figure(diagnostic, result.table, result.facts)
        return stored_figure(self._on_disk() / folder / f"{safe_name(name)}.png")

    def predict(
        self,
        table: pd.DataFrame | str | Path,
        *,
        model: str | None = None,
        top: int | None = None,
        each: bool = False,
        control: float | str | None = None,
        reasons: int | None = None,
        settings: Mapping[str, Any] | None = None,
        fail_on: Conditions = None,
        accept: Names = None,
    ) -> pd.DataFrame:
        """Score new rows, as `omnibus predict` does. What it would report comes as warnings.

        The run is loaded on the first call, and kept for the next.

        Args:
            table: A DataFrame, or the path of a table, with the columns that the run was trained on.
            model: Default: the recommended model.
            top: Act on at most this many rows, in place of the run's cutoff and capacity.
            each: Judge each row by the stored cutoff alone, whatever the other rows are.
            control: The share of the chosen rows to hold back at random, such as 0.1 or "10%".
            reasons: Give this many reasons for each row that is acted on, as `reason_1`, `reason_1_value`,
                `reason_1_effect` and so on.
            settings: Settings for reading this file, such as {"data.encoding": "cp1252"}.
            fail_on: "serious" or findings' codes, for which to raise CheckFailed.
            accept: Findings that you have looked into, each as its code or `code:column`.

        Returns:
            A row for each of the table's, with a DataFrame's own index: its id, `1_prob`, `rank`,
            `predicted_label`, `act` and, if any are to be held back, `control`. An experiment gives `effect`,
            with money `expected_gain`, and `arm`, in the place of `1_prob` and `predicted_label`.

        Raises:
            CheckFailed: If the run leaks or the table is a broken export, and that finding is not accepted.
        """
        conditions = FailOn.of(fail_on)
        options: dict[str, Any] = {"model": model, "top": top, "each": each, "control": control, "reasons": reasons}
        request = Request(settings=settings or {}, accept=Accepted.of(accept), **options)
        scored = self._predictor.predict(as_source(table), request)
        rows = _handed_back(scored.table, scored.notes, table)
        conditions.check(rows, scored.findings)
        return rows

    def predict_one(self, row: Mapping[str, Any], *, model: str | None = None, accept: Names = None) -> dict[str, Any]:
        """Score one row, and judge it by the stored cutoff alone. Several threads may call this at once.

        Args:
            row: Its values by column, as a table would hold them: numbers, text, dates, or None for a gap.
            model, accept: As for `predict`.

        Returns:
            `1_prob`, `predicted_label`, `act` and, where a payoff depends on the row, `expected_gain`, as plain
            Python values. Notes come as warnings.

        Example:
            >>> run.predict_one({"plan": "Basic", "age": 41, "signup_date": "2024-01-31"})
            {'1_prob': 0.31, 'predicted_label': 'no', 'act': 1}
        """
        answer, notes = self._predictor.predict_one(row, model, Accepted.of(accept))
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return answer

    def explain(
        self, table: pd.DataFrame | str | Path, *, model: str | None = None, settings: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """Share out each row's `1_prob` among your columns, as Shapley values. They describe the model, not causes.

        Args:
            table, model, settings: As for `predict`.

        Returns:
            A row for each of the table's, with a DataFrame's own index: each column's effect, and `base`, the
            mean score of the run's background rows. Together they add up to the row's `1_prob`.
        """
        effects, notes = self._predictor.explain(as_source(table), model=model, settings=settings or {})
        return _handed_back(effects, notes, table)

    def save(self, folder: str | Path) -> Path:
        """Write the whole run folder to a new or empty folder."""
        folder = Path(folder).expanduser()
        require_empty_folder(folder)
        if self.folder is None and self._write:
            self.summary, self.folder = self._write(folder), folder.absolute()
        else:
            shutil.copytree(self._on_disk(), folder, dirs_exist_ok=True)
        return folder

    def __repr__(self) -> str:
        return f"<Result: {self.verdict}>"

    def _repr_html_(self) -> str:
        board = self.leaderboard.dropna(axis=1, how="all") if self.models else pd.DataFrame()
        return render("notebook.html", verdict=self.verdict, summary=self.summary, board=board, folder=self.folder)

    def __getstate__(self) -> dict[str, Any]:
        # A copy loads its own models, and reads what is on disk from there.
        state = {name: value for name, value in vars(self).items() if name != "_predictor"}
        return state | ({"_study": None} if self.folder else {})

    @cached_property
    def _predictor(self) -> Predictor:
        if self.folder is None:
            raise InputError("This result holds scores, not models, so it cannot predict. Use train or load_run.")
        return predictor_for(StoredRun.open(self._on_disk()))

    def _model(self, name: str | None) -> str:
        if "implied" in self.summary:
            raise InputError("These rows have no outcomes, so no model was evaluated. The folder has drift.csv.")
        if not self.models:
            raise InputError(f"{self.verdict} So there are no results. The tracebacks are in run.log.")
        if name is not None and name not in self.models:
            raise InputError(f"There is no finished model {name!r}. {suggest(name, self.models)}")
        return name or self.models[0]

    def _locate(self, name: str, model: str | None) -> tuple[str | None, str]:
        """The model that has this diagnostic (None for the comparison), and its folder."""
        comparison, best = self.summary["comparison"], self.summary["models"][self._model(None)]
        across = model == COMPARISON and model not in self.models
        if across or (model is None and name in comparison["diagnostics"] and name not in best["diagnostics"]):
            owner, part, known = None, comparison, list(comparison["diagnostics"])
        else:
            owner = self._model(model)
            part = self.summary["models"][owner]
            known = [*part["diagnostics"], *(["predictions"] if self.summary["decision"] else [])]
            if self.folder:
                known += [own for own in TRAINING_FILES if (self.folder / part["folder"] / f"{own}.csv").exists()]
        if name not in known:
            raise InputError(f"There is no diagnostic {name!r} for {owner or 'the comparison'}. {suggest(name, known)}")
        if name in part["reasons"]:
            raise InputError(f"There is no {name} for {owner or 'the comparison'}: {part['reasons'][name]}.")
        return owner, part.get("folder", "." if self._is_experiment else COMPARISON)

    @property
    def _is_experiment(self) -> bool:
        return bool(self.summary["kind"] == Experiment.name)

    def _is_learning_curve(self, name: str) -> bool:
        """Whether this names the run's own curve, and not a diagnostic of the user's."""
        return name == LEARNING_CURVE and name not in self.summary["models"][self._model(None)]["diagnostics"]

    def _learning_curve(self) -> StoredResult:
        found = read_results(self.folder).get(LEARNING_CURVE) if self.folder else None
        if found is None or found.status != DONE:
            why = found.reason if found else "only a training run has one, of a model that is no baseline"
            raise InputError(f"There is no {LEARNING_CURVE}: {why}.")
        return found

    def _in_memory(self, study: Study, name: str, owner: str | None) -> DiagnosticResult:
        return (study.model(owner).results if owner else study.comparison)[name]

    def _on_disk(self) -> Path:
        assert self.folder is not None, "a result is in memory or on disk"
        return self.folder

    def _read(self, path: str) -> pd.DataFrame:
        return read_csv(self._on_disk() / path, (*TEXT_COLUMNS, self.summary["data"]["id"] or ""))


def _handed_back(found: pd.DataFrame, notes: list[str], table: pd.DataFrame | str | Path) -> pd.DataFrame:
    """Warn the caller of each note, and give the rows a DataFrame's own index."""
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return found.set_axis(table.index) if isinstance(table, pd.DataFrame) and len(table) == len(found) else found
