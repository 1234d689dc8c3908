"""The pages, in a real browser."""

# ruff: noqa: F811

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from modeling.api import evaluate_table
from modeling.diagnostics import BUILT_IN, OTHER_FILES
from modeling.report.figures import WIDTH
from tests.browser import browser, unfolded, visit  # noqa: F401
from tests.support import PAYOFF, clean_table, only, quick_train, scored

HOSTILE = "<img src=x onerror=alert(1)></script><b>x</b>"
LINKS = "[...document.querySelectorAll('a[href]')].map(link => link.getAttribute('href'))"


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
            "The models",
            "Where the decision misses churners",
            "caught £41; false alarm −£9",
            "capacity of 30%",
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
    copied = shutil.copytree(full_run.folder, tmp_path / "renamed")
    links = visit(copied / "report.html").evaluate(LINKS)
    assert "dummy/report.html" in links and "../index.html" not in links
    assert "../../index.html" not in visit(copied / "dummy" / "report.html").evaluate(LINKS)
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


def test_on_a_phone_headlines_are_text_and_labels_can_be_read(visit, full_run):
    phone = {"viewport": {"width": 375, "height": 720}, "java_script_enabled": False}
    page = visit(full_run.folder / "logistic" / "report.html", **phone)
    assert "area under the ROC curve is" in page.inner_text("#figure-roc")
    assert page.locator("#figure-roc img").bounding_box()["width"] / WIDTH * 10 / 72 >= 11, "pixels of a 10 pt label"
    assert page.locator("#figure-roc").bounding_box()["width"] < 375
    page.click("#figure-roc img", position={"x": 50, "y": 50})
    assert page.locator("#figure-roc img").bounding_box()["width"] < 375


def check_results(page):
    rows = unfolded(page).locator("#checks tbody tr").all()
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
    assert visit(result.folder.parent / "index.html").inner_text(".verdict").startswith(doubt)


def test_scores_that_are_no_probabilities_show_only_what_applies(visit, project):
    actual, truth = scored(600)
    result = evaluate_table(
        pd.DataFrame({"y": actual, "points": 600 * truth}), "y", ["points"], project=project, settings=only()
    )
    page = visit(result.folder / "report.html")
    assert page.locator("[aria-label='Every metric'] tbody tr").count() == 2
    assert "cutoff of 0.5" not in unfolded(page).inner_text("body")
    assert {check_results(page)[code] for code in ("leakage", "overlap", "drift", "overfit")} == {"not run"}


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
        result.folder / "comparison" / "report.html",
        result.folder.parent / "index.html",
    ):
        page = unfolded(visit(path))
        assert HOSTILE in page.inner_text("body")
        assert page.locator("img[src=x], b:text-is('x')").count() == 0
    for path in result.folder.rglob("*.csv"):
        assert not pd.read_csv(path, dtype=str, header=None).stack().dropna().str.startswith("=").any(), path
    assert HOSTILE not in result._repr_html_()


def test_a_model_s_page_shows_each_diagnostic_and_what_was_skipped(visit, full_run):
    page = unfolded(visit(full_run.folder / "dummy" / "report.html"))
    assert page.locator("figure").count() == len(BUILT_IN) - 5
    assert all(
        reason in page.inner_text("body") for reason in ("only one bin", "data.protected is not set", "free text")
    )
    links = [link.get_attribute("href") for link in page.locator("main a").all()]
    assert {"roc.csv", "predictions.csv"} < set(links)
    assert len(links) == page.locator("figure").count() + len(OTHER_FILES)
    assert all((full_run.folder / "dummy" / link).is_file() for link in links)


@pytest.mark.parametrize("width", [1366, 375])
def test_every_page_keeps_its_contents_in_view_and_is_one_click_from_the_others(visit, full_run, width):
    pages = [full_run.folder / name / "report.html" for name in ("", "comparison", "logistic", "heuristic", "dummy")]
    for path in pages:
        page = unfolded(visit(path, viewport={"width": width, "height": 720}))
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.locator(".contents a").last.click()
        assert page.evaluate("scrollY") > 0 and 0 <= page.locator("nav").bounding_box()["y"] < 10
        reached = set(page.evaluate("[...document.querySelectorAll('nav a[href]')].map(link => link.href)"))
        assert {own.as_uri() for own in (*pages, full_run.folder.parent / "index.html") if own != path} <= reached


def test_details_unfold_by_keyboard(visit, full_run):
    page = visit(full_run.folder / "report.html")
    assert not page.is_visible("#bands table")
    page.focus("#bands summary")
    page.keyboard.press("Enter")
    assert page.is_visible("#bands table")


def test_any_model_can_be_set_against_any_other(visit, full_run):
    page, pairs = visit(full_run.folder / "comparison" / "report.html"), full_run.table("pairwise")
    pair = pairs.set_index(["model_a", "model_b", "metric"]).loc["heuristic", "dummy", "roc_auc"]
    page.select_option("[name=A]", label="dummy")
    page.select_option("[name=B]", label="heuristic")
    cells = page.locator("#pair tbody:visible tr", has_text="ROC AUC").locator("td").all_inner_texts()
    shown = [float(text.replace("−", "-")) for text in (cells[0], *cells[1].split(" to "))]
    assert shown == pytest.approx([-pair["difference"], -pair["high"], -pair["low"]], abs=1e-4)
    assert (pair["better"], cells[2]) == ("heuristic", "worse")


