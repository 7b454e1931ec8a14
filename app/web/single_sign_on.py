"""Single sign-on: the round trip to the provider, and its settings page."""

import logging
from typing import Any, NotRequired, TypedDict

from flask import redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from werkzeug import Response

from app.core import saved_settings
from app.core.rules.wording import listed
from app.errors import InputError, SendError
from app.users import single_sign_on
from app.users.rules.provider import NAMES, SECRET
from app.users.single_sign_on import StaleSignOnError
from app.web.access import AdminBlueprint, public
from app.web.login import already_logged_in, begin_session, browser_limited_at, login_page
from app.web.responses import flash_at, flash_back, flash_to, local_path, public_url, redirect_to

log = logging.getLogger(__name__)
blueprint = AdminBlueprint("single_sign_on", __name__)
_CALLBACK = "/login/sso/callback"


class _Trip(TypedDict):
    """Why a browser was sent to the provider."""

    next: str
    is_test: bool
    reauthenticate: bool
    # The id of the user whose invitation it began at.
    invitee: NotRequired[int | None]


@blueprint.get("/login/sso")
@public
def authorize() -> ResponseReturnValue:
    next_page, invitee = local_path(request.args.get("next")), request.args.get("invitee", type=int)
    return _to_provider(
        _Trip(next=next_page, is_test=False, reauthenticate=bool(browser_limited_at()), invitee=invitee)
    )


@blueprint.get("/settings/single-sign-on/test")
def test() -> ResponseReturnValue:
    return _to_provider(_Trip(next=url_for(".page"), is_test=True, reauthenticate=False))


@blueprint.get(_CALLBACK)
@public
def callback() -> ResponseReturnValue:
    state = request.args.get("state")
    if not (kept := _states().get_state_data(session, state)):
        return already_logged_in() if current_user.is_authenticated else _not_begun_here()
    _states().clear_state_data(session, state)
    trip: _Trip = kept["trip"]
    try:
        sign_on = single_sign_on.finish(public_url(_CALLBACK), request.args, **kept["proofs"])
        if trip["is_test"]:
            return flash_at(trip["next"], f"The test login worked. {single_sign_on.preview(sign_on)}")
        if invitee := trip.get("invitee"):
            single_sign_on.require_invitee(sign_on, invitee)
        session_user = single_sign_on.log_in(sign_on, browser_limited_at=browser_limited_at())
    except (InputError, SendError) as error:
        if isinstance(error, StaleSignOnError) and not trip["reauthenticate"]:
            # The user is unknown until this callback, so reauthentication could not be requested earlier.
            return _to_provider({**trip, "reauthenticate": True})
        return _failed(trip, error)
    begin_session(session_user)
    if session_user.is_limited:
        message = "This browser is limited to viewing. For your full role, use a password or another browser."
        return flash_at(trip["next"], message, "warning")
    return redirect_to(trip["next"])


@blueprint.get("/settings/single-sign-on")
def page() -> str:
    values = saved_settings.values(NAMES)
    return render_template(
        "settings/single_sign_on.html",
        has_secret=bool(values.pop(SECRET)),
        saved=values,
        version=saved_settings.version(*NAMES),
        locked=set(filter(saved_settings.is_from_environment, NAMES)),
        provider=single_sign_on.working(),
        problem=single_sign_on.problem(),
        callback=public_url(_CALLBACK),
    )


@blueprint.post("/settings/single-sign-on")
def save() -> Response:
    if single_sign_on.save(request.form, public_url(_CALLBACK)):
        return flash_back(
            "Saved. The provider answered, and the login page now offers single sign-on. Test a login next."
        )
    return flash_back("Saved. It applies from each person's next login.")


@blueprint.post("/settings/single-sign-on/off")
def switch_off() -> Response:
    message = "Switched single sign-on off, and deleted its settings and client secret."
    if stranded := single_sign_on.switch_off():
        return flash_back(f"{message} To log in again, {listed(stranded)} will need a link from Users.", tone="warning")
    return flash_back(message)


def _to_provider(trip: _Trip) -> ResponseReturnValue:
    try:
        proofs = single_sign_on.begin(public_url(_CALLBACK), reauthenticate=trip["reauthenticate"])
    except (InputError, SendError) as error:
        return _failed(trip, error)
    url, state = proofs.pop("url"), proofs.pop("state")
    _states().set_state_data(session, state, {"trip": trip, "proofs": proofs})
    return redirect(url)


def _failed(trip: _Trip, error: InputError | SendError) -> ResponseReturnValue:
    message = f"Single sign-on failed. {error}"
    log.warning("%s", message)
    if trip["is_test"]:
        return flash_to(f"The test login failed. {error}", "single_sign_on.page", tone="bad")
    return login_page(message, next_page=trip["next"]), 502 if isinstance(error, SendError) else 400


def _not_begun_here() -> ResponseReturnValue:
    # The query is neither shown nor logged, because anyone can have written it.
    error = InputError(
        f"That login was used, took over an hour, or did not begin at {public_url('/login')}. Try again."
    )
    return _failed(_Trip(next=local_path(None), is_test=False, reauthenticate=False), error)


def _states() -> Any:
    """Authlib's store of logins under way, which keeps the newest few in the session for an hour."""
    from authlib.integrations.flask_client import FlaskIntegration

    return FlaskIntegration("provider")
