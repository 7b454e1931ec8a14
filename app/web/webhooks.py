"""Settings: webhooks, their secrets, and their maximum-age and source-address checks."""

from flask import render_template, request
from werkzeug import Response

from app.alerting import incidents, webhook_health
from app.boldsign.addresses import BOLDSIGN_ADDRESSES
from app.receiving import secret_status, webhooks
from app.receiving.endpoint_cache import guards_of
from app.receiving.rules.trials import SecretTrial, held_deliveries
from app.web.access import AdminBlueprint
from app.web.responses import Tone, flash_back, flash_to, show_result

blueprint = AdminBlueprint("webhooks", __name__, url_prefix="/settings")


@blueprint.get("")
def page() -> str:
    return render_template("settings/webhooks.html", webhooks=webhook_health.of_webhooks())


@blueprint.post("/webhooks")
def add() -> Response:
    webhook = webhooks.add(request.form.get("name", ""))
    return flash_to(f"Added {webhook.name}. Now connect it to BoldSign.", "setup.page", webhook=webhook.id)


@blueprint.get("/webhooks/<int:webhook_id>")
def show(webhook_id: int) -> str:
    webhook = webhooks.get(webhook_id)
    return render_template(
        "settings/webhook.html",
        webhook=webhook,
        secrets=secret_status.of_webhook(webhook),
        guards=guards_of(webhook),
        last_secret=webhooks.LAST_SECRET,
        addresses=BOLDSIGN_ADDRESSES,
    )


@blueprint.post("/webhooks/<int:webhook_id>/secrets")
def add_secret(webhook_id: int) -> Response:
    pasted = request.form.get("secret", "")
    if "try" in request.form:
        trial = webhooks.try_secret(webhook_id, pasted)
        return show_result(f"{trial.summary} Nothing has been saved.", tone=_tone_of(trial))
    saved = webhooks.add_secret(webhook_id, pasted)
    if saved.recovered:
        incidents.after_recovery(webhook_id)
    return flash_back(saved.summary, tone=_tone_of(saved.trial))


@blueprint.post("/webhooks/<int:webhook_id>/secrets/<int:secret_id>/retire")
def retire_secret(webhook_id: int, secret_id: int) -> Response:
    fingerprint = webhooks.retire_secret(webhook_id, secret_id, even_if_last="even_if_last" in request.form)
    done = f"Retired secret {fingerprint}."
    left = [one.fingerprint for one in secret_status.of_webhook(webhooks.get(webhook_id)) if one.is_usable]
    if fingerprint in left:
        return flash_back(f"{done} It still verifies, because it is also in BOLDSIGN_WEBHOOK_SECRET.", tone="warning")
    if not left:
        return flash_back(f"{done} Every delivery is rejected until you save another.", tone="warning")
    return flash_back(done)


@blueprint.post("/webhooks/<int:webhook_id>/guards")
def set_guards(webhook_id: int) -> Response:
    recovered = webhooks.set_guards(
        webhook_id,
        request.form.get("max_age_minutes", ""),
        boldsign_addresses_only="boldsign_addresses_only" in request.form,
    )
    done = "Saved the guards."
    if recovered:
        incidents.after_recovery(webhook_id)
        done += f" Recovered {held_deliveries(recovered)}."
    if address := webhooks.refused_address(webhook_id):
        doubt = f"They would refuse the latest event, which came from {address}. Check SIGNWATCH_TRUSTED_PROXIES."
        return flash_back(f"{done} {doubt}", tone="warning")
    return flash_back(done)


@blueprint.post("/webhooks/<int:webhook_id>/<any(retire, restore):action>")
def retire_or_restore(webhook_id: int, action: str) -> Response:
    webhooks.set_retired(webhook_id, retired=action == "retire")
    message = "Retired the webhook. Its URL now answers 404." if action == "retire" else "Restored the webhook."
    return flash_back(message)


def _tone_of(trial: SecretTrial) -> Tone:
    return "good" if trial.all_pass else "warning" if trial.tried else "neutral"
