"""The pages in a second browser."""

import shutil

import pytest
from marionette_driver import Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.browser import installed

# The driver leaves open the sockets with which it waits for Firefox to start.
pytestmark = [pytest.mark.xdist_group("firefox"), pytest.mark.filterwarnings("ignore:unclosed <socket")]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    log = tmp_path_factory.mktemp("firefox") / "gecko.log"
    driver = Marionette(bin=installed("firefox-esr", "firefox"), headless=True, gecko_log=str(log), port=0)
    driver.start_session()
    yield driver
    driver.quit(in_app=False, clean=True)
    driver.cleanup()


def find(firefox, selector):
    return firefox.find_element("css selector", selector)


@pytest.mark.parametrize("width", [1366, 500])
def test_the_pages_fit_and_lead_to_each_other(firefox, full_run, width):
    firefox.set_window_rect(width=width, height=800)
    firefox.navigate((full_run.folder / "report.html").as_uri())
    for target in ("dummy/report.html", "comparison/report.html", "../report.html", "../index.html"):
        find(firefox, f"nav a[href$='{target}']").click()
        Wait(firefox).until(lambda driver, end=target: driver.get_url().endswith(end.lstrip("./")))
        assert firefox.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")
        assert firefox.execute_script("return [...document.images].every(image => image.naturalWidth)")


def test_a_mailed_report_works_by_keyboard_and_unfolds_for_print(firefox, full_run, tmp_path):
    firefox.navigate(shutil.copy(full_run.folder / "report.html", tmp_path / "report.html").as_uri())
    assert find(firefox, ".sentence").text.startswith(find(firefox, "h1").text)
    find(firefox, "[name=capacity]").send_keys(Keys.END + Keys.BACK_SPACE * 2 + "10")
    top = full_run.table("predictions").nlargest(24, "1_prob")["actual"]
    assert find(firefox, "[data-count=tp]").text == str(top.sum())
    assert not firefox.find_elements("css selector", "a[href]:not([href^='#'])")
    find(firefox, "#bands summary").send_keys(Keys.ENTER)
    opened = "return document.querySelectorAll('details[open]').length"
    assert firefox.execute_script(opened) == 1
    firefox.execute_script("window.dispatchEvent(new Event('beforeprint'))")
    assert firefox.execute_script(opened) == len(firefox.find_elements("tag name", "details"))
    firefox.execute_script("window.dispatchEvent(new Event('afterprint'))")
    assert firefox.execute_script(opened) == 1
