"""Recognises an erased person in one document without keeping who they were.

Each identifier is kept as a fingerprint: a hash salted with the owner, so that one person's fingerprints in two
documents are unrelated and match nothing in a new one. The kinds ("email", "name", ...) are a stored format.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

from anyascii import anyascii

from app.boldsign.json_values import MAX_NAME
from app.boldsign.payload import PHONE_DIGITS
from app.redaction.rules.ordinary_words import HONORIFICS, ORDINARY_WORDS
from app.redaction.rules.spelling import Word, joined

ERASED_NAME = "Erased person"
ERASED_TEXT = "[erased]"
_ALIAS_DOMAIN = "@erased.invalid"
_MOST_WORDS = 8
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_PHONE = re.compile(r"[\d\s+()./-]+")

_Identifier = tuple[str, str]


def is_alias(email: str) -> bool:
    return email.endswith(_ALIAS_DOMAIN)


def name_parts(name: str) -> list[str]:
    """The case- and accent-folded parts of a name, without honorifics: `Dr. Mary-Jo O'Brien` has three."""
    parts = (joined(part) for part in re.split(r"[\s,._/()-]+", name[:MAX_NAME]))
    return [part for part in parts if part and part not in HONORIFICS][:_MOST_WORDS]


class SuppressionList:
    def __init__(self, owner: str, marks: Iterable[str] = ()) -> None:
        self.owner = owner
        self.marks = set(marks)

    def add_email(self, email: str) -> None:
        self._add([("email", email.strip().casefold()), *_with_prefixes("name", [joined(email)])])

    def add_signer_id(self, signer_id: str) -> None:
        self._add([("id", signer_id)] if signer_id else [])

    def add_message(self, message: str) -> None:
        self._add([("message", message.strip())] if message else [])

    def add_detail(self, detail: str, *, is_certain: bool = False) -> None:
        """Adds a name or a phone number. With `is_certain`, the text counts as a whole name, not as separate parts."""
        digits = "".join(filter(str.isdecimal, detail))
        if _PHONE.fullmatch(detail) and len(digits) >= PHONE_DIGITS:
            self._add([("phone", digits[-PHONE_DIGITS:])])
        elif is_certain:
            self._add(_with_prefixes("name", [joined(detail)]))
        elif detail != ERASED_NAME:
            self._add(_name_identifiers(detail))

    def has_email(self, email: str) -> bool:
        return self._has("email", email.strip().casefold())

    def has_signer_id(self, signer_id: str) -> bool:
        return self._has("id", signer_id)

    def has_message(self, message: str) -> bool:
        return self._has("message", message.strip())

    def has_phone(self, digits: str) -> bool:
        return self._has("phone", digits[-PHONE_DIGITS:])

    def has_name(self, letters: str) -> bool:
        """`letters` is several words, folded and concatenated as by `joined`."""
        return self._has("name", letters)

    def has_part(self, letters: str) -> bool:
        return self._has("part", letters)

    def may_start(self, letters: str) -> bool:
        """Whether a suppressed name may start with `letters`. A cheap prefilter that rules out most words."""
        return len(letters) == 1 or self._has("lead", letters[:2])

    def legacy_name_length(self, words: Sequence[Word]) -> int:
        """How many leading words match a name fingerprint of database format 1, which kept accents and spaces."""
        length = 0
        for end in range(1, len(words) + 1):
            if not self._has("start", phrase := " ".join(word.written for word in words[:end]).casefold()):
                break
            length = end if self._has("phrase", phrase) else length
        return length

    def alias(self, email: str) -> str:
        """A replacement address, stable across an owner's events because timelines tell signers apart by address."""
        return f"erased-{_hashed(self.owner, 'alias', email.strip().casefold())[:6]}{_ALIAS_DOMAIN}"

    def _add(self, identifiers: Iterable[_Identifier]) -> None:
        self.marks.update(_hashed(self.owner, kind, value) for kind, value in identifiers)

    def _has(self, kind: str, value: str) -> bool:
        return _hashed(self.owner, kind, value) in self.marks


def _hashed(owner: str, kind: str, value: str) -> str:
    return hashlib.sha256(f"{owner}\n{kind}\n{value}".encode(errors="replace")).hexdigest()[:16]


def _name_identifiers(name: str) -> Iterator[_Identifier]:
    plain = unicodedata.normalize("NFC", name).lower()
    for spelling in {plain, plain.translate(_UMLAUTS), anyascii(name)}:
        parts = name_parts(spelling)
        # One letter is an initial, but one Chinese character is a surname.
        words = [part for part in parts if len(part) > 1 or not part.isascii()]
        whole = [parts[turn:] + parts[:turn] for turn in range(len(parts))] if len(parts) > 1 else []
        yield from _with_prefixes("name", map("".join, [*whole, *permutations(words, 2)]))
        # One word of Chinese or Korean is a whole name, which Latin letters spell with a space.
        yield from _with_prefixes("name" if len(words) == 1 and not name.isascii() else "part", words)
        if len(words) > 1 and len(surname := words[-1]) > 3 and surname not in ORDINARY_WORDS:
            yield from _with_prefixes("part", [words[0][0] + surname, surname + words[0][0]])


def _with_prefixes(kind: str, spellings: Iterable[str]) -> Iterator[_Identifier]:
    for letters in filter(None, spellings):
        yield from ((kind, letters), ("lead", letters[:2]))
