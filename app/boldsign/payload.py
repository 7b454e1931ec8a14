"""Parses webhook bodies. No input raises; a field that cannot be understood is left blank."""

import hashlib
import json
from typing import Any, NamedTuple, TypedDict

import msgspec

from app.boldsign.event_types import UNREADABLE
from app.boldsign.facts import Environment, Fact, Person, Signer, SignerType, Snapshot
from app.boldsign.json_values import (
    MAX_ITEMS,
    MAX_NAME,
    Json,
    count,
    identifier,
    mapping,
    mappings,
    seconds,
    text,
    texts,
)

# Phone numbers are matched by their last digits, since the prefix depends on where they are dialled from.
PHONE_DIGITS = 7
_SIGNER_TYPES = {one.value: one for one in SignerType}


class Envelope(NamedTuple):
    """The few fields needed to store an event. `id` is empty if the body has none."""

    id: str
    type: str
    environment: Environment
    created_at: int | None
    document_id: str

    @property
    def looks_like_an_event(self) -> bool:
        return bool(self.id) and self.type != UNREADABLE


class _Subject(TypedDict, total=False):
    documentId: object


class _EnvelopeFields(TypedDict, total=False):
    """Only the fields that `read_envelope` needs: skipping the rest is several times faster than decoding it."""

    event: object
    data: _Subject | None
    document: _Subject | None


_FULL_DECODER = msgspec.json.Decoder()
_ENVELOPE_DECODER = msgspec.json.Decoder(_EnvelopeFields)


def parse_json(body: bytes, decoder: msgspec.json.Decoder[Any] = _FULL_DECODER) -> object:
    try:
        return decoder.decode(body)
    except (ValueError, RecursionError):
        # msgspec rejects bodies that the standard parser accepts, such as one with a lone surrogate.
        try:
            return json.loads(body.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            return None


def read_envelope(body: bytes) -> Envelope:
    payload = mapping(parse_json(body, _ENVELOPE_DECODER))
    event = mapping(payload.get("event"))
    is_test = text(event.get("environment")).casefold() == "test"
    return Envelope(
        identifier(event.get("id")),
        text(event.get("eventType"), MAX_NAME) or UNREADABLE,
        Environment.TEST if is_test else Environment.LIVE,
        seconds(event.get("created")),
        identifier(_data(payload).get("documentId")),
    )


def fallback_event_id(body: bytes) -> str:
    """A substitute id for an event that has none, so that its retries are still deduplicated."""
    return f"sha256-{hashlib.sha256(body).hexdigest()[:32]}"


def read_fact(body: bytes, *, event_id: str, event_type: str, at: int, environment: Environment) -> Fact:
    payload = mapping(parse_json(body))
    data = _data(payload)
    context = mapping(payload.get("context"))
    actor = mapping(context.get("actor"))
    kind = text(data.get("object"), MAX_NAME)
    return Fact(
        event_id,
        event_type,
        at,
        environment,
        kind,
        identifier(data.get("id" if kind == "senderIdentity" else "templateId")),
        _read_sender_identity(data) if kind == "senderIdentity" else read_snapshot(data),
        text(actor.get("userType"), MAX_NAME),
        identifier(actor.get("id")),
        identifier(mapping(payload.get("event")).get("clientId")),
        tuple(map(_read_person, mappings(mapping(context.get("previousState")).get("signerDetails")))),
    )


def fact_of(body: bytes) -> Fact:
    """Parses a body on its own, for one that is not stored as an event or has no stored fact yet."""
    event_id, event_type, environment, at, _ = read_envelope(body)
    return read_fact(body, event_id=event_id, event_type=event_type, at=at or 0, environment=environment)


def read_snapshot(data: Json) -> Snapshot:
    """Parses a webhook's `data` or a document from the API, which use the same field names."""
    get = data.get
    behalf = mapping(get("behalfOf"))
    # Identity checks name their one signer in the singular.
    signers = mappings(get("signerDetails")) or mappings([get("signerDetail")])
    metadata = list(mapping(get("metaData")).items())[:MAX_ITEMS]
    return Snapshot(
        title=text(get("templateName")) or text(get("messageTitle")),
        status=text(get("status"), MAX_NAME),
        sender=_read_user(mapping(get("senderDetail"))),
        signers=_read_signers(signers),
        created_at=seconds(get("createdDate")),
        expires_at=seconds(get("expiryDate")),
        ordered=get("enableSigningOrder") is True,
        emails_disabled=get("disableEmails") is True,
        labels=texts(get("labels")),
        metadata=tuple(sorted([(text(key), text(value)) for key, value in metadata if text(value)])),
        cc=tuple(map(_read_user, mappings(get("ccDetails")))),
        on_behalf_of=text(get("onBehalfOf") or behalf.get("email") or behalf.get("emailAddress"), MAX_NAME),
        bounced_channel=text(get("failedDeliveryMode"), MAX_NAME),
        revoke_message=text(get("revokeMessage")),
        decline_message=text(get("declineMessage")),
        error=text(get("errorMessage")),
        deleted=get("isDeleted") is True,
    )


def phone_of(signer: Json) -> str:
    """The signer's number, after its country code if BoldSign gives one."""
    if not (phone := signer.get("phoneNumber")):
        return ""
    number = text(mapping(phone).get("number", phone), MAX_NAME)
    code = text(mapping(phone).get("countryCode"), MAX_NAME).lstrip("+")
    return f"+{code} {number}" if code and number and not number.startswith("+") else number


def _data(payload: Json) -> Json:
    # Older BoldSign payloads call this key `document`.
    return mapping(payload.get("data")) or mapping(payload.get("document"))


def _read_sender_identity(data: Json) -> Snapshot:
    return Snapshot(
        title=text(data.get("email")) or text(data.get("name")),
        status=text(data.get("status"), MAX_NAME),
        sender=_read_user(mapping(data.get("createdBy"))),
        created_at=seconds(data.get("createdDate")),
    )


def _read_user(data: Json) -> Person:
    return Person(text(data.get("name")), text(data.get("emailAddress"), MAX_NAME), identifier(data.get("id")))


def _read_person(data: Json) -> Person:
    get = data.get
    return Person(
        text(get("signerName")), text(get("signerEmail"), MAX_NAME), identifier(get("id")), count(get("order"))
    )


def _read_signers(rows: list[Json]) -> tuple[Signer, ...]:
    """Caps group members in total rather than per group, since a 4 MB body could name a million people."""
    signers, allowance = [], MAX_ITEMS
    for row in rows:
        members = mappings(row.get("groupSigners"))[:allowance]
        allowance -= len(members)
        signers.append(_read_signer(row, members))
    return tuple(signers)


def _read_signer(data: Json, members: list[Json]) -> Signer:
    get = data.get
    is_bounced = get("isDeliveryFailed") is True
    return Signer(
        _read_person(data),
        text(get("status"), MAX_NAME),
        get("isViewed") is True,
        is_bounced,
        get("isAuthenticationFailed") is True,
        get("isReassigned") is True,
        seconds(get("lastActivityDate")),
        seconds(get("lastReminderSentOn")),
        text(get("signerRole")),
        text(get("declineMessage")),
        text(get("reassignMessage")),
        tuple([_read_signer(member, []) for member in members]),
        phone_of(data),
        _SIGNER_TYPES.get(text(get("signerType")), SignerType.SIGNER),
        text(get("deliveryMode"), MAX_NAME) if is_bounced else "",
        mapping(get("idVerification") or get("kba")).get("status") == "Completed",
    )
