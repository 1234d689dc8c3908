import pytest

from tests.support import PAYOFF, clean_table, make_project, quick_train


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    """A run with payoffs, on enough rows for a later check to see a change."""
    settings = {
        "decision.payoff": PAYOFF,
        "decision.currency": "£",
        "words": {"row": "customer", "positives": "churners"},
    }
    return quick_train(make_project(tmp_path_factory.mktemp("live")), clean_table(6000), settings)
