"""The ways to write one phone number. Nothing says which country a caller is in, so every reading is tried."""

import re
from typing import NamedTuple

_FEWEST_DIGITS = 7
# A shorter ending is too often somebody's order number.
_SHORTEST_ENDING = 9
_NATIONAL = "n"
_MOST_DIGITS = 18
_NOT_DIGITS = re.compile(r"[^0-9]")
_WRITTEN = re.compile(r"[0-9 +()./-]+")
_EXIT_CODE = re.compile(r"^(0011|011|00)")
_WITH_COUNTRY_CODE = re.compile(r"\+([0-9]{1,3}) (.*)")


class Readings(NamedTuple):
    # What a stored form may be, and what it may end with.
    whole: list[str]
    endings: list[str]


def stored_forms(phone: str) -> list[str]:
    """Its digits. With a country code, also the national number, marked so that no other country's code finds it."""
    if not (found := _WITH_COUNTRY_CODE.fullmatch(phone)):
        return [_digits(phone)]
    national = _digits(found[2]).lstrip("0")
    return [found[1] + national, _NATIONAL + national]


def readings(typed: str) -> Readings | None:
    """None unless `typed` could be a phone number."""
    digits = _digits(typed)
    if not (_WRITTEN.fullmatch(typed) and _FEWEST_DIGITS <= len(digits) <= _MOST_DIGITS):
        return None
    national, international = digits.removeprefix("0"), _EXIT_CODE.sub("", digits)
    whole = [digits, _NATIONAL + national]
    if len(national) >= _SHORTEST_ENDING:
        whole += [national, f"0{national}"]
    if "+" in typed or (len(digits) > 10 and not international.startswith("0")):
        for length in (1, 2, 3):
            if len(rest := international[length:].lstrip("0")) >= _FEWEST_DIGITS:
                whole += [international[:length] + rest, rest, f"0{rest}"]
    return Readings(list(dict.fromkeys(whole)), [national] if len(national) >= _SHORTEST_ENDING else [])


def _digits(text: str) -> str:
    return _NOT_DIGITS.sub("", text)
