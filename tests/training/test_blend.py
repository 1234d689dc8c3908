"""The blend: its weights, its honest score, and how it fares with other entries, splits and scorers."""

import re
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.naive_bayes import GaussianNB

from modeling import InputError
from modeling.project.folder import start_project
from modeling.report.recipe import recipe_of
from modeling.training import logit_sum as combined
from modeling.training.logit_sum import fit_logit_sum
from modeling.training.model_choice import choose_models
from tests.support import append, clean_table, fold_fits, load, logistic, quick_train, slow_importance

MEMBERS = {"linear": {"model": LogisticRegression(C=0.01)}, "bayes__": {"model": GaussianNB()}}
MODELS = MEMBERS | {"blend": {"blend_of": "all"}, "dummy": {"model": DummyClassifier()}}


def scores_of(result, table, names=MEMBERS):
    return {name: result.table(table, model=name)["1_prob"].to_numpy() for name in names}


def noisy_members(rows=3000):
    rng = np.random.default_rng(0)
    truth = rng.normal(-1, 1.5, rows)
    actual = (rng.random(rows) < expit(truth)).astype(int)
    return actual, {name: expit(truth + rng.normal(0, noise, rows)) for name, noise in (("a", 0.5), ("b", 1))}


def test_without_shrinkage_the_weights_are_logistic_regression_s(monkeypatch):
    monkeypatch.setattr(combined, "SHRINKAGE", 0)
    actual, scores = noisy_members()
    weights = np.random.default_rng(1).uniform(0.2, 3, len(actual))
    found = fit_logit_sum(scores, actual, weights, 1e-12)
    peer = logistic(C=1e12, tol=1e-10).fit(logit(pd.DataFrame(scores)), actual, sample_weight=weights)
    np.testing.assert_allclose(
        [found.intercept, *found.weights.values()], [*peer.intercept_, *peer.coef_[0]], atol=1e-4
    )


def test_weights_are_never_negative_and_few_rows_keep_them_near_equal():
    actual, scores = noisy_members()
    assert fit_logit_sum(scores | {"inverted": 1 - scores["a"]}, actual, None, 1e-6).weights["inverted"] == 0
    few, many = (fit_logit_sum({k: v[:n] for k, v in scores.items()}, actual[:n], None, 1e-6) for n in (30, 3000))
    assert abs(few.weights["a"] - few.weights["b"]) < 0.15 < many.weights["a"] - many.weights["b"]


def test_the_appendix_gives_each_members_own_parameters(project):
    models = MODELS | {"linear": {"model": LogisticRegression(tol=0.01), "average_of": 2}}
    result = quick_train(project, models=models)
    linear, bayes = recipe_of(joblib.load(result.folder / "blend" / "model.joblib"))["members"]
    first, second = linear["members"]
    assert (first["kind"], first["parameters"]["tol"], bayes["kind"]) == ("LogisticRegression", "0.01", "GaussianNB")
    assert second["is_like_the_first"] and list(second["parameters"]) == ["random_state"]
    page = quick_train(project, models={"linear": models["linear"]}).folder / "report.html"
    assert re.search(r"LogisticRegression.*tol\W+0\.01", re.sub("<.*?>", " ", page.read_text("utf-8")), re.DOTALL)


def test_the_blend_is_a_model_like_any_other(project):
    result = quick_train(project, models=MODELS, keep=["importance", "bias_variance"])
    facts, dataset = result.summary["models"]["blend"], load(clean_table(), split__folds=3)
    formula = facts["blend"]
    terms = [formula["weights"][name] * logit(own) for name, own in scores_of(result, "predictions").items()]
    found = scores_of(result, "predictions", ["blend"])["blend"]
    np.testing.assert_allclose(found, expit(formula["intercept"] + sum(terms)), atol=1e-3)
    np.testing.assert_allclose(result.predict(clean_table(), model="blend")["1_prob"][dataset.test.position], found)
    assert f"linear ({formula['weights']['linear']:.2f})" in (result.folder / "report.html").read_text(encoding="utf-8")
    assert facts["diagnostics"]["bias_variance"] == "done"
    assert result.table("cv_results", model="blend")["mean_score"][0] == pytest.approx(facts["cv_score"])

    members = {name: fold_fits(joblib.load(result.folder / name / "model.joblib"), dataset) for name in MEMBERS}
    scores = pd.DataFrame(scores_of(result, "out_of_fold"))

    def blend_in_fold(number):
        fitted_on = dataset.folds[number].fit
        weights = fit_logit_sum(dict(scores.iloc[fitted_on]), dataset.train.actual[fitted_on], None, formula["floor"])
        return lambda rows: weights({name: own[number][0].predict_proba(rows)[:, 1] for name, own in members.items()})

    fits = [(blend_in_fold(number), rows) for number, (_, rows) in enumerate(members["linear"])]
    for row in result.table("importance", model="blend").itertuples():
        assert row.importance == pytest.approx(slow_importance(fits, row.column, repeats=5), abs=1e-7)


