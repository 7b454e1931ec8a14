"""Turns a query into substrings to look for in search texts, and grades and scores a text by them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from app.documents.rules import phone_numbers
from app.documents.rules.search import (
    BETWEEN_VALUES,
    EARLIER_FORMAT,
    MOST_JOINED,
    key_of,
    normalise,
    words_of,
)

_MOST_WORDS = 12
_BETWEEN_WORDS = re.compile(r"[\s|\x00-\x1f\x7f]+")
# Substrings that a text must all hold. The first is the one that says where the match is.
Needle = tuple[str, ...]
# A text matches if it holds some needle of each group.
Pattern = Sequence[Collection[Needle]]
# The ways to find one typed word, each with its worth.
Term = dict[Needle, float]

ONE_WORD = re.compile(r" [^ |]{1,64} ")
WHOLE = 1.0
# The start of the last word is worth more than any near miss, because it may still be being typed.
UNFINISHED = 0.95
_START = 0.7
_INSIDE = 0.4
_LONGEST_JOINED_QUERY = 6
_AROUND_AN_ADDRESS = "\"'()[]."


class Grade(IntEnum):
    """How well a text matches, the best first."""

    VALUE = 0
    VALUE_REORDERED = 1
    WORDS = 2
    PARTS = 3


class Query(NamedTuple):
    terms: list[Term]
    patterns: dict[Grade, Pattern]

    @property
    def starts(self) -> Pattern:
        """Matches where each typed word is, or starts, a word."""
        return [[needle for needle, worth in term.items() if worth >= _START] for term in self.terms] or [[]]

    def grade(self, text: str) -> Grade | None:
        if not holds(text, self.patterns[Grade.PARTS]):
            return None
        return next(grade for grade, pattern in self.patterns.items() if holds(text, pattern))


def typed_words(query: str) -> list[str]:
    return [word.strip("<>,;") or word for word in _BETWEEN_WORDS.split(query) if normalise(word)][:_MOST_WORDS]


def parse(query: str) -> Query:
    typed = typed_words(query)
    terms = [_term(word, is_last=index == len(typed) - 1) for index, word in enumerate(typed)]
    for start, end, needles in _runs(typed):
        for term in terms[start:end]:
            term |= needles
    terms = [best_first(term) for term in terms]
    turns = [typed[index:] + typed[:index] for index in range(1, len(typed))] if len(typed) <= MOST_JOINED else []
    patterns: dict[Grade, Pattern] = {
        Grade.VALUE: [_values(typed)],
        Grade.VALUE_REORDERED: [[needle for turn in turns for needle in _values(turn)]],
        Grade.WORDS: [[needle for needle, worth in term.items() if worth == WHOLE] for term in terms],
        Grade.PARTS: [without_redundant(term) for term in terms],
    }
    return Query(terms, {grade: pattern for grade, pattern in patterns.items() if all(pattern)})


def holds(text: str, pattern: Pattern) -> bool:
    for needles in pattern:
        for needle in needles:
            if needle[0] in text and all(part in text for part in needle[1:]):
                break
        else:
            return False
    return True


def found_in(text: str, term: Term) -> list[tuple[str, float]]:
    """Each of the term's substrings that the text holds, with its worth, the best first."""
    return [
        (needle[0], worth)
        for needle, worth in term.items()
        if needle[0] in text and all(part in text for part in needle[1:])
    ]


def score(text: str, terms: Sequence[Term]) -> float:
    """Up to 1 for how well the words match, and up to 1 more for how well they match within one value."""
    found = [found_in(text, term) for term in terms]
    if not all(found):
        return 0
    together = anywhere = sum(some[0][1] for some in found)
    if len(terms) > 1:
        together = max(_worth_within(f" {value} ", found) for value in text.split(BETWEEN_VALUES))
    return round((anywhere + together) / len(terms), 6)


def _worth_within(value: str, found: list[list[tuple[str, float]]]) -> float:
    total = 0.0
    for some in found:
        for substring, worth in some:
            if substring in value:
                total += worth
                break
    return total


def without_absent(terms: Sequence[Term], texts: Iterable[str]) -> list[Term]:
    """Leaves out the words that no text has, which makes scoring quicker."""
    words = set(" ".join(texts).split())
    return [
        {one: worth for one, worth in term.items() if one[0].strip() in words or not ONE_WORD.fullmatch(one[0])}
        for term in terms
    ]


