"""Compare two training runs: what differs between them, and whose recommended model is better."""

import difflib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import average_precision_score, brier_score_loss, log_loss, roc_auc_score

from ..errors import InputError
from ..execution.log import RunLog
from ..files import write_csv, write_file, write_json
from ..phrases import interval, joined, metric_title, number
from ..project.user_code import CONFIG_MODULE
from ..reading.read import Source
from ..reading.text import value_key
from ..report.pages import render
from ..stats.bootstrap import Bootstrap
from ..stats.measure import PROBABILITY, Metric, measure
from ..stats.significance import ALPHA, two_sided_p
from ..store.claim import require_empty_folder
from ..store.stored_run import StoredRun
from .changes import FEWEST_OF_A_CLASS
from .paired_rows import PASS_A_TABLE, PairedRows, looks_at_test_rows, shared_test_rows, unseen_rows

# The runs' own lists may differ, so these serve for all. The first decides, unless both runs were chosen by another.
METRICS = (
    Metric("log_loss", PROBABILITY, log_loss, greater_is_better=False),
    Metric("roc_auc", PROBABILITY, roc_auc_score, greater_is_better=True),
    Metric("average_precision", PROBABILITY, average_precision_score, greater_is_better=True),
    Metric("brier_score", PROBABILITY, brier_score_loss, greater_is_better=False),
)
ABSENT = "absent"
RESAMPLES, SEED = 2000, 0
WITHOUT_EFFECT = ("jobs", "dask_scheduler", "cache.folder", "cache.megabytes", "data.path")


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Two runs side by side.

    Attributes:
        verdict: The conclusion in plain sentences.
        better: "a" or "b", or None if neither is clearly better by `metric`, or if the one ahead is in doubt.
        metrics: For each `metric`: `a`, `b`, their `difference` (a less b), `low`, `high`, `p_value` and `better`.
        differences: For each `kind` (data, settings, config, model, software) and `name`: what `a` and `b` have.
        rows: How many rows they were compared on.
        test_looks: How many different runs have been judged on those rows, which the intervals and p-values allow for.
        folder: Where the report is, if it was written.
    """

    verdict: str
    better: str | None
    metric: str
    metrics: pd.DataFrame
    differences: pd.DataFrame
    rows: int
    test_looks: int
    notes: list[str]
    folder: Path | None

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"


def compare_runs(
    a: StoredRun,
    b: StoredRun,
    source: Source | None,
    overrides: Mapping[str, Any],
    project: Path,
    output: Path | None,
    log: RunLog,
) -> Comparison:
    """Compare two runs, show the result, and write it if there is an `output`. See `api.compare`."""
    require_empty_folder(output)
    for run in (a, b):
        run.refuse_an_experiment("compare", "To compare learners, list them all in UPLIFT_TRAINING_DICT in one run.")
    names = {
        side: f"{side.upper()} ({run.model_name(None)} from {run.folder.name})" for side, run in (("a", a), ("b", b))
    }
    _refuse_other_outcomes(a, b)
    differences = pd.DataFrame(_differences(a, b), columns=["kind", "name", "a", "b"])
    for row in differences.itertuples():
        change = "differs" if row.kind == "config" else f"is {row.a} in A, and {row.b} in B"
        log.say(f"{row.kind}: {row.name} {change}.", "dim")
    with log.catching_warnings():
        rows = shared_test_rows(a, b) if source is None else unseen_rows(a, b, source, overrides)
    looks = max(2, *(looks_at_test_rows(run, project) for run in (a, b))) if rows.are_test_rows else 2
    table, metric = _paired_tests(rows, looks), _deciding_metric(a, b)
    ahead = table.set_index("metric")["better"][metric]
    doubts = {"a": a.doubts(), "b": b.doubts()}
    if ahead and rows.are_test_rows:
        doubts[ahead] += _picked_its_columns(a, b) if ahead == "a" else _picked_its_columns(b, a)
    better = ahead if ahead and not doubts[ahead] else None
    headline = f"{names[better]} is better." if better else "Neither run is clearly better."
    if ahead and not better:
        headline = f"{names[ahead]} scores better, but is in doubt."
    sentences = [_evidence(table, metric, rows.what), *_dissent(table, ahead)]
    if looks > 2:
        sentences.append(f"The interval allows for the {looks} different runs that have been judged on these rows.")
    sentences += [f"{side.upper()} is in doubt: {' '.join(own)}" for side, own in doubts.items() if own]
    notes = [*rows.notes, *log.warnings]
    result = Comparison(
        verdict=" ".join([headline, *sentences]),
        better=better,
        metric=metric,
        metrics=table,
        differences=differences,
        rows=len(rows.actual),
        test_looks=looks,
        notes=notes,
        folder=output and output.absolute(),
    )
    for note in notes:
        log.say(note, "yellow")
    if output:
        write_csv(output / "metrics.csv", table)
        write_csv(output / "differences.csv", differences)
        page = render("compare.html", comparison=result, headline=headline, sentences=sentences, names=names)
        write_file(output / "report.html", page)
        facts = {key: getattr(result, key) for key in ("verdict", "better", "metric", "rows", "test_looks", "notes")}
        write_json(output / "comparison.json", {"a": a.folder.name, "b": b.folder.name, **facts})
        log.say(f"Results: {output / 'report.html'}")
    log.say(result.verdict, "bold")
    return result


def _refuse_other_outcomes(a: StoredRun, b: StoredRun) -> None:
    outcomes = [f"{run.schema.labels.target} = {run.schema.labels.positive}" for run in (a, b)]
    if value_key(outcomes[0]) != value_key(outcomes[1]):
        raise InputError(f"One run predicts {outcomes[0]}, and the other {outcomes[1]}. Name two of the same outcome.")


def _deciding_metric(a: StoredRun, b: StoredRun) -> str:
    own, other = (run.summary["standing"]["metric"] for run in (a, b))
    return str(own) if own == other and own in [metric.name for metric in METRICS] else METRICS[0].name


def _picked_its_columns(run: StoredRun, other: StoredRun) -> list[str]:
    """Where every row is judged, the same rows give the guidance, and no count of looks allows for following it."""
    is_later = datetime.fromisoformat(run.summary["created"]) > datetime.fromisoformat(other.summary["created"])
    if is_later and other.summary["data"].get("outer_folds") and set(other.schema.headers) - set(run.schema.headers):
        return ["It drops columns whose importance the other run showed on these very rows. Compare them on new rows."]
    return []


def _paired_tests(rows: PairedRows, looks: int) -> pd.DataFrame:
    """Each metric's difference on the same resamples, tested as two models of one run are.

    Any two of the runs that have had a look might have been picked, so the p-values and the intervals have
    Bonferroni's correction for that many pairs.
    """
    sampling, rarer = rows.sampling, int(np.bincount(rows.actual, minlength=2).min())
    if rarer < FEWEST_OF_A_CLASS or sampling.shortage:
        why = sampling.shortage or f"one class has only {rarer} of them, and a test takes {FEWEST_OF_A_CLASS}"
        raise InputError(f"The {rows.what} are too few: {why}. {PASS_A_TABLE}")
    bootstrap, tests = Bootstrap(sampling, RESAMPLES, SEED), []
    pairs, degrees = math.comb(looks, 2), min(sampling.effective_units, rarer) - 1
    stretch = float(stats.t.isf(ALPHA / 2 / pairs, degrees) / stats.t.isf(ALPHA / 2, degrees))
    a, b = (
        measure(METRICS, rows.actual, own, 0.5, sampling.weights, bootstrap) for own in (rows.scores_a, rows.scores_b)
    )
    for metric in METRICS:
        of_a, of_b = a[metric.name], b[metric.name]
        difference, resampled = of_a.value - of_b.value, of_a.resampled - of_b.resampled
        low, high = map(float, bootstrap.interval(resampled))
        more = (stretch - 1) * (high - low) / 2
        low, high = low - more, high + more
        p = float(np.minimum(1, pairs * two_sided_p(difference, bootstrap.standard_error(resampled), degrees)))
        ahead = "a" if metric.sign * difference > 0 else "b"
        better = ahead if p < ALPHA and low * high > 0 else ""
        tests.append((metric.name, of_a.value, of_b.value, difference, low, high, p, better))
    return pd.DataFrame(tests, columns=["metric", "a", "b", "difference", "low", "high", "p_value", "better"])


def _evidence(table: pd.DataFrame, metric: str, what: str) -> str:
    row = table.set_index("metric").loc[metric]
    return (
        f"On {what}, {metric_title(metric)} is {number(row['a'], 4)} for A and {number(row['b'], 4)} for B, "
        f"a difference of {number(row['difference'], 4)} ({interval(row['low'], row['high'], 4)})."
    )


def _dissent(table: pd.DataFrame, ahead: str) -> Iterator[str]:
    for side in sorted({"a", "b"} - {ahead}):
        if titles := [metric_title(name) for name in table["metric"][table["better"] == side]]:
            yield f"{side.upper()} is ahead in {joined(titles)}, though."


def _differences(a: StoredRun, b: StoredRun) -> Iterator[tuple[str, str, str, str]]:
    """A row for each fact that differs. For a file of code, `a` and `b` are the lines that only that run has."""
    facts_a, facts_b = _facts(a), _facts(b)
    for kind in facts_a:
        for name in dict.fromkeys([*facts_a[kind], *facts_b[kind]]):
            own, other = facts_a[kind].get(name, ABSENT), facts_b[kind].get(name, ABSENT)
            if own != other:
                yield kind, name, str(own), str(other)
    for module in dict.fromkeys([*a.code.files, *b.code.files]):
        lines = list(difflib.unified_diff(_lines(a, module), _lines(b, module), n=0))[2:]
        only_a, only_b = ("\n".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
        if only_a or only_b:
            yield "config", "config.py" if module == CONFIG_MODULE else module, only_a, only_b


def _facts(run: StoredRun) -> dict[str, dict[str, Any]]:
    data, model = run.summary["data"], run.model_name(None)
    chosen = run.models[model]["parameters"]
    parameters = {key: f"{value:.4g}" if isinstance(value, float) else value for key, value in chosen.items()}
    return {
        "data": {
            "table": f"{data['source']} (SHA-256 {data['sha256'][:12]})",
            **{key.replace("_", " "): f"{data[key]:,}" for key in ("rows", "training_rows", "test_rows")},
            **{f"feature {column.name}": f"a {column.kind}" for column in run.schema.features},
        },
        "settings": {
            key: value for key, value in run.written_settings.items() if key not in WITHOUT_EFFECT and value != ""
        },
        "model": {"trained": ", ".join(sorted(run.models)), "recommended": model, **parameters},
        "software": run.summary["versions"],
    }


def _lines(run: StoredRun, module: str) -> list[str]:
    file = run.code.files.get(module)
    return [line for line in file.source.decode(errors="replace").splitlines() if line.strip()] if file else []
