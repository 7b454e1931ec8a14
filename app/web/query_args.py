"""Reads a page's query string. Invalid values are ignored, so that stale bookmarks still work."""

from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from typing import TypeVar

from flask import request
from pydantic import BaseModel

from app.boldsign.facts import Environment
from app.core.rules.validation import validated
from app.errors import InputError
from app.events.rules.filters import BOTH

E = TypeVar("E", bound=StrEnum)
M = TypeVar("M", bound=BaseModel)


def text(name: str) -> str:
    return request.args.get(name, "").strip()


def number(name: str) -> int | None:
    value = text(name)
    return int(value) if value.isdecimal() and len(value) <= 18 else None


def choice(name: str, among: type[E]) -> E | None:
    return next((member for member in among if member.casefold() == text(name).casefold()), None)


def filters(model: type[M], **fixed: object) -> M:
    given = {}
    for name in model.model_fields.keys() & request.args.keys():
        with suppress(InputError):
            given[name] = getattr(validated(model, {name: text(name)}), name)
    return validated(model, given | fixed)


def environment(with_data: Callable[[], set[Environment]]) -> Environment | None:
    """Live, unless the query string asks otherwise or there is only Test data. None means both."""
    if text("environment").lower() == BOTH:
        return None
    default = Environment.TEST if with_data() == {Environment.TEST} else Environment.LIVE
    return choice("environment", Environment) or default
