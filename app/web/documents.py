"""The list of documents, and one document."""

from datetime import UTC, datetime

from flask import Blueprint, render_template

from app.rules.filters import DocumentFilter
from app.rules.roles import Role
from app.rules.statuses import STATUS_LOOKS
from app.services import documents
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
    return render_template("documents/page.html", found=found, query=query, wanted=wanted, statuses=statuses)


@blueprint.get("/documents/<path:document_id>")
@requires(Role.VIEWER)
def show(document_id: str) -> str:
    now = datetime.now(UTC)
    return render_template("documents/show.html", document=documents.detail(document_id, now=now), now=now)
