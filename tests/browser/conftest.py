import pytest
from playwright.sync_api import expect

from tests.support import programs
from tests.support.site import PASSWORD
from tests.support.waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)

# Playwright acts on whatever it can see, which on a slow machine is before the page's scripts have taken it over.
WAIT_FOR_SCRIPTS = """
const sheet = new CSSStyleSheet();
sheet.replaceSync("html { visibility: hidden } .htmx-added { pointer-events: none }");
document.adoptedStyleSheets = [sheet];
document.addEventListener("DOMContentLoaded", () => sheet.deleteRule(0));
"""


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    return {**browser_type_launch_args, "executable_path": programs.chromium()}


@pytest.fixture
def context(context):
    context.set_default_timeout(PATIENCE * 1000)
    context.add_init_script(f"{{{WAIT_FOR_SCRIPTS}}}")
    return context


@pytest.fixture
def page(page):
    """Fails the test on a script error or a breach of the Content-Security-Policy."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    assert faults == []


@pytest.fixture
def log_in(page):
    def log_in(server, role="admin", path="/"):
        server.command("user", "add", f"{role}@example.com", "--role", role, "--password-stdin", stdin=PASSWORD)
        page.goto(server.url + path)
        page.get_by_label("Email").fill(f"{role}@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url(server.url + path)

    return log_in
