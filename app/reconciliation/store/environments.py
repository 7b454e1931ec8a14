"""Which environment documents are in, by their verified events. The API's replies do not say."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.boldsign.facts import Environment
from app.documents.store.documents import Document
from app.events.store.events import Event, EventFact


def verified_environments(session: Session, document_ids: Collection[str]) -> dict[str, Environment]:
    """Leaves out documents with no event. One with events of both is Live, as in its fold."""
    query = sa.select(EventFact.document_id, Event.environment).join(Event, Event.id == EventFact.event_id).distinct()
    found: dict[str, Environment] = {}
    for document_id, environment in session.execute(query.where(EventFact.document_id.in_(document_ids))):
        if document_id and found.get(document_id) is not Environment.LIVE:
            found[document_id] = environment
    return found


def newest_verified(session: Session, environment: Environment) -> str | None:
    """A document that has an event, among that environment's newest hundred."""
    query = sa.select(Document.boldsign_id).where(Document.environment == environment)
    newest = session.scalars(query.order_by(Document.created_at.desc(), Document.id.desc()).limit(100)).all()
    verified = verified_environments(session, newest)
    return next((document_id for document_id in newest if document_id in verified), None)
