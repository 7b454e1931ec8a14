import pytest

from tests.support.bodies import T0, event, signed, signer


@pytest.mark.parametrize("title", ["<img src=x onerror=alert(1)>", "{{7*7}}", "{who} {0}", '"><b>'])
def test_markup_in_a_title_or_a_name_is_shown_as_text(site, title):
    site.deliver(event(event_id="one", messageTitle=title, signerDetails=[signer(signerName=title)]))
    for path in ("/", "/documents", "/documents/lease", "/events/one"):
        assert title in site.admin.text(path)
        assert site.admin.texts(path, "main img") == []


def test_a_document_shows_each_signers_progress_in_order(site):
    ordered = {"enableSigningOrder": True}
    site.deliver(
        event(signerDetails=[signer(2), signer(1)], **ordered),
        event("Viewed", at=T0 + 3600, signerDetails=[signer(2), signer(1, isViewed=True)], **ordered),
        event("Signed", at=T0 + 3900, signerDetails=[signer(2), signed(1)], **ordered),
    )
    first, second = site.admin.texts("/documents/lease", ".signer")
    assert "after 1 hour" in first
    assert "after 5 minutes" in first
    assert second.startswith("2 Signer 2 signer2@example.com Awaited")
    assert site.timeline() == ["Sent", "Viewed", "Signed"]


def test_documents_are_found_by_title_signer_email_or_id(site):
    site.deliver(
        event(documentId="4f9c-77", messageTitle="Office lease"), event(messageTitle="Other", signerDetails=[])
    )
    for query in ("OFFICE", "signer 1", "signer1@example.com", " 4f9c-77\n"):
        assert site.admin.texts(f"/documents?q={query}", "td.lead a") == ["Office lease"]
