import re

from playwright.sync_api import expect

from tests.support.bodies import event
from tests.support.site import PASSWORD
from tests.support.waiting import eventually


def test_a_newcomer_gets_from_the_printed_link_to_a_first_event(serve, page):
    server = serve(BOLDSIGN_WEBHOOK_SECRET="")
    page.goto(eventually(lambda: re.search(r"http\S+/welcome/\w+", server.log))[0])
    page.get_by_label("Email").fill("admin@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create admin").click()

    done = page.locator(".step.done")
    expect(page.get_by_text(f"{server.url}/webhooks/boldsign")).to_be_visible()
    expect(page.get_by_text("BoldSign needs a public HTTPS address")).to_be_visible()
    expect(done).to_have_count(0)

    page.get_by_label("Secret").fill(" from BoldSign ")
    assert server.post(b"{}", "", headers={"X-BoldSign-Event": "Verification"}) == 200
    expect(done).to_have_count(3)
    expect(page.get_by_label("Secret")).to_have_value(" from BoldSign ")
    page.get_by_role("button", name="Save secret").click()
    expect(done).to_have_count(4)

    assert server.post(event(environment="Test"), "from BoldSign") == 200
    expect(done).to_have_count(5)
    page.get_by_role("link", name="Watch the live feed").click()
    expect(page.locator(".feed-row")).to_contain_text("The Sender sent it to Signer 1")
