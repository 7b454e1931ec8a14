"""Parses documents API replies by allowlist, so form values, private messages and IP addresses are never stored."""

from typing import NamedTuple

from msgspec.structs import replace

from app.boldsign import statuses
from app.boldsign.facts import Environment, Fact, HistoryItem, Person, Snapshot, Source
from app.boldsign.json_values import MAX_NAME, Json, count, identifier, mapping, mappings, seconds, text
from app.boldsign.payload import read_snapshot

# The digits order these ids, so the fuller properties fact wins a tie within one second.
ROW_FACT = "api:1-row"
PROPERTIES_FACT = "api:2-properties"

# Seconds to backdate an API fact: a reply may lag behind a webhook, and our clock may be ahead of BoldSign's.
_REPLY_LAG = 120
# BoldSign logs `Created` even for an immediate send. Only a gap of more seconds than this indicates a draft.
_MIN_DRAFT_SECONDS = 60

_STATUSES = {
    "WaitingForMe": statuses.IN_PROGRESS,
    "WaitingForOthers": statuses.IN_PROGRESS,
    "NeedAttention": statuses.NEEDS_ATTENTION,
}
# Event type -> history actions. BoldSign publishes no such mapping, so it is inferred from the names.
_ACTIONS = {
    "DraftCreated": "Created",
    "Sent": "Sent",
    "Viewed": "Viewed",
    "Signed": "Signed EmbeddedSigned Reviewed EmbeddedReviewed CompletePrintSign",
    "Completed": "Completed",
    "Declined": "Declined",
    "Reassigned": "Reassigned",
    "Revoked": "Recalled",
    "Reminder": "Reminder AutoReminder",
    "Edited": "EditingCompleted EditRecipient",
    "AuthenticationFailed": (
        "AuthenticationFailed SMSAuthenticationFailed EmailAuthenticationFailed EmailOTPAuthenticationFailed"
    ),
    "IdentityVerificationInitiated": "IdentityVerificationInitiated",
    "IdentityVerificationSucceeded": "IdentityVerificationCompleted",
    "IdentityVerificationFailed": "IdentityVerificationFailed",
    "KBAInitiated": "KBAInitiated",
    "KBASucceeded": "KBACompleted",
    "KBAFailed": "KBAFailed",
}
_EVENT_FOR = {action: name for name, actions in _ACTIONS.items() for action in actions.split()}
_UNSURE_ACTIONS = {"Reviewed", "EmbeddedReviewed", "CompletePrintSign"}


class ListRow(NamedTuple):
    document_id: str
    activity_at: int | None
    cursor: int | None
    snapshot: Snapshot


class ListPage(NamedTuple):
    rows: list[ListRow]
    is_full: bool
    total: int
    sorted_by: str


def read_list_page(reply: Json, page_size: int) -> ListPage:
    details, found = mapping(reply.get("pageDetails")), mappings(reply.get("result"))
    return ListPage(
        [row for row in map(read_row, found) if row.document_id],
        len(found) >= min(page_size, count(details.get("pageSize")) or page_size),
        count(details.get("totalRecordsCount")),
        text(details.get("sortedColumn")),
    )


def read_row(data: Json) -> ListRow:
    snapshot = read_snapshot(data)
    cursor = data.get("cursor", data.get("nextCursor"))
    return ListRow(
        identifier(data.get("documentId")),
        seconds(data.get("activityDate")),
        cursor if type(cursor) is int and abs(cursor) < 2**63 - 1 else None,
        replace(snapshot, status=_STATUSES.get(snapshot.status, snapshot.status)),
    )


def row_fact(row: ListRow, environment: Environment, *, fetched_at: int) -> Fact:
    at = max(row.activity_at or 0, fetched_at - _REPLY_LAG)
    return Fact(
        ROW_FACT, "", at, environment, "document", snapshot=row.snapshot, source=Source.API, activity_at=row.activity_at
    )


def properties_fact(data: Json, environment: Environment, *, fetched_at: int) -> Fact:
    return replace(
        row_fact(read_row(data), environment, fetched_at=fetched_at),
        id=PROPERTIES_FACT,
        client_id=identifier(data.get("applicationId")),
        history=_read_history(data),
    )


def _read_history(data: Json) -> tuple[HistoryItem, ...]:
    items = [
        HistoryItem(
            _EVENT_FOR[action],
            at,
            _person(line, "name", "email") or _person(line, "fromName", "fromEmail") or Person(),
            _person(line, "toName", "toEmail") or Person(),
            action in _UNSURE_ACTIONS,
        )
        for line in mappings(data.get("documentHistory"))
        if (action := text(line.get("action"))) in _EVENT_FOR and (at := seconds(line.get("timestamp")))
    ]
    sent_at = min((item.at for item in items if item.type == "Sent"), default=None)
    is_draft = data.get("status") == statuses.DRAFT
    kept = [
        i for i in items if i.type != "DraftCreated" or is_draft or (sent_at and sent_at - i.at > _MIN_DRAFT_SECONDS)
    ]
    return tuple(sorted(kept, key=lambda item: (item.at, item.type, item.person.email, item.recipient.email)))


def _person(line: Json, name: str, email: str) -> Person | None:
    person = Person(text(line.get(name)), text(line.get(email), MAX_NAME))
    return person if person.label else None
