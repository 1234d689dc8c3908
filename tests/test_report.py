"""The pages, in a real browser."""

import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from modeling.diagnostics import BUILT_IN

from .support import PAYOFF, clean_table, quick_train

HOSTILE = "<img src=x onerror=alert(1)></script><b>x</b>"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("OMNIBUS_REQUIRE_BROWSER") else pytest.skip)("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser):
    """Open a file, and fail on any error, dialog or request beyond its own folder."""
    problems, contexts = [], []

    def open_page(path, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", lambda entry: problems.append(entry.text))
        for event in ("pageerror", "dialog", "requestfailed"):
            page.on(event, lambda what: problems.append(what))
        own = (path.parent.as_uri(), "data:")
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def shown(page):
    counts = [int(page.inner_text(f"[data-count={cell}]").replace(",", "")) for cell in ("tp", "fp", "fn", "tn")]
    earned = page.get_attribute("#what-if", "data-earned")
    return counts, earned and pytest.approx(float(earned))


def decided(result):
    decision, data = result.summary["decision"], result.summary["data"]
    tp, fp = decision["positives"], decision["count"] - decision["positives"]
    return [tp, fp, data["test_positives"] - tp, data["test_rows"] - data["test_positives"] - fp], decision.get(
        "profit"
    )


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


def test_the_panel_s_numbers_equal_python_s(visit, full_run, project):
    page = visit(full_run.folder / "report.html")
    assert shown(page) == decided(full_run)
    page.fill("[name=capacity]", "12")
    assert shown(page) == decided(quick_train(project, settings={"decision": {"payoff": PAYOFF, "capacity": 0.12}}))
    page.fill("[name=capacity]", "")
    payoff = {"true_positive": 25, "false_positive": -14, "false_negative": -6, "true_negative": 1.5}
    for outcome, amount in payoff.items():
        page.fill(f"[name='{outcome}.plus']", str(amount))
    again = quick_train(project, settings={"decision.payoff": payoff})
    assert shown(page) == decided(again)
    assert f"for £{again.summary['decision']['profit']:.2f} per customer" in page.inner_text(".sentence")
    page.click("[type=reset]")
    page.wait_for_function(
        "document.querySelector('.sentence').textContent.includes(document.querySelector('h1').textContent)"
    )
    assert shown(page) == decided(full_run)


def test_the_share_follows_keyboard_and_mouse_within_capacity(visit, full_run):
    page = visit(full_run.folder / "report.html")
    page.focus("[name=share]")
    for key in ("Home", *["ArrowRight"] * 10):
        page.keyboard.press(key)
    top = full_run.table("predictions").nlargest(24, "1_prob")["actual"]
    assert shown(page)[0][:2] == [top.sum(), 24 - top.sum()]
    assert shown(page)[1] == np.where(top, 41, -9).sum() / 240
    assert page.inner_text(".sentence").startswith("Contact the top 10% of customers.")
    before = page.get_attribute("svg circle", "cx")
    page.click("svg", position={"x": 500, "y": 100})
    assert sum(shown(page)[0][:2]) == 72
    assert page.get_attribute("svg circle", "cx") != before


@pytest.mark.parametrize(
    "decision",
    [
        {},
        {"capacity": 0.155},
        {
            "payoff": {
                "true_positive": {"column": "value", "times": 0.3, "plus": -9},
                "false_positive": -9,
                "false_negative": {"column": "value", "times": -0.1},
            }
        },
    ],
    ids=["youden", "capacity", "by row"],
)
def test_the_panel_chooses_as_python_does_under_every_rule(visit, project, decision):
    result = quick_train(project, settings={"decision": decision})
    page = visit(result.folder / "report.html")
    assert shown(page) == decided(result)
    page.dispatch_event("[name=capacity]", "input")
    assert shown(page) == decided(result)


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
    assert page.locator("figure").count() == len(BUILT_IN) - 1
    assert "only one bin" in page.inner_text("body")
    links = [link.get_attribute("href") for link in page.locator("main a").all()]
    assert len(links) > len(BUILT_IN)
    assert all((full_run.folder / "dummy" / link).is_file() for link in links)
