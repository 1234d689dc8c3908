"""The docs' examples run, and nothing public goes undocumented."""

import inspect
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
import typer
import yaml
from sklearn.metrics import log_loss, roc_auc_score

import modeling
from data.simulate import simulate_snapshots
from helpers.scorecard import ScorecardClassifier
from modeling import evaluation
from modeling.cli import app
from modeling.comparison import COMPARISONS
from modeling.diagnostics import BUILT_IN
from modeling.experiments.diagnostics import OF_A_LEARNER, OF_THE_RUN
from modeling.findings import CODES
from modeling.project.folder import start_project
from modeling.project.resolve import resolve_settings, setting_keys
from modeling.project.settings import Amount
from modeling.report.gallery import COMPARING_QUESTIONS, QUESTIONS
from modeling.serving.export.write import TESTED, TRANSLATED
from modeling.stats.fast_metrics import FROM_COUNTS, FROM_RANKS, FROM_ROWS
from modeling.training.specs import ENTRY_KEYS
from tests.dataset.test_text import notes_table
from tests.processes import omnibus, python
from tests.serving.test_export import MODELS
from tests.support import (
    LIGHT_MODELS,
    ROOT,
    append,
    clean_table,
    flags,
    make_project,
    only,
    quick_train,
    read_summary,
    shared_file,
)

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def follow(name, folder, quick=False):
    """Do as a page says: a block headed by a path goes into that file, and others are run. Return the output.

    `quick` runs the commands without the diagnostics.
    """
    printed = ""
    for language, code in blocks(page(name)):
        path = re.match(r"# (\w+/[\w.]+)\n", code)
        if path and path[1] == "modeling/config.py":
            append(folder / path[1], code)
        elif path:
            (folder / path[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            printed += output_of(python(code, folder))
        elif language == "sh":
            for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
                assert program == "omnibus"
                more = flags(only()) if quick and arguments[0] in ("train", "evaluate") else []
                printed += output_of(omnibus(*arguments, *more, cwd=folder))
    return printed


def output_of(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_walk_through(tmp_path):
    table = shared_file("data", "telco_churn.csv")
    start_project(tmp_path)
    shutil.copy(table, tmp_path / "data")
    printed = follow("walkthrough", tmp_path)
    reused = (
        "logistic_regression, spline_regression, random_forest, gradient_boosting, neural_network, scorecard, dummy"
    )
    assert f"Reused from the cache: {reused}." in " ".join(printed.split())
    assert printed.count("Call the top 2") == 2
    assert 0.2 < pd.read_csv(tmp_path / "to_call.csv")["act"].mean() <= 0.25


def test_the_credit_walk_through(tmp_path):
    start_project(tmp_path)
    shutil.copy(shared_file("data", "credit_default.csv"), tmp_path / "data")
    assert "100 of 100 applicants agree" in follow("walkthrough-credit", tmp_path)
    run, folder = modeling.load_run(tmp_path / "run"), tmp_path / "run" / "scorecard"
    sample = pd.read_csv(tmp_path / "data" / "sample.csv")
    test = pd.read_csv(folder / "predictions.csv").merge(sample, on="ID")

    rate = sample["default"].mean()
    weights = np.where(test["default"] == 1, 0.221 / rate, 0.779 / (1 - rate))
    earned = (1 - test["act"]) * np.where(test["default"] == 1, -40_000, 12_000)
    forgone = run.summary["models"]["scorecard"]["cost"]["money"]["value"]
    assert run.summary["decision"]["profit"] - forgone == pytest.approx(np.average(earned, weights=weights))
    loss = log_loss(test["default"], test["1_prob"], sample_weight=weights)
    assert run.leaderboard.set_index("model").at["scorecard", "log_loss"] == pytest.approx(loss)
    assert np.average(test["1_prob"], weights=weights) == pytest.approx(0.221, abs=0.015)

    declined = pd.read_csv(tmp_path / "decisions.csv").query("act == 1")
    assert len(declined) > 10 and declined["reason_3"].notna().all()
    assert not {"SEX", "AGE", "MARRIAGE"} & set(declined.filter(regex=r"^reason_\d$").to_numpy().ravel())
    assert set(run.table("fairness")["column"]) == {"SEX", "AGE", "MARRIAGE"}
    delays = run.table("points", "scorecard").query("column == 'PAY_0'")
    assert delays["points"][:-2].is_monotonic_decreasing and delays["bin"][-2:].str.startswith("code").all()


def test_the_scorecard_and_its_query(tmp_path):
    start_project(tmp_path)
    follow("scorecard", tmp_path)
    assert "matches predict" in follow("export", tmp_path, quick=True)
    parameters = set(inspect.signature(ScorecardClassifier).parameters) - {"random_state"}
    assert [name for name in parameters if f"`{name}`" not in page("scorecard")] == []
    assert [name for name in (*TESTED, *TRANSLATED) if f"`{name}`" not in page("export")] == []


def test_the_retention_walk_through(tmp_path):
    start_project(tmp_path)
    append(tmp_path / "modeling" / "config.py", LIGHT_MODELS)
    simulate_snapshots().to_csv(tmp_path / "data" / "example_panel.csv", index=False)
    assert "Stopped: fix_data" in follow("walkthrough-retention", tmp_path, quick=True)
    calls = pd.read_csv(tmp_path / "july_calls.csv").merge(pd.read_csv(tmp_path / "july.csv"), on="customer_id")
    assert 100 < calls["act"].sum() + calls["control"].sum() <= 200
    left = calls["churn"] == "yes"
    effect = pd.read_csv(tmp_path / "july_check" / "experiment.csv").iloc[0]
    assert effect["effect"] == pytest.approx(left[calls["act"] == 1].mean() - left[calls["control"] == 1].mean())
    assert effect["low"] < 0 < effect["high"]
    assert "challenger" in (tmp_path / "diagnostics" / "promoted.txt").read_text(encoding="utf-8")


def test_the_experiment_walk_through(tmp_path):
    start_project(tmp_path)
    shutil.copy(table := shared_file("data", "hillstrom.csv.gz"), tmp_path / "data")
    follow("experiments", tmp_path)
    follow("walkthrough-experiment", tmp_path)
    run, customers = modeling.load_run(tmp_path / "email_test"), pd.read_csv(table)
    # Radcliffe (2008) has these rates, and the women's e-mail's effects of 1.1 and 7.3 points.
    assert list(run.table("arms")["rate"].round(4)) == [0.1062, 0.1828, 0.1514]
    rows = run.table("predictions")
    by_womens = rows["effect: Womens E-Mail"].groupby(customers["womens"][rows["row"]].to_numpy()).mean()
    assert list(by_womens) == pytest.approx([0.011, 0.073], abs=0.012)
    assert run.table("effect_by_column")["column"][0] == "womens" and "dr_splines" in run.models
    sent = pd.read_csv(tmp_path / "emails.csv")["arm"] == "Womens E-Mail"
    assert (sent == customers["womens"]).mean() > 0.9
    for name, columns in re.findall(
        r"^\| `([\w<>/.]+)` \|.*?([^|]*) \|$", page("experiments").split("## The diag")[1], re.M
    ):
        path = run.folder / name.replace("<learner>", "blend")
        found = pd.read_csv(path) if name.endswith(".csv") else run.table(name)
        assert set(re.findall(r"`(\w+)`", columns)) <= {own.partition(":")[0] for own in found}, name


def test_the_small_table_s_example(tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(shared_file("data", "telco_churn.csv"), tmp_path / "data")
    follow("splits", tmp_path)
    (folder,) = (tmp_path / "diagnostics").glob("20*")
    run = modeling.load_run(folder)
    judged = run.table("predictions")
    assert len(judged) == 450
    assert run.leaderboard["roc_auc"][0] == pytest.approx(roc_auc_score(judged["actual"], judged["1_prob"]))
    assert (run.summary["standing"]["beats"], run.summary["trust"]["level"]) == (["dummy"], "doubted")


def test_improving_a_model(tmp_path):
    start_project(tmp_path)
    append(tmp_path / "modeling" / "config.py", LIGHT_MODELS)
    printed = follow("improving", tmp_path, quick=True)
    assert "dropped the column 'region'" in printed and "Nothing has changed since" in printed
    summaries = [read_summary(folder) for folder in sorted((tmp_path / "diagnostics").glob("20*"))]
    assert [(own["kind"], own["data"]["test_looks"]) for own in summaries] == [
        ("quick", 0),
        ("quick", 0),
        ("training", 1),
    ]


def test_the_config_recipes(tmp_path):
    start_project(tmp_path)
    follow("config", tmp_path)
    added = [
        "extra_trees",
        "lightgbm",
        "svm",
        "splines",
        "catboost",
        "smote",
        "xgboost",
        "monotone",
        "pair",
        "heuristic",
    ]
    quick = flags(only() | {"split.folds": 3})
    output_of(omnibus("train", "--models", ",".join(added), "--output", "run", *quick, cwd=tmp_path))
    summary, board = read_summary(tmp_path / "run"), pd.read_csv(tmp_path / "run" / "leaderboard.csv")
    assert sorted(board["model"]) == sorted(added)
    assert {"matthews", "mean_error", "flagged"} < set(board)
    assert summary["standing"]["metric"] == "log_loss_brier_score_mix"
    assert summary["models"]["heuristic"]["rule_in_words"] == "activity is below 3"
    assert board.set_index("model")["roc_auc"].drop("heuristic").min() > 0.65
    assert summary["data"]["derived"] == ["tickets_per_activity"]
    assert (tmp_path / "run" / "svm" / "top_rows.png").is_file()


def test_the_commands_and_the_python_interface(tmp_path):
    start_project(tmp_path)
    append(tmp_path / "modeling" / "config.py", LIGHT_MODELS)
    append(tmp_path / "config" / "settings.yaml", yaml.safe_dump(only()))
    assert "Since training" in follow("interface", tmp_path, quick=True)
    for made in ("scored.csv", "scored.parquet", "roc.png", "two_scores/report.html", "my_model/bias_variance.png"):
        assert (tmp_path / made).is_file()


def test_the_readme_leads_to_a_list_for_one_s_own_table(tmp_path):
    table, project = clean_table(1500).rename(columns={"churn": "churned"}).assign(closed_on=1), tmp_path / "churn"
    readme = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Your own table")[2]
    start, settings, commands, entries = (code for _, code in blocks(readme))

    def run(lines):
        for words in (shlex.split(line, comments=True)[1:] for line in lines):
            output_of(omnibus(*words, *flags(only()) * (words[0] == "train"), cwd=project))

    init, _, first_run = start.splitlines()
    output_of(omnibus(*init.split()[1:], cwd=tmp_path))
    append(project / "modeling" / "config.py", LIGHT_MODELS)
    for name in ("customers.csv", "new_customers.csv"):
        table.to_csv(project / name, index=False)
    run([first_run])
    (project / "config" / "settings.yaml").write_text(settings, encoding="utf-8")
    append(project / "modeling" / "config.py", entries)
    run(commands.splitlines())
    board = pd.read_csv(max((project / "diagnostics").glob("20*")) / "leaderboard.csv")
    assert "extra_trees" in set(board["model"]) and "matthews" in board
    assert 0 < pd.read_csv(project / "to_call.csv")["act"].mean() <= 0.25


def test_label_metrics_mislead_as_shown(tmp_path):
    (shown,) = [code for language, code in blocks(page("diagnostics")) if language == "text"]
    assert follow("diagnostics", tmp_path) == shown


def test_every_yaml_example_is_valid():
    examples = [code for path in PAGES for kind, code in blocks(path.read_text(encoding="utf-8")) if kind == "yaml"]
    assert examples
    for code in examples:
        assert resolve_settings(yaml.safe_load(code)) != resolve_settings()


def test_the_settings_documented_are_those_that_exist():
    keys = [key for key in setting_keys() if key.rpartition(".")[2] not in Amount.model_fields]
    sections = {key.partition(".")[0] for key in keys if "." in key}
    assert set(re.findall(r"^\| `([\w.]+)` \|", page("settings"), re.MULTILINE)) == set(keys) - sections


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("diagnostics", [item.name for item in (*BUILT_IN, *COMPARISONS)]),
        ("experiments", [item.name for item in (*OF_THE_RUN, *OF_A_LEARNER)]),
        ("checks", CODES),
        ("config", [*ENTRY_KEYS, *(function.__name__ for function in (*FROM_COUNTS, *FROM_RANKS, *FROM_ROWS))]),
    ],
)
def test_every_name_is_documented(name, names):
    assert [item for item in names if f"`{item}`" not in page(name)] == []


def test_every_diagnostic_is_counted_and_answers_a_question():
    assert f"up to {len(BUILT_IN)} diagnostics" in (ROOT / "README.md").read_text(encoding="utf-8")
    for diagnostics, questions in ((BUILT_IN, QUESTIONS), (COMPARISONS, COMPARING_QUESTIONS)):
        assert {item.name for item in diagnostics} == {name for names in questions.values() for name in names}


def test_every_option_and_function_is_documented():
    commands = typer.main.get_command(app).commands.values()
    options = {flag for command in commands for option in command.params for flag in option.opts if flag[0] == "-"}
    members = [name for name in vars(modeling.Result) if not name.startswith("_")]
    exported = [getattr(module, name) for module in (modeling, evaluation) for name in module.__all__]
    signatures = [
        f"{function.__name__}({', '.join(inspect.signature(function).parameters)})".replace("self, ", "")
        for function in (*exported, *(getattr(modeling.Result, name) for name in members))
        if inspect.isfunction(function)
    ]
    text = page("interface").replace("*, ", "")
    whole_names = [rf"`{re.escape(name)}[`( ]" for name in (*options, *members, *signatures)]
    assert [name for name in whole_names if not re.search(name, text)] == []


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_has_the_documented_columns_and_keys(full_run, tmp_path):
    with_text = quick_train(make_project(tmp_path, MODELS), notes_table(), keep=["words", "points"])
    new = clean_table(seed=1)
    actions, settings = full_run.predict(new, control=0.3), only("fairness", **{"data.protected": "plan"})
    later = modeling.evaluate_run(full_run.folder, new, actions=actions, settings=settings)
    tables, summary = page("run-folder").split("## The cache")[0].split("## summary.json")
    rows = re.findall(r"^\| `(\S+\.csv)` \| (.*) \|$", tables, re.MULTILINE)
    assert len(rows) > 10
    for path, columns in rows:
        name = path.replace("<model>", "logistic")
        table = pd.read_csv(
            next(run.folder / name for run in (full_run, later, with_text) if (run.folder / name).exists())
        )
        without_asides = re.sub(r"\(.*?\)|, and `weight` where there are weights", "", columns)
        assert set(re.findall(r"`(\w+)`", without_asides)) <= set(table), path
    keys = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", summary, re.MULTILINE)))
    assert sorted(keys) == sorted(full_run.summary)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for link in re.findall(r"\]\(([^)]+)\)", path.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        assert target.is_file(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], link
