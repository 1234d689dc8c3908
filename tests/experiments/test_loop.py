"""A list from `predict --control`, with its outcomes, trains the next experiment."""

import re

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling.errors import InputError
from tests.experiments.support import MONEY, by_plan, customers, experiment, holds, policies, risk, train
from tests.processes import omnibus
from tests.support import flags, make_project, quick_train, read_summary

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
BASE, NEW = customers(10_000, seed=5), customers(4000, seed=9)
# The list takes the keenest 40%.
WOULD_BE_DRAWN = NEW["keen"] > np.quantile(BASE["keen"], 0.6)


def with_outcomes(acted):
    chances = risk(BASE) + acted * by_plan(BASE)
    return BASE.assign(bought=(np.random.default_rng(7).random(len(BASE)) < chances).astype(int))


@pytest.fixture
def campaign(project):
    history = with_outcomes(0)[["customer_id", "keen", "bought"]]
    first = quick_train(project, history, {"decision.capacity": 0.4}, target="bought", models=["logistic"])
    listed = first.predict(BASE, control=0.4)
    return listed, with_outcomes(listed["act"])


@pytest.mark.parametrize("way", ["joined", "joined in capitals", "as two files"])
def test_a_list_trains_an_experiment_that_speaks_for_rows_like_those_drawn(campaign, way, tmp_path):
    listed, outcomes = campaign
    if way == "joined":
        run = train(outcomes.merge(listed), MONEY | {"data.treatment": "act", "data.control": 0})
    elif way == "joined in capitals":
        in_capitals = listed.rename(columns=str.upper).rename(columns={"CUSTOMER_ID": "customer_id"})
        run = train(outcomes.merge(in_capitals), MONEY | {"data.treatment": "act", "data.control": 0})
    else:
        listed[::-1].rename(columns=str.title).to_csv(tmp_path / "list.csv", index=False)
        run = train(outcomes, MONEY | {"data.actions": tmp_path / "list.csv"})
    assert run.summary["data"]["features"] == ["keen", "age", "plan"] and not run.summary["checks"]
    assert list(run.table("arms")["rows"]) == list(listed[["control", "act"]].sum())
    assert holds(run.table("arms").iloc[1], 0.125)
    assert "only for rows like those that the last list chose. They make up 40%" in run.verdict
    with pytest.warns(UserWarning, match="get no effect, and are not marked"):
        scored = run.predict(NEW)
    assert (scored["effect"].notna() == WOULD_BE_DRAWN).mean() > 0.98 and not scored["act"][
        scored["effect"].isna()
    ].any()
    assert (scored["act"] == (WOULD_BE_DRAWN & (NEW["plan"] == "Basic"))).mean() > 0.95
    assert policies(run)["share"].iloc[0] == pytest.approx(scored["act"].mean(), abs=0.03)
    assert holds(policies(run).iloc[0], np.mean(scored["act"] * (100 * by_plan(NEW) - 8)))


def test_a_column_that_is_not_spelt_as_the_list_s_stays_a_feature(campaign):
    listed, outcomes = campaign
    run = train(outcomes.merge(listed).rename(columns={"age": "Points"}), {"data.treatment": "act"})
    assert run.summary["data"]["features"] == ["keen", "Points", "plan"]


def test_the_drawn_rows_alone_still_show_whom_it_speaks_for(campaign):
    listed, outcomes = campaign
    run = train(outcomes.merge(listed).query("act + control == 1"), {"data.treatment": "control", "data.control": 1})
    spoken_for = run.predict(NEW)["effect"].notna()
    assert spoken_for[WOULD_BE_DRAWN].mean() > 0.99 and spoken_for[NEW["keen"] < -0.5].mean() < 0.02


