"""Background jobs. Every worker runs them all; leases in the database keep shared work from being done twice."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from flask import Flask

from app.alerting import confirmation, heartbeat, incidents, probe
from app.alerting.sender import send_due
from app.alerting.storage_alarm import storage_alarm
from app.core import backup_files, job_health, restore_pause
from app.documents import projector, rederive
from app.forwarding import sender
from app.operations import key_check
from app.privacy import erasure, retention_job, withheld_bodies
from app.receiving import liveness, quarantine, recovery
from app.receiving.deferred_writes import deferred_writes
from app.receiving.endpoint_cache import endpoint_cache
from app.receiving.request_metrics import request_metrics
from app.reconciliation import schedule


def _keep_current() -> None:
    liveness.record_jobs_running()
    endpoint_cache().refresh()


# Name: (seconds between ticks, work).
JOBS: dict[str, tuple[float, Callable[[], object]]] = {
    "timelines": (0.2, projector.tick),
    "upgrade of documents": (1, rederive.tick),
    "webhooks": (1, _keep_current),
    "deferred writes": (0.5, lambda: deferred_writes().flush()),
    "recovery": (1, recovery.recheck),
    "reconciliation": (1, schedule.tick),
    "confirmation": (15, confirmation.tick),
    "incidents": (15, incidents.evaluate),
    "notifications": (1, send_due),
    "storage alarm": (5, lambda: storage_alarm().tick()),
    "probe": (20, probe.tick),
    "heartbeat": (5, heartbeat.tick),
    "forwarding": (0.25, sender.tick),
    "erasure": (1, erasure.run_pending),
    "erased bodies": (1, withheld_bodies.edit_withheld),
    "retention": (60, retention_job.tick),
    "key": (10, key_check.tick),
    "place of the database": (2, restore_pause.keep_place_current),
    "local copies": (60, backup_files.delete_expired),
    "request metrics": (2, lambda: request_metrics().flush()),
    "old attempts": (3600, sender.drop_old_attempts),
    "expired rejections": (3600, quarantine.drop_expired),
}


class _Every(BaseTrigger):  # type: ignore[misc]
    """Schedules from the current time. APScheduler's interval trigger would list every tick a clock jump skipped."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.interval if previous_fire_time else now


class Jobs:
    def __init__(self, app: Flask) -> None:
        self._app = app
        self._started_in: int | None = None
        self._scheduler: BackgroundScheduler | None = None
        app.extensions["jobs"] = self

    def start(self) -> None:
        """Starts the scheduler, once per process. Call only after the fork."""
        if self._started_in == os.getpid():
            return
        self._started_in = os.getpid()
        # A tick that finds the last one still running is normal here, not worth a warning.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        self._scheduler = scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(len(JOBS))},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
        )
        for name, (seconds, _) in JOBS.items():
            scheduler.add_job(self.run, _Every(seconds), args=[name], id=name)
        with self._app.app_context():
            _keep_current()
        scheduler.start()
        threading.Thread(target=_follow_the_clock, args=[scheduler], name="clock", daemon=True).start()
        atexit.register(self.stop)

    def stop(self) -> None:
        if self._scheduler and self._scheduler.running:
            self._scheduler.shutdown(wait=False)
            # Flush what these jobs buffer in memory.
            self.run("deferred writes")
            self.run("request metrics")

    def run(self, name: str) -> None:
        with self._app.app_context(), job_health.recording(name):
            JOBS[name][1]()


def _follow_the_clock(scheduler: BackgroundScheduler) -> None:
    """Reschedules jobs after a backward clock step, since APScheduler would sleep until the old time."""
    while scheduler.running:
        for job in scheduler.get_jobs():
            if job.next_run_time > datetime.now(UTC) + job.trigger.interval:
                job.modify(next_run_time=datetime.now(UTC))
        time.sleep(1)
