"""The scorecard in a run: its folder, its printed card, its cost, and its reasons."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import log_loss

import modeling
from helpers.scorecard import ScorecardClassifier
from modeling.evaluation import run_omnibus_model_evaluation
from modeling.files import read_csv
from tests.browser import browser, visit  # noqa: F401
from tests.serving.test_export import MODELS, ODD_NAME, awkward_table
from tests.support import PAYOFF, append, clean_table, make_project, only, quick_train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DECISION = {"decision": {"payoff": PAYOFF, "currency": "£"}, "words": {"action": "Call", "row": "customer"}}


def card_of(run):
    return read_csv(run.folder / "scorecard" / "points.csv", ("column", "bin"))


def by_hand(card, row):
    """Each column's points, from the card's own words."""

    def holds(part, value):
        if pd.isna(value) or isinstance(value, str):
            return part == ("(missing)" if pd.isna(value) else value)
        edges = re.fullmatch(r"(?:(\S+) (?:to |or more))?(?:under (\S+))?", part)
        return bool(edges) and float(edges[1] or "-inf") <= value < float(edges[2] or "inf")

    fitting = [any(holds(part, row[line.column]) for part in line.bin.split("; ")) for line in card.itertuples()]
    points = card[fitting].set_index("column")["points"]
    assert sorted(points.index) == sorted(card["column"].unique())
    return points


@pytest.mark.parametrize("more", [{}, {"refit": True}, {"split.test": "cross_validation"}, {"data.base_rate": 0.15}])
def test_the_printed_card_is_what_predict_does(tmp_path, more):
    run = quick_train(make_project(tmp_path, MODELS), settings=DECISION | more, keep=["points"])
    card, new = card_of(run), clean_table(200, seed=1)
    new.loc[:9, ["usage", "plan"]] = np.nan
    scored = run.predict(new, model="scorecard", each=True, reasons=2)
    assert list(card) == ["column", "bin", "rows", "rate", "woe", "iv", "points"]
    assert set(card.groupby("column")["rows"].sum()) == {1200 if {"refit", "split.test"} & set(more) else 960}

    points = new.apply(lambda row: by_hand(card, row), axis=1)
    assert (scored["points"] == points.sum(axis=1)).all()
    np.testing.assert_allclose(scored["1_prob"], 1 / (1 + 50 * 2 ** ((points.sum(axis=1) - 600) / 20)))
    page = (run.folder / "scorecard" / "card.html").read_text(encoding="utf-8")
    most = int(re.search(r"Call customers with (\d+) points or fewer", page)[1])
    assert 0 < scored["act"].mean() < 1 and (scored["act"] == (scored["points"] <= most)).all()

    lost = (card.groupby("column")["points"].max() - points)[scored["act"] == 1]
    for row, own in lost.iterrows():
        assert scored.at[row, "reason_1_effect"] == own.max() == own[scored.at[row, "reason_1"]]
    assert (scored["reason_2_effect"].dropna() > 0).all()
    assert run.predict_one(new.iloc[20].to_dict(), model="scorecard")["points"] == scored["points"][20]


def test_the_report_says_what_the_card_costs(tmp_path, visit):  # noqa: F811
    run = quick_train(make_project(tmp_path, MODELS), clean_table(6000), DECISION, keep=["points"])
    best, own = (run.table("predictions", name) for name in ("logistic", "scorecard"))
    cost, actual = run.summary["models"]["scorecard"]["cost"], best["actual"]
    assert (run.recommended, cost["against"], run.summary["models"]["logistic"]["cost"]) == (
        "logistic",
        "logistic",
        None,
    )
    assert cost["score"]["value"] == pytest.approx(log_loss(actual, own["1_prob"]) - log_loss(actual, best["1_prob"]))
    by_row = {
        "score": np.log((best["1_prob"] - 1 + actual) / (own["1_prob"] - 1 + actual)),
        "money": (best["act"] - own["act"]) * np.where(actual == 1, 41, -9),
    }
    for name, gaps in by_row.items():
        low, high = stats.t.interval(0.95, len(gaps) - 1, gaps.mean(), gaps.sem())
        assert cost[name]["value"] == pytest.approx(gaps.mean())
        assert [cost[name]["low"], cost[name]["high"]] == pytest.approx([low, high], abs=0.15 * (high - low))
    assert (
        f"is {cost['score']['value']:.4f} worse" in cost["text"]
        and f"£{abs(cost['money']['value']):.2f}" in cost["text"]
    )
    page = visit(run.folder / "report.html")
    assert cost["text"] in page.inner_text("#scorecard-1")
    page.click("text=scorecard/card.html")
    assert "Points card for churn = yes" in page.inner_text("h1")


def test_a_full_card_prints_on_two_pages(tmp_path, visit):  # noqa: F811
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30_000, 20))).add_prefix("a rather long name of column ")
    actual = rng.random(30_000) < expit(0.5 * table.sum(axis=1))
    table = table.mask(rng.random(table.shape) < 0.05).assign(churn=actual)
    run = quick_train(make_project(tmp_path, MODELS), table, keep=["points"], models=["scorecard"])
    assert len(card_of(run)) > 15 * 8
    for paper in ("A4", "Letter"):
        pdf = visit(run.folder / "scorecard" / "card.html").pdf(format=paper)
        assert len(re.findall(rb"/Type /Page\b", pdf)) <= 2


def test_the_card_speaks_in_the_users_values(tmp_path, visit):  # noqa: F811
    table = awkward_table().replace("O'Brien", "<script>alert(1)</script>")
    run = quick_train(make_project(tmp_path, MODELS), table, {"split.time": False}, keep=["points"])
    bins = card_of(run).groupby("column")["bin"].agg(list)
    assert bins["Yearly income"][-2:] == ["code 99999999", "(missing)"]
    assert re.fullmatch(r"before 19\d\d-\d\d-\d\d", bins["born (days)"][0])
    assert "Saturday to Sunday" in bins["last_seen (weekday)"] and "October to December" in bins["last_seen (month)"]
    assert "<script>alert(1)</script>" in visit(run.folder / "scorecard" / "card.html").inner_text("main")
    assert " ".join(ODD_NAME.split()) in bins
    assert modeling.load_run(run.folder).figure("points", "scorecard").axes[0].get_yticklabels()
    scored = run.predict(table, model="scorecard", reasons=9)
    assert "99999999" in scored.filter(like="_value").to_numpy().astype(str)


def test_it_is_given_the_groups_and_can_join_a_blend(tmp_path):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(200), 10)
    table = pd.DataFrame({"person": person, "usage": rng.normal(size=2000), "family": [f"F{n // 4}" for n in person]})
    table["churn"] = rng.random(2000) < expit(table["usage"] + 3 * rng.normal(size=50)[person // 4])
    blend = 'MODEL_TRAINING_DICT["both"] = {"blend_of": "all"}'
    settings = {"split.group": "person", "data.keep": ["family"]}
    run = quick_train(make_project(tmp_path, MODELS + blend), table, settings, keep=["points"])
    # A family has 40 rows, but only four people.
    assert set(card_of(run)["column"]) == {"usage"}
    assert list(run.summary["models"]["both"]["blend"]["weights"]) == ["logistic", "scorecard"]
    assert run.summary["status"] == "complete"


def test_its_fits_are_kept_until_its_code_is_edited(tmp_path, capsys):
    project, reused = make_project(tmp_path, MODELS), []
    for edit in ("", "", "CLEARLY_USEFUL = 50"):
        if edit:
            append(project / "helpers" / "scorecard_fit.py", edit)
        run = quick_train(project, models=["scorecard"], shared_cache=False, verbose=True, keep=["points"])
        reused.append("Reused from the cache: scorecard" in capsys.readouterr().out)
    assert reused == [False, True, False]
    assert "no column is clearly of use" in run.summary["models"]["scorecard"]["reasons"]["points"]
    modeling.export("empty.sql", run=run.folder)


def test_a_later_check_prints_no_second_card(tmp_path):
    run = quick_train(make_project(tmp_path, MODELS), settings={"refit": True})
    later = modeling.evaluate_run(run.folder, clean_table(seed=1), settings=only("points"))
    assert later.summary["models"]["scorecard"]["diagnostics"]["points"] == "skipped"


def test_a_derived_column_can_be_a_reason(tmp_path):
    derive = 'DERIVE_FEATURES = lambda table: (table["calls"] - table["usage"]).round(2).to_frame("strain")'
    run, new = quick_train(make_project(tmp_path, MODELS + derive)), clean_table(100, seed=1)
    scored = run.predict(new, model="scorecard", reasons=1).query("reason_1 == 'strain'")
    assert len(scored) > 10
    np.testing.assert_allclose(
        scored["reason_1_value"].astype(float), (new["calls"] - new["usage"]).round(2)[scored.index]
    )


@pytest.mark.parametrize("model", ["scorecard", "logistic"])
def test_no_reason_spoke_against_the_decision(tmp_path, model):
    # Acting on a positive pays for a valuable customer, and acting on a negative for any other.
    payoff = {
        "true_positive": {"column": "value", "plus": -160},
        "false_positive": {"column": "value", "times": -1, "plus": 150},
    }
    run = quick_train(make_project(tmp_path, MODELS), settings={"decision.payoff": payoff})
    new = clean_table(500, seed=1)
    scored = run.predict(new, model=model, reasons=4, accept="payoff_sign")
    effects, valuable = scored.filter(like="_effect")[scored["act"] == 1], new["value"][scored["act"] == 1] > 155
    assert 10 < valuable.sum() < len(valuable) - 10
    assert effects[valuable].min().min() > 0 > effects[~valuable].max().max()
    assert effects.isna().any(axis=None)


def test_a_card_that_was_fitted_elsewhere(tmp_path):
    table = clean_table().drop(columns="customer_id")
    labels = table.pop("churn")
    model = ScorecardClassifier().fit(table[:800], labels[:800])
    run_omnibus_model_evaluation(model, table[800:], labels[800:], "mine", settings=only("points"))
    assert sorted(pd.read_csv("mine/points.csv")["points"]) == sorted(model.card()["points"])
    assert (tmp_path / "mine" / "card.html").is_file()


def test_the_card_names_its_run_and_what_else_is_a_gap_and_no_reason_asks_for_a_code(tmp_path, visit):  # noqa: F811
    table = clean_table(4000)
    table.loc[(table["churn"] == "no") & (table.index % 5 == 0), "usage"] = 9999
    table.loc[table.index[(table["churn"] == "yes")][:3], "usage"] = 9999
    table.loc[:50, "calls"] = -7
    settings = DECISION | {"data.missing": {"Calls": [-7]}}
    run = quick_train(make_project(tmp_path, MODELS), table, settings, keep=["points"], output=tmp_path / "spring")
    page = visit(run.folder / "scorecard" / "card.html")
    assert "from “spring”" in page.inner_text(".eyebrow").lower()
    assert "Also missing: -7; a stand-in from 96 up, or from -96 down" in page.inner_text(
        "table:has(th:text-is('calls')) tfoot"
    )
    usage = card_of(run).query("column == 'usage'").set_index("bin")["points"]
    assert "9999" in usage.idxmax()
    scored = run.predict(clean_table(5, seed=1).assign(usage=-3), model="scorecard", top=5, reasons=1)
    assert set(scored["reason_1_effect"]) == {usage.drop(usage.idxmax()).max() - usage.min()}
    most = re.search(r"with (\d+) points or fewer", page.inner_text(".sentence"))[1]
    assert f"that is {most} points or fewer" in visit(run.folder / "scorecard" / "report.html").inner_text("main")


def test_a_card_is_checked_for_fairness_beside_a_better_model(tmp_path):
    table = clean_table(6000).assign(sex=lambda rows: np.where(rows["usage"] > 0, "F", "M"))
    run = quick_train(make_project(tmp_path, MODELS), table, DECISION | {"data.protected": "sex"}, keep=["fairness"])
    found = {own["model"]: own["message"] for own in run.summary["checks"] if own["code"] == "disparity"}
    assert set(found) == {"logistic", "scorecard"} and found["scorecard"].startswith("By scorecard: ")
