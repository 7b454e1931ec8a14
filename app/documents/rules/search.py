"""Builds a document's search text, and cleans what is typed into the search box.

The text holds each value in a few forms, so that a substring finds it however it is spaced, joined or composed:

    mary-jo smith || mary jo smith || MARYJOSMITH || + MARYJO JOSMITH ||| mj@example.com ||| ...

Text in the earlier format has only the first form, with ` | ` between values. It is searched until it is rebuilt.
"""

import re
import unicodedata
from collections.abc import Iterable
from enum import Enum, auto
from itertools import chain
from string import ascii_lowercase, ascii_uppercase, digits

from anyascii import anyascii

from app.boldsign.facts import Fact
from app.documents.rules import phone_numbers
from app.documents.rules.state import DocumentState

MAX_QUERY = 300
BETWEEN_VALUES = " ||| "
EARLIER_FORMAT = " | "
MOST_JOINED = 3
_MAX_SEARCH_TEXT = 100_000
_ID = re.compile(r"([0-9a-zA-Z]{8}(?:-[0-9a-zA-Z]{4}){3}-[0-9a-zA-Z]{12})")
_LINKED_ID = re.compile(r"documentId=" + _ID.pattern, re.IGNORECASE)
_VOCABULARY_WORD = re.compile(r"\b[a-z]{3,30}\b", re.ASCII)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f|]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Kana, Han and Hangul. Their characters are words of their own, and many share one transliteration.
_CJK = "\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
_NEITHER = re.compile(f"[^\\x00-\\x7f{_CJK}]+")
_WORD = re.compile(f"[a-z]+|[0-9]+|[{_CJK}]")
_COMPOUND = re.compile(r"\b(?:[a-z]+(?:['.-][a-z]+)+|[0-9]+(?:[ ./()-]{1,2}[0-9]+)+)")
_TO_KEY = str.maketrans(ascii_lowercase + digits, ascii_uppercase + ascii_uppercase[-10:], " './()-")


class Kind(Enum):
    NAME = auto()
    TEXT = auto()
    PHONE = auto()
    # An address or id, which is only ever written one way.
    VERBATIM = auto()


def normalise(text: str) -> str:
    """Lower-case ASCII, so that case, accents and stray spaces never matter, on either database."""
    plain = text if text.isascii() else _NOT_ASCII.sub(lambda found: anyascii(found[0]), text)
    return " ".join(_UNPRINTABLE.sub(" ", plain).lower().split())


def words_of(text: str) -> list[str]:
    """Runs of letters, runs of digits and single CJK characters. Only the last are not ASCII."""
    if not text.isascii():
        text = _NEITHER.sub(lambda found: anyascii(found[0]), unicodedata.normalize("NFKC", text))
    return _WORD.findall(text.lower())


def romanised(words: list[str]) -> list[str]:
    return words_of(anyascii(" ".join(words)))


def key_of(text: str) -> str:
    """Joins ASCII words. A key is all capitals, digits too, so that nothing typed matches a part of it by chance."""
    return text.translate(_TO_KEY)


def searched_values(document_id: str, facts: Iterable[Fact]) -> dict[str, Kind]:
    """Everything that the document has ever been known by."""
    values: dict[str, Kind] = {}
    name, text, verbatim = Kind.NAME, Kind.TEXT, Kind.VERBATIM
    for fact in facts:
        snapshot = fact.snapshot
        signers = [one for signer in snapshot.signers for one in (signer, *signer.members)]
        for value in (snapshot.title, *snapshot.labels, *(value for _, value in snapshot.metadata)):
            values.setdefault(value, text)
        for person in chain((one.person for one in signers), snapshot.cc, fact.changed, (snapshot.sender,)):
            values[person.name], values[person.email] = name, verbatim
        values[snapshot.on_behalf_of] = verbatim
        for signer in signers:
            values.setdefault(signer.phone, Kind.PHONE)
    values.pop("", None)
    return {document_id: verbatim} | values


def search_text(document_id: str, state: DocumentState) -> str:
    return text_of(searched_values(document_id, state.facts).items())


def text_of(values: Iterable[tuple[str, Kind]]) -> str:
    text = BETWEEN_VALUES.join([" || ".join(_forms(value, kind)) for value, kind in values])
    return f"| {text[:_MAX_SEARCH_TEXT]} |"


def _forms(value: str, kind: Kind) -> list[str]:
    if kind is Kind.PHONE:
        return [key_of(phone_numbers.stored_form(normalise(value)))]
    plain = normalise(value)
    if value.isascii() and (kind is Kind.VERBATIM or len(value) > MAX_QUERY):
        return [plain]
    words = words_of(value)
    latin = words if (spaced := " ".join(words)).isascii() else romanised(words)
    # An address in a title or in metadata is not that person's place on the document unless it stands alone.
    forms = [f": {plain}" if "@" in plain and " " in plain else plain]
    if spaced != plain:
        forms += [spaced] if latin is words else [spaced, " ".join(latin)]
    if kind is Kind.NAME and len(latin) > 1:
        forms.append(key_of("".join(latin)))
        lengths = range(2, min(MOST_JOINED + 1, len(latin)))
        joins = ["".join(latin[start : start + n]) for n in lengths for start in range(len(latin) - n + 1)]
    else:
        joins = _COMPOUND.findall(plain) if len(words) > 1 else []
    return [*forms, " ".join(["+", *map(key_of, joins)])] if joins else forms


def whole_address(email: str) -> list[str]:
    """Search words that match exactly this address, using the `|` that precedes each value in the search text."""
    return [f"| {normalise(email)} "]


def vocabulary(text: str) -> list[str]:
    """The words that a near miss may be matched to."""
    return _VOCABULARY_WORD.findall(text)


def document_id_in(query: str) -> str | None:
    """The query itself, if it has the shape of one of BoldSign's ids. They are not always valid UUIDs."""
    return query.lower() if re.fullmatch(r"[0-9a-zA-Z]{8}(-[0-9a-zA-Z]{4,13}){4}", query) else None


def extract_search_term(query: str) -> str:
    """The id in a pasted link, or the address in `Name <address>`, since the stored name may be spelled differently."""
    query = query.strip()
    if "://" in query and "boldsign" in query.lower() and (found := _LINKED_ID.search(query) or _ID.search(query)):
        return found[1]
    found = re.fullmatch(r"[^<>]*<([^<>\s]+@[^<>\s]+)>[,;]?", query)
    term = found[1] if found else query.removeprefix("mailto:").removeprefix("tel:")
    # A bare `mailto:` is searched for as typed.
    return term if normalise(term) else query
