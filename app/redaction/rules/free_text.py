"""Takes one person out of free text, such as a title, a label or someone else's message."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.boldsign.payload import PHONE_DIGITS
from app.redaction.rules.ordinary_words import BEFORE_A_NAME, ORDINARY_WORDS
from app.redaction.rules.spelling import ADDRESS, Word, joined, unescape, words_in
from app.redaction.rules.suppression import ERASED_TEXT, SuppressionList, is_alias, name_parts

_LONGEST_NAME = 64
_SHORTEST_EMBEDDED = 7
# In digits, allowing for the longest country codes.
_LONGEST_PHONE = 14
_NUMBER = re.compile(r"\+?\(?\d+(?:[\s()./\u2010-\u2015-]{1,3}\d+)*")
_BREAK = r"[:|,;/()\[\]=\"“”#]"
_AFTER_BREAK = re.compile(rf"(?:^|{_BREAK}|[ _][-–—])[ _]*$")
_BEFORE_BREAK = re.compile(rf"[ _]*(?:$|{_BREAK}|[-–—][ _]|[.!?](?:\s|$)|\.[a-z]{{3,4}}$)")
_AFTER_INITIAL = re.compile(r"\b[A-Z]\. ?$")
_MIDDLE_NAME = re.compile(r"[ _]\w+?\.?[ _]")
_POSSESSIVE = re.compile(r"['’]s\b")


class _Cut(NamedTuple):
    start: int
    end: int
    replacement: str = ERASED_TEXT


class TextRedactor:
    """Redacts one document's text. Records what it changed and what it kept as ambiguous, for the erasure preview."""

    def __init__(self, suppression: SuppressionList) -> None:
        self.suppression = suppression
        self.changed: dict[str, str] = {}
        self.kept: set[str] = set()
        self._others_addresses: set[str] = set()
        self._others_names: set[str] = set()
        self._others_parts: set[str] = set()

    def spare(self, name: str, email: str) -> None:
        """Protects the name and address of another person on the document from redaction."""
        self._others_addresses.add(email.casefold())
        self._others_names.add(joined(name))
        self._others_parts.update(name_parts(name))

    def addresses(self, text: str) -> str:
        """Redacts only email addresses: for text that cannot hold a name, or that is someone else's name."""
        if "@" in text and self.suppression.has_email(text):
            return self.suppression.alias(text)
        if not any(character in text for character in "@%&\\"):
            return text
        plain = unescape(text)
        whole = (found for found in ADDRESS.finditer(plain.text) if self.suppression.has_email(found[0].strip("'")))
        return _edited(text, plain.positions, list(filter(None, map(self._in_address, whole))))

    def message(self, text: str) -> str:
        return self.whole(text) if text and self.suppression.has_message(text) else self.text(text)

    def whole(self, text: str) -> str:
        return self.noted(text, ERASED_TEXT)

    def noted(self, old: str, new: str) -> str:
        if new != old:
            self.changed[old] = new
        return new

    def text(self, text: str, *, lone_words: bool = True) -> str:
        """Redacts addresses, phone numbers and names. Without `lone_words`, a single word of the name is kept."""
        if "@" in text and self.suppression.has_email(text):
            return self.suppression.alias(text)
        composed = unicodedata.normalize("NFC", text)
        plain, positions = unescape(composed)
        cuts = list(filter(None, map(self._in_address, ADDRESS.finditer(plain)))) if "@" in plain else []
        # Other people's addresses stay whole, whatever words they hold.
        plain = _blanked(ADDRESS, plain) if "@" in plain else plain
        plain = plain.replace(ERASED_TEXT, "\0" * len(ERASED_TEXT))
        for cut in list(self._phones(plain)):
            cuts.append(cut)
            plain = plain[: cut.start] + "\0" * (cut.end - cut.start) + plain[cut.end :]
        names = list(self._names(plain, lone_words=lone_words))
        result = _edited(composed, positions, cuts + list(filter(None, names)))
        if None in names:
            self.kept.add(result)
        return text if result == composed else self.noted(text, result)

    def _in_address(self, found: re.Match[str]) -> _Cut | None:
        address = found[0].strip("'")
        start = found.start() + found[0].index(address)
        if is_alias(address) or (
            address.casefold() in self._others_addresses and not self.suppression.has_email(address)
        ):
            return None
        # An address may be embedded in a file name, as in `NDA_name@example.com.pdf`.
        local = address.partition("@")[0]
        for offset in (0, *(joint.end() for joint in re.finditer("[-_+]", local))):
            for part in (address[offset:], address[offset:].rpartition(".")[0]):
                if self.suppression.has_email(part):
                    return _Cut(start + offset, start + offset + len(part), self.suppression.alias(part))
        # An unknown address whose local part spells the person's name is taken to be theirs.
        return _Cut(start, start + len(address)) if any(self._names(local, lone_words=False)) else None

    def _phones(self, plain: str) -> Iterator[_Cut]:
        for number in _NUMBER.finditer(plain):
            groups: list[re.Match[str]] = []
            for group in re.finditer(r"\+?\(?(\d+)", number[0]) if len(number[0]) >= PHONE_DIGITS else ():
                groups.append(group)
                while len(groups) > 1 and sum(len(one[1]) for one in groups) > _LONGEST_PHONE:
                    del groups[0]
                if self.suppression.has_phone("".join(one[1] for one in groups)):
                    yield _Cut(number.start() + groups[0].start(), number.start() + group.end())
                    groups = []

    def _names(self, plain: str, *, lone_words: bool) -> Iterator[_Cut | None]:
        """Yields a cut for each occurrence of the name, or None for one that is kept as a possible ordinary word."""
        words, index = words_in(plain), 0
        while index < len(words):
            ahead = words[index : index + _LONGEST_NAME]
            name, part, others = self._lengths(plain, ahead)
            length = max(name, part if lone_words else 0)
            if others > name and others >= part:
                length = others
            elif length:
                is_name = _is_clearly_a_name(plain, words[index - 1] if index else None, ahead[:length], name >= length)
                yield _Cut(ahead[0].start, ahead[length - 1].end) if is_name else None
            elif self._embeds_name(ahead[0].folded):
                yield _Cut(ahead[0].start, ahead[0].end)
            index += length or 1

    def _lengths(self, plain: str, words: Sequence[Word]) -> tuple[int, int, int]:
        """How many leading words match: (the erased name, one part of it, another person's name or a part of that)."""
        name, others = self.suppression.legacy_name_length(words), 0
        part = int(any(map(self.suppression.has_part, {words[0].folded, words[0].written.casefold()})))
        name, part = (name, part) if name > 1 else (0, max(name, part))
        if part == 1 and self._has_middle_name(plain, words):
            name = max(name, 3)
        may_be_theirs, letters, is_one_word = self.suppression.may_start(words[0].folded), "", True
        for length, word in enumerate(words, 1):
            if length > 1 and (gap := plain[words[length - 2].end : word.start]):
                if len(gap) > 3 or "\0" in gap:
                    break
                is_initial = any(len(one.written) == 1 and one.written.isupper() for one in words[length - 2 : length])
                is_one_word = is_one_word and (" " not in gap or is_initial)
            letters += word.folded
            if letters in self._others_names or (is_one_word and letters in self._others_parts):
                others = length
            if may_be_theirs and self.suppression.has_name(letters):
                name = max(name, length)
            elif may_be_theirs and is_one_word and self.suppression.has_part(letters):
                part = length
            if len(letters) > _LONGEST_NAME:
                break
        return name, part, others

    def _has_middle_name(self, plain: str, words: Sequence[Word]) -> bool:
        """Matches `Mark Robert Brown` or `Mark R. Brown` when only Mark Brown is known."""
        if len(words) < 3 or not _MIDDLE_NAME.fullmatch(plain, words[0].end, words[2].start):
            return False
        first, middle, last = words[:3]
        is_a_name = middle.written[0].isupper() and (len(middle.folded) == 1 or middle.folded not in ORDINARY_WORDS)
        return (
            is_a_name
            and middle.folded not in self._others_parts
            and self.suppression.has_name(first.folded + last.folded)
        )

    def _embeds_name(self, letters: str) -> bool:
        """Whether the name is embedded in a longer word, as in `johnsmithnda`."""
        return _SHORTEST_EMBEDDED < len(letters) <= _LONGEST_NAME and any(
            self.suppression.has_name(letters[start:end])
            for start in range(len(letters) - _SHORTEST_EMBEDDED + 1)
            if self.suppression.may_start(letters[start:])
            for end in range(start + _SHORTEST_EMBEDDED, len(letters) + 1)
        )


