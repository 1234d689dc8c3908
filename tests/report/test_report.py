"""The pages, in a real browser."""

# ruff: noqa: F811

import re
import shutil
from pathlib import Path

import pandas as pd

from modeling.api import evaluate_table
from modeling.diagnostics import BUILT_IN, OTHER_FILES
from tests.browser import browser, visit  # noqa: F401
from tests.support import clean_table, only, quick_train, scored

HOSTILE = "<img src=x onerror=alert(1)></script><b>x</b>"
LINKS = "[...document.querySelectorAll('a')].map(link => link.getAttribute('href'))"


def test_the_report_is_one_file_with_the_verdict_on_its_first_screen(visit, full_run, tmp_path):
    mailed = tmp_path / "mailed.html"
    shutil.copy(full_run.folder / "report.html", mailed)
    text = mailed.read_text(encoding="utf-8")
    assert not re.search(r"C0-\d{5}", text)
    assert text.count("your estimate of what acting achieves") == 1
    for width in (1280, 375):
        page = visit(mailed, viewport={"width": width, "height": 720})
        assert full_run.verdict.startswith(f"{page.inner_text('h1')} {page.inner_text('.lede')}")
        assert page.evaluate("document.querySelector('.lede').getBoundingClientRect().bottom") < 720
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("document.images.length > 5 && [...document.images].every(i => i.naturalWidth && i.alt)")


def test_the_report_is_complete_without_javascript(visit, full_run):
    page = visit(full_run.folder / "report.html", java_script_enabled=False)
    assert not page.is_visible("#what-if")
    text = page.inner_text("body")
    assert all(
        part in text
        for part in (
            "Leaderboard",
            "Where the decision misses churners",
            "caught £41; false alarm −£9",
            "a capacity of 30%",
            full_run.summary["models"]["heuristic"]["rule_in_words"],
        )
    )


def test_a_mailed_copy_has_no_dead_link_and_the_run_s_own_links_work(visit, full_run, tmp_path):
    mailed = Path(shutil.copy(full_run.folder / "report.html", tmp_path))
    assert mailed.stat().st_size < 3_000_000
    page = visit(mailed)
    links = page.evaluate(LINKS)
    assert links
    assert all(link.startswith("#") and page.locator(link).count() == 1 for link in links)
    files = [link for link in visit(full_run.folder / "report.html").evaluate(LINKS) if not link.startswith("#")]
    assert {"dummy/report.html", "comparison/report.html", "../index.html"} <= set(files)
    assert all((full_run.folder / link).is_file() for link in files)


def test_the_appendix_holds_every_diagnostic_and_prints_within_the_page(visit, full_run):
    page = visit(full_run.folder / "report.html", viewport={"width": 700, "height": 1000})
    page.emulate_media(media="print")
    done = [name for name, status in full_run.summary["models"]["logistic"]["diagnostics"].items() if status == "done"]
    assert {item.name for item in BUILT_IN} - set(done) == {"fairness", "words", "points"}
    assert all(page.is_visible(f"#figure-{name} img") for name in done)
    assert (
        f"Gini is {2 * full_run.table('metrics').set_index('metric')['value']['roc_auc'] - 1:.3f}"
        in page.inner_text("#bands")
    )
    assert "not measured: data.protected is not set" in page.inner_text("#fairness")
    assert full_run.summary["data"]["sha256"] in page.inner_text("#appendix")
    assert not page.is_visible("#what-if")
    assert page.evaluate("[...document.querySelectorAll('table')].every(t => t.getBoundingClientRect().right <= 700)")


def test_on_a_phone_headlines_are_text_and_figures_enlarge(visit, full_run):
    page = visit(full_run.folder / "report.html", viewport={"width": 375, "height": 720}, java_script_enabled=False)
    assert "area under the ROC curve is" in page.inner_text("#figure-roc figcaption")
    page.click("#figure-roc img")
    assert page.locator("#figure-roc img").bounding_box()["width"] > 700
    assert page.locator("#figure-roc").bounding_box()["width"] < 375


