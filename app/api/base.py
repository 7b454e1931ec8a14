"""What every API route shares: tokens, errors as JSON, and the OpenAPI description."""

from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Any, TypeVar

from flask import Blueprint, abort, g, request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ValidationError
from spectree import Response, SecurityScheme, SpecTree
from spectree.models import SecureType, SecuritySchemeData
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from app.api.schemas import Problem
from app.core.rules.roles import Role
from app.core.rules.validation import input_error
from app.users import tokens

View = TypeVar("View", bound=Callable[..., Any])

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")


def _explain_invalid_input(_request: object, _response: object, error: Exception | None, *_: object) -> None:
    if isinstance(error, ValidationError):
        raise input_error(error)


spec = SpecTree(
    "flask",
    title="signwatch",
    version=version("signwatch"),
    description="Times are ISO 8601 in UTC. Lists are newest first; pass `next_cursor` back as `cursor`.",
    mode="strict",
    before=_explain_invalid_input,
    validation_error_status=400,
    validation_error_model=Problem,
    security_schemes=[SecurityScheme(name="token", data=SecuritySchemeData(type=SecureType.HTTP, scheme="bearer"))],
    security={"token": []},
)


def route(
    path: str,
    role: Role,
    returns: type[BaseModel] | None = None,
    *,
    method: str = "GET",
    status: int = 200,
    streams: bool = False,
) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        responses = {f"HTTP_{status}": returns, **{f"HTTP_{code}": Problem for code in (401, 403, 404)}}
        decorator = spec.validate(resp=Response(**responses))
        validated = _streaming(decorator, view) if streams else decorator(view)
        blueprint.add_url_rule(path, view_func=requires_token(role)(validated), methods=[method])
        return view

    return decorate


def _streaming(validate: Callable[[Any], Any], view: Callable[..., Any]) -> Callable[..., Any]:
    """Validates only the request of a streaming view, because SpecTree would buffer the whole response to check it."""

    @wraps(view)
    def stash_stream(**arguments: Any) -> str:
        g.stream = view(**arguments)
        return ""

    validated = validate(stash_stream)

    @wraps(validated)
    def wrapper(**arguments: Any) -> Any:
        validated(**arguments)
        return g.pop("stream")

    return wrapper


def requires_token(role: Role) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        view.token_role = role  # type: ignore[attr-defined]
        return view

    return decorate


def check_token(role: Role) -> None:
    scheme, _, offered = request.headers.get("Authorization", "").strip().partition(" ")
    token = tokens.find(offered.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        raise Unauthorized(
            "Send a valid token as `Authorization: Bearer <token>`. `signwatch token add` makes one.",
            www_authenticate=WWWAuthenticate("Bearer"),
        )
    tokens.record_use(token)
    if not token.role.covers(role):
        abort(403, f"This needs a token with the {role} role, and this one has {token.role}.")
    g.token = token


def description() -> ResponseReturnValue:
    return {**spec.spec, "servers": [{"url": request.script_root or "/"}]}


# The OpenAPI document holds no account data, so it needs no login.
description.is_public = True  # type: ignore[attr-defined]
