import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.forked import Forked
from tests.support.served import Served, launch_chromium

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One home for a whole module, since a server and its runs take seconds to make."""
    harness = Forked(tmp_path_factory.mktemp("web"))
    harness.make_repo()
    with harness.server:
        yield harness


@pytest.fixture(scope="module")
def served(shared):
    with Served(shared) as server:
        yield server


@pytest.fixture(scope="module")
def driver():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(driver):
    with launch_chromium(driver) as launched:
        yield launched


@pytest.fixture(scope="module")
def page(browser, served):
    """Signed in as the owner. A script's error, a dialog or a request to another site fails the module."""
    page, problems = browser.new_page(), []

    def on_console(message):
        # A form that comes back has a 4xx status, which the browser logs.
        if message.type == "error" and "status of 4" not in message.text:
            problems.append(message.text)

    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("pageerror", problems.append)
    page.on("console", on_console)
    page.on("request", lambda sent: sent.url.startswith((served.url, "file:")) or problems.append(sent.url))
    page.goto(served.link)
    yield page
    assert not problems
