"""The list of documents, and one document."""

from datetime import UTC, datetime

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from app.errors import NotFoundError
from app.rules.filters import DocumentFilter
from app.rules.roles import Role
from app.rules.search import document_id_in
from app.rules.statuses import STATUS_LOOKS
from app.services import api_access, documents, reconciliation
from app.web import arguments
from app.web.access import requires

blueprint = Blueprint("documents", __name__)

PAGE_SIZE = 50


@blueprint.get("/documents")
@requires(Role.VIEWER)
def page() -> str:
    query = arguments.text("q")
    # A search covers both environments unless told otherwise: a match in Test must not be hidden.
    is_open_search = query and not arguments.text("environment")
    environment = None if is_open_search else arguments.environment(documents.environments_with_documents)
    wanted = DocumentFilter(environment, documents.status_named(arguments.text("status")))
    found = documents.list_documents(query, wanted, cursor=arguments.text("cursor"), limit=PAGE_SIZE)
    statuses = [(status, label) for status, (label, _) in STATUS_LOOKS.items()]
    return render_template(
        "documents/page.html",
        found=found,
        query=query,
        wanted=wanted,
        statuses=statuses,
        unknown_id=document_id_in(query),
        has_api_key=api_access.is_configured(),
    )


@blueprint.get("/documents/<path:document_id>")
@requires(Role.VIEWER)
def show(document_id: str) -> ResponseReturnValue:
    now, has_api_key = datetime.now(UTC), api_access.is_configured()
    try:
        document = documents.detail(document_id, now=now)
    except NotFoundError:
        return render_template("documents/unknown.html", unknown_id=document_id, has_api_key=has_api_key), 404
    check = reconciliation.note_opened(document.id)
    return render_template("documents/show.html", document=document, check=check, has_api_key=has_api_key, now=now)
