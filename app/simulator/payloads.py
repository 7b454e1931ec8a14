"""The JSON that webhooks carry."""

import json
import uuid
from functools import lru_cache

from app.simulator.model import Document, Event, Json, Signer, User

BRAND_ID = "5b0c7e1a-92d4-4f36-a8c1-3e7d60f4b925"

_ENCODER = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False)


def encode(value: object) -> bytes:
    return _ENCODER.encode(value).encode()


@lru_cache(maxsize=4096)
def derived_id(*parts: str) -> str:
    """An id that is always the same for the same parts."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, "/".join(parts)))


def body_of(event: Event, *, event_id: str | None = None, client_id: str | None = None) -> bytes:
    """The whole body. Only its `event` key differs from one webhook to the next."""
    head: Json = {"id": event_id or event.id, "created": event.time, "eventType": event.type}
    if event.type != "Verification":
        head["clientId"] = client_id
    head["environment"] = event.environment
    rest = b"}" if event.content == b"{}" else b"," + event.content[1:]
    return b'{"event":' + encode(head) + rest


def context(event_type: str, actor: tuple[str, str] | None, previous: Json | None) -> Json:
    return {
        "eventType": event_type,
        "actor": {"userType": actor[0], "id": actor[1]} if actor else None,
        "previousState": previous,
    }


def user_detail(user: User) -> Json:
    return {"name": user.person.name, "emailAddress": user.email, "userId": user.id, "teamId": user.team_id}


def member_detail(member: Signer) -> Json:
    """What every kind of signer has, in webhooks and in the API."""
    return {
        "id": member.id,
        "signerName": member.name,
        "signerEmail": member.email,
        "status": member.status,
        "isViewed": member.viewed,
        "isDeliveryFailed": member.bounced,
        "isAuthenticationFailed": member.locked_out or None,
    }


def shared_signer_detail(signer: Signer) -> Json:
    """What a signer's row has both in webhooks and in the API."""
    return member_detail(signer) | {
        "signerRole": "",
        "order": signer.order,
        "signerType": signer.type,
        **({"phoneNumber": {"countryCode": "+44", "number": signer.phone}} if signer.phone else {}),
        "signType": "Group" if signer.members else "Single",
        "groupId": derived_id("group", signer.name) if signer.members else "",
        "groupSigners": [member_detail(member) for member in signer.members],
        "isReassigned": signer.reassign_message is not None,
        "authenticationType": signer.authentication,
        "enableAccessCode": signer.authentication == "AccessCode",
        "enableEmailOTP": False,
        "authenticationRetryCount": None,
        "allowFieldConfiguration": False,
    }


def signer_detail(signer: Signer) -> Json:
    detail = shared_signer_detail(signer)
    detail.update(
        reassignMessage=signer.reassign_message,
        declineMessage=signer.decline_message,
        lastActivityDate=signer.active_at,
        lastReminderSentOn=signer.reminded_at,
        phoneNumber=detail.get("phoneNumber"),
        authenticationSettings=None,
    )
    return detail | {"idVerification": None, "kba": None} | check_detail(signer)


def check_detail(signer: Signer) -> Json:
    key = {"IdVerification": "idVerification", "KBA": "kba"}.get(signer.authentication)
    check = {"type": "EveryAccess", "maximumRetryCount": 3, "nameMatcher": "Moderate", "status": signer.check_status}
    return {key: check} if key else {}


def without_id(detail: Json) -> Json:
    return {key: value for key, value in detail.items() if key != "id"}


def _summary(kind: str, document: Document) -> Json:
    locked = document.is_open and any(signer.locked_out for signer in document.signers)
    return {
        "object": kind,
        "documentId": document.id,
        "messageTitle": document.title,
        "documentDescription": document.description,
        "status": "Needs Attention" if locked else document.status,
        "senderDetail": user_detail(document.sender),
    }


def document_data(document: Document) -> Json:
    behalf = document.on_behalf_of
    has_bounce = any(each.bounced for signer in document.signers for each in signer.members or [signer])
    return _summary("document", document) | {
        "signerDetails": [signer_detail(signer) for signer in document.signers],
        "ccDetails": [{"emailAddress": email, "id": derived_id("cc", email)} for email in document.cc],
        "onBehalfOf": behalf.email if behalf else None,
        "behalfOf": {"id": derived_id("identity", behalf.email), "email": behalf.email} if behalf else None,
        "createdDate": document.created_at,
        "expiryDate": document.expires_at,
        "enableSigningOrder": document.ordered,
        "disableEmails": False,
        "revokeMessage": document.revoke_message,
        "errorMessage": None,
        "failedDeliveryMode": document.bounced_channel if has_bounce else None,
        "labels": document.labels,
        "metaData": document.metadata,
        # Both spellings have been published.
        "brandId" if document.has_context else "BrandId": BRAND_ID,
        "documentDownloadOption": "Combined",
        "isCombinedAudit": False,
        "isCombinedAttachment": False,
        "allowedSignatureTypes": ("Text", "Draw", "Image"),
        "groupSignerSettings": {"enabled": True, "allowedDirectories": ()},
        "enableAllowSignEverywhere": False,
        "documentTimeZone": "UTC",
    }


def without_signer_ids(data: Json) -> Json:
    return data | {"signerDetails": data["signerDetails"] and [without_id(one) for one in data["signerDetails"]]}


def draft_data(document: Document) -> Json:
    return without_signer_ids(document_data(document))


def failed_edit_data(document: Document, error: str) -> Json:
    return draft_data(document) | {"createdDate": None, "expiryDate": None, "errorMessage": error}


def failed_send_data(document: Document, error: str) -> Json:
    blanks = dict.fromkeys(("messageTitle", "documentDescription", "signerDetails", "ccDetails"))
    return failed_edit_data(document, error) | blanks | {"status": "InProgress"}


def check_data(document: Document, signer: Signer) -> Json:
    kind = "knowledgeBasedAuthentication" if signer.authentication == "KBA" else "identityVerification"
    return _summary(kind, document) | {"signerDetail": without_id(signer_detail(signer))}