def test_the_appendix_has_enough_to_rebuild_the_model(visit, project):
    table = clean_table(1500).assign(day=pd.date_range("2020-01-01", periods=1500).strftime("%Y-%m-%d"))
    models = {
        "net": {"model": MLPClassifier((5, 3), solver="lbfgs", alpha=3, max_iter=30), "average_of": 2},
        "forest": {"model": RandomForestClassifier(10, min_samples_leaf=40, monotonic_cst={"calls": 1})},
        "blend": {"blend_of": ["net", "forest"]},
    }
    settings = {"split.time": "day", "refit": True, "decision.payoff": PAYOFF}
    run = quick_train(project, table, settings, models=models)
    text = unfolded(visit(run.folder / "report.html")).inner_text("#appendix")
    cutoff = run.summary["models"][run.recommended]["refit"]["rules"][-1]["cutoff"]
    assert "day from 2020-01-01 to 2023-04-14" in text and f"The cutoff is a score of {cutoff:.6f}" in text
    net, forest = (
        unfolded(visit(run.folder / name / "report.html")).inner_text("#record") for name in ("net", "forest")
    )
    assert "hidden_layer_sizes=(5, 3)" in net and "A gap takes the median" in net and "weight 0.500000" in net
    assert "monotonic_cst={'calls': 1}" in forest and "deprecated" not in text + net + forest
    blend = run.summary["models"]["blend"]["blend"]
    text = unfolded(visit(run.folder / "blend" / "report.html")).inner_text("#record")
    assert all(
        f"{weight:.6f}" in text for weight in (abs(blend["intercept"]), *filter(None, blend["weights"].values()))
    )


def test_the_cutoff_that_a_capacity_applies_is_the_one_shown(visit, project):
    run = quick_train(
        project,
        clean_table(3000),
        {"decision.payoff": PAYOFF, "decision.capacity": 0.05},
        keep=["confusion_matrix", "roc"],
    )
    applied = run.table("predictions")["1_prob"].nlargest(30).min()
    assert applied > run.summary["decision"]["cutoff"] + 0.1
    assert f"The cutoff on these rows is a score of {applied:.3f}" in visit(run.folder / "report.html").inner_text(
        "#decision"
    )
    assert run.table("confusion_matrix").set_index("rule")["cutoff"]["profit"] == pytest.approx(applied)
    assert f"Profit ({applied:.2f})" in [text.get_text() for text in run.figure("roc").legends[0].get_texts()]


def test_with_no_payoffs_and_no_capacity_it_gives_no_order(visit, project):
    run = quick_train(project, clean_table(3000))
    test = run.table("predictions")
    held = test.nlargest(60, "1_prob")["actual"].sum() / test["actual"].sum()
    page = visit(run.folder / "report.html")
    assert page.inner_text("h1") == f"The top 10% of rows hold {held:.0%} of rows with churn = yes."
    assert "set decision.payoff or decision.capacity" in page.inner_text(".lede")
    assert "Act on the top" not in page.inner_text("body") + run.verdict


def test_an_inverted_score_is_to_be_flipped_once(project):
    table = clean_table(4000)
    table = table.assign(points=table["usage"] - table["calls"], weak=table["plan"].eq("Month-to-month") * 1.0)
    run = evaluate_table(table, "churn", ["points", "weak"], project=project, settings=only())
    assert [(own["code"], own["serious"]) for own in run.summary["checks"] if own["model"] == "points"] == [
        ("no_skill", True)
    ]
    assert f"Flip it, and its AUC is {roc_auc_score(table['churn'] == 'yes', -table['points']):.3f}" in run.verdict


def test_boosting_that_stopped_early_is_rebuilt_from_what_the_appendix_says(project, visit):
    entry = {"model": HistGradientBoostingClassifier(max_iter=300), "stop_early": True, "average_of": 2}
    table = clean_table().drop(columns="plan")
    run = quick_train(project, table, {"seed": 5}, models={"boosting": entry | {"preprocessing": None}})
    told = visit(run.folder / "report.html").locator("#recipe").text_content()
    assert "15% of its rows aside" in told and "plus 1 for each further fit" in told
    test = run.table("predictions")
    features, actual = table[["usage", "calls", "value"]], table["churn"] == "yes"
    train, logits = np.setdiff1d(table.index, test["row"]), []
    for offset, seed in enumerate(re.findall(r"random_state=(\d+)", told)):
        stop = np.sort(train_test_split(train, test_size=0.15, stratify=actual[train], random_state=5 + offset)[1])
        fit = np.setdiff1d(train, stop)
        model = HistGradientBoostingClassifier(max_iter=300, early_stopping=True, random_state=int(seed))
        model.fit(features.loc[fit], actual[fit], X_val=features.loc[stop], y_val=actual[stop])
        assert f"at {model.n_iter_} trees" in told
        logits.append(model.decision_function(features.loc[test["row"]]))
    assert list(test["1_prob"]) == pytest.approx(expit(np.mean(logits, axis=0)), abs=1e-6)


def test_only_a_model_that_may_have_set_rows_aside_says_so(project):
    boosting = {"model": HistGradientBoostingClassifier(max_iter=30), "preprocessing": "ordinal", "stop_early": True}
    net = {"model": MLPClassifier(4, max_iter=5), "stop_early": True}
    models = {"refitted": boosting, "averaged": boosting | {"average_of": 2}, "net": net}
    run = quick_train(project, models=models | {"logistic": {"model": LogisticRegression()}})
    pages = {name: (run.folder / name / "report.html").read_text(encoding="utf-8") for name in [*models, "logistic"]}
    assert "early_stopping=False" in pages["refitted"]
    assert [name for name, page in pages.items() if "15% of its rows aside" in page] == ["averaged", "net"]
