"""Pages for the document list, search, a document's details, and a person's documents."""

from datetime import UTC, datetime

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from app.alerting import webhook_health
from app.boldsign.statuses import STATUS_STYLES
from app.core import time_zone
from app.core.rules.roles import Role
from app.core.rules.validation import validated
from app.documents import by_person, queries
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.milestones import ATTENTION_LABELS, Milestone
from app.documents.rules.search import document_id_in, extract_search_term
from app.documents.search import Near
from app.errors import NotFoundError
from app.reconciliation import api_settings, downloads, schedule
from app.web import query_args
from app.web.access import requires
from app.web.responses import download

blueprint = Blueprint("documents", __name__)

PAGE_SIZE = 50
_SUGGESTIONS = 6


@blueprint.get("/documents")
@requires(Role.VIEWER)
def page() -> str:
    filters = requested_filter()
    results = queries.list_documents(filters, cursor=query_args.text("cursor"), limit=PAGE_SIZE, near=Near.ALWAYS)
    query, elsewhere = filters.q, None
    if query and filters.environment:
        other = next(one for one in type(filters.environment) if one is not filters.environment)
        other_filters = filters.model_copy(update={"environment": other})
        elsewhere = other if queries.list_documents(other_filters, cursor=None, limit=1).page.items else None
    return render_template(
        "documents/page.html",
        found=results.page,
        matches=results.matches(),
        query=query,
        corrected=results.corrected,
        elsewhere=elsewhere,
        filters=filters.at(time_zone.now()),
        statuses=[(status, label) for status, (label, _) in STATUS_STYLES.items()],
        milestones=[(one, one.capitalize()) for one in Milestone],
        attention_labels=ATTENTION_LABELS,
        unknown_id=document_id_in(extract_search_term(query)),
        has_api_key=api_settings.is_configured(),
    )


@blueprint.get("/search")
@requires(Role.VIEWER)
def suggestions() -> str:
    if not (query := query_args.text("q")):
        return ""
    results = queries.list_documents(DocumentFilter(q=query), cursor=None, limit=_SUGGESTIONS, near=Near.ALWAYS)
    return render_template(
        "documents/_suggestions.html",
        query=query,
        found=results.page,
        matches=results.matches(),
        corrected=results.corrected,
        person=by_person.known_email(query) if results.page.items and not results.corrected else None,
    )


@blueprint.get("/documents/<path:document_id>")
@requires(Role.VIEWER)
def show(document_id: str) -> ResponseReturnValue:
    now, has_api_key = datetime.now(UTC), api_settings.is_configured()
    try:
        document = queries.detail(document_id, webhook_health.is_failing)
    except NotFoundError as why:
        return render_template("documents/unknown.html", why=why, unknown_id=document_id, has_api_key=has_api_key), 404
    sync = schedule.record_opened(document.id)
    return render_template("documents/show.html", document=document, sync=sync, has_api_key=has_api_key, now=now)


@blueprint.get("/files/<any(signed, audit):which>/<path:document_id>")
@requires(Role.SUPPORT)
def file(which: str, document_id: str) -> Response:
    filename, mimetype, chunks = downloads.open_file(document_id, which)
    return download(chunks, filename, mimetype)


@blueprint.get("/people/<path:email>")
@requires(Role.VIEWER)
def person(email: str) -> str:
    return render_template("documents/person.html", person=by_person.detail(email, cursor=query_args.text("cursor")))


def requested_filter() -> DocumentFilter:
    # A search covers both environments unless told otherwise: a match in Test must not be hidden.
    is_open_search = query_args.text("q") and not query_args.text("environment")
    environment = None if is_open_search else query_args.environment(queries.environments_with_documents)
    return validated(DocumentFilter, {**request.args.to_dict(), "environment": environment})
