"""Single sign-on: the round trip to the provider, and its settings page."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from flask import current_app, flash, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug import Response

from app.core import saved_settings
from app.errors import SendError
from app.users import single_sign_on
from app.users.single_sign_on import DISCOVERY, NAMES, Provider, StaleSignOnError
from app.web.access import AdminBlueprint, public
from app.web.login import begin_session, browser_limited_at
from app.web.responses import flash_back, local_path, public_url, redirect_to

log = logging.getLogger(__name__)
blueprint = AdminBlueprint("single_sign_on", __name__)
_CALLBACK = "/login/sso/callback"


@blueprint.get("/login/sso")
@public
def authorize() -> ResponseReturnValue:
    session["next"] = local_path(request.args.get("next"))
    return _to_provider(single_sign_on.current(), reauthenticate=bool(browser_limited_at()))


@blueprint.get(_CALLBACK)
@public
def callback() -> Response:
    provider, next_page, asked_at = single_sign_on.current(), session.get("next"), datetime.now(UTC)
    with _client(provider) as client:
        token = client.authorize_access_token()
        claims = token["userinfo"]
        if "email_verified" not in claims:
            # Some providers leave the email claims out of the ID token.
            claims = single_sign_on.with_userinfo(claims, client.userinfo(token=token))
    try:
        session_user = single_sign_on.log_in(
            provider, claims, browser_limited_at=browser_limited_at(), asked_at=asked_at
        )
    except StaleSignOnError:
        if session.get("reauthenticating"):
            raise
        # The user is unknown until this callback, so reauthentication could not be requested earlier.
        return _to_provider(provider, reauthenticate=True)
    begin_session(session_user)
    if session_user.is_limited:
        flash("This browser is limited to viewing. For your full role, use a password or another browser.")
    return redirect_to(local_path(next_page))


@blueprint.get("/settings/single-sign-on")
def page() -> str:
    values = saved_settings.values(NAMES)
    return render_template(
        "settings/single_sign_on.html",
        has_secret=bool(values.pop("signwatch_oidc_client_secret")),
        saved=values,
        locked=set(filter(saved_settings.is_from_environment, NAMES)),
        problem=single_sign_on.problem(),
        callback=public_url(_CALLBACK),
    )


@blueprint.post("/settings/single-sign-on")
def save() -> Response:
    single_sign_on.save(request.form)
    return flash_back("Saved. The login page now offers single sign-on.")


@blueprint.post("/settings/single-sign-on/off")
def switch_off() -> Response:
    single_sign_on.switch_off()
    return flash_back("Switched single sign-on off. Those who have no password need a reset.")


def _to_provider(provider: Provider, *, reauthenticate: bool) -> Response:
    session["reauthenticating"] = reauthenticate
    parameters = single_sign_on.request_parameters(provider, reauthenticate=reauthenticate)
    with _client(provider) as client:
        redirect: Response = client.authorize_redirect(public_url(_CALLBACK), **parameters)
    return redirect


@contextmanager
def _client(provider: Provider) -> Iterator[Any]:
    # Imported on first use: authlib is large, and most workers never need it.
    from authlib.integrations.flask_client import OAuth, OAuthError

    client = OAuth(current_app).register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=provider.issuer + DISCOVERY,
        client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "default_timeout": 10},
    )
    try:
        yield client
    except OAuthError as error:
        # The error text comes from the callback URL, which anyone can forge, so it is logged and never shown.
        log.warning("Single sign-on was refused: %.60r", error.error)
        raise SendError("Single sign-on was refused or took too long. Try again; the log has the reason.") from None
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        log.warning("Single sign-on failed: %s", type(error).__name__)
        raise SendError("The identity provider gave no usable answer. An admin can check its issuer address.") from None
