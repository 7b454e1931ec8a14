from app.alerting import webhook_health
from app.api import schemas
from app.api.base import route
from app.core.rules.periods import from_unix_time
from app.core.rules.roles import Role
from app.documents import queries
from app.documents.rules.sentences import sentence_for
from app.reconciliation import schedule


@route("/documents", Role.VIEWER, schemas.DocumentList)
def list_documents(query: schemas.DocumentQuery) -> schemas.DocumentList:
    """List or search documents."""
    page, corrected = queries.list_documents(query, cursor=query.cursor, limit=query.limit)
    items = [schemas.Document.of(row, id=row.boldsign_id) for row in page.items]
    return schemas.DocumentList(items=items, next_cursor=page.next_cursor, searched_for_instead=corrected)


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
