"""The what-if panel, in a real browser, against the rules in Python."""

# ruff: noqa: F811

import numpy as np
import pytest

from modeling.api import evaluate_table
from modeling.dataset.load import Holdout
from modeling.dataset.sample import Payoffs
from modeling.decision.cutoffs import choose_rules
from modeling.decision.policies import decide
from modeling.decision.rules import keep_top
from modeling.diagnostics.common.case import Case
from modeling.diagnostics.common.setup import EvaluationSetup
from modeling.phrases import Words
from modeling.project.resolve import resolve_settings
from modeling.report.pages import render
from modeling.report.what_if import panel_data
from modeling.stats.bootstrap import Bootstrap
from tests.browser import browser, visit  # noqa: F401
from tests.support import PAYOFF, clean_table, only, quick_train, sample_of, scored

BY_ROW = {"true_positive": {"column": "value", "times": 0.3, "plus": -9}, "false_positive": -9}
TYPE_AND_READ = """typed => {
  const form = document.querySelector("form");
  for (const [name, text] of Object.entries(typed)) form.elements[name].value = text;
  form.elements.capacity.dispatchEvent(new Event("input", {bubbles: true}));
  return {...document.getElementById("what-if").dataset};
}"""
SHAPES = {
    "calibrated": lambda truth: truth,
    "bent": lambda truth: np.where(truth > 0.25, 0.5 + truth / 2, truth / 50),
    "tied": lambda truth: truth.round(1),
    "points": lambda truth: 600 * truth - 100,
}


def shown(page, typed=None):
    figures = page.evaluate(TYPE_AND_READ, typed or {})
    return pytest.approx([float(figures.get(name, 0)) for name in ("tp", "fp", "gain")], abs=1e-5)


def decided(result):
    decision = result.summary["decision"]
    nobody = next(policy for policy in decision["alternatives"] if policy["name"] == "nobody")
    return [decision["positives"], decision["count"] - decision["positives"], nobody.get("advantage", 0)]


def made_case(decision, shape="calibrated", weighted=False, rows=700):
    """A case whose rules are chosen on one draw of rows and judged on another."""
    settings, sides = resolve_settings({"decision": decision, "evaluation.resamples": 200}), []
    for seed in (1, 2):
        (actual, truth), rng = scored(rows, seed), np.random.default_rng(seed + 10)
        payoffs = Payoffs.of(settings.decision.payoff, {"value": rng.uniform(20, 300, rows)})
        weights = rng.uniform(0.2, 3, rows) if weighted else None
        sides.append((sample_of(actual, weights=weights, payoffs=payoffs), SHAPES[shape](truth)))
    (tuning, tuning_scores), (test, scores) = sides
    rules = choose_rules(tuning, tuning_scores, settings.decision)
    setup = EvaluationSetup(
        holdout=Holdout(test),
        settings=settings,
        words=Words.of(settings, "churn", "yes", "no"),
        metrics=[],
        primary=None,
        scorer=None,
        bootstrap=Bootstrap(test.sampling, 200, 0),
        segments={},
        columns={},
    )
    acts = {name: rule.act(scores, test) for name, rule in rules.items()}
    return Case(
        setup=setup,
        name="m",
        scores=scores,
        rules=rules,
        acts=acts,
        cross_fitted=False,
        tuning=tuning,
        tuning_scores=tuning_scores,
    )


def panel_file(folder, case, trust="sound"):
    decision = decide(case, [], case.setup.test, case.bootstrap, case.settings.decision)
    panel = panel_data(case, decision, trust)
    text = render(
        "what_if.html",
        page={"what_if": panel},
        summary={"decision": decision},
        words=case.words,
    )
    (folder / "panel.html").write_text(f'<!doctype html><meta charset="utf-8">{text}', encoding="utf-8")
    return folder / "panel.html"


def achieved(case):
    test = case.setup.test
    gain = test.sampling.mean(case.acted * test.payoffs.gain_from_acting(test.actual)) if test.payoffs else 0
    return [test.sampling.sum(case.acted * test.actual), test.sampling.sum(case.acted * (1 - test.actual)), gain]


def random_change(rng, money):
    """Other settings, and the same as they are typed into the panel."""
    decision, typed = {}, {}
    for name in ("capacity", "min_precision", "min_recall"):
        share = round(rng.uniform(1, 95), 1) if rng.random() < 0.45 else None
        decision[name], typed[name] = share and share / 100, str(share or "")
    if money:
        ranges = {
            "true_positive": (-5, 80),
            "false_positive": (-40, 3),
            "false_negative": (-30, 3),
            "true_negative": (-2, 5),
        }
        decision["payoff"] = {outcome: round(rng.uniform(*ends), 2) for outcome, ends in ranges.items()}
        typed |= {f"{outcome}.plus": str(amount) for outcome, amount in decision["payoff"].items()}
    return decision, typed


