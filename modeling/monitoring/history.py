"""A run's later checks over time: how the project keeps them, and their figure."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..comparison.estimates import AUC, RATE
from ..dataset.columns import DATE
from ..dataset.roles import time_column, time_text
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..diagnostics.common import drawing
from ..diagnostics.common.definition import Diagnostic, DiagnosticResult, Facts, with_headline
from ..errors import InputError
from ..execution.log import RunLog
from ..files import write_csv, write_file, write_json
from ..guidance.history import HISTORY_FOLDER
from ..phrases import Words, counted
from ..project.settings import Settings
from ..reading.read import Source
from ..report.figures import make_png
from ..report.index import HISTORY_PICTURE, write_index
from ..serving.choose_run import promoted_run
from ..store.claim import runs_folder
from ..store.seen_rows import Fingerprints
from ..store.stored_run import StoredRun
from .advice import AWAIT_OUTCOMES, FIX_DATA, KEEP, TOO_FEW_ROWS

MOST_DRAWN = 12
ALARM, LARGE_PSI = "#a12a1a", 0.25
# Any other advice calls for action, and has the colour of an alarm.
ADVICE_COLOURS = {KEEP: drawing.INK, AWAIT_OUTCOMES: drawing.MUTED, TOO_FEW_ROWS: drawing.MUTED}


@dataclass(frozen=True, kw_only=True)
class Check:
    """One check, as the project's history keeps it. What needs outcomes is NaN before they are in.

    Attributes:
        label, period: What the figure calls it, and the latest time among its rows, if they have any.
        rows_key: Stands for its new rows' features.
        expected, psi: The mean score, and how far the scores have drifted.
        auc, low, high: The AUC, with its 95% interval.
        before_recalibrating: Whether it checked the run that this one was recalibrated from.
    """

    label: str
    period: float | None = None
    checked: str
    rows_key: str
    rows: int
    expected: float = math.nan
    psi: float = math.nan
    drifted_columns: int = 0
    rate: float = math.nan
    auc: float = math.nan
    low: float = math.nan
    high: float = math.nan
    advice: str = ""
    before_recalibrating: bool = False

    @classmethod
    def of(
        cls, source: Source, rows: Sample, schema: Schema, settings: Settings, drift: DiagnosticResult | None
    ) -> "Check":
        now = datetime.now().astimezone()
        label = Path(source.name.removesuffix(".gz")).stem if isinstance(source, Path) else f"{now:%Y-%m-%d}"
        period = None
        if rows.times is not None:
            period = float(rows.times.max())
            label = time_text(period, time_column(schema, settings).kind == DATE)
        moved = {}
        if drift and drift.table is not None:
            table = drift.table
            moved = {"psi": table["psi"][0], "drifted_columns": int(table["drifted"][1:].sum())}
            moved["expected"] = drift.facts["mean_score"]
        key = hashlib.sha256(np.sort(Fingerprints.of(rows, schema, None).content).tobytes()).hexdigest()
        return cls(label=label, period=period, checked=now.isoformat(), rows_key=key, rows=len(rows), **moved)

    def replaces(self, other: "Check") -> bool:
        """Whether these are the same rows again, or the outcomes of a period that was checked without them."""
        is_awaited = self.period is not None and other.advice == AWAIT_OUTCOMES
        return self.period == other.period and (self.rows_key == other.rows_key or is_awaited)

    def added_to(self, earlier: Sequence["Check"]) -> list["Check"]:
        """It takes the place of the check that it replaces, unless only that one had the outcomes."""
        place = next((at for at, other in enumerate(earlier) if self.replaces(other)), None)
        if place is None:
            return [*earlier, self]
        if math.isnan(self.rate) and not math.isnan(earlier[place].rate):
            return list(earlier)
        return [*earlier[:place], self, *(other for other in earlier[place:] if not self.replaces(other))]


def read_checks(stored: StoredRun, project: Path) -> list[Check]:
    checks: list[Check] = []
    own_folder, made = _folder(stored, project), datetime.fromisoformat(stored.summary["created"])
    for folder in map(own_folder.with_name, history_keys(stored)):
        for path in sorted(folder.glob("*.json")):
            with suppress(OSError, ValueError, TypeError):
                own = json.loads(path.read_text(encoding="utf-8")) | {"before_recalibrating": folder != own_folder}
                check = Check(**{key: value for key, value in own.items() if value is not None})
                # A run's time has no fraction of a second.
                if folder == own_folder or datetime.fromisoformat(check.checked).replace(microsecond=0) <= made:
                    checks = check.added_to(checks)
    return checks


def record_check(summary: Mapping[str, Any], stored: StoredRun, project: Path, log: RunLog) -> None:
    """Add a finished check to the project's history, wherever its own folder is."""
    if "check" not in summary:
        return
    try:
        name = f"{datetime.fromisoformat(summary['check']['checked']).timestamp():.6f}.json"
        write_json(_folder(stored, project) / name, summary["check"])
        show_promoted(project)
    except OSError as error:
        log.say(f"{_folder(stored, project)} cannot be written ({error.strerror}), so the history lacks this check.")


def show_promoted(project: Path) -> None:
    """Draw the promoted run's checks for the list of runs, or clear those of the run that it replaced."""
    figure, run = runs_folder(project) / HISTORY_PICTURE.source, None
    with suppress(InputError):
        run = chosen.run if (chosen := promoted_run(project)) else None
    if run and not run.is_experiment and (checks := read_checks(run, project)):
        labels = run.schema.labels
        result = compute(checks, run, Words.of(run.settings(), labels.target, labels.positive, labels.negative))
        write_csv(figure.with_suffix(".csv"), result.table)
        write_file(figure, make_png(HISTORY, result.table, result.facts))
    else:
        figure.unlink(missing_ok=True)
        figure.with_suffix(".csv").unlink(missing_ok=True)
    if run:
        write_index(figure.parent)


