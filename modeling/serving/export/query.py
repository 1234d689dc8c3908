"""Put a model's query together, as named steps from the user's table to `1_prob` and `act`."""

from dataclasses import dataclass
from functools import partial, reduce

from sqlglot import exp

from ...dataset.bins import value_text
from ...dataset.columns import DATE, Column
from ...dataset.schema import Schema
from ...decision.rules import EXPECTED_GAIN, Rule
from ...project.settings import Settings
from ...stats.arrays import PROBABILITY_FLOOR
from ...stats.measure import PROBABILITY
from ...training.scorecard import POINTS, most_points_acted_on
from .expressions import Aliases, Sql, call, case, is_null, over, sql_column, value
from .features import amount, column_of, feature, has_level, is_blank
from .layout import Step, laid_out
from .steps import READ, Steps
from .terms import IS_BELOW, IS_GAP, Condition, Line, Sum, Term

ACT, LOG_ODDS = "act", "log_odds"
DIGITS = 13
# Rows that tie with the cutoff must fall on its right side, however a database rounds the last digits.
TIE = 1e-10
# PostgreSQL refuses an exponential that is too large or too small.
MOST_LOG_ODDS = 500


@dataclass(frozen=True)
class Query:
    """A query's steps and final columns, and the user's `columns` that it needs."""

    steps: list[Step]
    final: dict[str, Sql]
    dialect: str
    columns: list[Column]

    def sql(self, table: str) -> str:
        return laid_out(self.steps, self.final, table, self.dialect)


def build_query(model: Sum, rule: Rule, schema: Schema, settings: Settings, dialect: str) -> Query:
    aliases = Aliases([POINTS, LOG_ODDS, "chance", EXPECTED_GAIN])
    steps = Steps(schema, settings.data, dialect, aliases)
    # With no id, a row is known by its values.
    key_names = [*schema.id_columns, *schema.split_keys] or schema.headers
    keys = {
        schema.written_names.get(column.name, column.name): steps.add(
            READ, column.name, "_given", partial(steps.given, column)
        )
        for name in key_names
        for column in schema.columns
        if column.name == name
    }

    total = POINTS if model.scorecard else LOG_ODDS
    terms = {aliases.new(term.name, f"_{total}"): _term(term, steps) for term in model.terms}
    constant = [value(model.constant, DIGITS)] if model.constant or not terms else []
    scoring = [
        Step("omnibus_terms", f"What each column adds to the {total.replace('_', '-')}.", terms),
        Step("omnibus_total", "Add them up.", {total: _added([*constant, *map(sql_column, terms)])}),
        Step("omnibus_chance", "The chance of the positive class.", {"chance": _chance(model)}),
    ]
    outputs = {PROBABILITY: sql_column("chance")}
    if rule.ranks_by == EXPECTED_GAIN:
        gain = _gain(rule, schema, settings, steps)
        scoring.append(Step("omnibus_gain", "The expected gain from acting.", {EXPECTED_GAIN: gain}))
        outputs[EXPECTED_GAIN] = sql_column(EXPECTED_GAIN)

    needed = list(steps.needed.values())
    blank = exp.and_(*(is_blank(steps, column) for column in needed))
    # In a table of one column, a gap is a row like any other.
    nobody = [] if len(schema.headers) == 1 and not schema.id_columns else [(blank, value(0))]
    outputs |= {ACT: _act(model, rule, nobody)} | ({POINTS: sql_column(POINTS)} if model.scorecard else {})
    final = {f"{name}_id" if name.lower() in outputs else name: key for name, key in keys.items()} | outputs
    return Query([*steps.by_name.values(), *scoring], final, dialect, needed)


def _added(parts: list[Sql]) -> Sql:
    return reduce(lambda left, right: exp.Add(this=left, expression=right), parts)


def _term(term: float | Line | Term, steps: Steps) -> Sql:
    if isinstance(term, Line):
        return value(term.slope, DIGITS) * (feature(steps, term.feature) - value(term.centre))
    if isinstance(term, Term):
        branches = [(_holds(condition, steps), _term(result, steps)) for condition, result in term.branches]
        return case(branches, _term(term.otherwise, steps))
    return value(term, DIGITS)


def _holds(condition: Condition, steps: Steps) -> Sql:
    if condition.kind == IS_GAP:
        return is_null(feature(steps, condition.feature))
    if condition.kind == IS_BELOW:
        edge = value(condition.values[0])
        column = column_of(steps.schema, condition.feature)
        if column.kind == DATE and condition.feature.endswith("(days)"):
            edge.add_comments([value_text(condition.values[0], column)])
        return feature(steps, condition.feature) < edge
    return has_level(steps, condition.feature, condition.values)


def _chance(model: Sum) -> Sql:
    if card := model.scorecard:
        return _logistic(over(value(card.even_points_) - exp.cast(sql_column(POINTS), "DOUBLE"), card.factor_))
    return _logistic(_within(exp.cast(sql_column(LOG_ODDS), "DOUBLE"), -MOST_LOG_ODDS, MOST_LOG_ODDS))


def _logistic(log_odds: Sql) -> Sql:
    return over(value(1), value(1) + call("EXP", -log_odds))


def _within(number: Sql, low: float, high: float) -> Sql:
    return call("LEAST", call("GREATEST", number, low), high)


def _gain(rule: Rule, schema: Schema, settings: Settings, steps: Steps) -> Sql:
    amounts = {}
    for outcome, payoff in settings.decision.payoff or ():
        amounts[outcome] = value(payoff.plus)
        if payoff.column:
            by_row = value(payoff.times) * amount(steps, *schema.payoff_columns[payoff.column])
            amounts[outcome] = by_row + amounts[outcome] if payoff.plus else by_row
    chance = sql_column("chance")
    if rule.intercept is not None and rule.slope is not None:
        held = _within(chance, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
        chance = _logistic(value(rule.intercept) + value(rule.slope) * call("LN", over(held, value(1) - held)))
    if_positive = amounts["true_positive"] - amounts["false_negative"]
    return chance * if_positive + (value(1) - chance) * (amounts["false_positive"] - amounts["true_negative"])


def _act(model: Sum, rule: Rule, nobody: list[tuple[Sql, Sql]]) -> Sql:
    """As `Rule.act_alone`. It is NULL where the gain is."""
    if (cutoff := rule.cutoff_alone) is None:
        return value(0)
    # The cutoff for each row alone lies just above the first rows that are left out.
    tie = -TIE if rule.each_cutoff is None else TIE
    if rule.ranks_by == EXPECTED_GAIN:
        wanted = sql_column(EXPECTED_GAIN) >= value(cutoff + tie * max(abs(cutoff), 1))
        return case([*nobody, (is_null(sql_column(EXPECTED_GAIN)), exp.null()), (wanted, value(1))], value(0))
    if not model.scorecard:
        wanted = sql_column("chance") >= value(cutoff * (1 + tie))
    elif (most := most_points_acted_on(model.scorecard, rule)) is None:
        return value(0)
    else:
        wanted = sql_column(POINTS) <= value(most)
    return case([*nobody, (wanted, value(1))], value(0))
