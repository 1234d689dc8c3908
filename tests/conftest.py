import gc
import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from modeling.execution import collect_garbage_seldom
from tests.support import PAYOFF, SHARED_CACHE, make_project, quick_train

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


# Tests that share one of these go to the same process, which then makes it once.
DEAR_FIXTURES = ("full_run", "browser", "awkward", "run", "households", "refitted_panel", "warehouse", "live")


def pytest_configure(config):
    if SHARED_CACHE not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="omnibus-tests-")
        os.environ[SHARED_CACHE] = folder.name
        config.add_cleanup(folder.cleanup)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if shared := [name for name in DEAR_FIXTURES if name in item.fixturenames]:
            item.add_marker(pytest.mark.xdist_group(shared[0]))


def pytest_collection_finish():
    # As in the commands and their workers: spare the collector the libraries' objects.
    collect_garbage_seldom()
    gc.freeze()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project")


@pytest.fixture(scope="session")
def full_run(tmp_path_factory):
    """One run with payoffs, a capacity and every diagnostic. Tests leave it as it is."""
    decision = {"payoff": PAYOFF, "capacity": 0.3, "currency": "£", "population": 50_000}
    words = {"action": "Contact", "row": "customer", "positives": "churners"}
    settings = {"evaluation.skip": [], "decision": decision, "words": words}
    return quick_train(make_project(tmp_path_factory.mktemp("full")), settings=settings, folds=5)
