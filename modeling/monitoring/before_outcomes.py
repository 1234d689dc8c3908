"""Check a stored run on rows whose outcomes are not in yet: their drift, their export, and what their scores imply."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..checks.drift import drift, faulty_export, suspect_columns
from ..comparison.estimates import AUC, INTERCEPT, RATE
from ..dataset.roles import time_column_name, with_roles
from ..dataset.sample import Sample
from ..decision.rules import deciding_rule, keep_top
from ..decision.trust import DOUBTED, THIN, Trust, doubts_of
from ..decision.verdict import MOST_DOUBTS
from ..errors import InputError
from ..execution.log import RunLog
from ..execution.pool import Pool
from ..files import write_json
from ..findings import Accepted
from ..kinds import RunKind
from ..phrases import Words, counted, joined, number, percent
from ..report.contents import other_pages
from ..report.pages import make_outlook_page
from ..report.terminal import show_ending, show_findings, show_verdict
from ..report.write import write_added
from ..result import Result
from ..run import Run
from ..serving.predict import describes_nobody, with_blank_weights_filled, with_score_drift
from ..stats.arrays import Array, weighted
from ..stats.calibration import calibration_line
from ..stats.sampling import Z_95
from ..stats.thresholds import Thresholds
from ..store.results import PAGE_FILE
from ..store.stored_run import StoredRun, score_rows
from ..store.summary import describe_data, ended, opening_summary
from ..store.tables import read_predictions
from ..store.write import write_summary
from ..study import RunInfo
from . import drift_table
from .advice import AWAIT_OUTCOMES, Advice, LaterVerdict, advice_on_the_data
from .batch import lasting_doubts, later_schema, table_name
from .changes import FEWEST_OF_A_CLASS, IDEALS, was_off
from .history import HISTORY, Check, history_with, read_checks
from .later_kind import Later, with_one_remedy
from .new_rows import for_these_rows
from .next_command import Commands

UNSEEN = (
    "This cannot see whether the same values still lead to the same outcomes: a rate that has moved, or a signal that "
    "is lost, leaves the scores as they were. So it is no reason to keep the model."
)


class BeforeOutcomes(RunKind):
    """A later check that has nothing to evaluate the models on."""

    name = Later.name


@dataclass(frozen=True)
class Implied:
    """What the scores imply if each is a true chance. Counts are weights, and `profit` is per row, against no action.

    Attributes:
        low, high: The 95% interval of the `positives`.
        chosen, reached: How many the run's rule acts on, and the positives among them.
    """

    rate: float
    positives: float
    low: float
    high: float
    chosen: float
    reached: float
    roc_auc: float
    profit: float | None


def read_without_outcomes(given: Commands) -> tuple[Sample, Array, list[str]]:
    """The table's rows that are not blank, which of them the run has seen, and notes."""
    stored, source, settings = given.stored, given.table, given.settings
    schema = later_schema(stored, stored.schema, source, settings)
    time = time_column_name(schema, settings)
    optional = list(filter(None, [schema.group, settings.data.weight, time]))
    rows, notes = schema.read(source, settings.data, labelled=False, optional=optional)
    if (is_empty := describes_nobody(rows, schema)).all():
        raise InputError(f"Every row of {table_name(source)} is blank. Export the table again.")
    rows, weight_notes = with_blank_weights_filled(rows.take(~is_empty), settings)
    rows = with_roles(rows, schema, for_these_rows(settings, rows, time))
    is_seen = stored.rows.find(rows, schema, time) if stored.rows else np.zeros(len(rows), dtype=bool)
    return rows, is_seen, [*notes, *weight_notes]


