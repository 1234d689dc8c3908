import pytest

from modeling import InputError
from modeling.project.resolve import parse_assignments, read_settings_file, resolve_settings


def from_text(tmp_path, text, *assignments):
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
    return resolve_settings(read_settings_file(tmp_path / "s.yaml", tmp_path), parse_assignments(assignments))


def test_text_stays_as_typed_and_paths_start_at_the_project(tmp_path):
    text = "\ufeffdata:\n  path: a/b.csv\n  target: no\n  positive: 010\n  missing: [NULL, -999]\n  drop:\ndecision:\n"
    data = from_text(tmp_path, text).data
    assert (data.path, data.target, data.positive, data.missing, data.drop) == (
        tmp_path / "a/b.csv",
        "no",
        "010",
        ("NULL", "-999"),
        (),
    )


def test_set_overrides_one_key_and_leaves_the_rest(tmp_path):
    text = "decision:\n  payoff: {true_positive: 41, false_positive: -9}\n  capacity: 0.5\n"
    changes = ("decision.payoff.true_positive=50", "decision.capacity=12.5%", "data.separator=,", "data.drop=[a, b]")
    settings = from_text(tmp_path, text, *changes)
    payoff = settings.decision.payoff
    assert (payoff.true_positive.plus, payoff.false_positive.plus, settings.decision.capacity) == (50, -9, 0.125)
    assert (settings.data.separator, settings.data.drop) == (",", ("a", "b"))
    assert from_text(tmp_path, text, "decision.payoff=null").decision.payoff is None
    assert from_text(tmp_path, text, "decision.payoff={true_negative: 1}").decision.payoff.true_positive.plus == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("split: {fold: 3}", "no setting 'split.fold'. Did you mean 'folds'"),
        ("capacity: 0.2", "Did you mean 'decision.capacity'"),
        ("decision: {payoff: {true_positve: 1}}", "Did you mean 'true_positive'"),
        ("decision: {capacity: 25}", "decision.capacity should be less than or equal to 1, but got '25'"),
        ("decision: {capacity: 500}", "write 0.2 or 20%. To act on a number of rows, use predict --top"),
        ("decision: {payoff: {false_positive: -$9}}", "payoff.false_positive should be a plain number, with no unit"),
        ("decision: {payoff: {true_positive: Value}}", "To use a column, write"),
        ("decision:\n  population: 50,000", "plain whole number, with no unit or separator"),
        ("search: quick", "'race' or 'full'"),
        ("data: table.csv", "should hold `key: value` lines"),
        ("data: {encoding: klingon}", "text encoding"),
        ("split: {gap: 3}", "needs time"),
        ("data: {weight: w, base_rate: 0.1}", "weight or base_rate, not both"),
        ("data: {base_rate: 2}", "It is a share"),
        ("decision: {max_rows: 50}", "max_rows but no population"),
        ("jobs: 0", "-1 for every core"),
        ("seed: 1\nseed: 2", "again on line 2"),
        ("data:\n  drop: [a\nseed: 1", "not valid YAML at line 3"),
        ("just words", "key: value"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_text(tmp_path, text)