@pytest.mark.parametrize("money", [True, False], ids=["payoffs", "none"])
@pytest.mark.parametrize(
    "shape, weighted", [*((shape, False) for shape in SHAPES), ("calibrated", True), ("bent", True)]
)
def test_other_payoffs_and_limits_give_what_python_chooses(visit, tmp_path, shape, weighted, money):
    first = {"payoff": PAYOFF if money else None, "min_precision": 0.3, "min_recall": 0.2}
    page, rng = visit(panel_file(tmp_path, made_case(first, shape, weighted))), np.random.default_rng(0)
    for _ in range(25):
        decision, typed = random_change(rng, money)
        assert shown(page, typed) == achieved(made_case(decision, shape, weighted)), decision


@pytest.mark.parametrize("shape", SHAPES)
def test_payoffs_by_row_follow_the_capacity_and_say_that_new_payoffs_cannot(visit, tmp_path, shape):
    page = visit(panel_file(tmp_path, made_case({"payoff": BY_ROW, "capacity": 0.155}, shape)))
    for capacity in (3, 10, 25, 60, 100):
        assert shown(page, {"capacity": capacity}) == achieved(
            made_case({"payoff": BY_ROW, "capacity": capacity / 100}, shape)
        )
    page.fill("[name='true_positive.times']", "0,5")
    assert ("rank them afresh" in page.inner_text(".caution")) == (shape != "points")


def test_a_large_table_makes_a_small_panel_that_is_close(visit, tmp_path):
    path = panel_file(tmp_path, made_case({"payoff": PAYOFF}, rows=30_000))
    assert path.stat().st_size < 200_000
    page = visit(path)
    for cost in (3, 17, 60):
        tp, fp, _ = achieved(made_case({"payoff": PAYOFF | {"false_positive": -cost}}, rows=30_000))
        own_tp, own_fp, _ = shown(page, {"false_positive.plus": -cost}).expected
        assert abs(own_tp + own_fp - tp - fp) < 0.003 * 30_000


def test_the_panel_gives_what_a_new_run_gives(visit, full_run, project):
    page = visit(full_run.folder / "report.html")
    assert shown(page) == decided(full_run)
    payoff = {"true_positive": 25, "false_positive": -14, "false_negative": -6, "true_negative": 1.5}
    again = decided(quick_train(project, settings={"decision.payoff": payoff}, folds=5))
    assert shown(page, {"capacity": "", **{f"{outcome}.plus": amount for outcome, amount in payoff.items()}}) == again
    assert f"The saving, against doing nothing, is about £{again[-1]:.2f} per customer" in page.inner_text(".sentence")
    page.click("[type=reset]")
    page.wait_for_selector(f".sentence:has-text('{page.inner_text('h1')}')")
    assert shown(page) == decided(full_run)


def test_it_starts_at_a_cross_fitted_verdict(visit, project):
    nested = quick_train(project, clean_table(300), {"split.test": "cross_validation", "decision.payoff": BY_ROW})
    actual, truth = scored(400)
    table = clean_table(400).assign(churn=actual, score=truth)[["churn", "score"]]
    of_scores = evaluate_table(table, "churn", ["score"], project=project, settings=only())
    for result in (nested, of_scores):
        page = visit(result.folder / "report.html")
        assert shown(page) == decided(result)


def test_typed_numbers_are_read_rightly_or_refused_in_sight(visit, tmp_path):
    page = visit(panel_file(tmp_path, made_case({"payoff": PAYOFF})))
    typed = {"true_positive.plus": "41,5", "false_positive.plus": "−8", "capacity": " 12,5 %"}
    assert shown(page, typed) == achieved(
        made_case({"payoff": {"true_positive": 41.5, "false_positive": -8}, "capacity": 0.125})
    )
    refused = [("true_positive.plus", text) for text in ("1,000", "1e308", "", "4x")] + [
        ("capacity", "-5"),
        ("capacity", "101"),
    ]
    for name, text in refused:
        shown(page, typed | {name: text})
        assert page.inner_text(".error")
        assert page.get_attribute("[aria-invalid=true]", "name") == name
        assert not page.is_visible(".sentence")
    for change, caution in (({"capacity": "0.25"}, "For 25%, type 25"), ({"false_positive.plus": "9"}, "minus sign")):
        shown(page, typed | change)
        assert caution in page.inner_text(".caution")
        assert page.is_visible(".sentence")


def test_it_advises_only_as_far_as_the_run_and_the_rows_allow(visit, tmp_path):
    case = made_case({"payoff": PAYOFF})
    said = {trust: visit(panel_file(tmp_path, case, trust)) for trust in ("doubted", "thin", "sound")}
    assert [trust for trust, page in said.items() if case.words.action in page.inner_text(".sentence")] == ["sound"]
    assert "profit" not in said["doubted"].inner_text(".sentence")
    said["sound"].fill("[name=capacity]", "1")
    assert said["sound"].inner_text(".sentence").endswith("only 7 of the test rows: too few to say what it achieves.")


