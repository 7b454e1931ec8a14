"""What else a typed word may have meant: a word that sounds like it, or that is a slip away."""

from collections.abc import Collection, Iterable, Mapping
from string import ascii_lowercase, punctuation

from jellyfish import metaphone
from rapidfuzz import process
from rapidfuzz.distance import OSA

from app.documents.rules.phone_numbers import FEWEST_DIGITS
from app.documents.rules.search import key_of, normalise, romanised, words_of
from app.documents.rules.search_terms import (
    MOST_WORDS,
    Needle,
    Term,
    best_first,
    found_in,
    is_address,
    parse,
    typed_words,
)

MOST_NEAR_WORDS = 6
_MOST_SPELLINGS = 12
_LONGEST_WORD = 30
_SOUNDS_THE_SAME = 0.9
_ONE_SLIP = 0.75
_LEAST_ALIKE = 0.25
_SHORTEST_NUMBER = 5
_SHORTEST_ENDING = 4
# Metaphone tells apart names that a listener does not: Sean and Shawn, Thomas and Tomas, Erin and Aaron.
_LOOSER = str.maketrans("X0", "ST", "AEIOUH")


def sound_of(word: str) -> str:
    return metaphone(word.replace("chr", "kr")).translate(_LOOSER)


def plain_words(query: str) -> list[str]:
    """The query as addresses and ASCII words, without the punctuation around and within them."""
    words = []
    for word in typed_words(query):
        plain = normalise(word).strip(punctuation).removesuffix("'s")
        words += typed_words(plain) if is_address(plain) else romanised(words_of(word if not word.isascii() else plain))
    return words[:MOST_WORDS]


def may_be_misspelled(word: str) -> bool:
    return word.isalpha() and 1 < len(word) <= _LONGEST_WORD


def spellings_to_look_up(word: str) -> set[str]:
    """Every spelling with a letter swapped, missing, extra or wrong."""
    splits = [(word[:index], word[index:]) for index in range(len(word) + 1)]
    swapped = {head + tail[1] + tail[0] + tail[2:] for head, tail in splits if len(tail) > 1}
    letters = ["", *ascii_lowercase]
    return swapped | {head + one + rest for head, tail in splits for rest in (tail, tail[1:]) for one in letters}


def terms_of(words: list[str], known: Collection[str]) -> list[Term]:
    """A term for each word, which also accepts the likeliest of the `known` words in its place."""
    sounds = {word: sound_of(word) for word in known}
    terms = []
    for index, (word, term) in enumerate(zip(words, parse(" ".join(words)).terms, strict=True)):
        # A part of a word is too weak to carry a near miss, unless it is the start of the last word.
        term = {
            needle: worth for needle, worth in term.items() if worth > _SOUNDS_THE_SAME and needle[0][0] not in ".@"
        }
        if may_be_misspelled(word):
            term = _likeliest(word, sounds) | term
        elif word.isdigit() and len(word) >= _SHORTEST_ENDING and index == len(words) - 1:
            # The end of a phone number.
            term = {(f"{key_of(word[-FEWEST_DIGITS:])} |",): _ONE_SLIP} | term
        terms.append(best_first(term))
    return terms


def _likeliest(word: str, sounds: Mapping[str, str]) -> Term:
    sound, worths = sound_of(word), {}
    for other, other_sound in sounds.items():
        likeness = OSA.normalized_similarity(word, other)
        if OSA.distance(word, other) == 1:
            worths[other] = _SOUNDS_THE_SAME if other_sound == sound else _ONE_SLIP
        elif other_sound == sound and likeness >= _LEAST_ALIKE and other != word:
            worths[other] = _SOUNDS_THE_SAME * (1 + likeness) / 2
    best = sorted(worths, key=lambda other: (-worths[other], other))[:_MOST_SPELLINGS]
    return {(f" {other} ",): worths[other] for other in best}


def with_a_gap(word: str, *, numbers: bool) -> list[Needle]:
    """Needles of which a text holds one if it has this address or number with one slip. The vocabulary has neither."""
    if is_address(word):
        varied = word.partition("@")[0]
        needles: list[Needle] = [(f" {varied}@",)]
    elif numbers and word.isdigit() and len(word) >= _SHORTEST_NUMBER:
        varied, needles = word, []
    else:
        return []
    padded, step = f" {word} ", max(1, -(-len(varied) // 4))
    # The gaps overlap by a character, so that one of them covers any two that are swapped.
    for start in range(1, len(varied) + 1, step):
        needles.append(tuple(part for part in (padded[:start], padded[start + step + 1 :]) if part.strip()))
    return [needle for needle in needles if needle]


def slips_of(word: str, texts: Iterable[str]) -> Term:
    """The addresses or numbers in `texts` that are one slip from `word`."""
    others = set(" ".join(texts).split())
    found = process.extract(word, list(others), scorer=OSA.distance, score_cutoff=1, limit=None)
    return {(f" {other} ",): _ONE_SLIP for other, distance, _ in found if distance}


def as_found(words: list[str], terms: list[Term], text: str) -> str:
    """The query, spelled as `text` has it."""
    found = [found_in(text, term)[0] for term in terms]
    return " ".join(
        substring.strip() if worth <= _SOUNDS_THE_SAME and not substring.isupper() else word
        for word, (substring, worth) in zip(words, found, strict=True)
    )
