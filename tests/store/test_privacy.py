"""Pages, figures and the files that scoring needs name no person and hold no real row."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.dataset.test_default_split import full_name, people_table
from tests.support import clean_table, make_project, quick_train

PER_ROW_TABLES = ("predictions.csv", "out_of_fold.csv", "worst_rows.csv")
SHOWING_LEVELS = ["effects", "segments", "fairness", "coefficients", "importance"]


def files_with(folder, texts):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name not in PER_ROW_TABLES]
    return [path.name for path in files if any(text.encode() in path.read_bytes() for text in texts)]


@pytest.mark.parametrize("settings", [{}, {"split.group": False}, {"split.group": False, "data.keep": "customer"}])
def test_no_customer_is_named(project, settings):
    table = people_table("customer", full_name, people=60)
    result = quick_train(project, table, settings, SHOWING_LEVELS, target="y")
    assert result.summary["status"] == "complete"
    assert files_with(result.folder, table["customer"].unique()) == []


def test_staff_are_learnt_from_under_pseudonyms(project):
    table = clean_table(2000).assign(agent=[full_name(row % 8) for row in range(2000)])
    table.loc[(table["agent"] == full_name(3)) & (table["value"] < 200), "churn"] = "yes"
    result = quick_train(project, table, keep=SHOWING_LEVELS)
    assert files_with(result.folder, table["agent"].unique()) == []
    names = [full_name(3), full_name(3).upper(), full_name(4)]
    same, shouted, other = (result.predict_one({**table.iloc[0], "agent": name})["1_prob"] for name in names)
    assert same == shouted > 2 * other

    shown = quick_train(project, table, {"data.keep": "agent"}, ["effects"], models=["logistic"])
    assert full_name(3) in set(shown.table("effects")["level"])


def test_no_rate_of_a_handful_of_rows_is_shown(project):
    table = clean_table().assign(faith=["Rare creed"] * 15 + ["A", "B", "C"] * 395, children=[9] * 15 + [0, 1, 2] * 395)
    table.loc[:14, "churn"] = "yes"
    settings = {"data.protected": "faith", "data.keep": "faith"}
    result = quick_train(project, table, settings, SHOWING_LEVELS, models=["logistic"])
    for name in ("effects", "segments", "fairness"):
        assert result.table(name)["rows"].min() >= 10
    assert all("Rare creed" not in page.read_text(encoding="utf-8") for page in result.folder.rglob("*.html"))


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    table = clean_table(1500).assign(tier=lambda rows: np.where(rows["plan"] == "Pro", "Gold", "Plain"))
    result = quick_train(make_project(tmp_path_factory.mktemp("made_up")), table, models=["logistic"])
    return table, result


@pytest.mark.parametrize(("file", "key"), [("background.json", "values"), ("probes.json", "rows")])
def test_the_rows_that_scoring_needs_are_made_up(made_up, file, key):
    table, result = made_up
    rows = pd.DataFrame(json.loads((result.folder / "inputs" / file).read_text(encoding="utf-8"))[key])
    assert len(rows) >= 100
    assert rows.merge(table, on=["usage", "calls"]).empty
    assert rows["usage"].isin(table["usage"]).mean() < 0.1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_reasons_against_made_up_rows_are_those_against_real_ones(made_up):
    table, result = made_up
    columns, rows = ["usage", "calls"], table[:4]
    effects = result.explain(rows)
    assert effects["base"].iloc[0] == pytest.approx(result.predict(table)["1_prob"].mean(), abs=0.01)
    # The slow way: every row of the table as the background, in orders drawn at random.
    rng, names = np.random.default_rng(0), [*columns, "value", "plan", "tier"]
    for position, row in rows.iterrows():
        places = rng.random((len(table), len(names)))
        for at, name in enumerate(columns):
            before = table.assign(
                **{n: table[n].mask(places[:, k] < places[:, at], row[n]) for k, n in enumerate(names)}
            )
            scores = result.predict(pd.concat([before.assign(**{name: row[name]}), before]), accept="drift")["1_prob"]
            slow = scores[: len(table)].mean() - scores[len(table) :].mean()
            assert effects.at[position, name] == pytest.approx(slow, abs=0.02)
