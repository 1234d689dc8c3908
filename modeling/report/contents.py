"""What each page states beyond the summary and the diagnostics, as plain facts for its page.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date
from typing import Any

from ..decision.trust import SOUND, doubts_of
from ..decision.verdict import kind_of_gain, word_rule, word_stored_rule
from ..diagnostics.common.case import Case
from ..diagnostics.common.running import ModelEvaluation
from ..findings import Finding
from ..phrases import capitalised, metric_title
from ..stats.measure import CLASS
from ..stats.sampling import Estimate
from ..study import Study
from ..training.scorecard import POINTS
from .checklist import checklist
from .fonts import characters_without_font
from .parameters import amount_in_words, settings_by_section
from .recipe import recipe_of
from .what_if import panel_data

Contents = dict[str, Any]


def run_contents(study: Study, index: str) -> Contents:
    """For the run's report. `index` is the link from its folder to the list of runs, if any."""
    case, decision, kind = study.featured.case, study.decision, study.info.kind
    settings, split = case.settings, case.settings.split
    # The panel would bring back the payoffs that a campaign's run does without.
    has_panel = "what_if.html" in kind.sections and (decision.chosen.profit is not None or not case.payoffs)
    return {
        **_about_the_rows(study.featured),
        "header": kind.header,
        "sections": [name for name in kind.sections if has_panel or name != "what_if.html"],
        "pages": _pages(study, index),
        "featured": case.name,
        "featured_as": _featured_as(study),
        "higher_is_better": study.setup.primary.greater_is_better,
        "rate": case.rate,
        "are_probabilities": case.probabilities,
        "has_groups": case.sampling.groups is not None,
        "rule_in_words": word_rule(decision, case.words),
        "stored_rule": _stored_rule(study.featured) if kind.stores_models else "",
        "reach": list(decision.reach.items()),
        "kind_of_gain": kind_of_gain(decision.nobody.profit),
        "ends_at_capacity": decision.rule.fills_capacity or decision.capacity_cutoff is not None,
        "clear_lift": decision.clear_lift,
        "policies": [{**asdict(policy), "is_chosen": policy is decision.chosen} for policy in decision.policies],
        "nobody": decision.nobody,
        "payoffs": {outcome: amount_in_words(amount, case.words) for outcome, amount in settings.decision.payoff or ()},
        "what_if": panel_data(case, decision, study.trust.level) if has_panel else None,
        **_leaderboard(study),
        "recipe": _recipe(case),
        "has_text": bool(case.setup.text_models),
        "scorecards": study.scorecards if kind.stores_models else [],
        "checks": checklist(study),
        "split": {
            "time": split.time,
            "group": split.group,
            "gap": split.gap,
            "test_file": split.test_path and split.test_path.name,
        },
        "weight": settings.data.weight,
        "base_rate": settings.data.base_rate,
        "resamples": settings.evaluation.resamples,
        "seed": settings.seed,
        "search": settings.search,
        "settings": settings_by_section(settings),
    }


def model_contents(
    model: ModelEvaluation, findings: Sequence[Finding], study: Study | None, index: str = ""
) -> Contents:
    """For a model's page. `study` is the one that it is part of, if any."""
    case, findings = model.case, sorted(findings, key=lambda finding: finding.order)
    counts, policies = case.counts(case.decision_rule.name), study.decision.alternatives if study else []
    payoffs = None if study and study.decision.chosen.profit is None else case.payoffs
    blend = case.model and case.model.logit_sum
    weights = {name: blend.weights[name] for name in blend.used} if blend else {}
    return {
        **_about_the_rows(model),
        "title": model.name,
        "pages": study and _pages(study, index),
        "standing": _standing(model, study) if study else "",
        "primary": case.setup.primary.name,
        "members": sorted(weights, key=lambda name: -weights[name]),
        "recipe": _recipe(case),
        "made": study and {"source": study.info.data["source"], "date": date.today().isoformat()},
        "stored_rule": _stored_rule(model) if study and study.info.kind.stores_models else "",
        "is_refit": bool(case.model and case.model.refit),
        "gain": case.gain if payoffs else None,
        "kind_of_gain": kind_of_gain(case.sampling.mean(payoffs.if_left_alone(case.actual)) if payoffs else None),
        "doubts": study.trust.doubts if study else doubts_of(findings),
        "findings": findings,
        "rule_in_words": case.rule_in_words,
        "parameters": case.model.parameters if case.model else {},
        "share": float(counts.share()),
        "reached": float(counts.recall()),
        "has_classes": case.predicted is not None,
        "reaches_cutoff": case.predicted is not None and case.predicted.any(),
        "cost": study and study.costs.get(model.name),
        "as_alternative": next((policy for policy in policies if policy.baseline == model.name), None),
    }


