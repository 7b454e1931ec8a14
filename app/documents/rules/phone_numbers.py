"""The ways to write one phone number. Nothing says which country a caller is in, so every reading is tried."""

import re
from typing import NamedTuple

FEWEST_DIGITS = 7
_MOST_DIGITS = 18
_NOT_DIGITS = re.compile(r"[^0-9]")
_WRITTEN = re.compile(r"[0-9 +()./-]+")
_EXIT_CODE = re.compile(r"^(0011|011|00)")
_WITH_COUNTRY_CODE = re.compile(r"\+([0-9]{1,3}) (.*)")


class Readings(NamedTuple):
    # The digits of a whole stored number, and those that a stored number may end with, after its country code.
    whole: list[str]
    endings: list[str]


def stored_form(phone: str) -> str:
    """Only digits. After a country code, the 0 that is dialled within the country is left out."""
    found = _WITH_COUNTRY_CODE.fullmatch(phone)
    return found[1] + _digits(found[2]).lstrip("0") if found else _digits(phone)


def readings(typed: str) -> Readings | None:
    """None unless `typed` could be a phone number."""
    digits = _digits(typed)
    if not (_WRITTEN.fullmatch(typed) and FEWEST_DIGITS <= len(digits) <= _MOST_DIGITS):
        return None
    whole, endings = [digits], [digits.removeprefix("0")]
    number = _EXIT_CODE.sub("", digits)
    if "+" in typed or (len(number) > 9 and not number.startswith("0") and (number != digits or len(number) > 10)):
        for length in (1, 2, 3):
            national = number[length:].lstrip("0")
            whole += [number[:length] + national, national, f"0{national}"]
    return Readings(*([one for one in dict.fromkeys(some) if len(one) >= FEWEST_DIGITS] for some in (whole, endings)))


def _digits(text: str) -> str:
    return _NOT_DIGITS.sub("", text)
