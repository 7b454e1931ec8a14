"""Splits text into words, whatever their case, accents, joining or escapes, and keeps each word's position."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from anyascii import anyascii

# Thai, Chinese, Japanese and Korean put no spaces round a name, so each character counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"
# Vowel signs and accents that Unicode does not count as letters.
_COMBINING = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0dff"
_WORD = re.compile(rf"[{_UNSPACED}]|\d+|(?:[^\W\d_{_UNSPACED}]|[{_COMBINING}])+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ESCAPE = re.compile(r"(?:%[0-9a-fA-F]{2})+|\\u[0-9a-fA-F]{4}|\\[nrt]|&#?\w{2,8};")
# The look-behind keeps a long run of letters from being tried at every position.
_LOCAL, _DOMAIN = rf"(?:(?![{_UNSPACED}])[\w.+%'-])", rf"(?:(?![{_UNSPACED}])[\w-])"
ADDRESS = re.compile(rf"(?<!{_LOCAL}){_LOCAL}{{1,200}}@{_DOMAIN}+(?:\.{_DOMAIN}+)*")


class Word(NamedTuple):
    start: int
    end: int
    written: str
    folded: str


class Unescaped(NamedTuple):
    text: str
    # For each character of `text`, and for its end, the offset in the original escaped text.
    positions: Sequence[int]


def normalise_word(word: str) -> str:
    """Lower-case ASCII. Unspaced scripts stay as they are, since many of their characters sound alike."""
    if word.isascii() or _IS_UNSPACED.match(word):
        return word.lower()
    return "".join(filter(str.isalnum, anyascii(word))).lower()


def joined(text: str) -> str:
    return "".join(word.folded for word in words_in(unicodedata.normalize("NFC", text)))


def words_in(text: str) -> list[Word]:
    """Splits at punctuation, digits and camel case: `JohnSmith_NDA2` is four words."""
    return [
        Word(start, end, text[start:end], normalise_word(text[start:end]))
        for found in _WORD.finditer(text)
        for start, end in pairwise([found.start(), *_camel_case_breaks(found[0], found.start()), found.end()])
    ]


def unescape(text: str) -> Unescaped:
    """Undoes the escapes of URLs, JSON and HTML. Twice, because a link inside a link is escaped twice."""
    result = Unescaped(text, range(len(text) + 1))
    for _ in range(2):
        if _ESCAPE.search(result.text):
            result = _unescape_once(result)
    return result


def _unescape_once(given: Unescaped) -> Unescaped:
    pieces, positions, done = [], list[int](), 0
    for found in _ESCAPE.finditer(given.text):
        pieces.append(given.text[done : found.start()])
        positions += given.positions[done : found.start()]
        start, done = found.span()
        for character in _meaning_of(found[0]):
            pieces.append(character)
            positions.append(given.positions[min(start, done - 1)])
            start += 3 * len(character.encode(errors="replace")) if found[0][0] == "%" else 1
    return Unescaped("".join([*pieces, given.text[done:]]), [*positions, *given.positions[done:]])


def _meaning_of(escape: str) -> str:
    if escape[0] == "\\":
        return chr(int(escape.removeprefix("\\u"), 16)) if escape[1] == "u" else " "
    return unquote(escape, errors="surrogateescape") if escape[0] == "%" else html.unescape(escape)


def _camel_case_breaks(run: str, offset: int) -> Iterator[int]:
    if not (run.islower() or run.isupper() or run.istitle()):
        for index in range(1, len(run)):
            if run[index].isupper() and (run[index - 1].islower() or run[index + 1 : index + 2].islower()):
                yield offset + index
