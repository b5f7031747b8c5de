import pytest

from tests.review.browser.driving import DESKTOP, PHONE, launch


@pytest.fixture(scope="session")
def driver():
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="session")
def browser(driver):
    return launch(driver)


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def screen(request):
    return request.param


@pytest.fixture
def visit(browser, link):
    """Open the page. A script error or a breach of the page's policy fails the test."""
    pages, errors = [], []

    def visit(screen=DESKTOP, place=""):
        pages.append(page := browser.new_page(**screen))
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: "Policy" in line.text and errors.append(line.text))
        page.goto(link + place)
        return page

    yield visit
    for page in pages:
        page.context.close()
    assert not errors
