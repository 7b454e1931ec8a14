"""Builds a document's search text, and cleans what is typed into the search box.

The text holds each value in a few forms, so that a substring finds it however it is spaced, joined or composed:

    mary-jo smith || mary jo smith || key(maryjosmith) || ␁ key(maryjo) key(josmith) ||| mj@example.com ||| ...

Text in the earlier format has only the first form, with ` | ` between values. It is searched until it is rebuilt.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from string import ascii_lowercase, ascii_uppercase, digits

from anyascii import anyascii

from app.boldsign.facts import Fact
from app.documents.rules import phone_numbers

MAX_QUERY = 300
BETWEEN_VALUES = " ||| "
EARLIER_FORMAT = " | "
MOST_JOINED = 3
LONGEST_ADDRESS = 64
_MAX_SEARCH_TEXT = 100_000
# Parts a form from the `|` before it, so that it is never taken for a whole value. It cannot be typed.
_NOT_WHOLE = "\x01"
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
_TO_KEY = str.maketrans(ascii_lowercase + digits, ascii_uppercase[13:] + ascii_uppercase[:13] + "OPQSTUWXDK", " './()-")


class Kind(Enum):
    NAME = auto()
    TEXT = auto()
    PHONE = auto()
    # An address or id, which is only ever written one way.
    VERBATIM = auto()


def normalise(text: str) -> str:
    """Lower-case ASCII, so that case, accents and stray spaces never matter, on either database."""
    plain = text if text.isascii() else _NOT_ASCII.sub(_transliterated, text)
    if "|" in plain or not plain.isprintable():
        plain = _UNPRINTABLE.sub(" ", plain)
    return " ".join(plain.lower().split())


def words_of(text: str) -> list[str]:
    """Runs of letters, runs of digits and single CJK characters. Only the last are not ASCII."""
    if not text.isascii():
        text = _NEITHER.sub(_transliterated, unicodedata.normalize("NFKC", text))
    return _WORD.findall(text.lower())


def _transliterated(found: re.Match[str]) -> str:
    # Some spaces have no transliteration, and would join their neighbours.
    return anyascii(re.sub(r"\s", " ", found[0]))


def romanised(words: list[str]) -> list[str]:
    return words_of(anyascii(" ".join(words)))


def key_of(text: str) -> str:
    """Joins ASCII words into one of other, capital letters.

    Nothing typed then matches a part of a key by chance, and an index that ignores case takes none for a common word.
    """
    return text.translate(_TO_KEY)


def searched_values(document_id: str, facts: Iterable[Fact]) -> dict[str, Kind]:
    """Everything that the document has ever been known by."""
    name, text, phone, verbatim = Kind.NAME, Kind.TEXT, Kind.PHONE, Kind.VERBATIM
    texts, people, phones = {}, {}, {}
    for fact in facts:
        snapshot = fact.snapshot
        texts[snapshot.title] = text
        for label in snapshot.labels:
            texts[label] = text
        for _, value in snapshot.metadata:
            texts[value] = text
        for signer in snapshot.signers:
            for one in signer.with_members:
                people[one.person.name], people[one.person.email], phones[one.phone] = name, verbatim, phone
        for person in (*snapshot.cc, *fact.changed, snapshot.sender):
            people[person.name], people[person.email] = name, verbatim
        people[snapshot.on_behalf_of] = verbatim
    values = {document_id: verbatim, **phones, **texts, **people}
    values.pop("", None)
    return values


def search_text(values: Mapping[str, Kind]) -> str:
    text = BETWEEN_VALUES.join([" || ".join(_forms(value, kind)) for value, kind in values.items()])
    return f"|| {text[:_MAX_SEARCH_TEXT]} ||"


def _forms(value: str, kind: Kind) -> list[str]:
    plain = normalise(value)
    if kind is Kind.PHONE:
        return list(map(key_of, phone_numbers.stored_forms(plain)))
    if value.isascii() and (kind is Kind.VERBATIM or len(value) > MAX_QUERY or plain.startswith("https://")):
        return [plain]
    # An address that starts a title or a note is not that person's place on the document.
    forms = [f"{_NOT_WHOLE} {plain}" if "@" in plain and " " in plain else plain]
    is_simple = value.isascii() and plain.replace(" ", "").isalpha()
    latin = words = plain.split() if is_simple else words_of(value)
    if not is_simple and (spaced := " ".join(words)) != plain:
        forms.append(spaced)
        if not spaced.isascii():
            forms.append(" ".join(latin := romanised(words)))
    if kind is Kind.NAME or len(words) == 1:
        forms.append(key_of("".join(latin)))
    if kind is Kind.NAME:
        joins = _runs_within(latin) if len(latin) > 2 else []
    else:
        joins = [] if is_simple else _COMPOUND.findall(plain)
    return [*forms, " ".join([_NOT_WHOLE, *map(key_of, joins)])] if joins else forms


def _runs_within(words: list[str]) -> list[str]:
    lengths = range(2, min(MOST_JOINED + 1, len(words)))
    return ["".join(words[start : start + n]) for n in lengths for start in range(len(words) - n + 1)]


def whole_address(email: str) -> list[str]:
    """Search words that match exactly this address, using the `|` that precedes each value in the search text."""
    return [f"| {normalise(email)} "]


def vocabulary(text: str) -> list[str]:
    """The words and addresses that a near miss may be matched to."""
    pieces = list(set(text.split()))
    addresses = [piece for piece in pieces if "@" in piece and len(piece) <= LONGEST_ADDRESS]
    return _VOCABULARY_WORD.findall(" ".join(pieces)) + addresses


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
