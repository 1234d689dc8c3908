"""Make a folder's pages from the tables and facts in it. Jinja escapes every value, so that users' text stays text."""

import html
import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import phrases
from ..diagnostics import OTHER_FILES
from ..diagnostics.common.definition import DONE
from ..diagnostics.fairness import MEASURE_TITLES
from ..files import safe_name, write_file
from ..store.results import CARD_FILE, COMPARISON, PAGE_FILE, StoredResult, read_json, read_results
from ..store.summary import failures
from ..training.scorecard import POINTS
from .gallery import COMPARING_QUESTIONS, Embedder, Picture, by_question, left_out, named, pictures
from .what_if import OUTCOME_TITLES

KEY_COMPARISONS = ("pairwise", "gains", "profit", "roc")
KEY_FIGURES = ("importance", "effects", "words", "points")
# Where there is one model, its own curves stand in for the comparisons.
OWN_CURVES = ("gains", "calibration")


def make_pages(folder: Path, summary: Mapping[str, Any]) -> None:
    """Write every page of a run: each model's, the comparison's, and last the report."""
    for own in _model_folders(folder, summary).values():
        make_model_page(own)
    compared = read_results(folder / COMPARISON)
    questions = by_question(pictures(compared), COMPARING_QUESTIONS)
    pairs = _pairs(compared["pairwise"])
    write_page(folder / COMPARISON, "comparison.html", questions=questions, pairs=pairs, left_out=left_out(compared))
    make_report(folder, summary)


def make_model_page(folder: Path) -> None:
    results = read_results(folder)
    has_card, shown = _has_card(results), pictures(results)
    if read_json(folder / PAGE_FILE)["gain"] is None:
        shown = _without_money(shown)
    if has_card:
        write_page(folder, "card.html", CARD_FILE, card=results[POINTS], run_name=folder.absolute().parent.name)
    write_page(
        folder,
        "model.html",
        has_card=has_card,
        results=results,
        metrics=_metric_rows(results),
        questions=by_question(shown),
        left_out=left_out(results),
        files=[f"{name}.csv" for name in OTHER_FILES if (folder / f"{name}.csv").exists()],
    )


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def make_quick_page(folder: Path, summary: Mapping[str, Any]) -> None:
    folders, embedder = _model_folders(folder, summary), Embedder()
    by_model = {name: read_results(own) for name, own in folders.items()}
    best, added = summary["recommended"], read_results(folder)
    guidance = [picture for picture in pictures(by_model[best]) if picture.name != "metrics"]
    write_page(
        folder,
        "quick.html",
        summary=summary,
        failures=failures(summary),
        metrics={name: _metric_rows(found) for name, found in by_model.items()},
        guidance=[*embedder.embed(guidance, folders[best]), *embedder.embed(pictures(added), folder)],
        left_out=left_out(by_model[best]),
    )


def make_outlook_page(folder: Path, summary: Mapping[str, Any]) -> None:
    """The page of a check before the outcomes are in."""
    added = read_results(folder)
    shown: dict[str, Any] = {"added": added, "added_figures": Embedder().embed(pictures(added), folder), "failures": []}
    write_page(folder, "before_outcomes.html", summary=summary, **shown)


def make_report(folder: Path, summary: Mapping[str, Any]) -> None:
    """The one file to mail, with its figures inside it."""
    folders = _model_folders(folder, summary)
    by_model = {name: read_results(own) for name, own in folders.items()}
    featured, several, embedder = summary["decision"]["model"], len(folders) > 1, Embedder()
    results, added = by_model[featured], read_results(folder)
    across = named(pictures(read_results(folder / COMPARISON), COMPARISON), KEY_COMPARISONS if several else ())
    own = pictures(results)
    if "profit" not in summary["decision"]:
        across, own = _without_money(across), _without_money(own)
    added_figures = embedder.embed(pictures(added), folder)
    comparisons = embedder.embed(across, folder / COMPARISON)
    own = embedder.embed(own, folders[featured])
    write_page(
        folder,
        "run.html",
        summary=summary,
        failures=failures(summary),
        models={name: summary["models"][name] for name in folders},
        metrics={name: _metric_rows(found) for name, found in by_model.items()},
        results=results,
        cards={name: found[POINTS] for name, found in by_model.items() if _has_card(found)},
        added=added,
        added_figures=added_figures,
        comparisons=comparisons,
        key_figures=named(own, KEY_FIGURES if several else (*OWN_CURVES, *KEY_FIGURES)),
        questions=by_question(own),
        left_out=left_out(results),
    )


def _without_money(shown: Sequence[Picture]) -> list[Picture]:
    return [picture for picture in shown if picture.name != "profit"]


def _pairs(pairwise: StoredResult) -> dict[str, dict[str, dict[str, Any]]]:
    """By model A, model B and metric, in both directions: A less B, and whether A is clearly better or worse."""
    pairs: dict[str, dict[str, dict[str, Any]]] = {}
    for row in pairwise.table.to_dict("records") if pairwise.status == DONE else ():
        for a, b, sign in ((row["model_a"], row["model_b"], 1), (row["model_b"], row["model_a"], -1)):
            low, high = (sign * row[end] for end in ("low", "high")[::sign])
            pairs.setdefault(a, {}).setdefault(b, {})[row["metric"]] = {
                "difference": sign * row["difference"] + 0.0,
                "low": low + 0.0,
                "high": high + 0.0,
                "is_tested": not math.isnan(row["p_value"]),
                "result": {a: "better", b: "worse"}.get(row["better"], ""),
            }
    return pairs


def _model_folders(folder: Path, summary: Mapping[str, Any]) -> dict[str, Path]:
    return {name: folder / model["folder"] for name, model in summary["models"].items() if "folder" in model}


def _has_card(results: Mapping[str, StoredResult]) -> bool:
    return POINTS in results and results[POINTS].status == DONE


def write_page(folder: Path, template: str, file: str = "report.html", **values: Any) -> None:
    page = read_json(folder / PAGE_FILE)
    words, here = phrases.Words(**page["words"]), quote(folder.name)
    write_file(folder / file, render(template, page=page, words=words, here=here, **values))


def _metric_rows(results: Mapping[str, StoredResult]) -> dict[str, Any]:
    rows = results["metrics"].table.to_dict("records") if results["metrics"].status == DONE else []
    return {row["metric"]: row for row in rows}


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True, undefined=StrictUndefined
    )
    names = ("number", "percent", "points", "interval", "p_value", "metric_title", "capitalised", "counted", "joined")
    environment.globals |= {name: getattr(phrases, name) for name in names}
    environment.globals |= {
        "link": lambda name: quote(safe_name(name)),
        "sections_of": re.compile(r'<section id="([\w-]+)" aria-label="([^"]*)"[^>]*?( hidden)?>').findall,
        "outcome_titles": OUTCOME_TITLES,
        "measure_titles": MEASURE_TITLES,
    }
    environment.filters |= {"unbroken": _unbroken, "named": named}
    return environment


def _unbroken(sentence: str) -> str:
    """The sentence as escaped HTML. A browser would end a line between a minus sign and a currency's symbol."""
    return re.sub(r"\(?−\S+", r'<span class="amount">\g<0></span>', html.escape(sentence))