def quick_contents(models: Sequence[ModelEvaluation], gaps: Mapping[str, Estimate], index: str) -> Contents:
    """For a quick run's page. The best model is the first, and `gaps` are how far each other one is behind it."""
    metrics = models[0].case.setup.leading_metrics
    return {
        **_about_the_rows(models[0]),
        "pages": other_pages(index),
        "metrics": [{"name": metric.name, "greater_is_better": metric.greater_is_better} for metric in metrics],
        "gaps": {name: [gap.value, gap.low, gap.high] for name, gap in gaps.items()},
    }


def comparison_contents(study: Study, index: str) -> Contents:
    standing, name = study.standing, study.featured.name
    return {
        **_about_the_rows(study.featured),
        "title": "All models compared",
        "pages": _pages(study, index),
        "doubts": study.trust.doubts,
        "primary": standing.metric,
        "against_the_first": {
            f"Clearly worse than {name}": standing.beats,
            "No clear difference": standing.cannot_be_told_from,
            "Clearly better": standing.loses_to,
        },
    }


def other_pages(index: str, colours: Mapping[str, str] | None = None, compared: bool = False) -> Contents:
    """Where a page can link to: the list of runs, the models that have these colours, and their comparison."""
    return {"index": index, "models": colours or {}, "compared": compared}


def _pages(study: Study, index: str) -> Contents:
    return other_pages(index, {model.name: model.case.colour for model in study.models}, len(study.models) > 1)


def _featured_as(study: Study) -> str:
    if study.recommended is None:
        return "Leads on these rows"
    kind = study.info.kind
    return "Recommended" if study.trust.level == SOUND and kind.stores_models else capitalised(kind.why_this_model)


def _standing(model: ModelEvaluation, study: Study) -> str:
    """The model's place in the run, in a sentence or two."""
    first, standing = study.featured.name, study.standing
    if model.name == first:
        return f"{_featured_as(study)}."
    relation = "is clearly worse than" if model.name in standing.beats else "cannot be told from"
    relation = "is clearly better than" if model.name in standing.loses_to else relation
    return f"{'A baseline. ' * model.case.baseline}By {metric_title(standing.metric)}, it {relation} {first}."


def _stored_rule(model: ModelEvaluation) -> str:
    """How the stored model picks among new rows."""
    text = word_stored_rule(model.case.stored_rule, model.case.words)
    card = model.results.get(POINTS)
    if card and (most := card.facts.get("most_points")) is not None:
        text += f" On the card, that is {most} points or fewer."
    return text


def _recipe(case: Case) -> Contents | None:
    return None if case.estimator is None else recipe_of(case.estimator)


def _about_the_rows(model: ModelEvaluation) -> Contents:
    case, setup = model.case, model.case.setup
    levels = [
        level for columns in (setup.segments, setup.protected) for own in columns.values() for level in own.categories
    ]
    names = [*setup.colours, *setup.columns, *setup.segments, *setup.protected, *levels, *vars(setup.words).values()]
    return {
        "words": case.words,
        "test_rows": len(case.actual),
        "weighted": case.weights is not None,
        "cutoff": case.cutoff,
        "without_font": characters_without_font("".join(map(str, names))),
    }


def _leaderboard(study: Study) -> Contents:
    """The metrics that apply to some model, the titles of the others under the reason why not, and the scorer."""
    shown, scorer = [], study.setup.scorer
    left_out: dict[str, list[str]] = {}
    for metric in study.setup.metrics:
        if all(model.case.why_not(metric) for model in study.models):
            left_out.setdefault(study.featured.case.why_not(metric), []).append(metric_title(metric.name))
        else:
            of_classes = metric.column == CLASS
            shown.append({"name": metric.name, "greater_is_better": metric.greater_is_better, "of_classes": of_classes})
    cv_score = scorer and scorer.name
    if scorer and scorer.predictions_only:
        cv_score = f"{'' if scorer.metric.greater_is_better else 'minus '}{metric_title(scorer.metric.name)}"
    fitted = {model.name: model.case.model for model in study.models if model.case.model}
    candidates = {name: len(model.search.cv_results) if model.search else 0 for name, model in fitted.items()}
    return {"metrics": shown, "metrics_left_out": left_out, "cv_score": cv_score, "candidates": candidates}
