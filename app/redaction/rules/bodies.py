"""Takes one person out of a webhook body or a destination's reply, and leaves everyone else in it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from app.boldsign.facts import Person
from app.boldsign.json_values import Json, identifier, mapping, text
from app.boldsign.payload import parse_json, phone_of
from app.redaction.rules.facts import completed, is_suppressed
from app.redaction.rules.free_text import TextRedactor
from app.redaction.rules.spelling import ADDRESS, unescape
from app.redaction.rules.suppression import ERASED_NAME, ERASED_TEXT, SuppressionList, is_alias

# Replaces a body that is not JSON, in which the person's details cannot be separated from the rest.
REMOVED = b"This body could not be read as JSON, so an erasure removed all of it."

# The keys that hold an address, each with the key of the name that goes with it.
_NAME_FOR = {"signerEmail": "signerName", "hostEmail": "hostName", "emailAddress": "name", "email": "name"}
_SIGNER_KEYS = ("declineMessage", "privateMessage", "phoneNumber", "formFields")
_SENDER_KEYS = ("revokeMessage", "documentDescription", "templateDescription")
_MESSAGES = ("declineMessage", "reassignMessage", "revokeMessage")
# Names are searched for only under these keys, so that erasing someone called Test leaves `environment` alone.
_FREE_TEXT = re.compile("title|description|message|label|metadata|name|role|value|url|reason|note", re.IGNORECASE)
_MAX_DEPTH = 100
_ANY_PHONE = re.compile(r"\d(?:[ ()./-]{0,3}\d){6,}")


def mentions(body: bytes, email: str) -> bool:
    """Whether `body` contains `email` as a whole address, rather than as part of a longer one."""
    # Fast path for the usual miss: escaping leaves ASCII letters and digits unchanged.
    plainest = max(re.findall("[a-z0-9]*", email.partition("@")[0]), key=len)
    if plainest.encode() not in body.lower():
        return False
    written = body.decode(errors="replace")
    return any(
        f'"{email}"' in plain or (email in plain and email in (one.strip("'") for one in ADDRESS.findall(plain)))
        for plain in (written.lower(), unescape(written).text.lower())
    )


def is_unsearchable(body: bytes) -> bool:
    """Whether `body` is not UTF-8 text (compressed, say, or UTF-16). Such a body may name anyone and is no event."""
    # Drops the last character, which truncation may have split.
    start = body[:1024].decode(errors="replace")[:-1]
    return "\0" in start or ("\ufffd" in start and "{" not in start[:2])


def details_in(body: bytes, suppression: SuppressionList) -> set[str]:
    """The names and phone numbers that `body` gives for the suppressed addresses."""
    owned = [(row, key) for row, key in _rows(parse_json(body)) if suppression.has_email(text(row[key]))]
    return {detail for row, key in owned for detail in (text(row.get(_NAME_FOR[key])), phone_of(row)) if detail}


def redact_body(body: bytes, redactor: TextRedactor) -> bytes:
    """Returns `body` byte for byte if it does not mention the person."""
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
    # A truncated reply may end in half a name, so all of it is erased, as is one that quotes the person's message.
    if is_cut or any(map(redactor.suppression.has_message, re.split('["“”]', unescape(reply).text))):
        return redactor.whole(reply)
    redacted = redactor.text(reply)
    # Without the body, the person's phone number may be unknown, so anything like a phone number is erased.
    return redacted if has_body else redactor.noted(reply, _ANY_PHONE.sub(ERASED_TEXT, redacted))


def _rows(payload: object) -> Iterator[tuple[Json, str]]:
    """Yields (object, key) for each address key in each nested JSON object."""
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
        if depth > _MAX_DEPTH:
            raise RecursionError
        if isinstance(value, str):
            return self._redactor.text(value) if is_free else self._redactor.addresses(value)
        if isinstance(value, list):
            return [self.without(item, is_free=is_free, depth=depth + 1) for item in value]
        if not isinstance(value, dict):
            return ERASED_TEXT if is_free and type(value) is int and self._suppression.has_phone(str(value)) else value
        edited, known = {}, self._known_fields(value, is_free=is_free)
        for key, item in value.items():
            new_key = self._redactor.text(key, lone_words=False) if is_free else self._redactor.addresses(key)
            holds_text = is_free or bool(_FREE_TEXT.search(key))
            edited[new_key] = known[key] if key in known else self.without(item, is_free=holds_text, depth=depth + 1)
        return edited

    def _known_fields(self, row: Json, *, is_free: bool) -> Json:
        """Replacements for the fields of `row` that need no text search, because whom they belong to is known."""
        known = {key: self._redactor.message(row[key]) for key in _MESSAGES if isinstance(row.get(key), str)}
        signer, owned = completed(_person(row, "signerEmail"), self._signers), list[str]()
        for key, name_key in _NAME_FOR.items():
            person = signer if key == "signerEmail" else _person(row, key)
            if not text(row.get(name_key)) or (key != "signerEmail" and not person.email):
                continue
            if is_suppressed(person, self._suppression):
                known[name_key] = ERASED_NAME
            elif person.email and not is_free:
                known[name_key] = self._redactor.addresses(row[name_key])
        if is_suppressed(signer, self._suppression):
            owned += _SIGNER_KEYS
        if self._suppression.has_email(text(mapping(row.get("senderDetail")).get("emailAddress"))):
            owned += _SENDER_KEYS
        return known | {
            key: self._redactor.whole(row[key]) if isinstance(row[key], str) else None for key in owned if row.get(key)
        }
