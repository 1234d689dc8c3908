import math
import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import modeling
from modeling import InputError
from modeling.serving import shapley
from modeling.serving.background import Background
from modeling.serving.shapley import Walks, shapley_values
from tests.processes import omnibus
from tests.support import PAYOFF, ROOT, clean_table, make_project, quick_train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OWN_MODELS = """
from sklearn.compose import make_column_transformer
MODEL_TRAINING_DICT["boosting"] = {"model": HistGradientBoostingClassifier(max_iter=10), "preprocessing": None}
MODEL_TRAINING_DICT["own"] = {
    "model": LogisticRegression(), "preprocessing": make_column_transformer(("passthrough", ["usage"]))
}
"""


def customers(rows=500, seed=0):
    table = clean_table(rows, seed)
    table.loc[::7, "calls"], table.loc[::11, "plan"] = np.nan, None
    days = pd.to_timedelta(np.random.default_rng(seed).integers(0, 900, rows), unit="D")
    joined = (pd.Timestamp("2020-01-01") + days).strftime("%Y-%m-%d")
    return table.assign(joined=joined, discount=np.resize(["7%", "12.5%", "30%"], rows))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("reasons"), OWN_MODELS)
    return quick_train(project, customers(), {"decision.payoff": PAYOFF})


def tangled(table):
    cells = table.to_numpy()
    return expit(
        cells @ np.linspace(1, -0.7, cells.shape[1]) + cells[:, 0] * cells[:, 1] - (cells[:, 2] > cells[:, -1])
    )


def by_enumeration(row, background):
    def worth(columns):
        return tangled(background.values.assign(**row[list(columns)])) @ background.shares

    names = list(row.index)
    worths = {frozenset(some): worth(some) for size in range(len(names) + 1) for some in combinations(names, size)}
    return [
        sum(
            (worths[some | {name}] - without) / (len(names) * math.comb(len(names) - 1, len(some)))
            for some, without in worths.items()
            if name not in some
        )
        for name in names
    ]


@pytest.mark.parametrize(("columns", "error"), [(3, 1e-12), (4, 1e-12), (7, 0.015)])
def test_values_are_shapleys(columns, error, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(105, columns)).round(), columns=list("abcdefg"[:columns]))
    background, rows = Background(table[:100], rng.dirichlet(np.full(100, 20))), table[99:]
    values, base = shapley_values(tangled, rows, background, Walks.of(background))
    assert values == approx(np.array([by_enumeration(row, background) for _, row in rows.iterrows()]), abs=error)
    assert values.sum(axis=1) + base == approx(tangled(rows), abs=1e-12)
    monkeypatch.setattr(shapley, "CELLS_PER_BATCH", 2000)
    assert shapley_values(tangled, rows, background, Walks.of(background))[0] == approx(values, abs=1e-12)


@pytest.mark.parametrize("model", ["logistic", "boosting", "own", "heuristic", "dummy"])
def test_effects_add_up_and_are_the_same_in_any_file(run, model, tmp_path):
    table = customers(12, seed=1).set_axis(range(100, 112))
    table.loc[103, "plan"] = "Never seen"
    effects = run.explain(table, model=model)
    assert list(effects) == ["usage", "calls", "value", "plan", "joined", "discount", "base"]
    pd.testing.assert_series_equal(effects.sum(axis=1), run.predict(table, model=model)["1_prob"], check_names=False)
    table.loc[[107, 103], table.columns[::-1]].to_csv(tmp_path / "two.csv", index=False)
    again = modeling.load_run(run.folder).explain(tmp_path / "two.csv", model=model)
    assert again.to_numpy() == approx(effects.loc[[107, 103]].to_numpy(), abs=1e-12)


def test_a_column_that_the_model_ignores_is_no_reason(run):
    scored = run.predict(customers(30, seed=1), model="own", reasons=2).query("act == 1")
    assert set(scored["reason_1"].dropna()) == {"usage"}
    assert scored[["reason_2", "reason_2_value", "reason_2_effect"]].isna().all(axis=None)


def test_reasons_are_the_leading_effects_in_the_users_own_values(run):
    table = customers(30, seed=1)
    scored, effects = run.predict(table, model="logistic", reasons=99), run.explain(table, model="logistic")
    assert 0 < scored["act"].sum() < 30
    assert list(scored["reason_1"].notna()) == list(scored["act"] == 1)
    assert "reason_7" not in scored
    for index, row in scored.query("act == 1").iterrows():
        ranked = effects.drop(columns="base").loc[index].sort_values(ascending=False)
        for number, (name, effect) in enumerate(ranked.items(), start=1):
            typed = "(missing)" if pd.isna(table[name][index]) else str(table[name][index]).removesuffix(".0")
            found = row[[f"reason_{number}", f"reason_{number}_value", f"reason_{number}_effect"]]
            assert list(found) == [name, typed, approx(effect)] if effect > 0 else found.isna().all()
    assert run.predict(table, top=0, reasons=1)["reason_1"].isna().all()


def test_the_command_writes_reasons_and_may_replace_them(run, tmp_path):
    customers(20, seed=1).to_csv(tmp_path / "new.csv", index=False)
    output = tmp_path / "out.parquet"
    modeling.predict_to_file(tmp_path / "new.csv", output, run=run.folder, reasons=1)
    done = omnibus("predict", "new.csv", "--run", run.folder, "--reasons", 2, "--output", output, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    scored = pd.read_parquet(output)
    assert f"Finding reasons: {scored['act'].sum()} to do" in done.stdout
    second_largest = np.sort(run.explain(tmp_path / "new.csv").drop(columns="base"), axis=1)[:, -2]
    assert list(scored["reason_2_effect"].notna()) == list((scored["act"] == 1) & (second_largest > 0))


@pytest.mark.parametrize("count", [0, -1, 1.5, True, "3"])
def test_a_number_of_reasons_that_is_none(run, count):
    with pytest.raises(InputError, match="whole number"):
        run.predict(customers(5), reasons=count)


def test_a_run_without_a_background_says_so(run, tmp_path):
    with pytest.raises(InputError, match=r"need background rows.*earlier version.*train again"):
        modeling.load_run(ROOT / "tests" / "fixtures" / "format_1").explain(customers(5))
    folder = shutil.copytree(run.folder, tmp_path / "run")
    (folder / "inputs" / "background.json").write_text("{", encoding="utf-8")
    with pytest.raises(InputError, match="cannot be read"):
        modeling.load_run(folder).predict(customers(5), reasons=1)
    assert len(modeling.load_run(folder).predict(customers(5))) == 5
