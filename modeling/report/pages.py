"""Fill the HTML templates. Jinja escapes every value, so that users' text stays text."""

import html
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import phrases
from ..comparison import COMPARISONS
from ..decision.verdict import word_rule
from ..diagnostics._evaluation import ModelEvaluation
from ..diagnostics._form import Diagnostic
from ..diagnostics._listed import who_is_on_the_list
from ..diagnostics.fairness import MEASURE_TITLES
from ..files import safe_name
from ..findings import Finding
from ..stats.measure import CLASS, Metric
from ..study import Study
from .checklist import checklist
from .fonts import characters_without_font
from .gallery import COMPARING_QUESTIONS, Embedder, by_question, left_out, named, pictures
from .later import later_pictures
from .stated import amount_in_words, final_estimators, settings_by_section
from .summary import failures
from .what_if import OUTCOME_TITLES, panel_data

COMPARISON = "comparison"
KEY_COMPARISONS = ("pairwise", "gains", "profit", "roc")
KEY_FIGURES = ("importance", "effects", "confusion_matrix", "calibration")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True, undefined=StrictUndefined
    )
    names = ("number", "percent", "interval", "p_value", "metric_title", "capitalised", "counted", "joined")
    environment.globals |= {name: getattr(phrases, name) for name in names}
    environment.globals |= {
        "link": lambda name: quote(safe_name(name)),
        "amount_in_words": amount_in_words,
        "outcome_titles": OUTCOME_TITLES,
        "measure_titles": MEASURE_TITLES,
    }
    environment.filters["unbroken"] = _unbroken
    return environment


def _unbroken(sentence: str) -> str:
    """The sentence as escaped HTML. A browser would end a line between a minus sign and a currency's symbol."""
    return re.sub(r"−\S+", r'<span class="amount">\g<0></span>', html.escape(sentence))


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def run_page(study: Study, summary: Mapping[str, Any], folder: Path, indexed: bool = False) -> str:
    """The one file to mail. It embeds its figures, which must be in the run folder already.

    `indexed` says that the folder above holds the list of runs.
    """
    featured, several, embedder = study.featured, len(study.models) > 1, Embedder()
    case, own_folder = featured.case, folder / safe_name(featured.name)
    across = named(pictures(COMPARISONS, study.comparison, COMPARISON), KEY_COMPARISONS if several else ())
    later_figures = embedder.embed(later_pictures(study.info.later), folder)
    comparisons = embedder.embed(across, folder / COMPARISON)
    own = embedder.embed(pictures(study.diagnostics, featured.outcomes), own_folder)
    usable, unusable = _leaderboard_metrics(study)
    return render(
        "run.html",
        later_figures=later_figures,
        study=study,
        summary=summary,
        case=case,
        words=case.words,
        settings=case.settings,
        rule_in_words=word_rule(study.decision, case.words),
        failures=failures(summary),
        listed=who_is_on_the_list(case),
        panel=panel_data(case, study.decision, study.trust.level),
        metrics={model.name: _metric_rows(model) for model in study.models},
        leaderboard_metrics=usable,
        metrics_left_out=unusable,
        class_column=CLASS,
        comparisons=comparisons,
        key_figures=named(own, KEY_FIGURES if several else (*KEY_FIGURES, *KEY_COMPARISONS)),
        questions=by_question(own),
        left_out=left_out(study.diagnostics, featured.outcomes),
        without_font=_without_font(featured),
        estimators=final_estimators(case.estimator),
        checks=checklist(study),
        stated_settings=settings_by_section(case.settings),
        folder_name=folder.resolve().name,
        indexed=indexed,
    )


def model_page(
    model: ModelEvaluation,
    diagnostics: Sequence[Diagnostic],
    findings: Sequence[Finding],
    files: Sequence[str],
    study: Study | None,
) -> str:
    """One model's figures, with links to its other `files` and, if it is part of a `study`, to the run's report."""
    findings = sorted(findings, key=lambda finding: finding.order)
    own_doubts = [finding.doubt or finding.evidence for finding in findings if finding.serious]
    policies = study.decision.alternatives if study else []
    return render(
        "model.html",
        title=model.name,
        case=model.case,
        words=model.case.words,
        in_run=study is not None,
        doubts=study.trust.doubts if study else own_doubts,
        own_counts=model.case.counts(model.case.decision_rule.name),
        as_alternative=next((policy for policy in policies if policy.baseline == model.name), None),
        findings=findings,
        metrics=list(_metric_rows(model).values()),
        questions=by_question(pictures(diagnostics, model.outcomes)),
        left_out=left_out(diagnostics, model.outcomes),
        without_font=_without_font(model),
        files=files,
    )


def comparison_page(study: Study) -> str:
    case = study.featured.case
    return render(
        "gallery.html",
        title="All models compared",
        case=case,
        words=case.words,
        in_run=True,
        doubts=study.trust.doubts,
        questions=by_question(pictures(COMPARISONS, study.comparison), COMPARING_QUESTIONS),
        left_out=left_out(COMPARISONS, study.comparison),
        without_font=_without_font(study.featured),
    )


def _leaderboard_metrics(study: Study) -> tuple[list[Metric], dict[str, list[str]]]:
    """The metrics that apply to some model, and the titles of the others under the reason why not."""
    usable: list[Metric] = []
    unusable: dict[str, list[str]] = {}
    for metric in study.setup.metrics:
        if all(model.case.why_not(metric) for model in study.models):
            unusable.setdefault(study.featured.case.why_not(metric), []).append(phrases.metric_title(metric.name))
        else:
            usable.append(metric)
    return usable, unusable


def _without_font(model: ModelEvaluation) -> str:
    setup = model.case.setup
    levels = [
        level for columns in (setup.segments, setup.protected) for own in columns.values() for level in own.categories
    ]
    names = [*setup.colours, *setup.columns, *setup.segments, *setup.protected, *levels, *vars(setup.words).values()]
    return characters_without_font("".join(map(str, names)))


def _metric_rows(model: ModelEvaluation) -> dict[str, Any]:
    table = model.table("metrics")
    return {} if table is None else {row["metric"]: row for row in table.to_dict("records")}
