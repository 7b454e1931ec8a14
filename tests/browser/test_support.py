import time

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from app.simulator.bulk import event_bodies
from app.simulator.clock import DAY
from tests.support.bodies import event, signed, signer
from tests.support.marks import on
from tests.support.waiting import eventually

pytestmark = on("sqlite")


def test_supports_questions_are_answered_in_two_steps_from_the_search_box(server, page, log_in):
    def document(title, *signers, kind="Sent"):
        server.post(event(kind, documentId=title, messageTitle=title, signerDetails=signers, enableSigningOrder=True))

    document("Lease", signed(), signer(2))
    document("Offer", signer(3, isDeliveryFailed=True, deliveryMode="Email"))
    document("Order", signer(4, status="Declined", declineMessage="wrong start date"), kind="Declined")
    document("Waiver", signer(2))
    document("Permit", signer(5), signer(2, order=6))
    eventually(lambda: len(server.items("documents")) == 5)
    log_in(server, "support")

    def ask(query, link):
        page.keyboard.press("/")
        page.keyboard.type(query)
        page.locator(".suggestions").get_by_role("link", name=link).click()

    for query, title, answer in (
        ("laese", "Lease", "Waiting for the second signer, Signer 2"),
        ("signer3@", "Offer", "whose email to signer3@example.com bounced"),
        ("order", "Order", "wrong start date"),
    ):
        ask(query, title)
        expect(page.locator("#summary")).to_contain_text(answer)
        page.wait_for_load_state()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy summary").click()
    eventually(lambda: page.evaluate("navigator.clipboard.readText()").startswith("Order: Declined by Signer 4"))
    ask("Signer2@example.com", "What awaits signer2@example.com")
    expect(page.locator("#awaiting td.lead")).to_have_text(["Waiver", "Lease"])


def test_the_wall_hides_names_turns_stale_and_recovers(server, page, log_in):
    server.post(event())
    log_in(server, path="/wall")
    expect(page.locator(".wall-row")).to_contain_text("Sent")
    assert not [private for private in ("Lease", "Signer 1") if private in page.content()]
    page.get_by_role("button", name="Limit this screen to viewing").click()
    expect(page.get_by_role("button", name="Limit this screen to viewing")).to_have_count(0)
    assert page.request.get(f"{server.url}/settings").status == 403
    page.get_by_role("link", name="Show names").click()
    expect(page.locator(".wall-row")).to_contain_text("Lease")
    server.kill()
    expect(page.locator("#stale-notice")).to_contain_text("Not updating since")
    server.start().post(event("Signed"))
    expect(page.locator(".wall-row")).to_have_count(2)
    expect(page.locator("#stale-notice")).to_be_hidden()


def test_no_page_has_a_serious_accessibility_fault_or_scrolls_sideways_on_a_phone(server, site, page, log_in):
    faults = []

    def inspect(path):
        page.goto(server.url + path)
        for scheme, width in (("light", 1440), ("dark", 375)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 900})
            found = Axe().run(page).response["violations"]
            faults.extend(
                (path, scheme, one["id"], one["nodes"][0]["html"])
                for one in found
                if one["impact"] in ("serious", "critical")
            )
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.append((path, "too wide"))

    inspect("/login")
    site.deliver(*event_bodies(25, start=int(time.time()) - DAY), event(event_id="one"))
    site.post(event(), "wrong")
    log_in(server)
    whole_pages = [
        rule.rule
        for rule in site.app.url_map.iter_rules()
        if rule.endpoint.endswith((".page", ".wall")) and not rule.arguments
    ]
    for path in (
        *whole_pages,
        "/documents/lease",
        "/events/one",
        "/people/signer1@example.com",
        "/rejections/1",
        "/settings/webhooks/1",
        "/nothing",
    ):
        inspect(path)
    assert faults == []