def _is_clearly_a_name(plain: str, previous: Word | None, words: Sequence[Word], is_whole_name: bool) -> bool:
    """`Grant Agreement` and `we may grant` do not name May Grant. `Ms Grant` and the label `grant` do."""
    start, end, first = words[0].start, words[-1].end, words[0]
    if is_whole_name:
        is_ordinary = plain[start:end].islower() and " " in plain[start:end]
        is_ordinary = is_ordinary and all(word.folded in ORDINARY_WORDS for word in words)
    else:
        is_short = len(first.folded) == 1 or (len(first.folded) == 2 and first.written.islower())
        is_ordinary = len(words) == 1 and (is_short or first.folded in ORDINARY_WORDS)
    before = plain[max(0, start - 8) : start]
    return bool(
        not is_ordinary
        or (_AFTER_BREAK.search(before) and _BEFORE_BREAK.match(plain, end))
        or (previous and previous.folded in BEFORE_A_NAME and not first.written.islower())
        or _AFTER_INITIAL.search(before)
        or (_POSSESSIVE.match(plain, end) and not first.written.islower())
    )


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: "\0" * len(found[0]), text)


def _edited(text: str, positions: Sequence[int], cuts: list[_Cut]) -> str:
    pieces, done = [], 0
    for cut in sorted(cuts):
        pieces += [text[done : positions[cut.start]], cut.replacement]
        done = positions[cut.end]
    return "".join(pieces) + text[done:]
