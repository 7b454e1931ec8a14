"""Settings: webhooks, their secrets, and their maximum-age and source-address checks."""

from flask import render_template, request
from werkzeug import Response

from app.alerting import incidents, webhook_health
from app.boldsign.addresses import BOLDSIGN_ADDRESSES
from app.core.rules.wording import plural
from app.receiving import secret_status, webhooks
from app.web.access import AdminBlueprint
from app.web.responses import flash_back, flash_to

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
        last_secret=webhooks.LAST_SECRET,
        addresses=BOLDSIGN_ADDRESSES,
    )


@blueprint.post("/webhooks/<int:webhook_id>/secrets")
def add_secret(webhook_id: int) -> Response | str:
    if "try" in request.form:
        trial = webhooks.try_secret(webhook_id, request.form.get("secret", ""))
        return render_template("rejections/_trial.html", trial=trial)
    pasted = request.form.get("secret", "")
    recovered = webhooks.add_secret(webhook_id, pasted)
    if not recovered and (doubt := webhooks.secret_doubt(webhook_id, pasted)):
        return flash_back(f"Saved the secret. {doubt}", tone="warning")
    return _saved("the secret", webhook_id, recovered)


@blueprint.post("/webhooks/<int:webhook_id>/secrets/<int:secret_id>/retire")
def retire_secret(webhook_id: int, secret_id: int) -> Response:
    webhooks.retire_secret(webhook_id, secret_id, even_if_last="even_if_last" in request.form)
    if secret_status.has_secret(webhooks.get(webhook_id)):
        return flash_back("Retired the secret.")
    return flash_back("Retired the secret. Every delivery is rejected until you save another.", tone="warning")


@blueprint.post("/webhooks/<int:webhook_id>/guards")
def set_guards(webhook_id: int) -> Response:
    recovered = webhooks.set_guards(
        webhook_id,
        request.form.get("max_age_minutes", ""),
        boldsign_addresses_only="boldsign_addresses_only" in request.form,
    )
    return _saved("the guards", webhook_id, recovered)


@blueprint.post("/webhooks/<int:webhook_id>/<any(retire, restore):action>")
def retire_or_restore(webhook_id: int, action: str) -> Response:
    webhooks.set_retired(webhook_id, retired=action == "retire")
    message = "Retired the webhook. Its URL now answers 404." if action == "retire" else "Restored the webhook."
    return flash_back(message)


def _saved(what: str, webhook_id: int, recovered: int) -> Response:
    if not recovered:
        return flash_back(f"Saved {what}.")
    incidents.after_recovery(webhook_id)
    return flash_back(f"Saved {what}. Recovered {plural(recovered, 'held delivery', 'held deliveries')}.")
