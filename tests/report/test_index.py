"""The list of a project's runs."""

# ruff: noqa: F811

import shutil

from modeling import promote
from tests.browser import browser, visit  # noqa: F401
from tests.monitoring.support import batch, check
from tests.support import PAYOFF, clean_table, quick_train


def test_runs_are_grouped_by_split_and_told_apart(visit, project):
    for settings, models in (
        ({"seed": 1}, ["logistic"]),
        ({}, ["logistic"]),
        ({"decision.capacity": 0.2}, ["logistic"]),
        ({"decision.capacity": 0.2}, ["logistic", "dummy"]),
    ):
        run = quick_train(project, settings=settings, models=models)
    page = visit(run.folder.parent / "index.html")
    same_split, other_seed = page.locator("section").all()
    changes = [text.partition(": ")[2] for text in same_split.locator(".changed").all_inner_texts()]
    assert changes == ["added the model dummy.", "decision.capacity: none → 0.2."]
    assert f"ROC AUC {run.leaderboard['roc_auc'][0]:.3f}" in same_split.locator(".score").first.inner_text()
    assert "seed: 1" in other_seed.inner_text() and page.inner_text("h1") == "No run is promoted yet."


def test_it_opens_with_the_promoted_run_wherever_that_is_and_lists_its_checks(visit, project):
    index = project / "diagnostics" / "index.html"
    live = quick_train(
        project, clean_table(4000), {"decision.payoff": PAYOFF}, models=["logistic"], output=project / "in use"
    )
    promote(live.folder, project=project)
    later = check(live, batch(level=0.9), project=project)
    page = visit(index)
    assert page.inner_text("h1") == "in use is in use." and page.inner_text(".lede").endswith("says: recalibrate.")
    assert "Recalibrate the model." in page.inner_text(".promoted .checks")
    targets = page.evaluate("[...document.querySelectorAll('.promoted a')].map(link => link.href)")
    assert targets == [(run.folder / "report.html").as_uri() for run in (live, later)]
    shutil.rmtree(live.folder)
    quick_train(project, models=["logistic"])
    assert visit(index).inner_text("h1").startswith("The promoted run is gone.")


def test_a_run_that_is_written_elsewhere_in_the_project_is_listed_and_links_back(visit, project, tmp_path_factory):
    run = quick_train(project, models=["logistic"], output=project / "trials" / "first one")
    quick_train(project, models=["logistic"], output=tmp_path_factory.mktemp("far") / "outside")
    page = visit(project / "diagnostics" / "index.html")
    assert page.locator(".runs h3").all_inner_texts() == ["trials/first one"]
    assert page.evaluate("document.querySelector('.runs h3 a').href") == (run.folder / "report.html").as_uri()
    back = visit(run.folder / "report.html").get_by_text("All runs")
    assert back.is_visible() and back.evaluate("link => link.href") == page.url


def test_runs_of_one_name_keep_their_own_checks(visit, project):
    runs = [quick_train(project, clean_table(seed=seed), output=project / str(seed) / "run") for seed in (2, 3)]
    for run in runs:
        check(run, batch(500), project=project)
    page = visit(project / "diagnostics" / "index.html")
    assert page.locator(".runs h3").all_inner_texts() == ["3/run", "2/run"]
    assert [own.locator("li").count() for own in page.locator(".checks").all()] == [1, 1]
