"""Decides what becomes of each delivery, and sees it onto the disk."""

import logging
import time
from datetime import UTC, datetime
from enum import StrEnum

from flask import Flask
from sqlalchemy.orm import Session

from app.boldsign.signature import Match
from app.core.context import per_app, this_app
from app.core.group_commit import GroupCommit
from app.core.store.transactions import WRITE_TIMEOUT, Lane
from app.errors import StorageError
from app.events.store.ingest import Arrival, store_arrivals
from app.receiving import quarantine
from app.receiving.deferred_writes import notebook
from app.receiving.endpoint_cache import Endpoint, directory
from app.receiving.request import Post, arrival_of, judge_post
from app.receiving.request_metrics import tally
from app.receiving.rules.rejections import Cause, Fault

log = logging.getLogger(__name__)

BOLDSIGN_TIMEOUT = 10
# The time to answer is written before the commit. After a slower commit than this it is corrected.
_NOTABLE_SECONDS = 0.25
# A secret or webhook may have been added a moment ago, by another process.
_RECHECK_AFTER = 0.1


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    VERIFICATION = "verification"
    NOT_STORED = "not_stored"


class Intake:
    def __init__(self, app: Flask) -> None:
        self._directory = directory()
        self._notebook = notebook()
        self._tally = tally()
        self._arrivals = GroupCommit(app, Lane.DELIVERIES, _store)
        self._refusals = GroupCommit(app, Lane.GENERAL, quarantine.hold)

    def receive(self, post: Post) -> Outcome | Cause:
        outcome = self._decide(post)
        self._tally.count(outcome, time.monotonic() - post.started)
        return outcome

    def _decide(self, post: Post) -> Outcome | Cause:
        endpoint, verdict = self._judge(post)
        if isinstance(verdict, Cause):
            self._directory.refresh(if_older_than=_RECHECK_AFTER)
            endpoint, verdict = self._judge(post)
        if self._directory.by_path is None and not post.is_verify_click:
            log.error("Answered 503: the webhooks cannot be read from the database")
            return Outcome.NOT_STORED
        if isinstance(verdict, Cause) and self._directory.by_path is not None:
            self._refuse(post, endpoint, verdict)
            return verdict
        if endpoint and isinstance(verdict, Match):
            return self._accept(post, arrival_of(post, endpoint.id, verdict))
        if endpoint:
            self._notebook.note_verify_click(endpoint.id, post.received_at)
        return Outcome.VERIFICATION

    def _judge(self, post: Post) -> tuple[Endpoint | None, Match | Cause | None]:
        endpoint = (self._directory.by_path or {}).get(post.path)
        if endpoint is None:
            # Verify fails too, so that a mistyped URL shows while the admin is looking.
            return None, Cause.UNKNOWN_URL
        if post.is_verify_click and not endpoint.retired:
            # It comes before BoldSign reveals the secret, so there is nothing to check and nothing to store.
            return endpoint, None
        return endpoint, judge_post(post, endpoint)

    def _accept(self, post: Post, arrival: Arrival) -> Outcome:
        try:
            self._arrivals.submit((arrival, post.started), deadline=post.started + WRITE_TIMEOUT)
        except StorageError as error:
            log.error("Answered 503 to event %s. %s", arrival.boldsign_id, error)
            self._notebook.note_lapse(arrival, Fault.NOT_STORED, datetime.now(UTC))
            return Outcome.NOT_STORED
        took = time.monotonic() - post.started
        if took > _NOTABLE_SECONDS:
            self._notebook.note_answer_time(arrival, took)
        if took > BOLDSIGN_TIMEOUT:
            self._notebook.note_lapse(arrival, Fault.TOO_SLOW, datetime.now(UTC))
        return Outcome.ACCEPTED

    def _refuse(self, post: Post, endpoint: Endpoint | None, cause: Cause) -> None:
        try:
            refusal = quarantine.refusal_of(post, endpoint, cause, (self._directory.by_path or {}).values())
            self._refusals.submit(refusal, deadline=post.started + WRITE_TIMEOUT)
        except StorageError as error:
            log.error("A rejected delivery (%s) is missing from the log. %s", cause, error)


def _store(session: Session, items: list[tuple[Arrival, float]]) -> None:
    now = time.monotonic()
    store_arrivals(session, [arrival for arrival, _ in items], [round((now - t) * 1000) for _, t in items])


@per_app
def intake() -> Intake:
    return Intake(this_app())
