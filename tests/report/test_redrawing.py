"""Figures and pages are made from a run's tables and facts alone."""

import shutil

import pytest

import modeling
from modeling.comparison import COMPARISONS
from modeling.diagnostics import BUILT_IN
from modeling.report.figures import make_png
from modeling.report.pages import make_pages
from modeling.store.results import read_results


@pytest.fixture
def without_models(full_run, tmp_path):
    left_out = shutil.ignore_patterns("*.joblib", "*.html", "inputs", "predictions.csv", "out_of_fold.csv")
    return shutil.copytree(full_run.folder, tmp_path / full_run.folder.name, ignore=left_out)


@pytest.mark.parametrize(("folder", "diagnostics"), [("logistic", BUILT_IN), ("comparison", COMPARISONS)])
def test_each_figure_is_drawn_again_to_the_pixel(without_models, folder, diagnostics):
    stored = read_results(without_models / folder)
    drawn = [item for item in diagnostics if stored[item.name].status == "done"]
    assert {item.name for item in diagnostics if item not in drawn} <= {"fairness", "words", "points"}
    for item in drawn:
        png = make_png(item, stored[item.name].table, stored[item.name].facts)
        assert png == (without_models / folder / f"{item.name}.png").read_bytes(), item.name


def test_the_report_is_made_again_to_the_byte(full_run, without_models):
    loaded = modeling.load_run(without_models)
    make_pages(without_models, loaded.summary)
    for page in ("report.html", "comparison/report.html"):
        assert (without_models / page).read_bytes() == (full_run.folder / page).read_bytes()
    assert "Churners reached" in (without_models / "logistic" / "report.html").read_text(encoding="utf-8")
    assert loaded.figure("roc").axes[0].get_xlabel() == full_run.figure("roc").axes[0].get_xlabel() != ""
