"""Takes one person out of a webhook body or a destination's reply, and leaves everyone else in it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from app.boldsign.facts import Person
from app.boldsign.json_values import Json, identifier, mapping, text
from app.boldsign.payload import parse_json, phone_of
from app.redaction.rules.facts import completed, is_them
from app.redaction.rules.free_text import TextRedactor
from app.redaction.rules.spelling import ADDRESS, unescape
from app.redaction.rules.suppression import ERASED_NAME, ERASED_TEXT, SuppressionList, is_alias

# Where a body is not JSON, nothing tells their details from the rest.
REMOVED = b"This body could not be read as JSON, so an erasure removed all of it."

# The keys that hold an address, each with the key of the name that goes with it.
_NAME_FOR = {"signerEmail": "signerName", "hostEmail": "hostName", "emailAddress": "name", "email": "name"}
_OF_A_SIGNER = ("declineMessage", "privateMessage", "phoneNumber", "formFields")
_OF_A_SENDER = ("revokeMessage", "documentDescription", "templateDescription")
_MESSAGES = ("declineMessage", "reassignMessage", "revokeMessage")
# Names are looked for only under these, so that erasing someone called Test leaves the environment alone.
_FREE_TEXT = re.compile("title|description|message|label|metadata|name|role|value|url|reason|note", re.IGNORECASE)
_DEEPEST = 100
_ANY_PHONE = re.compile(r"\d(?:[ ()./-]{0,3}\d){6,}")


def mentions(body: bytes, email: str) -> bool:
    """Whole, and not as the end of someone else's address. Nearly every body does not, so that answer is quick."""
    # Escapes spare ASCII letters and digits.
    plainest = max(re.findall("[a-z0-9]*", email.partition("@")[0]), key=len)
    if plainest.encode() not in body.lower():
        return False
    written = body.decode(errors="replace")
    return any(
        f'"{email}"' in plain or (email in plain and email in (one.strip("'") for one in ADDRESS.findall(plain)))
        for plain in (written.lower(), unescape(written).text.lower())
    )


def is_unsearchable(body: bytes) -> bool:
    """Compressed on the way, say, or in UTF-16. It may name anyone, and cannot be an event."""
    # The end may be half a character, where a body was cut short.
    start = body[:1024].decode(errors="replace")[:-1]
    return "\0" in start or ("\ufffd" in start and "{" not in start[:2])


def details_in(body: bytes, suppression: SuppressionList) -> set[str]:
    """Their names and phone numbers."""
    theirs = [(row, key) for row, key in _rows(parse_json(body)) if suppression.has_email(text(row[key]))]
    return {detail for row, key in theirs for detail in (text(row.get(_NAME_FOR[key])), phone_of(row)) if detail}


def redact_body(body: bytes, redactor: TextRedactor) -> bytes:
    """The very same bytes, where they do not hold the person."""
    payload = parse_json(body)
    if isinstance(payload, (dict, list)):
        try:
            edited = _BodyRedactor(payload, redactor).without(payload, is_free=False, depth=0)
            return body if edited == payload else json.dumps(edited, separators=(",", ":")).encode()
        except RecursionError:
            pass
    whole = body.decode(errors="replace")
    return body if TextRedactor(redactor.suppression).text(whole) == whole else REMOVED


def redact_reply(reply: str, redactor: TextRedactor, *, is_cut: bool, has_body: bool = True) -> str:
    # One that was cut short may end in half a name.
    if is_cut or any(map(redactor.suppression.has_message, re.split('["“”]', unescape(reply).text))):
        return redactor.whole(reply)
    # Their phone number may have been known from the body alone.
    return (
        redactor.text(reply) if has_body else redactor.noted(reply, _ANY_PHONE.sub(ERASED_TEXT, redactor.text(reply)))
    )


def _rows(payload: object) -> Iterator[tuple[Json, str]]:
    """Each object that has a place for an address, with its key."""
    waiting = [payload]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield from ((value, key) for key in _NAME_FOR if key in value)
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


def _person(row: Json, key: str) -> Person:
    return Person(text(row.get(_NAME_FOR[key])), text(row.get(key)), identifier(row.get("id")))


class _BodyRedactor:
    def __init__(self, payload: Json | list[Any], redactor: TextRedactor) -> None:
        self._redactor = redactor
        self._suppression = redactor.suppression
        current = (row for row, key in _rows(mapping(payload).get("data")) if key == "signerEmail")
        self._signers = {person.id: person for person in (_person(row, "signerEmail") for row in current)}
        for person in (_person(row, key) for row, key in _rows(payload) if key == "hostEmail"):
            if not (self._suppression.has_email(person.email) or is_alias(person.email)):
                redactor.spare(person.name, person.email)

    def without(self, value: Any, *, is_free: bool, depth: int) -> Any:
        if depth > _DEEPEST:
            raise RecursionError
        if isinstance(value, str):
            return self._redactor.text(value) if is_free else self._redactor.addresses(value)
        if isinstance(value, list):
            return [self.without(item, is_free=is_free, depth=depth + 1) for item in value]
        if not isinstance(value, dict):
            return ERASED_TEXT if is_free and type(value) is int and self._suppression.has_phone(str(value)) else value
        edited, settled = {}, self._settled(value, is_free=is_free)
        for key, item in value.items():
            new_key = self._redactor.text(key, lone_words=False) if is_free else self._redactor.addresses(key)
            holds_text = is_free or bool(_FREE_TEXT.search(key))
            edited[new_key] = (
                settled[key] if key in settled else self.without(item, is_free=holds_text, depth=depth + 1)
            )
        return edited

    def _settled(self, row: Json, *, is_free: bool) -> Json:
        """The values that need no search, because whose they are is known."""
        settled = {key: self._redactor.message(row[key]) for key in _MESSAGES if isinstance(row.get(key), str)}
        signer, theirs = completed(_person(row, "signerEmail"), self._signers), list[str]()
        for key, name_key in _NAME_FOR.items():
            person = signer if key == "signerEmail" else _person(row, key)
            if not text(row.get(name_key)) or (key != "signerEmail" and not person.email):
                continue
            if is_them(person, self._suppression):
                settled[name_key] = ERASED_NAME
            elif person.email and not is_free:
                settled[name_key] = self._redactor.addresses(row[name_key])
        if is_them(signer, self._suppression):
            theirs += _OF_A_SIGNER
        if self._suppression.has_email(text(mapping(row.get("senderDetail")).get("emailAddress"))):
            theirs += _OF_A_SENDER
        return settled | {
            key: self._redactor.whole(row[key]) if isinstance(row[key], str) else None for key in theirs if row.get(key)
        }
