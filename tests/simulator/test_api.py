import re
import threading
from datetime import UTC, datetime

import pytest

from app.simulator.account import Account
from app.simulator.api.replies import FIELD_VALUE, IP_PREFIX, PRIVATE_MESSAGE
from app.simulator.clock import DAY, HOUR
from app.simulator.model import Person
from app.simulator.script import Fate, Script
from app.simulator.switches import CONTRARY, LIKELY, Switches
from tests.support.waiting import PATIENCE

PAIR = [Person("Ana Ruiz", "ana@example.com"), Person("Ben Ode", "ben@example.com")]


def titles(reply):
    return [row["messageTitle"] for row in reply.json()["result"]]


def start(account, names, *, gap=10, **script):
    documents = []
    for name in names:
        documents.append(account.start_document(Script(title=name, fate=Fate.MANUAL, **script)))
        account.advance(gap)
    return documents


@pytest.mark.parametrize(
    ("switches", "order", "status", "cursor"),
    [(LIKELY, "acb", "InProgress", "cursor"), (CONTRARY, "cba", "WaitingForOthers", "nextCursor")],
)
def test_rows_follow_the_switches(api_for, switches, order, status, cursor):
    account = Account(switches=switches)
    account.act_on(start(account, "abc")[0]).view()
    reply = api_for(account)[1]("list", Page=1)
    row = reply.json()["result"][0]
    assert (titles(reply), row["status"]) == (list(order), status)
    assert row.keys() & {"cursor", "nextCursor"} == {cursor}


@pytest.mark.parametrize("query", [{}, {"Page": 0}, {"Page": "x"}, {"Page": 1, "PageSize": 101}, {"Page": 1001}])
def test_bad_paging_is_refused(account, api_for, query):
    assert api_for(account)[1]("list", **query).status_code == 400


@pytest.mark.parametrize(
    ("restarts", "ties", "page", "expected"),
    [(True, False, 1, "dc"), (True, False, 2, "ba"), (True, True, 1, "ed"), (False, False, 3, "dc")],
)
def test_the_cursor_goes_on_where_page_numbers_end(api_for, restarts, ties, page, expected):
    account = Account(switches=Switches(page_restarts_with_cursor=restarts, cursor_includes_ties=ties))
    start(account, "abcdefgh")
    _, get = api_for(account, row_limit=4)
    cursor = get("list", Page=2, PageSize=2).json()["result"][-1]["cursor"]
    assert get("list", Page=3, PageSize=2).status_code == 400
    assert titles(get("list", Page=page, PageSize=2, NextCursor=cursor)) == list(expected)


def test_filters_narrow_the_list(account, api_for):
    lease, _ = start(account, ["Lease", "Offer"], gap=DAY, labels=["hr"])
    start(account, ["Order"], signers=PAIR)
    account.act_on(lease).bounce()
    _, get = api_for(account)
    assert titles(get("list", Page=1, Status="NeedAttention")) == ["Lease"]
    assert titles(get("list", Page=1, Labels="hr", Status="WaitingForOthers")) == ["Offer"]
    assert titles(get("list", Page=1, Recipients="ben@example.com")) == ["Order"]
    assert titles(get("list", Page=1, SearchKey="RUIZ")) == ["Order"]
    assert titles(get("list", Page=1, StartDate="2026-03-03T00:00:00Z", EndDate="2026-03-04")) == ["Offer"]
    assert get("list", Page=1, Status="InProgress").status_code == 400


@pytest.mark.parametrize(("switches", "refusal"), [(LIKELY, 403), (CONTRARY, 401)])
def test_a_key_sees_what_its_owner_may(api_for, switches, refusal):
    account = Account(switches=switches)
    owner, _, team_admin, member = account.users[:4]
    (owners,) = start(account, "a", sender=owner)
    start(account, "b", sender=member)
    api, get = api_for(account)
    assert titles(get("list", Page=1)) == ["a"]
    assert titles(get("teamlist", Page=1)) == ["b", "a"]
    assert titles(get("teamlist", api.key_for(team_admin), Page=1)) == ["b"]
    assert get("teamlist", api.key_for(member), Page=1).status_code == 403
    assert get("properties", api.key_for(member), documentId=owners.id).status_code == refusal


@pytest.mark.parametrize(
    ("switches", "listed", "trashed", "unknown"),
    [(LIKELY, ["trash", "behalf"], 200, 404), (CONTRARY, [], 403, 403)],
)
def test_on_behalf_trashed_and_unsent_documents_may_be_hidden(api_for, switches, listed, trashed, unknown):
    account = Account(switches=switches)
    start(account, ["behalf"], on_behalf_of=PAIR[0])
    (trash,) = start(account, ["trash"])
    account.act_on(trash).revoke()
    account.act_on(trash).delete()
    unsent = account.start_document(Script(fate=Fate.SEND_FAILED))
    _, get = api_for(account)
    assert titles(get("list", Page=1)) == listed
    assert titles(get("behalfList", Page=1)) == ["behalf"]
    assert [get("properties", documentId=it.id).status_code for it in (trash, unsent)] == [trashed, unknown]


