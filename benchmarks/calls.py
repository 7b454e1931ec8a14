"""Seeded queries as support would type them from a phone call, and what a right answer is.

Nothing here uses the product's search code, so that it cannot share its mistakes.
"""

import random
import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

from anyascii import anyascii

from benchmarks.customers import with_a_slip

FIRST = 5
_SOUND_ALIKE = [
    group.split()
    for group in (
        "Catherine Katherine Kathryn Katharine|John Jon|Anna Ana|Eric Erik Erick|Stephen Steven|Sean Shawn Shaun|"
        "Sara Sarah|Jeffrey Geoffrey Jeffery|Philip Phillip Filip|Brian Bryan|Mark Marc|Carl Karl|Megan Meghan|"
        "Christina Kristina Cristina|Christopher Kristopher|Teresa Theresa|Rachel Rachael|Alan Allan Allen|"
        "Lindsay Lindsey|Caitlin Kaitlyn Katelyn|Haley Hailey Hayley|Nicholas Nicolas|Thomas Tomas|Derek Derrick|"
        "Ashley Ashleigh|Amy Aimee|Michelle Michele|Rebecca Rebekah|Zachary Zackary|Aaron Erin|Cathy Kathy|"
        "Elizabeth Elisabeth|Matthew Mathew|Jacqueline Jaclyn|Tracy Tracey|Claire Clare|Kerry Carrie|Neil Neal"
    ).split("|")
]
_HEARD_AS = {name: [one for one in group if one != name] for group in _SOUND_ALIKE for name in group}


class Call(NamedTuple):
    kind: str
    typed: str
    wanted: str
    singles_out: bool
    # The documents that have a value which is what was typed.
    exact: set[str]

    def finds(self, ids):
        return self.wanted in ids[:FIRST]

    def has_exact_first(self, ids):
        expected = min(FIRST, len(self.exact))
        return len(self.exact.intersection(ids[:expected])) == expected


def calls(papers, each, *, seed):
    """`each` of every kind.

    A query can single its document out if at most five documents have the values that the caller meant, or else hold
    every word that was typed. Other people whose names are merely as near do not excuse a miss.
    """
    dice, by_value, by_word = random.Random(seed), defaultdict(set), defaultdict(set)
    for paper in papers:
        for words in map(_words, paper.values):
            by_value["".join(words)].add(paper.id)
            for word in words:
                by_word[word].add(paper.id)
    for kind, ask in KINDS.items():
        made = 0
        while made < each:
            paper = dice.choice(papers)
            if asked := ask(dice, paper, paper.signers[0]):
                typed, *meant = asked
                rivals = set.intersection(*(by_value["".join(_words(value))] for value in meant))
                rivals |= set.intersection(*(by_word[word] for word in _words(typed)))
                exact = by_value["".join(_words(typed))]
                yield Call(kind, typed, paper.id, len(rivals | exact) <= FIRST, exact)
                made += 1


def _is_cjk(text):
    return unicodedata.east_asian_width(text[0]) == "W"


def _words(value):
    if not value.isascii():
        value = "".join(f" {one} " if _is_cjk(one) else anyascii(one) for one in unicodedata.normalize("NFC", value))
    return [value.lower()] if "@" in value else re.findall(r"[^\W_]+", value.lower())


def _exact(dice, paper, who):
    value = dice.choice([who.name, who.email])
    return dice.choice([value, value.lower()]), value


def _sound_alike(dice, paper, who):
    return who.first in _HEARD_AS and (f"{dice.choice(_HEARD_AS[who.first])} {who.last}", who.name)


def _slip(dice, paper, who):
    words = anyascii(who.name).split()
    if not _is_cjk(who.name) and len(words[at := dice.randrange(len(words))]) >= 4:
        words[at] = with_a_slip(dice, words[at])
        return " ".join(words), who.name
    return None


def _swapped(dice, paper, who):
    return not _is_cjk(who.name) and (f"{who.last}{dice.choice(['', ','])} {who.first}", who.name)


def _sound_alike_and_title(dice, paper, who):
    if who.first in _HEARD_AS:
        return f"{who.last} {dice.choice(_HEARD_AS[who.first])} {paper.title.split()[0]}", who.name, paper.title
    return None


def _hyphens(dice, paper, who):
    first, last = (re.sub("[-' ]", dice.choice(["", " ", "-"]), part) for part in (who.first, who.last))
    return (first, last) != (who.first, who.last) and (f"{first} {last}", who.name)


def _accents(dice, paper, who):
    if who.name.isascii() or _is_cjk(who.name):
        return None
    spelled_out = who.name.translate(str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"}))
    return dice.choice([anyascii(who.name), anyascii(spelled_out), unicodedata.normalize("NFD", who.name)]), who.name


def _cjk(dice, paper, who):
    typed = dice.choice([who.last + who.first, f"{who.last} {who.first}", f"{who.last}\u3000{who.first}", who.first])
    return _is_cjk(who.name) and (unicodedata.normalize(dice.choice(["NFC", "NFD"]), typed), who.name)


def _address_with_a_slip(dice, paper, who):
    return paper.meant_address and (paper.meant_address, who.email)


def _phone(dice, paper, who):
    if not who.phone:
        return None
    code, number = who.phone
    spaced = dice.choice(["", " ", "-", "."]).join([number[:3], number[3:6], number[6:]])
    at_home = [f"({number[:3]}) {number[3:6]}-{number[6:]}", f"1 {spaced}"] if code == "1" else [f"0{spaced}"]
    abroad = [f"+{code} {spaced}", f"+{code}{number}", f"00{code} {spaced}", f"011 {code} {spaced}"]
    return dice.choice([spaced, *at_home, *abroad, *([] if code == "1" else [f"+{code} (0){spaced}"])]), code + number


def _order_number(dice, paper, who):
    if not (parts := re.findall("[A-Z]+|[0-9]+", paper.order_number)):
        return None
    typed = dice.choice([dice.choice(["", " ", "-"]).join(parts).lower(), f"#{paper.order_number}", parts[-1]])
    return typed, paper.order_number


KINDS = {
    "a name or address as stored": _exact,
    "a first name that sounds alike": _sound_alike,
    "the same, reordered, with a title's word": _sound_alike_and_title,
    "a slip in a name": _slip,
    "swapped order": _swapped,
    "hyphens and spaces": _hyphens,
    "accents": _accents,
    "CJK": _cjk,
    "a slip in the stored address": _address_with_a_slip,
    "a phone number": _phone,
    "an order number": _order_number,
}
