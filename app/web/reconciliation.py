"""Reconciliation's page, and fetching one document from BoldSign."""

from flask import Blueprint, render_template, request
from werkzeug import Response

from app.core.rules.roles import Role
from app.reconciliation import missed_events, schedule
from app.reconciliation.budget import OutOfBudgetError
from app.web import query_args
from app.web.access import requires
from app.web.responses import flash_to

blueprint = Blueprint("reconciliation", __name__, url_prefix="/reconciliation")


@blueprint.get("")
@requires(Role.VIEWER)
def page() -> str:
    status = schedule.status()
    missed, missed_count = missed_events.listing(cursor=query_args.text("cursor"), limit=20)
    return render_template(
        "reconciliation/page.html",
        status=status,
        runs=schedule.latest_runs(),
        histories_waiting=schedule.histories_waiting(status.api) if status.api else 0,
        outside_scope=schedule.sender_outside_scope(status),
        missed=missed,
        missed_count=missed_count,
    )


@blueprint.post("/runs")
@requires(Role.ADMIN)
def run_now() -> Response:
    try:
        schedule.request_run()
    except OutOfBudgetError as error:
        return flash_to(f"No run can start. {error}", "reconciliation.page", tone="warning")
    return flash_to("A run is starting.", "reconciliation.page")


@blueprint.get("/runs/<int:run_id>")
@requires(Role.VIEWER)
def show_run(run_id: int) -> str:
    run, findings, titles = schedule.run_detail(run_id)
    return render_template("reconciliation/run.html", run=run, findings=findings, titles=titles)


@blueprint.post("/fetch")
@requires(Role.SUPPORT)
def fetch() -> Response:
    document_id = request.form.get("document_id", "").strip()
    schedule.refresh(document_id)
    return flash_to("Fetched from BoldSign just now.", "documents.show", document_id=document_id)
