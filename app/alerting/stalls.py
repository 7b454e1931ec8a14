"""Notices a backlog that does not move, which a job that hangs or skips its work would leave with no error."""

from datetime import datetime

from app.core.context import per_app
from app.core.job_health import JobFailure
from app.documents import feed, projector
from app.forwarding import sender

# By job and queue: how far it had come, and since when.
_positions = per_app(dict[tuple[str, int], tuple[int, datetime]])


def not_moving(now: datetime) -> dict[str, JobFailure]:
    """By job. A backlog that this process sees for the first time is listed too, as one that has only just stopped."""
    waiting = {("forwarding", queue): position for queue, position in sender.positions().items()}
    if projector.backlog():
        waiting["timelines", 0] = feed.feed_position()
    before, found = dict(_positions()), {}
    _positions().clear()
    for key, position in waiting.items():
        was_at, since = before.get(key, (position, now))
        _positions()[key] = (position, since if was_at == position else now)
        if was_at == position:
            found[key[0]] = JobFailure(since, now, "Work is waiting, and none of it gets done.")
    return found
