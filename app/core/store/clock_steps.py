"""Adjusts stored times when the clock is set back. Each column declares how with `base.moving`.

A column that declares nothing is history, such as an event's times, and stays as it is.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.store import counters, schema
from app.core.store.base import OnStepBack, microseconds
from app.core.store.counters import Key

# The longest expected delay between a step and the `clock.observe` call that detects it.
_NOTICED_WITHIN = timedelta(seconds=20)
_BEFORE_INSTALLATION = timedelta(days=7)


def follow_step_back(session: Session, step: timedelta, *, now: datetime) -> None:
    tables = schema.metadata().tables
    installed_at = session.scalar(sa.select(sa.func.min(tables["webhooks"].c.created_at))) or now
    # A clock far before the installation date was reset. Times squeezed to it would all expire once it is corrected.
    is_clock_reset = now < installed_at - _BEFORE_INSTALLATION
    # Times just after `now` may have been written by other processes since the step, so they are left alone.
    after, into = now + _NOTICED_WITHIN, now - _NOTICED_WITHIN
    for column in (column for table in tables.values() for column in table.columns if column.info):
        number, update = sa.type_coerce(column, sa.BigInteger), column.table.update()
        if column.info["on_step_back"] is OnStepBack.SHIFT:
            update = update.where(column.is_not(None)).values({column: number - step // timedelta(microseconds=1)})
        elif is_clock_reset:
            continue
        else:
            squeezed = microseconds(into) + (number - microseconds(after)) // int(step.total_seconds())
            update = update.where(column > after).values({column: squeezed})
        session.connection().execute(update.where(sa.text(column.info["where"])))
    if until := counters.read_time(session, Key.API_HOLD_UNTIL):
        counters.write_time(session, Key.API_HOLD_UNTIL, until - step)
