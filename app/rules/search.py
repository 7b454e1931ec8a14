"""What a document is found by, and how a query is compared with it."""

import re
from itertools import chain

from anyascii import anyascii

from app.rules.document import DocumentState

MAX_QUERY = 300
_MAX_WORDS = 12
_MAX_SEARCH_TEXT = 100_000
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def normalise(text: str) -> str:
    """Lower-case ASCII, so that case, accents and stray spaces never matter, on either database."""
    plain = text if text.isascii() else _NOT_ASCII.sub(lambda found: anyascii(found[0]), text)
    return " ".join(plain.replace("\x00", " ").lower().split())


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
    """The strings that must all occur. Words of one or two letters must start a word."""
    words = [word.strip("<>,;") or word for word in normalise(query).split()]
    return list(dict.fromkeys(f" {w}" if len(w) < 3 and w.isalnum() else w for w in words))[:_MAX_WORDS]


def document_id_in(query: str) -> str | None:
    """The query itself, if it has the shape of one of BoldSign's ids. They are not always valid UUIDs."""
    return query.lower() if re.fullmatch(r"[0-9a-zA-Z]{8}(-[0-9a-zA-Z]{4,13}){4}", query) else None
