"""The JSON that the documents API answers with."""

import zlib

from app.simulator.clock import DAY
from app.simulator.model import Document, Event, Json, Person, Signer
from app.simulator.payloads import BRAND_ID, check_detail, derived_id, shared_signer_detail
from app.simulator.switches import Switches

# Private values that signwatch must not store. They are distinctive, so tests can search the database for them.
PRIVATE_MESSAGE = "Private note: the discount is for your eyes only."
FIELD_VALUE = "Bank account 00-11-22 33445566"
IP_PREFIX = "198.51.100."


def cursor_of(document: Document, switches: Switches) -> int:
    return document.active_at if switches.newest_activity_first else document.created_at


def list_row(document: Document, switches: Switches, *, with_behalf: bool) -> Json:
    row = _summary(document, switches)
    row[switches.cursor_key] = cursor_of(document, switches)
    if document.is_open and switches.rows_say_waiting_for_others:
        row["status"] = "WaitingForOthers"
    return row | _behalf(document) if with_behalf else row


def properties(document: Document, switches: Switches) -> Json:
    history = [_history_entry(event, switches) for event in document.history]
    reassigned = [signer for signer in document.signers if signer.reassign_message is not None]
    details = {
        "documentDescription": document.description,
        "files": [
            {
                "id": derived_id(document.id),
                "documentName": f"{document.title}.pdf",
                "order": 0,
                "pageCount": 1,
            }
        ],
        "metaData": document.metadata,
        "revokeMessage": document.revoke_message,
        "declineMessage": next(filter(None, (signer.decline_message for signer in document.signers)), None),
        "reassign": [
            {"signerEmail": signer.email, "order": signer.order, "message": signer.reassign_message}
            for signer in reassigned
        ],
        "documentHistory": history[::-1] if switches.history_newest_first else history,
        "activityAction": document.last_action,
        "expiryDays": (document.expires_at - document.created_at) // DAY,
        "applicationId": None,
        "disableEmails": False,
        "enableReassign": True,
        "documentDownloadOption": "Combined",
        "commonFields": [],
        "formGroups": [],
    }
    return _summary(document, switches) | _behalf(document) | details


def _summary(document: Document, switches: Switches) -> Json:
    return {
        "documentId": document.id,
        "messageTitle": document.title,
        "status": document.status,
        "displayStatus": _display_status(document),
        "senderDetail": {
            "name": document.sender.person.name,
            "emailAddress": document.sender.email,
            "privateMessage": None,
            "isViewed": False,
        },
        "signerDetails": [_signer(signer, document.sender.person, switches) for signer in document.signers],
        "ccDetails": [{"emailAddress": email, "isViewed": False} for email in document.cc],
        "createdDate": document.created_at,
        "activityDate": document.active_at,
        "activityBy": document.active_by,
        "expiryDate": document.expires_at,
        "enableSigningOrder": document.ordered,
        "isDeleted": document.deleted,
        "labels": document.labels,
        "brandId": BRAND_ID,
        "scheduledSendTime": None,
        "inEditingMode": False,
    }


def _display_status(document: Document) -> str:
    if document.needs_attention:
        return "Needs attention"
    return "Waiting for others" if document.is_open else document.status


def _behalf(document: Document) -> Json:
    person = document.on_behalf_of
    return {"behalfOf": {"name": person.name, "emailAddress": person.email}} if person else {}


def _signer(signer: Signer, host: Person, switches: Switches) -> Json:
    value = FIELD_VALUE if signer.status == "Completed" else ""
    detail = shared_signer_detail(signer) | {
        "hostEmail": host.email if signer.type == "InPersonSigner" else "",
        "hostName": host.name if signer.type == "InPersonSigner" else "",
        "privateMessage": PRIVATE_MESSAGE,
        "formFields": [{"id": "payment", "type": "textbox", "value": value, "pageNumber": 1}],
        "locale": "EN",
        "deliveryMode": signer.channel,
    }
    if signer.authentication == "IdVerification":
        detail |= check_detail(signer)
    for each in (detail, *detail["groupSigners"]):
        if switches.api_signer_ids == "differ":
            each["id"] = derived_id("api", each["id"])
        elif switches.api_signer_ids == "absent":
            del each["id"]
    return detail


def _named(person: Person | None, name_key: str, email_key: str) -> Json:
    return {name_key: person.name if person else None, email_key: person.email if person else None}


def _history_entry(event: Event, switches: Switches) -> Json:
    address = f"{IP_PREFIX}{zlib.crc32(event.actor.email.encode()) % 254 + 1}" if event.actor else None
    return {
        # Nothing ties an entry to the webhook event that it mirrors.
        "id": derived_id("history", event.id),
        "action": event.action,
        "timestamp": event.time + switches.history_skew,
        "ipaddress": address,
        **_named(event.logged_as or event.actor, "name", "email"),
        **_named(event.actor if event.action == "Reassigned" else None, "fromName", "fromEmail"),
        **_named(event.recipient, "toName", "toEmail"),
    }
