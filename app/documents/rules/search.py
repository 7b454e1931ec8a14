"""Builds a document's search text, and parses, scores and corrects queries."""

import re
from itertools import chain
from string import ascii_lowercase, punctuation

from anyascii import anyascii

from app.documents.rules.state import DocumentState

MAX_QUERY = 300
_MAX_WORDS = 12
_MAX_SEARCH_TEXT = 100_000
_ID = re.compile(r"([0-9a-zA-Z]{8}(?:-[0-9a-zA-Z]{4}){3}-[0-9a-zA-Z]{12})")
_LINKED_ID = re.compile(r"documentId=" + _ID.pattern, re.IGNORECASE)
_VOCABULARY_WORD = re.compile(r"\b[a-z]{3,30}\b")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def normalise(text: str) -> str:
    """Lower-case ASCII, so that case, accents and stray spaces never matter, on either database."""
    plain = text if text.isascii() else _NOT_ASCII.sub(lambda found: anyascii(found[0]), text)
    return " ".join(_UNPRINTABLE.sub(" ", plain).lower().split())


def search_text(document_id: str, state: DocumentState) -> str:
    """The title, then everything else that the document has ever been known by."""
    terms: dict[str, None] = {state.snapshot.title: None, document_id: None}
    for fact in state.facts:
        snapshot = fact.snapshot
        signers = [one.person for signer in snapshot.signers for one in (signer, *signer.members)]
        for person in chain(signers, snapshot.cc, fact.changed, (snapshot.sender,)):
            terms[person.name] = terms[person.email] = None
        for term in (snapshot.title, snapshot.on_behalf_of, *snapshot.labels):
            terms[term] = None
        for _, value in snapshot.metadata:
            terms[value] = None
    # The leading space lets a two-letter word be looked up as three characters.
    return f" {normalise(' | '.join(terms))[:_MAX_SEARCH_TEXT]} "


def search_words(query: str) -> list[str]:
    """The substrings that a match must all contain. A word of one or two letters matches only the start of a word."""
    words = [word.strip("<>,;") or word for word in normalise(query).split()]
    return list(dict.fromkeys(f" {w}" if len(w) < 3 and w.isalnum() else w for w in words))[:_MAX_WORDS]


def without_punctuation(words: list[str]) -> list[str]:
    """Strips what people type around a term: quotes round a phrase, `#` before a reference, `'s` after a name."""
    return search_words(" ".join(word.strip(punctuation + " ").removesuffix("'s") for word in words))


def whole_address(email: str) -> list[str]:
    """Search words that match exactly this address, using the `|` that precedes each term in the search text."""
    return [f"| {normalise(email)} "]


def document_id_in(query: str) -> str | None:
    """The query itself, if it has the shape of one of BoldSign's ids. They are not always valid UUIDs."""
    return query.lower() if re.fullmatch(r"[0-9a-zA-Z]{8}(-[0-9a-zA-Z]{4,13}){4}", query) else None


def extract_search_term(query: str) -> str:
    """The id in a pasted link, or the address in `Name <address>`, since the stored name may be spelled differently."""
    query = query.strip()
    if "://" in query and "boldsign" in query.lower() and (found := _LINKED_ID.search(query) or _ID.search(query)):
        return found[1]
    found = re.fullmatch(r"[^<>]*<([^<>\s]+@[^<>\s]+)>[,;]?", query)
    return found[1] if found else query.removeprefix("mailto:")


def relevance(words: list[str], text: str) -> int:
    """Whole values beat whole words, which beat the starts of words, which beat other parts."""
    title, phrase = text.partition(" | ")[0], " ".join(word.strip() for word in words)
    score = 20 * (f"| {phrase} |" in f"|{text}|") + 6 * (phrase in text)
    for word in map(str.strip, words):
        score += 4 * (f" {word} " in text) + 2 * (f" {word}" in text) + (word in title)
    return score


def vocabulary(text: str) -> list[str]:
    """The words that a typo may be corrected to."""
    return _VOCABULARY_WORD.findall(text)


def near_spellings(word: str) -> list[str]:
    """Spellings one edit away, the likeliest kinds first: swapped, missing, extra and wrong letters."""
    splits = [(word[:index], word[index:]) for index in range(len(word), -1, -1)]
    swapped = [head + tail[1] + tail[0] + tail[2:] for head, tail in splits if len(tail) > 1]
    missing = [head + letter + tail for head, tail in splits for letter in ascii_lowercase]
    extra = [head + tail[1:] for head, tail in splits if tail]
    wrong = [head + letter + tail[1:] for head, tail in splits if tail for letter in ascii_lowercase]
    return [near for near in dict.fromkeys(swapped + missing + extra + wrong) if near != word]
