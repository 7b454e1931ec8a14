from datetime import UTC, datetime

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
    items = [
        schemas.Document(
            id=row.boldsign_id,
            title=row.title,
            status=row.status,
            environment=row.environment,
            created_at=row.created_at,
        )
        for row in page.items
    ]
    return schemas.DocumentList(items=items, next_cursor=page.next_cursor, searched_for_instead=corrected)


@route("/documents/<path:document_id>", Role.VIEWER, schemas.DocumentDetail)
def show_document(document_id: str) -> schemas.DocumentDetail:
    """One document with its signers, and its timeline oldest first."""
    document = queries.detail(document_id, webhook_health.is_failing)
    schedule.record_opened(document.id)
    state, timeline, signers = document.record
    return schemas.DocumentDetail(
        id=document.id,
        title=state.snapshot.title,
        status=state.status,
        environment=state.environment,
        created_at=datetime.fromtimestamp(state.created_at, UTC),
        summary=document.summary,
        signers=[
            schemas.Signer(
                name=progress.signer.person.name,
                email=progress.signer.person.email,
                status=progress.signer.status,
                order=progress.signer.person.order,
                viewed_at=from_unix_time(progress.viewed_at),
                finished_at=from_unix_time(progress.finished_at),
            )
            for progress in signers
        ],
        timeline=[
            schemas.TimelineEntry(
                type=entry.type,
                at=datetime.fromtimestamp(entry.at, UTC),
                actor_email=(entry.actor and entry.actor.email) or None,
                source=entry.source,
                sentence=sentence_for(entry),
                event_ids=entry.event_ids,
            )
            for entry in timeline
        ],
    )
