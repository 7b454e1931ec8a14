"""What else a typed word may have meant: a word that sounds like it, or that is a slip away."""

import re
from collections.abc import Collection, Mapping
from string import ascii_lowercase, digits, punctuation

from jellyfish import metaphone
from rapidfuzz.distance import OSA, JaroWinkler

from app.documents.rules.search import LONGEST_ADDRESS, key_of, normalise, romanised, words_of
from app.documents.rules.search_terms import (
    UNFINISHED,
    WHOLE,
    Term,
    best_first,
    found_in,
    is_address,
    parse,
    typed_words,
)

MOST_NEAR_WORDS = 6
_MOST_SPELLINGS = 42
_LONGEST_WORD = 30
_SHORTEST_START = 3
_ORDER_NUMBER_LENGTHS = range(5, 9)
_FEWEST_LAST_DIGITS = 4
# The worth of a word that sounds alike and is a slip or a vowel or two away, and of any other near word.
# Each loses a share of how unlike it is, by Jaro-Winkler, which favours words that start the same.
_BOTH = 0.92
_EITHER = 0.82
_BY_LIKENESS = 0.25
_MOST_VOWELS = 2
# A faint likeness counts only beside another word.
_LEAST_ALONE = 0.72
_DOUBLED = re.compile(r"(.)(?=\1)")
# Metaphone tells apart names that a listener does not: Sean and Shawn, Thomas and Tomas, Erin and Aaron.
_LOOSER = str.maketrans("X0", "ST", "AEIOUH")
# English has several spellings for one sound. They apply in this order.
_RESPELLINGS = [
    (re.compile(spelling), sound)
    for spelling, sound in {
        "ph": "f",
        "sch": "sh",
        "dt": "t",
        "c(?=[eiy])|z": "s",
        "c(?!h)|ch(?=[lr])|q": "k",
        "g(?=[eiy])": "j",
        "y": "i",
        "(?<=[aeiou])(w|g?h)(?![aeiou])": "",
        _DOUBLED.pattern: "",
    }.items()
]
_VOWELS = re.compile("[aeiou]+")


def sound_of(word: str) -> str | None:
    if not word.isalpha():
        return None
    return _DOUBLED.sub("", metaphone(word.replace("chr", "kr")).translate(_LOOSER))


def plain_words(query: str) -> list[str]:
    """The query as addresses and ASCII words, without the punctuation around and within them."""
    words = []
    for word in typed_words(query):
        plain = normalise(word).strip(punctuation).removesuffix("'s")
        words += typed_words(plain) if is_address(plain) else romanised(words_of(word if not word.isascii() else plain))
    # A number is read out in groups.
    return ["".join(words)] if "".join(words).isdigit() else words


def spellings_to_look_up(word: str) -> set[str]:
    """Every spelling of a word or address with a character swapped, missing, extra or wrong."""
    if is_address(word) and len(word) <= LONGEST_ADDRESS:
        return _one_slip_from(word, ascii_lowercase + digits + "._-")
    return _one_slip_from(word, ascii_lowercase) if word.isalpha() and 1 < len(word) <= _LONGEST_WORD else set()


def _one_slip_from(word: str, alphabet: str) -> set[str]:
    splits = [(word[:index], word[index:]) for index in range(len(word) + 1)]
    swapped = {head + tail[1] + tail[0] + tail[2:] for head, tail in splits if len(tail) > 1}
    changed = {head + one + rest for head, tail in splits for rest in (tail, tail[1:]) for one in ("", *alphabet)}
    return (swapped | changed) - {word}


def terms_of(words: list[str], known: Collection[str], *, with_numbers: bool) -> list[Term]:
    """A term for each word, which also accepts the likeliest of the `known` words in its place."""
    sounds = {word: sound_of(word) for word in known}
    terms = []
    for word, as_typed in zip(words, parse(" ".join(words)).terms, strict=True):
        # Only a whole word can carry a near miss in another, or a fair start of the last.
        is_start = len(word) >= _SHORTEST_START and as_typed.get((f" {word}",)) == UNFINISHED
        term = {one: worth for one, worth in as_typed.items() if worth == WHOLE or (is_start and one == (f" {word}",))}
        if not word.isdigit():
            term = _likeliest(word, sounds, least=_LEAST_ALONE if len(words) == 1 else 0) | term
        elif with_numbers:
            term = _near_numbers(word) | term
        terms.append(best_first(term))
    return terms


def _likeliest(word: str, sounds: Mapping[str, str | None], *, least: float) -> Term:
    sound, said = sound_of(word) if len(word) > 1 else None, _respelled(word)
    worths = {other: _worth(word, said, other, sounds_alike=bool(sound) and sound == sounds[other]) for other in sounds}
    best = sorted((other for other in worths if worths[other] > least), key=lambda other: (-worths[other], other))
    return {(f" {other} ",): worths[other] for other in best[:_MOST_SPELLINGS]}


def _worth(word: str, said: str, other: str, *, sounds_alike: bool) -> float:
    """More for a word that is both spelled and said alike. `said` is `word`, respelled."""
    is_a_slip = OSA.distance(word, other, score_cutoff=1) == 1
    if word == other or not (is_a_slip or sounds_alike):
        return 0
    in_writing, other_said = JaroWinkler.distance(word, other), _respelled(other)
    if not (sounds_alike or said == other_said):
        return _EITHER - _BY_LIKENESS * in_writing
    # Metaphone drops vowels. A listener mistakes one for another, but hears where they are.
    in_rhythm = JaroWinkler.distance(_VOWELS.sub("a", said), _VOWELS.sub("a", other_said))
    most = _BOTH if is_a_slip or (not in_rhythm and OSA.distance(said, other_said) <= _MOST_VOWELS) else _EITHER
    return most - _BY_LIKENESS * ((in_writing + JaroWinkler.distance(said, other_said)) / 2 + in_rhythm)


def _respelled(word: str) -> str:
    for spelling, sound in _RESPELLINGS:
        word = spelling.sub(sound, word)
    return word


def _near_numbers(number: str) -> Term:
    """The end of a phone number, or an order number with a digit wrong or two swapped."""
    spellings = _one_slip_from(number, digits) if len(number) in _ORDER_NUMBER_LENGTHS else set()
    term: Term = {(f" {other} ",): _EITHER for other in sorted(spellings) if len(other) == len(number)}
    return term | ({(f"{key_of(number)} |",): _BOTH} if len(number) >= _FEWEST_LAST_DIGITS else {})


def as_found(words: list[str], terms: list[Term], text: str) -> str:
    """The query, spelled as `text` has it."""
    found = [found_in(text, term)[0] for term in terms]
    return " ".join(
        substring.strip() if worth <= _BOTH and not substring.isupper() else word
        for word, (substring, worth) in zip(words, found, strict=True)
    )
