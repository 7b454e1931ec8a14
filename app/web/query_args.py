"""Reads a page's query string. A bad value is refused, since ignoring it would pass a whole list off as filtered."""

from collections.abc import Callable
from enum import StrEnum
from typing import TypeVar

from flask import request
from pydantic import BaseModel

from app.boldsign.facts import Environment
from app.core.rules import validation
from app.core.rules.paging import NO_BOUND
from app.events.rules.filters import BOTH

E = TypeVar("E", bound=StrEnum)
M = TypeVar("M", bound=BaseModel)


def text(name: str) -> str:
    return request.args.get(name, "").strip()


def number(name: str) -> int | None:
    return (
        validation.whole_number(text(name), f"{name} is a whole number.", least=0, most=NO_BOUND)
        if text(name)
        else None
    )


def choice(name: str, among: type[E]) -> E | None:
    return validation.choice(among, text(name), name) if text(name) else None


def filters(model: type[M], **fixed: object) -> M:
    return validation.validated(model, request.args.to_dict() | fixed)


def environment(with_data: Callable[[], set[Environment]]) -> Environment | None:
    """Live, unless the query string asks otherwise or there is only Test data. None means both."""
    if text("environment").lower() == BOTH:
        return None
    default = Environment.TEST if with_data() == {Environment.TEST} else Environment.LIVE
    return choice("environment", Environment) or default
