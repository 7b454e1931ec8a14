"""The one way to cope with a clock that is set back: each time column declares how it moves, and this moves it.

A column that declares nothing is history, such as an event's times, and stays as it is.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.store import counters, schema
from app.core.store.base import OnStepBack, microseconds
from app.core.store.counters import Key

# A step happened after the observation before the one that notices it.
_NOTICED_WITHIN = timedelta(seconds=20)
_BEFORE_INSTALLATION = timedelta(days=7)


def follow_step_back(session: Session, step: timedelta, *, now: datetime) -> None:
    tables = schema.metadata().tables
    installed_at = session.scalar(sa.select(sa.func.min(tables["webhooks"].c.created_at))) or now
    # Evidence that was moved to such a date would all expire once the machine had the right one again.
    has_lost_the_date = now < installed_at - _BEFORE_INSTALLATION
    # What other processes have stamped since `now` is not from before the step.
    after, into = now + _NOTICED_WITHIN, now - _NOTICED_WITHIN
    for column in (column for table in tables.values() for column in table.columns if column.info):
        number, update = sa.type_coerce(column, sa.BigInteger), column.table.update()
        if column.info["on_step_back"] is OnStepBack.SHIFT:
            update = update.where(column.is_not(None)).values({column: number - step // timedelta(microseconds=1)})
        elif has_lost_the_date:
            continue
        else:
            squeezed = microseconds(into) + (number - microseconds(after)) // int(step.total_seconds())
            update = update.where(column > after).values({column: squeezed})
        session.connection().execute(update.where(sa.text(column.info["where"])))
    if until := counters.read_time(session, Key.API_HOLD_UNTIL):
        counters.write_time(session, Key.API_HOLD_UNTIL, until - step)
