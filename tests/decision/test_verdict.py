"""The verdict's wording, over every combination of rule, standing and finding."""

import itertools
import re

import numpy as np
import pytest

from modeling import evaluate
from modeling.dataset.sample import Payoffs
from modeling.decision.cutoffs import choose_rules
from modeling.decision.policies import decide
from modeling.decision.rules import ScoresAndRules
from modeling.decision.trust import HeadToHead, assess_trust
from modeling.decision.verdict import word_rule, word_verdict
from modeling.findings import CODES, Finding
from modeling.phrases import Words
from modeling.project.resolve import resolve_settings
from modeling.stats.bootstrap import Bootstrap
from tests.support import PAYOFF, append, clean_table, codes, message, only, quick_train, sample_of, scored

ACTUAL, TRUTH = scored(1000)
SCORES = {
    "good": TRUTH,
    "noise": TRUTH[::-1],
    "constant": np.full(1000, 0.25),
    "tied": np.where(TRUTH > 0.3, 0.5, 0.1),
    "one row": np.where(np.arange(1000) == ACTUAL.argmax(), 0.9, 0.01),
}
DECISIONS = [
    {},
    {"capacity": 0.2},
    {"capacity": 0.0001},
    {"min_precision": 0.5},
    {"min_recall": 0.8, "capacity": 0.1},
    {"payoff": PAYOFF},
    {"payoff": PAYOFF, "capacity": 0.2},
    {"payoff": {"true_positive": 1, "false_positive": -900}},
    {"payoff": {"true_positive": 900, "false_positive": -1}},
    {"payoff": {"true_positive": -9, "false_positive": -9, "false_negative": -50}},
    {"payoff": {"true_positive": {"column": "value", "times": 0.3, "plus": -9}, "false_positive": -9}},
]
STANDINGS = [
    HeadToHead("log_loss", *parts) for parts in (([], [], []), (["a"], [], []), ([], ["a"], []), (["a"], ["b"], ["c"]))
]
FINDINGS = [
    [],
    *(
        [Finding(code, "Seen.", "Mend.", serious=serious, doubt=f"Doubt {code}.")]
        for code in CODES
        for serious in (False, True)
    ),
]


@pytest.mark.parametrize("given", DECISIONS, ids=str)
def test_no_combination_contradicts_itself_or_advises_after_a_doubt(given):
    settings = resolve_settings({"decision": given | {"currency": "$"}, "words": {"action": "Call"}})
    words = Words.of(settings, "churn", "yes", "no")
    rows = sample_of(ACTUAL, payoffs=Payoffs.of(settings.decision.payoff, {"value": np.linspace(20, 300, 1000)}))
    for scores in SCORES.values():
        rules = choose_rules(rows, scores, settings.decision)
        acts = {name: rule.act(scores, rows) for name, rule in rules.items()}
        model = ScoresAndRules(name="m", scores=scores, rules=rules, acts=acts, cross_fitted=False)
        decision = decide(model, [], rows, Bootstrap(rows.sampling, 100, 0), settings.decision)
        for standing, findings, recommended in itertools.product(STANDINGS, FINDINGS, (True, False)):
            trust = assess_trust(decision, findings)
            verdict = word_verdict(
                trust,
                decision,
                standing,
                words,
                recommended_as="the best in cross-validation" * recommended,
                population=50_000,
            )
            text = " ".join(verdict.sentences)
            assert not re.search(r"\b(nan|None|inf)\b|–|  |\.\.", f"{text} {word_rule(decision, words)}"), text
            if any(finding.serious for finding in findings):
                assert text.startswith(f"Doubt {findings[0].code}. Do not rely on this run yet."), text
                assert not re.search(r"Call |Use |\$|times as many|Of 50,000", text), text
                continue
            assert "Do not rely" not in text
            if re.search("Call nobody|cannot say whom|too few to say|not clearly better", text):
                assert not re.search("Use |Of 50,000", text), text
            assert ("$" in text) <= ("payoff" in given)
            assert ("times as many" in text) <= (decision.acted_rows >= 10)
            assert ("Use m" in text) == (trust.level == "sound" and recommended and standing != STANDINGS[0])


