"""The log of refused deliveries."""

from flask import Blueprint, render_template, request
from werkzeug import Response

from app.alerting import incidents
from app.core.rules.roles import Role
from app.core.rules.wording import plural
from app.receiving import rejections, webhooks
from app.receiving.rules.filters import RejectionFilter
from app.receiving.rules.rejections import Cause, Evidence
from app.receiving.rules.remedies import explain
from app.web import query_args
from app.web.access import has_role, requires
from app.web.responses import download, flash_back

blueprint = Blueprint("rejections", __name__)

PAGE_SIZE = 50
NOISE_SHOWN = 10


@blueprint.get("/rejections")
@requires(Role.VIEWER)
def page() -> str:
    filters = query_args.filters(RejectionFilter, noise=False)
    evidence, noise = filters.evidence, filters.model_copy(update={"evidence": Evidence.NOISE})
    return render_template(
        "rejections/page.html",
        filters=filters,
        groups=[] if evidence is Evidence.NOISE else rejections.by_cause(filters),
        found=rejections.list_rejections(filters, cursor=query_args.text("cursor"), limit=PAGE_SIZE),
        noise=None if evidence else rejections.list_rejections(noise, cursor=None, limit=NOISE_SHOWN),
        noise_seen=rejections.noise_seen(),
        cause_options=[(cause, explain(cause).title) for cause in Cause],
        webhook_options=[(webhook.id, webhook.name) for webhook in webhooks.list_webhooks()],
    )


@blueprint.get("/rejections/<int:rejection_id>")
@requires(Role.VIEWER)
def show(rejection_id: int) -> str:
    rejection, webhook = rejections.find(rejection_id)
    held = rejections.held_body(rejection_id) if has_role(Role.ADMIN) else None
    why = rejections.explanation_of(rejection)
    return render_template("rejections/show.html", rejection=rejection, webhook=webhook, why=why, held=held)


@blueprint.post("/rejections/<int:rejection_id>/dismiss")
@requires(Role.ADMIN)
def dismiss(rejection_id: int) -> Response:
    group = None
    if asked := request.form.get("group", "").strip().lower():
        # Rejections confirmed to come from BoldSign are dismissed as a group only if the form names that group.
        group = Evidence.CONFIRMED if asked == Evidence.CONFIRMED else Evidence.PLAUSIBLE
    rejection = rejections.find(rejection_id).rejection
    with incidents.dismissing(rejection.webhook_id, rejection.environment):
        count = rejections.dismiss(rejection_id, group=group)
    return flash_back(f"Dismissed {plural(count, 'rejection')} as noise.")


@blueprint.get("/rejections/<int:rejection_id>/body")
@requires(Role.ADMIN)
def body(rejection_id: int) -> Response:
    return download(rejections.download_body(rejection_id), f"rejection-{rejection_id}.txt")