@pytest.mark.parametrize("split", [{}, {"split.time": "day"}, {"split.group": "home", "data.weight": "value"}])
def test_no_fold_is_scored_by_weights_that_saw_it(project, split):
    table = clean_table().assign(day=np.arange(1200) // 10, home=np.arange(1200) % 300)
    result = quick_train(project, table, split, models=MODELS, folds=5)
    dataset = load(table, **{key.replace(".", "__"): value for key, value in split.items()})
    train, folds = dataset.train, dataset.folds
    scored = np.sort(np.concatenate([fold.held_out for fold in folds]))
    scores = pd.DataFrame(scores_of(result, "out_of_fold", [*MEMBERS, "blend"]), index=scored)
    weights = np.ones(len(train)) if train.weights is None else train.weights
    floor, losses = result.summary["models"]["blend"]["blend"]["floor"], []
    for fold in folds:
        seen, held_out = np.intersect1d(fold.fit, scored), scores.loc[fold.held_out]
        formula = fit_logit_sum(dict(scores.loc[seen, list(MEMBERS)]), train.actual[seen], weights[seen], floor)
        np.testing.assert_allclose(held_out["blend"], formula(dict(held_out)), atol=1e-5)
        losses.append(log_loss(train.actual[fold.held_out], held_out["blend"], sample_weight=weights[fold.held_out]))
    assert result.summary["models"]["blend"]["cv_score"] == pytest.approx(-np.mean(losses))


@pytest.mark.parametrize("scorer", ["'roc_auc'", "lambda m, X, y: metrics.roc_auc_score(y, m.predict_proba(X)[:, 1])"])
def test_any_scorer_scores_the_blend(project, scorer):
    append(project / "modeling" / "config.py", f"CV_SCORER = {scorer}")
    result, dataset = quick_train(project, models=MODELS, keep=["importance"], folds=5), load(clean_table())
    scores = scores_of(result, "out_of_fold", ["blend"])["blend"]
    by_fold = [roc_auc_score(dataset.train.actual[fold.held_out], scores[fold.held_out]) for fold in dataset.folds]
    assert result.summary["models"]["blend"]["cv_score"] == pytest.approx(np.mean(by_fold))
    assert result.table("importance", model="blend")["column"][0] == "usage"


def test_a_failed_member_is_left_out_in_nested_folds_too(project):
    models = MODELS | {"broken": {"model": LogisticRegression(C=-1)}}
    result = quick_train(project, clean_table(400), {"split.test": "cross_validation"}, models=models)
    assert result.summary["models"]["broken"]["status"] == "failed"
    assert list(result.summary["models"]["blend"]["blend"]["weights"]) == list(MEMBERS)
    assert len(result.table("predictions", model="blend")) == 400


def test_a_blend_follows_the_choice_of_models():
    models = MODELS | {"third": {"model": GaussianNB()}}

    def blended(models, names=None):
        chosen, _ = choose_models(models, names)
        assert set(chosen.get("blend", {}).get("blend_of", ())) <= set(chosen)
        return chosen.get("blend", {}).get("blend_of")

    assert blended(models) == blended(models, ["blend"]) == ["linear", "bayes__", "third"]
    assert blended(models, ["blend", "third", "linear"]) == ["linear", "third"]
    assert blended(models, ["third", "linear"]) is None
    alone = {name: entry for name, entry in MODELS.items() if name != "linear"}
    assert blended(alone) is None
    assert "left out" in choose_models(alone, None)[1][0]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"blend_of": ["linear", "bayes"]}, "mean 'bayes__'"),
        ({"blend_of": ["linear"]}, "at least two"),
        ({"blend_of": "linear"}, "or a list"),
        ({"blend_of": ["linear", "blend"]}, "which is a blend"),
        ({"blend_of": "all", "param_grid": {}}, "takes no 'param_grid'"),
    ],
)
def test_a_mistaken_blend_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        choose_models(MODELS | {"blend": entry}, None)


def test_the_shipped_models_find_nothing_in_noise_and_load_with_scikit_learn_alone(tmp_path):
    start_project(tmp_path)
    table = clean_table(400).assign(churn=np.random.default_rng(1).permutation(["yes", "no"] * 200))
    result = quick_train(tmp_path, table, {"data.base_rate": 0.4}, keep=["coefficients"])
    models = result.summary["models"]
    assert result.summary["status"] == "complete"
    assert models["spline_regression"]["diagnostics"]["coefficients"] == "skipped"
    assert max(model["cv_score"] for model in models.values()) < models["dummy"]["cv_score"] + 0.01
    script = (
        "import joblib, sys; [joblib.load(path) for path in sys.argv[1:]]; "
        "assert not {'modeling', 'omnibus_eval', 'helpers'} & set(sys.modules)"
    )
    files = [result.folder / name / "model.joblib" for name in models if name not in ("heuristic", "scorecard")]
    assert subprocess.run([sys.executable, "-c", script, *files]).returncode == 0
