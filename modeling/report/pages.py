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
from ..diagnostics._evaluation import Diagnosis
from ..diagnostics._form import Diagnostic, Outcome
from ..files import safe_name
from ..study import Study
from .summary import failures
from .what_if import panel_data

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


def run_page(study: Study, summary: Mapping[str, Any], images: Mapping[str, Mapping[str, bytes]]) -> str:
    """The one file to mail. `images` holds each folder's PNGs."""
    featured = study.featured

    def embedded(
        items: Sequence[Diagnostic], outcomes: Mapping[str, Outcome], folder: str, names: Sequence[str]
    ) -> list[Any]:
        shown = {item["name"]: item for item in _figures(items, outcomes) if item["name"] in images[folder]}
        return [
            shown[name] | {"source": "data:image/png;base64," + base64.b64encode(images[folder][name]).decode()}
            for name in names
            if name in shown
        ]

    segments = featured.table("segments")
    return render(
        "run.html",
        study=study,
        summary=summary,
        case=featured.case,
        words=featured.case.words,
        settings=featured.case.settings,
        failures=failures(summary),
        metrics={model.name: _metric_rows(model) for model in study.models},
        comparisons=embedded(
            COMPARISONS, study.comparison, COMPARISON, KEY_COMPARISONS if len(study.models) > 1 else ()
        ),
        key_figures=embedded(
            study.diagnostics,
            featured.outcomes,
            safe_name(featured.name),
            (*(() if len(study.models) > 1 else KEY_COMPARISONS), *KEY_FIGURES),
        ),
        weakest=[] if segments is None else segments.loc[segments.attrs["weakest"][:5]].to_dict("records"),
        segment_facts={} if segments is None else segments.attrs,
        panel=panel_data(featured.case),
    )


def model_page(model: Diagnosis, diagnostics: Sequence[Diagnostic], study: Study | None, files: Sequence[str]) -> str:
    search = study.origin.searches.get(model.name) if study else None
    return render(
        "model.html",
        title=model.name,
        words=model.case.words,
        rows=len(model.case.actual),
        in_run=study is not None,
        rule=model.case.rule_in_words,
        parameters=search.parameters if search else {},
        findings=[finding for finding in study.findings if finding.model == model.name] if study else [],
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
            "finding": table.attrs.get("finding", item.title),
            "source": f"{quote(safe_name(item.name))}.png",
        }
        for item in diagnostics
        if (table := outcomes[item.name].table) is not None and not outcomes[item.name].reason
    ]


def _left_out(diagnostics: Sequence[Diagnostic], outcomes: Mapping[str, Outcome]) -> list[tuple[str, Outcome]]:
    return [(item.title, outcomes[item.name]) for item in diagnostics if outcomes[item.name].reason]


def _metric_rows(model: Diagnosis) -> dict[str, Any]:
    table = model.table("metrics")
    return {} if table is None else {row["metric"]: row for row in table.to_dict("records")}
