from flask import render_template, request
from werkzeug import Response

from app.core import saved_settings
from app.reconciliation import api_settings, key_trial
from app.web.access import AdminBlueprint
from app.web.responses import Tone, flash_to, show_result

blueprint = AdminBlueprint("api_access", __name__, url_prefix="/settings/boldsign")


@blueprint.get("")
def page() -> str:
    values = saved_settings.values(api_settings.NAMES)
    return render_template(
        "settings/api_access.html",
        has_key=bool(values.pop("boldsign_api_key")),
        saved=values,
        version=saved_settings.version(*api_settings.NAMES),
        locked={name for name in api_settings.NAMES if saved_settings.is_from_environment(name)},
    )


@blueprint.post("")
def save() -> Response:
    trial = key_trial.try_and_save(request.form)
    return flash_to(trial.message, "api_access.page", tone=_tone(trial))


@blueprint.post("/test")
def test() -> Response:
    trial = key_trial.try_typed(request.form)
    is_saved = api_settings.validated(api_settings.with_typed(request.form)) == api_settings.usable()
    return show_result(trial.message + ("" if is_saved else " Nothing is saved yet."), tone=_tone(trial))


@blueprint.post("/remove")
def remove() -> Response:
    api_settings.remove_key()
    return flash_to("Removed the key. Reconciliation is off.", "api_access.page")


def _tone(trial: key_trial.Trial) -> Tone:
    return "warning" if trial.is_doubtful else "good"