def test_fields_and_results_agree_after_back(visit, full_run):
    page = visit(full_run.folder / "report.html")
    page.fill("[name=capacity]", "12")
    page.goto((full_run.folder / "dummy" / "report.html").as_uri())
    page.go_back()
    page.wait_for_function("""() => document.querySelector('.sentence').textContent.includes(
        document.querySelector('[name=capacity]').value === '12'
        ? 'top 12%' : document.querySelector('h1').textContent)""")


def test_the_share_follows_keyboard_and_mouse_within_capacity(visit, full_run):
    page = visit(full_run.folder / "report.html")
    page.focus("[name=share]")
    for key in ("Home", *["ArrowRight"] * 10):
        page.keyboard.press(key)
    top = full_run.table("predictions").nlargest(24, "1_prob")["actual"]
    assert [page.inner_text(f"[data-count={cell}]") for cell in ("tp", "fp")] == [str(top.sum()), str(24 - top.sum())]
    assert float(page.get_attribute("#what-if", "data-gain")) == pytest.approx(np.where(top, 41, -9).sum() / 240)
    page.click("svg", position={"x": 500, "y": 100})
    assert page.inner_text(".sentence").startswith("Contact the top 30% of customers.")


@pytest.mark.parametrize("shape", ["calibrated", "bent"])
def test_a_small_edit_to_a_payoff_by_row_makes_a_small_change(visit, tmp_path, shape):
    page = visit(panel_file(tmp_path, made_case({"payoff": BY_ROW}, shape, rows=3000)))
    start = shown(page).expected
    assert shown(page, {"false_positive.plus": -9.01}).expected == pytest.approx(start, rel=0.02)
    shown(page, {"false_positive.plus": 9})
    assert "minus sign" in page.inner_text(".caution")


@pytest.mark.parametrize("payoff", [PAYOFF, BY_ROW], ids=["constant", "by row"])
def test_a_gain_is_clear_when_the_rows_and_their_weights_say_so(visit, tmp_path, payoff):
    case, said = made_case({"payoff": payoff | {"false_positive": -20}}, weighted=True), set()
    page, test = visit(panel_file(tmp_path, case)), case.setup.test
    ranking = case.decision_rule.ranking(case.scores, test.payoffs)
    for share in range(3, 100, 4):
        page.locator("[name=share]").fill(str(share))
        acted = keep_top(np.ones(len(test), dtype=bool), ranking, share / 100 * test.sampling.total, test.weights)
        gains = acted * test.payoffs.gain_from_acting(test.actual)
        is_clear = test.sampling.estimate(test.sampling.mean(gains), test.sampling.error_of_mean(gains)).low > 0
        assert page.inner_text(".sentence").startswith("Act on") == is_clear, share
        said.add(is_clear)
    assert said == {True, False}


def test_large_amounts_are_read_and_fit_the_chart(visit, tmp_path):
    page = visit(panel_file(tmp_path, made_case({"payoff": PAYOFF, "max_rows": 3, "population": 35})))
    assert page.input_value("[name=capacity]") == "8.571"
    large = {"true_positive": 300_000_000, "false_positive": -80_000_000}
    typed = {f"{outcome}.plus": f"{amount:,}" for outcome, amount in large.items()}
    assert shown(page, typed | {"capacity": ""}) == achieved(made_case({"payoff": large}))
    page.add_style_tag(content="svg text { font: 16px sans-serif }")
    assert page.evaluate("[...document.querySelectorAll('svg text')].every(text => text.getBBox().x >= -1)")


def test_a_finger_that_scrolls_over_the_chart_changes_nothing(visit, full_run):
    page = visit(
        full_run.folder / "report.html", has_touch=True, is_mobile=True, viewport={"width": 375, "height": 720}
    )
    before, chart = page.inner_text(".sentence"), page.locator("svg")
    chart.scroll_into_view_if_needed()
    box, touches = chart.bounding_box(), page.context.new_cdp_session(page)
    page.evaluate("(from => addEventListener('scrollend', () => (window.hasScrolled = scrollY > from)))(scrollY)")
    for kind, down in (("touchStart", 120), ("touchMove", 80), ("touchMove", 20), ("touchEnd", None)):
        points = [{"x": box["x"] + 100, "y": box["y"] + down}] if down else []
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    # The page glides on after the finger lifts, and a tap in that time would only stop it.
    page.wait_for_function("() => window.hasScrolled")
    assert page.inner_text(".sentence") == before
    chart.tap(position={"x": 100, "y": 80})
    assert page.inner_text(".sentence") != before
