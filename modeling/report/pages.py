"""Fill the HTML templates. Jinja escapes every value, so that users' text stays text."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import phrases
from ..comparison import COMPARISONS
from ..decision.finding import Finding
from ..decision.verdict import word_rule
from ..diagnostics._evaluation import ModelEvaluation
from ..diagnostics._form import Diagnostic, Outcome
from ..files import safe_name
from ..study import Study
from .summary import failures
from .what_if import OUTCOME_TITLES, panel_data

COMPARISON = "comparison"
KEY_COMPARISONS = ("pairwise", "gains", "profit", "roc")
KEY_FIGURES = ("confusion_matrix", "calibration", "importance", "distribution")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True, undefined=StrictUndefined
    )
    names = ("number", "percent", "interval", "p_value", "metric_title", "capitalised", "counted")
    environment.globals |= {name: getattr(phrases, name) for name in names}
    environment.globals["link"] = lambda name: quote(safe_name(name))
    return environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def run_page(study: Study, summary: Mapping[str, Any], folder: Path) -> str:
    """The one file to mail. It embeds the key figures, which must be in the run folder already."""
    featured, several = study.featured, len(study.models) > 1
    across = _figures(COMPARISONS, study.comparison)
    own = _figures(study.diagnostics, featured.outcomes)
    segments = featured.table("segments")
    return render(
        "run.html",
        study=study,
        summary=summary,
        case=featured.case,
        words=featured.case.words,
        settings=featured.case.settings,
        rule_in_words=word_rule(study.decision, featured.case.words),
        failures=failures(summary),
        metrics={model.name: _metric_rows(model) for model in study.models},
        comparisons=_embedded(across, KEY_COMPARISONS if several else (), folder / COMPARISON),
        key_figures=_embedded(
            own, KEY_FIGURES if several else (*KEY_COMPARISONS, *KEY_FIGURES), folder / safe_name(featured.name)
        ),
        weakest=[] if segments is None else segments.loc[segments.attrs["weakest"][:5]].to_dict("records"),
        segment_facts={} if segments is None else segments.attrs,
        panel=panel_data(featured.case, study.decision, study.trust.level),
        outcome_titles=OUTCOME_TITLES,
    )


def _embedded(figures: Sequence[dict[str, Any]], names: Sequence[str], folder: Path) -> list[dict[str, Any]]:
    """The named figures, as far as they exist, each with its image in place of the link to it."""
    by_name, embedded = {figure["name"]: figure for figure in figures}, []
    for name in names:
        if name in by_name:
            image = base64.b64encode((folder / f"{safe_name(name)}.png").read_bytes()).decode()
            embedded.append(by_name[name] | {"source": f"data:image/png;base64,{image}"})
    return embedded


def model_page(
    model: ModelEvaluation,
    diagnostics: Sequence[Diagnostic],
    findings: Sequence[Finding],
    files: Sequence[str],
    in_run: bool,
) -> str:
    """One model's figures, with links to its other `files` and, if it is `in_run`, to the run's report."""
    case = model.case
    return render(
        "model.html",
        title=model.name,
        words=case.words,
        rows=len(case.actual),
        in_run=in_run,
        rule=case.rule_in_words,
        parameters=case.model.parameters if case.model else {},
        findings=sorted(findings, key=lambda finding: finding.order),
        metrics=list(_metric_rows(model).values()),
        figures=_figures(diagnostics, model.outcomes),
        left_out=_left_out(diagnostics, model.outcomes),
        files=files,
    )


def comparison_page(study: Study) -> str:
    case = study.featured.case
    nothing: dict[str, Any] = {"rule": "", "parameters": {}, "findings": [], "metrics": [], "files": []}
    return render(
        "model.html",
        title="All models compared",
        words=case.words,
        rows=len(case.actual),
        in_run=True,
        figures=_figures(COMPARISONS, study.comparison),
        left_out=_left_out(COMPARISONS, study.comparison),
        **nothing,
    )


def _figures(diagnostics: Sequence[Diagnostic], outcomes: Mapping[str, Outcome]) -> list[dict[str, Any]]:
    return [
        {
            "name": item.name,
            "title": item.title,
            "guide": item.guide,
            "headline": table.attrs.get("headline", item.title),
            "source": f"{quote(safe_name(item.name))}.png",
        }
        for item in diagnostics
        if (table := outcomes[item.name].table) is not None and not outcomes[item.name].reason
    ]


def _left_out(diagnostics: Sequence[Diagnostic], outcomes: Mapping[str, Outcome]) -> list[tuple[str, Outcome]]:
    return [(item.title, outcomes[item.name]) for item in diagnostics if outcomes[item.name].reason]


def _metric_rows(model: ModelEvaluation) -> dict[str, Any]:
    table = model.table("metrics")
    return {} if table is None else {row["metric"]: row for row in table.to_dict("records")}
