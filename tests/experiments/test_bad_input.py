"""Tables that are no fair test, and commands that do not apply."""

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling.errors import CheckFailed, InputError
from tests.experiments.support import MONEY, customers, experiment, train
from tests.support import codes, message, quick_train, shared_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = experiment()


def with_arm(label, rows):
    return TABLE.assign(offer=TABLE["offer"].mask(TABLE.index < rows, label))


@pytest.mark.parametrize(
    ("table", "settings", "cause"),
    [
        (with_arm("lettre", 7), {}, "at least 50 rows.*'lettre' has 7"),
        (with_arm(None, 3), {}, "'offer' is blank in 3 rows, first at row 1"),
        (TABLE.query("offer == 'letter'"), {}, "1 value.*needs a control"),
        (TABLE, {"data.control": "nothing"}, "No row has 'nothing'"),
        (TABLE, {"data.control": None}, "Set data.control.*'letter', 'none'"),
        (TABLE, {"data.treatment": None}, "has control but no treatment"),
        (TABLE, {"data.treatment": "ofer"}, "Did you mean 'offer'"),
        (TABLE, {"data.treatment": "age"}, "has 50 values"),
        (TABLE, {"data.treatment": "bought"}, "cannot also be.*the treatment"),
        (TABLE, {"decision.action_cost": 1}, "no outcome_value"),
        (TABLE, {"decision.outcome_value": 0}, "below 0 if it is unwanted"),
        (TABLE, MONEY | {"decision.action_cost": -1}, "number from 0 up"),
        (TABLE, MONEY | {"decision.action_cost": {"leter": 1}}, "no cost for the arm 'letter'"),
        (TABLE, MONEY | {"decision.action_cost": {"letter": 1, "nome": 2}}, "'nome', which is no arm.*mean 'none'"),
        (TABLE, {"decision.outcome_value": {"column": "plan"}}, "outcome_value multiplies by 'plan'"),
        (TABLE, {"decision.min_recall": 0.5}, "do not apply to an experiment"),
        (
            with_arm("call", 400).assign(week=TABLE.index // 200),
            {"split.time": "week"},
            "'call' has only 0 of the test",
        ),
    ],
)
def test_bad_input_gets_its_cause_and_no_folder(table, settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(table, settings, output=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_arms_that_a_column_chose_put_the_run_in_doubt():
    chosen = np.random.default_rng(3).random(len(TABLE)) < np.where(TABLE["keen"] > 0, 0.7, 0.3)
    run = train(TABLE.assign(offer=np.where(chosen, "letter", "none")), MONEY)
    assert "differ in 'keen'" in message(run, "imbalance") and "not drawn at random" in run.verdict
    assert run.summary["trust"]["level"] == "doubted" and "£" not in run.verdict
    with pytest.raises(CheckFailed, match="--accept imbalance:keen"):
        run.predict(customers(50))
    assert len(run.predict(customers(50), accept="imbalance:keen")) == 50


def test_arms_that_only_the_columns_together_give_away():
    chosen = (TABLE["keen"] > 0) == (TABLE["plan"] == "Pro")
    chosen ^= np.random.default_rng(3).random(len(TABLE)) < 0.2
    assert "columns together" in message(train(TABLE.assign(offer=np.where(chosen, "letter", "none"))), "imbalance")


def test_a_column_measured_after_the_treatment_is_named():
    table = TABLE.assign(opened=(TABLE["offer"] == "letter") & (np.random.default_rng(3).random(len(TABLE)) < 0.1))
    assert "'opened'" in message(run := train(table), "imbalance") and "opened was measured after" in run.verdict
    assert not codes(train(table, {"data.drop": "opened"}))


def test_outcomes_that_one_arm_loses_more_often():
    lost = (TABLE["offer"] == "none") & (TABLE.index % 5 == 0)
    assert "Outcomes are missing for" in message(train(TABLE.assign(bought=TABLE["bought"].mask(lost))), "imbalance")


def test_shares_that_changed_over_time():
    table = pd.concat([TABLE, experiment(seed=1, shares=[0.2, 0.8])], ignore_index=True)
    run = train(table.assign(week=table.index // 400), {"split.time": "week"})
    assert "shares changed over time" in message(run, "imbalance")


def test_a_value_above_zero_for_churn_is_doubted():
    table = TABLE.rename(columns={"bought": "churned"})
    assert "wrong way round" in train(table, MONEY, target="churned").verdict
    assert train(table, MONEY | {"checks.accept": "payoff_sign"}, target="churned").summary["trust"]["level"] == "sound"


def test_an_arm_with_few_outcomes_is_told():
    run = train(experiment(rows=1000, shares=[0.06, 0.94]), {"split.test": "holdout"})
    assert "The arm 'none' has only" in message(run, "few_positives")


def test_an_ordinary_run_points_to_the_settings(project):
    def found(table, target="bought"):
        return message(quick_train(project, table, target=target, models=["logistic"], quick=True), "random_arm")

    assert "data.treatment: offer and data.control to its value for nothing, such as none" in found(TABLE)
    assert not found(TABLE.assign(offer=np.where(TABLE["keen"] > 0, "letter", "none")))
    assert not found(TABLE.drop(columns="offer"))
    assert "data.treatment: segment" in found(shared_file("data", "hillstrom.csv.gz"), "visit")


def test_commands_that_do_not_apply_say_so(tmp_path):
    run = train(TABLE, {"decision.payoff.true_positive": 5})
    assert "decision.payoff is not used" in " ".join(run.summary["notes"])
    for command in (
        lambda: modeling.export(tmp_path / "query.sql"),
        lambda: modeling.evaluate_run(run.folder, TABLE),
        lambda: modeling.compare(run.folder, run.folder),
        lambda: run.predict(TABLE, reasons=2),
        lambda: run.explain(TABLE),
        lambda: train(TABLE, quick=True),
        lambda: modeling.evaluate_table(TABLE, "bought", ["keen"], settings={"data.treatment": "offer"}),
    ):
        with pytest.raises(InputError, match=r"does not apply to .*experiment"):
            command()
    with pytest.raises(InputError, match="train again"):
        run.predict(TABLE, settings=MONEY)
