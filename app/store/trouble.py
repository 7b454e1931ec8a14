"""When things went wrong, to mark on charts."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.rules.facts import Environment
from app.rules.rejections import Evidence
from app.store.lapses import Lapse
from app.store.rejections import Rejection
from app.store.self_checks import Downtime

_ENOUGH = 1000


def failures_since(session: Session, environment: Environment, since: datetime) -> list[tuple[datetime, datetime]]:
    refused = sa.select(Rejection.first_at, Rejection.last_at).where(
        Rejection.evidence == Evidence.CONFIRMED, Rejection.environment == environment, Rejection.last_at >= since
    )
    lapsed = sa.select(Lapse.first_at, Lapse.last_at).where(Lapse.environment == environment, Lapse.last_at >= since)
    return [(first, last) for query in (refused, lapsed) for first, last in session.execute(query.limit(_ENOUGH))]


def downtime_since(session: Session, since: datetime) -> list[tuple[datetime, datetime]]:
    query = sa.select(Downtime.began_at, Downtime.ended_at).where(Downtime.ended_at >= since)
    return [(began, ended) for began, ended in session.execute(query.limit(_ENOUGH))]