def test_outcomes_of_the_chosen_alone_are_stated_for_the_whole_list(campaign, tmp_path):
    listed, outcomes = campaign
    listed.to_csv(tmp_path / "list.csv", index=False)
    chosen, settings = listed["act"] + listed["control"] == 1, MONEY | {"decision.population": 10_000}
    run = train(outcomes[chosen], settings | {"data.actions": tmp_path / "list.csv"})
    assert policies(run).at["everybody", "share"] == pytest.approx(0.4, abs=0.01) and "Of 10,000" in run.verdict
    alone = train(outcomes.merge(listed)[chosen], settings | {"data.treatment": "act", "decision.capacity": 0.25})
    scored = alone.predict(NEW)
    assert "Of 10,000" not in alone.verdict and "of such rows alone" in alone.verdict
    assert scored["act"].sum() == int(0.25 * scored["effect"].count())


def test_the_project_s_base_rate_and_time_say_nothing_of_a_campaign(campaign):
    listed, outcomes = campaign
    table = outcomes.merge(listed).assign(month="2026-07", offer="letter")
    settings = {"data.treatment": "act", "data.base_rate": 0.02, "split.time": "month", "split.gap": "1 month"}
    run = train(table, settings)
    assert holds(run.table("arms").iloc[1], 0.125) and not run.summary["data"]["weighted"]
    assert "does without data.base_rate and split.time" in " ".join(run.summary["notes"])


def test_a_random_pick_speaks_for_everyone():
    settings = MONEY | {"decision.capacity": 0.3}
    listed = train(experiment({"letter": 0.2}), settings).predict(BASE, control=0.4)
    run = train(
        with_outcomes(listed["act"]).merge(listed).assign(points=BASE["age"] ** 2), settings | {"data.treatment": "arm"}
    )
    scored = run.predict(NEW.assign(points=NEW["age"] ** 2))
    assert scored["effect"].notna().all() and scored["act"].mean() == 0.3 and set(scored["arm"]) == {"none", "letter"}
    assert holds(policies(run).iloc[0], 0.3 * 17) and "points" in run.summary["data"]["features"]


def test_a_list_of_several_arms_is_one_arm_at_their_mean_cost():
    settings = MONEY | {"decision.action_cost": {"letter": 2, "call": 10}}
    effects = {"letter": by_plan, "call": lambda table: 0.35 - by_plan(table)}
    listed = train(experiment(effects, 9000), settings).predict(BASE, control=0.3)
    run = train(with_outcomes(listed["act"]).merge(listed), settings | {"data.treatment": "act"})
    stakes = run.summary["experiment"]["stakes"]
    assert stakes["arms"] == ["none", "as listed"] and stakes["costs"] == pytest.approx([6], abs=0.2)


def test_a_list_need_not_give_every_arm_that_has_a_cost():
    listed = train(experiment({"letter": 0.2}), MONEY).predict(BASE, control=0.3)
    settings = MONEY | {"decision.action_cost": {"letter": 2, "call": 10}, "data.treatment": "act"}
    run = train(with_outcomes(listed["act"]).merge(listed), settings)
    assert run.summary["experiment"]["stakes"]["costs"] == [2]


@pytest.mark.parametrize(("second_share", "level"), [(0.1, "sound"), (0.5, "doubted")])
def test_stacked_lists_must_have_held_back_equal_shares(second_share, level):
    run, halves = train(experiment({"letter": 0.2})), (BASE[:5000], BASE[5000:])
    listed = pd.concat(
        run.predict(half, control=share) for half, share in zip(halves, (0.1, second_share), strict=True)
    )
    stacked = train(with_outcomes(listed["act"]).merge(listed), {"data.treatment": "act"})
    assert stacked.summary["trust"]["level"] == level


def test_a_list_with_nobody_held_back_is_refused(campaign, tmp_path):
    listed, outcomes = campaign
    listed.drop(columns="control").to_csv(tmp_path / "list.csv", index=False)
    with pytest.raises(InputError, match="Nobody on this list was held back"):
        train(outcomes, {"data.actions": tmp_path / "list.csv"})


