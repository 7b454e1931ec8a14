from app.alerting import webhook_health
from app.api import schemas
from app.api.base import route
from app.core.rules.periods import from_unix_time
from app.core.rules.roles import Role
from app.documents import queries
from app.documents.rules.sentences import sentence_for
from app.documents.search import Near
from app.reconciliation import schedule


@route("/documents", Role.VIEWER, schemas.DocumentList)
def list_documents(query: schemas.DocumentQuery) -> schemas.DocumentList:
    """List or search documents."""
    near = Near.ALWAYS if query.near else Near.IF_NO_OTHER
    results = queries.list_documents(query, cursor=query.cursor, limit=query.limit, near=near)
    matches = {row_id: schemas.Match(values=one.values, near=one.is_near) for row_id, one in results.matches().items()}
    return schemas.DocumentList(
        items=[
            schemas.ListedDocument.of(row, id=row.boldsign_id, match=matches.get(row.id)) for row in results.page.items
        ],
        next_cursor=results.page.next_cursor,
        searched_for_instead=results.corrected,
    )


@route("/documents/<path:document_id>", Role.VIEWER, schemas.DocumentDetail)
def show_document(document_id: str) -> schemas.DocumentDetail:
    """One document with its signers, and its timeline oldest first."""
    document = queries.detail(document_id, webhook_health.is_failing)
    schedule.record_opened(document.id)
    state, timeline, signers = document.record
    return schemas.DocumentDetail.of(
        state,
        id=document.id,
        title=state.snapshot.title,
        created_at=from_unix_time(state.created_at),
        summary=document.summary,
        signers=[
            schemas.Signer.of(
                one.signer.person,
                status=one.signer.status,
                type=one.signer.type,
                sent_at=from_unix_time(one.sent_at),
                viewed_at=from_unix_time(one.viewed_at),
                finished_at=from_unix_time(one.finished_at),
            )
            for one in signers
        ],
        timeline=[
            schemas.TimelineEntry.of(
                one,
                at=from_unix_time(one.at),
                actor_email=(one.actor and one.actor.email) or None,
                sentence=sentence_for(one),
            )
            for one in timeline
        ],
    )