def check_results(page):
    rows = page.locator("#checks tbody tr").all()
    return {row.locator("th").inner_text(): row.get_attribute("data-status") for row in rows}


def test_a_doubt_leads_every_page_and_no_check_passes_without_running(visit, project):
    table = clean_table().assign(refund=lambda table: (table["churn"] == "yes") * 10.0)
    result = quick_train(project, table)
    doubt = result.summary["trust"]["doubts"][0]
    page = visit(result.folder / "report.html")
    assert page.inner_text("h1").startswith(doubt)
    checks = check_results(page)
    assert (checks["leakage"], checks["overlap"]) == ("found", "passed")
    assert {checks[code] for code in ("too_good", "miscalibrated", "payoff_sign", "disparity")} == {"not run"}
    for name in ("dummy", "comparison"):
        assert visit(result.folder / name / "report.html").inner_text("body").startswith(doubt)
    assert visit(result.folder.parent / "index.html").inner_text("td").startswith(doubt)


def test_scores_that_are_no_probabilities_show_only_what_applies(visit, project):
    actual, truth = scored(600)
    result = evaluate_table(
        pd.DataFrame({"y": actual, "points": 600 * truth}), "y", ["points"], project=project, settings=only()
    )
    page = visit(result.folder / "report.html")
    assert page.locator("[aria-label=Leaderboard] tbody tr").count() == 2
    assert "cutoff of 0.5" not in page.inner_text("body")
    assert {check_results(page)[code] for code in ("leakage", "overlap", "drift", "overfit")} == {"not run"}


def test_the_index_groups_runs_by_split_and_says_what_changed(visit, project):
    for settings in ({"seed": 1}, {}, {"decision.capacity": 0.2}):
        result = quick_train(project, settings=settings, models=["logistic"])
    same_split, other_seed = visit(result.folder.parent / "index.html").locator("section").all()
    assert same_split.locator("tbody tr").count() == 2
    assert same_split.locator("tbody tr td").nth(2).inner_text() == "decision.capacity: none → 0.2"
    assert "seed: 1" in other_seed.inner_text()


def test_a_baseline_s_page_says_why_the_report_gives_it_other_figures(visit, full_run):
    policy = next(item for item in full_run.summary["decision"]["alternatives"] if item.get("baseline") == "heuristic")
    assert f"£{policy['profit']:.2f} per customer" in visit(full_run.folder / "heuristic" / "report.html").inner_text(
        "header"
    )


def test_hostile_names_stay_text(visit, project):
    table = clean_table().rename(columns={"usage": HOSTILE})
    table["plan"] = table["plan"].replace({"Basic": HOSTILE, "Pro": "=1+1"})
    table["churn"] = table["churn"].replace("yes", HOSTILE)
    table["customer_id"] = "=" + table["customer_id"]
    result = quick_train(
        project, table, {"words.row": HOSTILE, "data.segments": ["plan"]}, keep=["segments", "importance"]
    )
    for path in (
        result.folder / "report.html",
        result.folder / "heuristic" / "report.html",
        result.folder.parent / "index.html",
    ):
        page = visit(path)
        assert HOSTILE in page.inner_text("body")
        assert page.locator("img[src=x], b:text-is('x')").count() == 0
    for path in result.folder.rglob("*.csv"):
        assert not pd.read_csv(path, dtype=str, header=None).stack().dropna().str.startswith("=").any(), path
    assert HOSTILE not in result._repr_html_()


def test_a_model_s_page_shows_each_diagnostic_and_what_was_skipped(visit, full_run):
    page = visit(full_run.folder / "dummy" / "report.html")
    assert page.locator("figure").count() == len(BUILT_IN) - 5
    assert all(
        reason in page.inner_text("body") for reason in ("only one bin", "data.protected is not set", "free text")
    )
    links = [link.get_attribute("href") for link in page.locator("main a").all()]
    assert {"roc.csv", "predictions.csv"} < set(links)
    assert len(links) == page.locator("figure").count() + len(OTHER_FILES)
    assert all((full_run.folder / "dummy" / link).is_file() for link in links)