def history_with(check: Check, earlier: Sequence[Check], stored: StoredRun, words: Words) -> DiagnosticResult | None:
    """For a check's own page, unless it is the run's first."""
    checks = check.added_to(earlier)
    return compute(checks, stored, words) if len(checks) > 1 else None


def history_keys(stored: StoredRun) -> list[str]:
    """The keys of any runs that this one was recalibrated from, and then its own.

    A run is known by when and from what it was made, since its folder may move.
    """
    key = hashlib.sha256(f"{stored.summary['created']} {stored.summary['data']['sha256']}".encode()).hexdigest()
    return [*stored.summary.get("recalibration", {}).get("earlier_runs", ()), key[:16]]


def _folder(stored: StoredRun, project: Path) -> Path:
    return runs_folder(project) / HISTORY_FOLDER / "checks" / history_keys(stored)[-1]


def compute(checks: Sequence[Check], stored: StoredRun, words: Words) -> DiagnosticResult:
    table = pd.DataFrame(map(asdict, checks))
    if table["period"].notna().all():
        table = table.sort_values("period", kind="stable", ignore_index=True)
    name = stored.model_name(None)
    trained = {key: stored.models[name]["estimates"][key]["value"] for key in (AUC, RATE)}
    advice = table["advice"][~table["before_recalibrating"]]
    headline = f"The run {stored.folder.name} has had no check since it was recalibrated"
    if len(advice):
        headline = f"The run {stored.folder.name} has had {counted(len(advice), 'check')}, and the latest says: "
        headline += advice.iloc[-1].replace("_", " ")
    return with_headline(table.drop(columns=["period", "rows_key"]), headline, words=words, model=name, **trained)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    table, colour = table.tail(MOST_DRAWN), drawing.MODEL_COLOURS[0]
    # A broken export's scores say nothing of the model, and would squash the other checks.
    is_broken = table["advice"] == FIX_DATA
    table = table.assign(**{name: table[name].mask(is_broken) for name in ("auc", "low", "high", "expected", "psi")})
    places, ends = np.arange(len(table)), [-0.5, len(table) - 0.5]
    ax.axis("off")
    drawing.grow(ax, 6.6)
    score, rate, drift = (ax.inset_axes((0.08, bottom, 0.92, 0.2)) for bottom in (0.76, 0.47, 0.18))
    score.vlines(places, table["low"], table["high"], color=colour, alpha=0.45, linewidth=2.5)
    score.plot(places, table["auc"], "-o", color=colour, ms=5)
    rate.plot(places, table["rate"], "-o", color=colour, ms=5)
    rate.plot(places, table["expected"], "D", color=drawing.INK, mfc="none", ms=6)
    rate.set_ylim(0, 1.2 * np.nanmax([*table["rate"], *table["expected"], facts.number(RATE)]))
    drawing.percent_axes(rate, "y")
    counts = [counted(count, "column") if count else "" for count in table["drifted_columns"]]
    drift.bar_label(drift.bar(places, table["psi"].fillna(0), 0.5, color=drawing.GREY), counts, fontsize=8, padding=2)
    drift.set_ylim(0, 1.3 * np.nanmax([*table["psi"], LARGE_PSI]))
    titles = (
        "ROC AUC",
        f"Rate of {drawing.short(facts.words.outcome)}",
        "Drift in the scores (PSI), and the columns that drifted",
    )
    for panel, title in zip((score, rate, drift), titles, strict=True):
        panel.set(xlim=ends, xticks=[])
        panel.set_title(title, loc="left", fontsize=10, weight="bold")
        for place in places[table["before_recalibrating"]]:
            panel.axvspan(place - 0.5, place + 0.5, color=drawing.GREY, alpha=0.15, lw=0)
    for panel, name in ((score, AUC), (rate, RATE)):
        drawing.baseline(panel, ends, [facts.number(name)] * 2, "")
    size, most = (9, 14) if len(table) <= MOST_DRAWN / 2 else (6.5, 10)
    under: dict[str, Any] = {"transform": drift.get_xaxis_transform(), "ha": "center", "va": "top", "fontsize": size}
    labels = _short_labels(list(table["label"]), most)
    for place, row in enumerate(table.itertuples()):
        ink = ADVICE_COLOURS.get(row.advice, ALARM)
        drift.text(place, -0.1, labels[row.label], color=drawing.MUTED, **under)
        drift.text(place, -0.32, row.advice.replace("_", "\n", 1).replace("_", " "), color=ink, weight="bold", **under)
    ax.plot([], [], "-o", color=colour, ms=5, label="Observed")
    ax.plot([], [], "D", color=drawing.INK, mfc="none", ms=6, label="Mean score")
    drawing.baseline(ax, [], [], "In the run's test")
    if table["before_recalibrating"].any():
        ax.fill([], [], color=drawing.GREY, alpha=0.15, lw=0, label="Before recalibrating")


def _short_labels(labels: Sequence[str], most: int) -> dict[str, str]:
    """If any is too long, they do without the words that they all have."""
    words = {label: label.split("_") for label in labels}
    shared = set.intersection(*map(set, words.values())) if max(map(len, labels)) > most else set()
    own = {label: "_".join(word for word in words[label] if word not in shared) or label for label in labels}
    shortened = drawing.distinct_labels(own.values(), most + 3)
    return {label: shortened[own[label]] for label in labels}


HISTORY = Diagnostic(HISTORY_PICTURE.name, HISTORY_PICTURE.title, HISTORY_PICTURE.guide, compute, draw)
