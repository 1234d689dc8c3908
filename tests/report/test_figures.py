"""What figures say, and how they are stored."""

import io
import os
import warnings

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import maximum_filter, minimum_filter

import modeling
from modeling.comparison.pairs import pairs_to_show, who_wins
from modeling.diagnostics.common.definition import Diagnostic, Facts
from modeling.diagnostics.common.drawing import distinct_labels
from modeling.report import gallery
from modeling.report.figures import make_figure, make_png, palette_png
from modeling.report.fonts import characters_without_font
from tests.support import only, scored


def draw_lines(table, facts, ax):
    for number, name in enumerate(table["name"]):
        ax.plot(np.sin(np.arange(40) / 5 + number), label=name)
    ax.axvspan(20, 40, color="#f2f3f4", zorder=0)


LINES = Diagnostic("lines", "Lines", "", None, draw_lines)


def test_a_palette_keeps_flat_areas_exact_and_edges_close():
    canvas = make_figure(LINES, pd.DataFrame({"name": list("abcdefgh")}), Facts()).canvas
    canvas.draw()
    drawn = np.asarray(canvas.buffer_rgba())
    stored = np.asarray(Image.open(io.BytesIO(palette_png(drawn, 160))).convert("RGBA"))
    error = np.abs(stored.astype(int) - drawn).max(axis=2)
    packed = drawn.view(np.uint32)[..., 0]
    flat = maximum_filter(packed, 5) == minimum_filter(packed, 5)
    assert flat.mean() > 0.5
    assert not error[flat].any()
    assert (error > 24).mean() < 0.001


def test_a_figure_keeps_nothing_of_the_one_before():
    first, other = pd.DataFrame({"name": ["a"]}), pd.DataFrame({"name": ["b", "c"]})
    before, between, after = (make_png(LINES, table, Facts()) for table in (first, other, first))
    assert before == after != between


def test_names_in_other_scripts_get_a_font_or_a_note():
    assert characters_without_font("é\U00030001") == "\U00030001"
    if characters_without_font("解約"):
        (pytest.fail if os.environ.get("OMNIBUS_REQUIRE_ALL") else pytest.skip)("no installed font has Japanese")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        make_png(LINES, pd.DataFrame({"name": ["解約"]}), Facts())


def test_long_names_that_differ_in_the_middle_get_distinct_labels():
    names = [f"gradient_boosting_{depth}_tuned_on_last_year" for depth in ("deep", "deeper", "shallow")]
    labels = distinct_labels([*names, "dummy"], 20)
    assert len(set(labels.values())) == 4
    assert "shallow" in labels[names[2]]
    assert max(map(len, labels.values())) <= 20


def test_a_pair_test_names_only_a_clear_winner_and_says_what_it_leaves_out():
    table = pd.DataFrame({"model_a": "a", "model_b": list("bcd"), "p_holm": [0.01, 0.01, 0.5]})
    ahead = pd.Series([True, False, True])
    assert who_wins(table, ahead, "AUC") == "In AUC, a clearly beats b and clearly loses to c"
    assert who_wins(table[2:], ahead[2:], "AUC") == "In AUC, a cannot be told from d"
    shown, note = pairs_to_show(pd.DataFrame({"model_a": ["a"] * 7 + ["b"] * 21}))
    assert len(shown) == 7
    assert "all 28" in note


def test_a_small_capacity_and_skewed_scores_can_be_read(project):
    actual, truth = scored(4000)
    settings = only("gains", "distribution") | {"decision.capacity": 0.004}
    result = modeling.evaluate(actual, truth**8, settings=settings, project=project)
    gains = result.table("gains").set_index("share")["gain"]
    assert gains[0.004] == pytest.approx(actual[np.argsort(-truth)[:16]].sum() / actual.sum())
    rows = result.table("distribution")["rows"]
    assert rows.sum() == 4000
    assert rows.max() < 200


def test_a_figure_that_would_make_the_report_too_large_is_not_embedded(tmp_path):
    for name, size in (("huge", gallery.MOST_EMBEDDED_BYTES), ("small", 100)):
        (tmp_path / f"{name}.png").write_bytes(bytes(size))
    shown = [gallery.Picture(name, "", "", "", f"{name}.png", name) for name in ("huge", "small")]
    assert [picture.source[:5] for picture in gallery.Embedder().embed(shown, tmp_path)] == ["", "data:"]