def best_first(term: Term) -> Term:
    return dict(sorted(term.items(), key=lambda item: -item[1]))


def without_redundant(needles: Collection[Needle]) -> list[Needle]:
    """Leaves out a needle if every text that holds it holds another too."""
    single = [needle[0] for needle in needles if len(needle) == 1]
    return [needle for needle in needles if not any(one in needle[0] and (one,) != needle for one in single)]


def _term(word: str, *, is_last: bool) -> Term:
    plain, words = normalise(word), words_of(word)
    start = UNFINISHED if is_last else _START
    # One or two letters match only the start of a word.
    loosest = f" {plain}" if len(plain) < 3 and plain.isalnum() else plain
    if not ("".join(words).isascii() or is_address(plain)):
        return {_spaced(words): WHOLE, (EARLIER_FORMAT, loosest): _INSIDE}
    term: Term = {(loosest,): _INSIDE}
    if plain.isalnum():
        term |= {(before + plain,): start for before in (" .@" if loosest == plain else " ")}
    term[(f" {plain} ",)] = WHOLE
    if words and not is_address(plain):
        term |= dict.fromkeys(_however_joined(words), WHOLE)
        if len(words) == 2 and words[0].isalpha() and words[1].isdigit() and len(words[1]) > 3:
            # `inv20260042`, whose digits may be stored in groups.
            term[(f" {key_of(words[1])} ", f" {words[0]} ")] = WHOLE
        if plain.endswith("'s") and words[:-1]:
            term[_spaced(words[:-1])] = WHOLE
    elif words:
        term[(f" {plain.strip(_AROUND_AN_ADDRESS)} ",)] = WHOLE
    return term


def is_address(plain: str) -> bool:
    return "@" in plain.strip("@")


def _spaced(words: list[str], edge: str = "") -> Needle:
    return (f"{edge} {' '.join(words)} {edge}",)


def _however_joined(words: list[str], edge: str = "") -> list[Needle]:
    if not (joined := "".join(words)).isascii():
        return [_spaced(words, edge)]
    forms = [words, words_of(joined), [key_of(joined)]]
    return list(dict.fromkeys(_spaced(form, edge) for form in forms))


def _values(typed: list[str]) -> list[Needle]:
    """Needles for a value that is the whole query."""
    plain, words = normalise(query := " ".join(typed)), words_of(query)
    if is_address(plain) and len(typed) == 1:
        return [(f"| {plain} |",)]
    number = phone_numbers.readings(plain)
    phones: list[Needle] = [(f"| {key_of(digits)} |",) for digits in number.whole] if number else []
    if words == [plain]:
        # By its key alone, because the word itself may be on most documents.
        return phones or [(f"| {key_of(plain)} |",)]
    literal = [(f"| {plain} |",)] if "".join(words).isascii() else []
    others = _however_joined(words, "|") if words else []
    return list(dict.fromkeys(literal + others + phones))


def _runs(typed: list[str]) -> Iterator[tuple[int, int, Term]]:
    """Needles that stand for several typed words at once: as one joined word, or as a phone number."""
    plain = [normalise(word) for word in typed]
    start, has_number = 0, False
    while start < len(typed):
        ends = range(len(typed), start, -1)
        numbers = ((end, phone_numbers.readings(" ".join(plain[start:end]))) for end in ends)
        end, number = next(((end, number) for end, number in numbers if number), (start + 1, None))
        if number:
            has_number = True
            yield start, end, _phone_term(number)
        start = end
    if len(typed) <= _LONGEST_JOINED_QUERY and not has_number:
        for start in range(len(typed)):
            for end in range(start + 2, min(start + MOST_JOINED, len(typed)) + 1):
                run = "".join(typed[start:end])
                if (joined := "".join(words_of(run))) and joined.isascii() and "@" not in run:
                    yield start, end, {_spaced(words_of(joined)): WHOLE, _spaced([key_of(joined)]): WHOLE}


def _phone_term(number: phone_numbers.Readings) -> Term:
    """A number in a title or in metadata is a key only if it was written with spaces."""
    endings: Term = {(f"{form} ",): UNFINISHED for digits in number.endings for form in (digits, key_of(digits))}
    return endings | {(f" {form} ",): WHOLE for digits in number.whole for form in (digits, key_of(digits))}
