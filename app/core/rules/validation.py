"""Validates and normalises typed input: names, email addresses, numbers and choices."""

import re
from collections.abc import Callable, Iterable, Mapping
from email.utils import parseaddr
from typing import TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from app.errors import InputError

E = TypeVar("E", bound=str)
M = TypeVar("M", bound=BaseModel)
MAX_NAME = 60
# A comma only between thousands, since elsewhere it may be a decimal mark.
_NUMBER = re.compile(r"\d{1,18}|\d{1,3}([,_]\d{3}){1,5}")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


def clean_name(typed: str, of: str) -> str:
    name = " ".join(typed.split())
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise InputError(f"A {of}'s name is ordinary text of 1 to {MAX_NAME} characters.")
    return name


def clean_email(typed: str) -> str:
    """Also takes `Name <address>`, as mail programs copy it."""
    email = typed.strip()
    if "<" in email and len(email) < 1000:
        email = parseaddr(email)[1]
    email = email.lower().removeprefix("mailto:")
    if len(email) > 254 or not email.isprintable() or not _EMAIL.fullmatch(email):
        raise InputError("That is not an email address. It should look like name@example.com.")
    return email


def whole_number(typed: int | str, message: str, *, least: int = 1, most: int = 10**8) -> int:
    if _NUMBER.fullmatch(text := str(typed).strip()) and least <= (number := int(text.replace(",", "_"))) <= most:
        return number
    raise InputError(message)


def choice(among: Iterable[E], typed: str, name: str) -> E:
    """Matches case-insensitively."""
    for member in among:
        if member.casefold() == typed.strip().casefold():
            return member
    raise InputError(f"{name} is one of: {', '.join(among)}.")


def from_text(convert: Callable[[str], object]) -> BeforeValidator:
    """A pydantic validator that converts strings. Other input, such as a repeated parameter's list, passes through."""
    return BeforeValidator(lambda given: convert(given) if isinstance(given, str) else given)


def optional_choice(among: Iterable[str], name: str) -> BeforeValidator:
    return from_text(lambda typed: choice(among, typed, name) if typed.strip() else None)


def validated(model: type[M], given: Mapping[str, object]) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise input_error(error) from None


def input_error(error: ValidationError) -> InputError:
    """Builds the message without pydantic's `str(error)`, which quotes the input and so may leak a secret."""
    return InputError("; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()))