def check_before_outcomes(given: Commands, why: str, project: Path, log: RunLog, output: Path | None) -> Result:
    """Use the model that `predict` does. `why` says how the table was found to have no outcomes."""
    stored, source, settings = given.stored, given.table, given.settings
    schema = later_schema(stored, stored.schema, source, settings)
    name, labels = stored.model_name(None), schema.labels
    words = Words.of(settings, labels.target, labels.positive, labels.negative)
    if settings.data.base_rate:
        raise InputError(
            "data.base_rate weights the rows by their outcomes, and these have none. Leave it out, and check a table "
            "of the whole population."
        )
    every_row, is_seen, notes = read_without_outcomes(given)
    if is_seen.all():
        notes.append("The run was trained or tested on all these rows, so they say nothing of newer ones.")
    rows = every_row if is_seen.all() else every_row.take(~is_seen)
    if stored.written_settings.get("data.base_rate"):
        why += " They are taken to be the whole population, and no sample by outcome."
    with stored.code.importable():
        scores = score_rows(stored, stored.load_model(name), rows)
    profile = stored.score_profile(name)
    moved = drift_table.compute(schema, rows, profile, scores) if profile else None
    shift = moved.facts["scores"] if moved else ""
    suspects = suspect_columns(schema, rows) if shift else ()
    faults = {finding.name: finding for finding in (*suspects, *faulty_export(schema, rows))}
    drifted = with_score_drift(list(drift(schema, rows, "new rows", include_empty=True)), shift)
    findings = Accepted.of(settings.checks.accept).applied_to([*faults.values(), *drifted, *lasting_doubts(stored)])

    doubts, shifts = doubts_of(findings), drift_table.shifts_in_words(moved)
    advice = advice_on_the_data(findings) or Advice(
        AWAIT_OUTCOMES,
        f"The export shows no fault{' but what you have accepted' if faults else ''}. "
        "Check again once the outcomes are in.",
        " ".join(doubts[:MOST_DOUBTS]),
    )
    implied = None if doubts else _implied(stored, name, rows, scores)
    changes = f"The rows have shifted since training, most in {joined(shifts)}." if shifts else "No column has drifted."
    verdict = LaterVerdict(
        alarm=" ".join(doubts[:MOST_DOUBTS]),
        changes=f"{changes} {shift or 'The scores have moved too little to count as drift.'}",
        action=advice.headline,
        result=advice.step,
        model=f"This checks {name} from {stored.folder.name} on {counted(len(rows), 'row')} with no outcomes. {why}",
        advice=replace(advice, command=given.following(advice.code)),
        implied=_in_words(implied, rows, stored, name, words) if implied else "",
        unseen=UNSEEN,
    )
    check = replace(Check.of(source, rows, schema, settings, moved), advice=advice.code)
    history = history_with(check, read_checks(stored, project), stored, words)

    data = describe_data(schema, source, table_name(source), rows.take(np.arange(0)))
    data |= {"run": stored.folder.name, "rows": len(every_row), "seen_rows": len(every_row) - len(rows)}
    data["run_created"] = stored.summary["created"]
    notes = [*notes, *stored.upgrade_notes(name)]
    info = RunInfo(BeforeOutcomes(), data, notes, with_one_remedy(findings))
    run = Run(info, settings, schema, stored.code, project, log)
    more: dict[str, Any] = {
        "trust": Trust(DOUBTED if doubts else THIN, doubts),
        "verdict": {**asdict(verdict), "text": " ".join(verdict.sentences)},
        "recommended": name,
        "advice": advice.code,
        "changes": [],
        "campaign": None,
        "implied": implied,
        "check": check,
    }
    with Pool(log, 1, settings.seed, stored.code) as pool, run.open_folder(output, [], []) as folder:
        added = ((drift_table.DRIFT, moved), (HISTORY, history))
        write_added([(item, result) for item, result in added if result], folder, pool)
        summary = ended(opening_summary(run.info) | more)
        write_json(folder / PAGE_FILE, {"words": words, "featured": name, "pages": other_pages(run.index_link(folder))})
        make_outlook_page(folder, summary)
        write_summary(folder, summary)
        for note in notes:
            log.say(note, "dim")
        show_findings(log, run.info.findings)
        show_verdict(log, verdict)
        show_ending(log, summary, folder / "report.html")
        return run.ended(summary, folder)


def _implied(stored: StoredRun, name: str, rows: Sample, scores: Array) -> Implied:
    """Each row is a positive with the weight p, and a negative with the weight 1 − p.

    The count's interval has the luck of these rows, and the doubt in the level of the run's own chances.
    """
    chances, sampling = _chances(stored, name, scores), rows.sampling
    rule = deciding_rule(stored.rules(name))
    acted = keep_top(rule.act(scores, rows), rule.ranking(scores, rows.payoffs), rule.max_rows or len(rows))
    spread = chances * (1 - chances)
    # The rows of a group may share their luck.
    luck = weighted(np.sqrt(spread), rows.weights)
    level = stored.models[name]["estimates"].get(INTERCEPT, {}).get("standard_error") or 0
    reach = Z_95 * np.hypot(sampling.error_of_sum(luck), level * sampling.sum(spread))
    positives = sampling.sum(chances)
    both_ways = np.concatenate([weighted(own, rows.weights) for own in (chances, 1 - chances)])
    return Implied(
        rate=sampling.mean(chances),
        positives=positives,
        low=float(np.maximum(positives - reach, 0)),
        high=positives + reach,
        chosen=sampling.sum(acted),
        reached=sampling.sum(acted * chances),
        roc_auc=Thresholds.of(np.repeat([1, 0], len(rows)), np.tile(scores, 2), both_ways).auc(),
        profit=sampling.mean(acted * rows.payoffs.gain_from_acting(chances)) if rows.payoffs else None,
    )


def _chances(stored: StoredRun, name: str, scores: Array) -> Array:
    """The scores or, if the run's test showed that they are no true chances, what they stood for there."""
    if not any(was_off(stored.models[name]["estimates"], measure) for measure in IDEALS):
        return scores
    line = calibration_line(*read_predictions(stored.folder / stored.models[name]["folder"] / "predictions.csv"))
    return line(scores) if line else scores


def _in_words(implied: Implied, rows: Sample, stored: StoredRun, name: str, words: Words) -> str:
    if implied.rate * len(rows) < FEWEST_OF_A_CLASS:
        return f"These {words.rows} are too few for their scores to imply much."
    then = {key: own["value"] for key, own in stored.models[name]["estimates"].items()}
    count, low, high, reached = (
        number(amount if np.isnan(amount) else round(amount), 0)
        for amount in (implied.positives, implied.low, implied.high, implied.reached)
    )
    text = (
        f"If the scores still mean what they did, expect about {count} {words.positives} ({low} to {high}): "
        f"{percent(implied.rate)} of these {words.rows}, against {percent(then[RATE])} in the run's test. "
        f"The AUC would be {number(implied.roc_auc, 2)}, against {number(then[AUC], 2)}. The run's rule picks "
        f"{implied.chosen:,.0f} {words.rows}, among them about {reached} {words.positives}."
    )
    if rows.weights is not None:
        text += f" All this is weighted: the {len(rows):,} rows stand for {rows.sampling.total:,.0f} {words.rows}."
    if implied.profit is None:
        return text
    return (
        f"{text} At your payoffs, which are an estimate, acting on them would gain {words.money(implied.profit)} "
        f"per {words.row}, counted over all {words.rows}."
    )