def test_an_experiment_s_own_list_trains_the_next_from_the_command_line(tmp_path):
    make_project(tmp_path, "UPLIFT_TRAINING_DICT = {'lasso': {'learner': 'dr', 'model': Lasso(0.002)}}")
    experiment().to_csv(tmp_path / "test.csv", index=False)
    BASE.to_csv(tmp_path / "base.csv", index=False)
    (tmp_path / "config" / "settings.yaml").write_text(
        "data: {path: test.csv, target: bought, treatment: offer, control: none}\n"
        "decision: {outcome_value: 100, action_cost: {letter: 8}}",
        encoding="utf-8",
    )
    quick = flags({"split.folds": 3, "jobs": 1})
    predict = ["predict", "base.csv", "--control", "30%", "--output", "list.parquet"]
    assert [omnibus(*command, cwd=tmp_path).returncode for command in (["train", *quick], predict)] == [0, 0]
    listed = pd.read_parquet(tmp_path / "list.parquet")
    assert listed["control"].sum() == round(0.3 * (listed["act"] + listed["control"]).sum())
    assert list(listed["arm"]) == list(np.where(listed["act"], "letter", "none"))
    with pytest.raises(InputError, match="only record of who was held back"):
        modeling.predict_to_file(BASE, tmp_path / "list.parquet")
    with_outcomes(listed["act"]).to_csv(tmp_path / "outcomes.csv", index=False)
    done = omnibus("train", "outcomes.csv", "--actions", "list.parquet", "--output", "next", *quick, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    decision = read_summary(tmp_path / "next")["decision"]
    assert decision["policy"] == "everybody" and holds(decision, 8.5)
    modeling.promote(tmp_path / "next")
    for _ in range(2):
        modeling.predict_to_file(NEW, tmp_path / "again.csv")
    assert (pd.read_csv(tmp_path / "again.csv")["act"] == (NEW["plan"] == "Basic")).mean() > 0.95


def test_a_list_s_run_says_what_it_earned_whom_it_changed_and_what_its_own_order_brings(campaign):
    listed, outcomes = campaign
    # The list goes by keenness. Here the risk that the experiment learns goes by age, and so does the effect.
    effect, chosen = np.where(BASE["age"] < 45, 0.3, 0), listed["act"] + listed["control"] == 1
    chances = 0.6 * (BASE["age"] >= 45) + 0.05 + listed["act"] * effect
    outcomes = outcomes.assign(bought=(np.random.default_rng(0).random(len(BASE)) < chances).astype(int))
    skip = {"evaluation.skip": ["uplift_curve", "effect_bands", "profit_by_share"]}
    run = train(outcomes.merge(listed), MONEY | skip | {"data.treatment": "act", "decision.capacity": 0.4})
    table = policies(run)
    on_top = listed["rank"] <= table.at["by_risk", "share"] * len(BASE)
    assert holds(table.loc["by_risk"], np.mean(on_top * (100 * effect - 8))) and "random" not in table.index
    verdict = run.summary["verdict"]
    assert "differs most clearly by age" in verdict["whom"]
    figures = re.search(r"acted on ([\d,]+) .*?\((\d+) to (\d+)\)", verdict["campaign"]).groups()
    acted, low, high = (int(own.replace(",", "")) for own in figures)
    assert acted == listed["act"].sum() and low < (listed["act"] * effect).sum() < high
    with pytest.warns(UserWarning, match=r"expected rate of ([3-9](\.\d)?|1[0-2])%"):
        run.predict(BASE[chosen & (BASE["age"] < 40)], control=0.3, top=500)


def test_outcomes_of_a_part_of_the_list_are_told_so_or_made_up_for_by_weights(campaign, tmp_path):
    listed, outcomes = campaign
    listed.to_csv(tmp_path / "list.csv", index=False)
    settings, acted = MONEY | {"data.actions": tmp_path / "list.csv"}, listed["act"]
    told = train(outcomes[::2], settings).summary["verdict"]["campaign"]
    assert f"acted on {acted.sum():,} rows. Among the {acted[::2].sum():,} whose outcome is known" in told
    sample = outcomes[(outcomes["bought"] == 1) | (outcomes.index % 4 == 0)].eval("weight = 4 - 3 * bought")
    run = train(sample, settings | {"data.weight": "weight"})
    assert not run.summary["verdict"]["alarm"] and holds(run.table("arms").iloc[1], 0.125)