@pytest.mark.filterwarnings("ignore:.*capacity")
def test_a_serious_finding_is_the_first_thing_read_everywhere(project, capsys):
    table = clean_table().assign(refund=lambda rows: (rows["churn"] == "yes") * 20.0)
    result = quick_train(
        project, table, {"decision": {"payoff": PAYOFF, "population": 9000}}, models=["logistic", "dummy"], verbose=True
    )
    doubt = "These results may be too good to be true: refund seems to give the outcome away."
    assert result.verdict.startswith(doubt)
    assert result.summary["trust"] == {"level": "doubted", "doubts": [doubt]}
    printed = " ".join(capsys.readouterr().out.split())
    assert (
        printed.index(doubt) < printed.index("CV score") < printed.index(f"{result.verdict} The report can be opened")
    )
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert re.search(r"<h1[^>]*>(.*?)</h1>", page)[1] == doubt
    assert re.sub(r"<[^>]*>", "", result._repr_html_()).strip().startswith(doubt)
    with pytest.warns(match=f"^{doubt} Do not rely"):
        result.explain(table[:1])


def test_a_recommended_model_that_loses_to_a_baseline_raises_the_alarm_though_another_does_not(project, tmp_path):
    test = clean_table(1500, seed=1)
    test.assign(calls=-test["calls"] * 1.3).to_csv(tmp_path / "test.csv", index=False)
    append(
        project / "modeling" / "config.py",
        "from sklearn.compose import make_column_transformer\n"
        "del MODEL_TRAINING_DICT['heuristic']\n"
        "MODEL_TRAINING_DICT['usage'] = {'model': LogisticRegression(), "
        "'preprocessing': make_column_transformer(('passthrough', ['usage']))}",
    )
    result = quick_train(project, settings={"split.test_path": tmp_path / "test.csv"})
    assert (result.recommended, result.summary["standing"]["loses_to"]) == ("logistic", ["usage", "dummy"])
    assert result.verdict.startswith("logistic, the model that was chosen, does not clearly beat dummy")


def test_a_run_of_the_dummy_alone_is_doubted(project):
    assert quick_train(project, models=["dummy"]).verdict.startswith("The model that was chosen is a baseline, dummy")


def test_a_tie_over_capacity_is_named_with_what_a_random_pick_earns():
    scores = np.repeat([0.5, 0.05], [300, 700])
    actual = np.concatenate([np.arange(300) < 150, np.arange(700) < 35]).astype(int)
    result = evaluate(actual, scores, settings=only() | {"decision": {"payoff": PAYOFF, "capacity": 0.2}})
    assert result.verdict.startswith(
        "The scores cannot say whom to choose. 30% of rows share the top score, which is more than the capacity "
        f"of 20%. Filling it with a random pick from them would reach {100 / 185:.0%} of rows with actual = 1, "
        "for a profit of about 3.20 per row."
    )


def test_one_flagged_row_bears_no_claim():
    result = evaluate(ACTUAL, TRUTH, settings=only() | {"decision": {"capacity": 0.001, "population": 5000}})
    assert "That is only 1 of the test rows: too few to say what it achieves." in result.verdict
    assert "times as many" not in result.verdict and "Of 5,000" not in result.verdict


def test_costs_are_told_as_a_saving_against_doing_nothing():
    costs = {"true_positive": -9, "false_positive": -9, "false_negative": -50}
    as_costs, as_gains = (
        evaluate(ACTUAL, TRUTH, settings=only() | {"decision": {"payoff": payoff, "population": 100_000}}).verdict
        for payoff in (costs, PAYOFF)
    )
    assert "The saving, against doing nothing, is " in as_costs
    assert as_costs == as_gains.replace("profit", "saving")


def test_payoffs_that_can_never_pay_are_told_their_real_cause(project):
    result = quick_train(project, settings={"decision.payoff": {"true_positive": -1, "false_positive": -9}})
    assert result.verdict.startswith("At these payoffs acting can never pay")
    assert "Add what acting gains to true_positive" in message(result, "payoff_sign")
    assert "negative numbers" not in message(result, "payoff_sign")


def test_limits_that_cannot_all_be_met_give_the_nearest():
    result = evaluate(ACTUAL, TRUTH, settings=only() | {"decision": {"min_precision": 0.7, "min_recall": 0.8}})
    ranked = ACTUAL[np.argsort(-TRUTH)].cumsum()
    precision, recall = ranked / np.arange(1, 1001), ranked / ACTUAL.sum()
    nearest = np.minimum(precision / 0.7, recall / 0.8).argmax()
    assert codes(result) == ["limits_unmet"]
    assert result.verdict.startswith(
        "The limits that were set cannot all be met. No cutoff gives a precision of 70% and a recall of 80%. "
        f"The nearest takes the top {(nearest + 1) / 1000:.0%}, for a precision of {precision[nearest]:.0%} "
        f"and a recall of {recall[nearest]:.0%}."
    )
