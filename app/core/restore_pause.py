"""Pauses all sending from a restored backup until an admin resumes it, since the restore may be only a drill."""

from datetime import datetime

from sqlalchemy.orm import Session

from app.core import audit
from app.core.context import settings
from app.core.rules.audit import Action
from app.core.store import copies, counters, places
from app.core.store.base import from_microseconds
from app.core.store.counters import Key
from app.core.store.leases import delete_leases
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError

NOTICE = "This is a restored copy, so notifications, the heartbeat and forwarding are paused."
REMEDY = "Once the original has stopped, run `signwatch resume` or use the banner on any page."


def pause_if_restored(session: Session, *, now: datetime) -> None:
    is_restored, is_elsewhere = copies.claim_if_copy(session), places.is_copy(session)
    places.record(session)
    is_declared = settings().signwatch_start_paused and not counters.read(session, Key.RESTORE_PAUSED)
    if is_restored or is_elsewhere or is_declared:
        # Leases in a backup belong to the original's processes.
        delete_leases(session)
        counters.write(session, Key.RESTORE_PAUSED, 1)
        counters.write_time(session, Key.RESTORED_AT, now)
        audit.record(session, Action.BACKUP, "Opened a restored copy, with all sending paused")


def keep_place_current() -> None:
    """With a stale record, the original could later pass for a copy, or a copy for the original."""
    if places.is_outdated(reader()):
        with write_transaction() as session:
            places.record(session)


def is_paused() -> bool:
    return bool(counters.read(reader(), Key.RESTORE_PAUSED))


def is_or_will_be_paused() -> bool:
    """Also true for a copy that is not paused yet, because nothing has opened it for writing."""
    is_declared = settings().signwatch_start_paused
    return is_paused() or is_declared or copies.is_unclaimed_copy(reader()) or places.is_copy(reader())


def last_restore_at(session: Session) -> datetime:
    """The Unix epoch if the database was never restored."""
    return from_microseconds(counters.read(session, Key.RESTORED_AT))


def resume() -> None:
    if settings().signwatch_start_paused:
        raise InputError("SIGNWATCH_START_PAUSED would pause this copy again. Remove it and restart, then resume.")
    with write_transaction() as session:
        if not counters.read(session, Key.RESTORE_PAUSED):
            raise InputError("Nothing is paused: this is not a restored copy, or it has been resumed.")
        counters.write(session, Key.RESTORE_PAUSED, 0)
        audit.record(session, Action.BACKUP, "Resumed notifications, the heartbeat and forwarding")