@pytest.mark.parametrize(
    ("switches", "history"),
    [(LIKELY, [("Sent", 0), ("Recalled", 10)]), (CONTRARY, [("Recalled", 17), ("Sent", 7), ("Sent", 7)])],
)
def test_the_history_follows_the_switches(api_for, switches, history):
    account = Account(switches=switches)
    (document,) = start(account, "a", signers=PAIR)
    account.act_on(document).revoke()
    entries = api_for(account)[1]("properties", documentId=document.id).json()["documentHistory"]
    assert [(entry["action"], entry["timestamp"] - document.created_at) for entry in entries] == history


@pytest.mark.parametrize(("ids", "present", "same"), [("agree", 1, 1), ("differ", 1, 0), ("absent", 0, 0)])
def test_signer_ids_may_not_match_the_webhooks(api_for, ids, present, same):
    account = Account(switches=Switches(api_signer_ids=ids))
    (document,) = start(account, "a")
    (signer,) = api_for(account)[1]("properties", documentId=document.id).json()["signerDetails"]
    assert ("id" in signer, signer.get("id") == document.signers[0].id) == (present, same)


def test_replies_hold_what_a_monitor_must_not_keep(account, api_for):
    (document,) = start(account, "a")
    account.act_on(document).sign()
    text = api_for(account)[1]("properties", documentId=document.id).text
    assert all(private in text for private in (FIELD_VALUE, PRIVATE_MESSAGE, IP_PREFIX))


def test_the_audit_trail_is_a_pdf_once_everyone_has_signed(account, api_for):
    (document,) = start(account, ["Lease (final)"])
    _, get = api_for(account)
    assert get("downloadAuditLog", documentId=document.id).status_code == 403
    account.act_on(document).sign()
    pdf = get("downloadAuditLog", documentId=document.id).content
    assert rb"(Lease \(final\))" in pdf
    offsets = [int(offset) for offset in re.findall(rb"(\d{10}) 00000 n", pdf)]
    assert [pdf[offset : offset + 7] for offset in offsets] == [b"%d 0 obj" % n for n in range(1, 6)]
    assert document.history[-1].action == "DownloadedAuditTrail"


def test_the_sandbox_allows_fifty_calls_an_hour(api_for):
    account = Account(environment="Test", now=int(datetime(2024, 7, 6, 9, 10, tzinfo=UTC).timestamp()))
    api, get = api_for(account)
    api.quota.spend(49)
    headers = get("list", Page=1).headers
    assert [headers[f"X-Rate-Limit-{name}"] for name in ("Limit", "Remaining", "Reset")] == [
        "1h",
        "0",
        "2024-07-06T10:00:00.0000000Z",
    ]
    refused = get("list", Page=1)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "3000")
    account.advance(3000)
    assert get("list", Page=1).headers["X-Rate-Limit-Remaining"] == "49"


@pytest.mark.parametrize(
    ("shape", "body"),
    [("json", '{"error":"The API key is not valid."}'), ("text", "The API key is not valid."), ("empty", "")],
)
def test_an_error_body_takes_any_shape(api_for, shape, body):
    reply = api_for(Account(switches=Switches(error_body=shape)))[1]("list", "wrong", Page=1)
    assert (reply.status_code, reply.text) == (401, body)


def test_scripted_faults_strike_once_where_they_were_aimed(account, api_for):
    api, get = api_for(account)
    api.fail_next(429, page=3, retry_after=30)
    api.fail_next(500, endpoint="teamlist", body="<h1>Oops</h1>")
    replies = [get("list", Page=page) for page in (2, 3, 3)] + [get("teamlist", Page=1), get("nothing")]
    api.subscription_lapsed = True
    get("list", Page=1)
    assert [call.status for call in api.calls] == [200, 429, 200, 500, 404, 402]
    assert (replies[1].headers["Retry-After"], replies[3].text) == ("30", "<h1>Oops</h1>")


def test_the_api_answers_while_another_thread_waits_on_a_delivery(account, api_for):
    _, get = api_for(account)
    delivering, answered = threading.Event(), threading.Event()
    webhook = account.add_webhook("http://127.0.0.1/", lambda *_: delivering.set() or 200 * answered.wait(PATIENCE))
    account.start_documents(50, over=HOUR)
    thread = threading.Thread(target=account.advance, args=(30 * DAY,))
    thread.start()
    assert delivering.wait(PATIENCE)
    while thread.is_alive():
        assert titles(get("teamlist", Page=1))
        answered.set()
    assert webhook.attempts[0].succeeded
