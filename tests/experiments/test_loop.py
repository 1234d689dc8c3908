"""A list from `predict --control`, with its outcomes, trains the next experiment."""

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


@pytest.mark.parametrize("way", ["joined", "as two files"])
def test_a_list_trains_an_experiment_that_speaks_for_rows_like_those_drawn(campaign, way, tmp_path):
    listed, outcomes = campaign
    if way == "joined":
        run = train(outcomes.merge(listed), MONEY | {"data.treatment": "act", "data.control": 0})
    else:
        listed[::-1].to_csv(tmp_path / "list.csv", index=False)
        run = train(outcomes, MONEY | {"data.actions": tmp_path / "list.csv"})
    assert run.summary["data"]["features"] == ["keen", "age", "plan"] and not run.summary["checks"]
    assert list(run.table("arms")["rows"]) == list(listed[["control", "act"]].sum())
    assert holds(run.table("arms").iloc[1], 0.125)
    assert "only for rows like those that were drawn, who make up 40%" in run.verdict
    with pytest.warns(UserWarning, match="get no effect, and are not marked"):
        scored = run.predict(NEW)
    assert (scored["effect"].notna() == WOULD_BE_DRAWN).mean() > 0.98 and not scored["act"][
        scored["effect"].isna()
    ].any()
    assert (scored["act"] == (WOULD_BE_DRAWN & (NEW["plan"] == "Basic"))).mean() > 0.95
    assert policies(run)["share"].iloc[0] == pytest.approx(scored["act"].mean(), abs=0.03)
    assert holds(policies(run).iloc[0], np.mean(scored["act"] * (100 * by_plan(NEW) - 8)))


def test_the_drawn_rows_alone_still_show_whom_it_speaks_for(campaign):
    listed, outcomes = campaign
    run = train(outcomes.merge(listed).query("act + control == 1"), {"data.treatment": "control", "data.control": 1})
    spoken_for = run.predict(NEW)["effect"].notna()
    assert spoken_for[WOULD_BE_DRAWN].all() and spoken_for[NEW["keen"] < -0.5].mean() < 0.02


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
