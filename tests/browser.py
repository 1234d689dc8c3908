"""Fixtures that open pages in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

BESIDE = ("/metrics.png", "/arms.png")


def installed(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("OMNIBUS_REQUIRE_ALL") else pytest.skip)(f"there is no {names[0]} on the PATH")
    return path


@pytest.fixture(scope="module")
def browser():
    path = installed("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


def unfolded(page):
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    return page


@pytest.fixture
def visit(browser):
    """Open a file, and fail on any error, dialog or request beyond its own folder."""
    problems, contexts = [], []

    def open_page(path, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        # A report looks for one figure beside it, to learn whether it is still in its folder.
        page.on("console", lambda entry: entry.location["url"].endswith(BESIDE) or problems.append(entry.text))
        page.on("requestfailed", lambda request: request.url.endswith(BESIDE) or problems.append(request.url))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: problems.append(what))
        own = (path.parent.as_uri(), "data:")
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems, problems
