"""The pages, in a real browser."""

# ruff: noqa: F811

import re
import shutil

import pandas as pd

from modeling.diagnostics import BUILT_IN

from .browser import browser, visit  # noqa: F401
from .support import clean_table, quick_train

HOSTILE = "<img src=x onerror=alert(1)></script><b>x</b>"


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
        for part in ("Leaderboard", "Weakest segments", full_run.summary["models"]["heuristic"]["rule_in_words"])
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
    assert page.locator("figure").count() == len(BUILT_IN) - 2
    assert all(reason in page.inner_text("body") for reason in ("only one bin", "data.protected is not set"))
    links = [link.get_attribute("href") for link in page.locator("main a").all()]
    assert len(links) > len(BUILT_IN)
    assert all((full_run.folder / "dummy" / link).is_file() for link in links)
