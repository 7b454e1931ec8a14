"""The simulator against what BoldSign itself publishes: its Python SDK and its OpenAPI file."""

import json
import time
from pathlib import Path

import boldsign
import jsonschema
import pytest
from boldsign.webhook_utility import BoldSignSignatureException, WebhookUtility

from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from app.simulator.clock import DAY, HOUR
from app.simulator.payloads import body_of
from app.simulator.script import Script
from app.simulator.transport import serve

OPENAPI = Path(__file__).parents[3] / "shared" / "boldsign" / "openapi-documents.json"


@pytest.fixture
def sdk_for():
    def build(url, key):
        assert url.startswith("http://127.0.0.1:")
        return boldsign.DocumentApi(boldsign.ApiClient(boldsign.Configuration(host=url, api_key=key)))

    return build


def varied(account):
    """One document for each kind of history entry and each status."""
    known = [it for it in account.documents.values() if it.status != "SendFailed"]
    by_action = {event.action: it for it in known for event in it.history}
    by_shape = {(it.status, bool(it.on_behalf_of), bool(it.signers[-1].members)): it for it in known}
    return {*by_action.values(), *by_shape.values()}


def test_the_sdk_accepts_either_secret_during_a_roll_and_no_other():
    account = Account(now=int(time.time()))
    webhook = account.add_webhook("http://127.0.0.1/", lambda *_: 200, secret="old-secret")
    webhook.roll_secret(overlap=HOUR, to="new-secret")
    account.start_document(Script(title="Zoë 契約"))
    account.advance()
    body, header = webhook.attempts[0].body.decode(), webhook.attempts[0].headers["X-BoldSign-Signature"]
    for secret in ("old-secret", "new-secret"):
        WebhookUtility.validate_signature(body, header, secret)
    with pytest.raises(BoldSignSignatureException, match="mismatch"):
        WebhookUtility.validate_signature(body, header, "another")


def test_all_33_event_types_occur_and_the_sdk_reads_them(lived_in):
    # The SDK refuses the status "Needs Attention", as it does in BoldSign's own example.
    bodies = {event.type: body_of(event).replace(b"Needs Attention", b"InProgress") for event in lived_in.events}
    assert len(bodies) == 33
    for event_type, body in bodies.items():
        parsed = WebhookUtility.parse_event(body.decode())
        assert parsed.event.event_type == event_type
        assert parsed.data is not None


def test_the_sdk_reads_the_three_lists(lived_in, sdk_for):
    api = DocumentsApi(lived_in)
    with serve(api) as url:
        sdk = sdk_for(url, api.key)
        own = sdk.list_documents(page=1, page_size=20, status=["Completed", "Declined"]).result
        team = sdk.team_documents(page=2, page_size=50)
        behalf = sdk.behalf_documents(page=1).result
    assert len(own) == 20
    assert {row.status for row in own} <= {"Completed", "Declined"}
    assert team.page_details.total_records_count == sum(map(api.knows, lived_in.documents.values()))
    assert {row.behalf_of.email_address for row in behalf} == {"contracts@meridian.example"}
    for row in (*own, *team.result, *behalf):
        truth = lived_in.documents[row.document_id]
        assert (row.message_title, row.status, row.cursor) == (truth.title, truth.status, truth.active_at)


def test_the_sdk_reads_signers_and_history(lived_in, sdk_for):
    api = DocumentsApi(lived_in)
    with serve(api) as url:
        sdk = sdk_for(url, api.key)
        for truth in varied(lived_in):
            read = sdk.get_properties(truth.id)
            assert [(it.signer_name, it.signer_email, it.status) for it in read.signer_details] == [
                (it.name, it.email, it.status) for it in truth.signers
            ]
            assert [(it.action, it.timestamp, it.email) for it in read.document_history] == [
                (it.action, it.time, it.actor_email) for it in truth.history
            ]


def test_the_sdk_downloads_and_understands_refusals(account, sdk_for):
    document = account.start_document()
    account.advance(30 * DAY)
    with serve(api := DocumentsApi(account)) as url:
        sdk = sdk_for(url, api.key)
        assert sdk.download_document(document.id).startswith(b"%PDF-")
        assert sdk.download_audit_log(document.id).endswith(b"%%EOF\n")
        with pytest.raises(boldsign.exceptions.UnauthorizedException):
            sdk_for(url, "wrong").list_documents(page=1)


def as_json_schema(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema has a null type."""
    if isinstance(node, list):
        return [as_json_schema(each) for each in node]
    if not isinstance(node, dict):
        return node
    schema = {key: as_json_schema(value) for key, value in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") is True else schema


@pytest.mark.skipif(not OPENAPI.exists(), reason="BoldSign's OpenAPI file is not beside the checkout")
def test_replies_fit_the_openapi_file(lived_in, api_for):
    spec = json.loads(OPENAPI.read_text())
    schemas = spec["components"]["schemas"]
    # The file is older than knowledge-based authentication; the SDK checks these values instead.
    schemas["DocumentSignerDetails"]["properties"]["authenticationType"]["enum"].append("KBA")
    schemas["AuditTrail"]["properties"]["action"]["enum"] += ["KBAInitiated", "KBACompleted", "KBAFailed"]
    components = as_json_schema(spec["components"])
    _, get = api_for(lived_in)

    def check(endpoint, status="200", **query):
        content = spec["paths"][f"/v1/document/{endpoint}"]["get"]["responses"][status]["content"]
        validator = jsonschema.Draft4Validator(content["application/json"]["schema"] | {"components": components})
        reply = get(endpoint, **query)
        assert reply.status_code == int(status)
        validator.validate(reply.json())

    for endpoint in ("list", "teamlist", "behalfList"):
        check(endpoint, Page=1, PageSize=40)
    check("list", "401", key="wrong")
    for document in varied(lived_in):
        check("properties", documentId=document.id)
