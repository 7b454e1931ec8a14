"""One webhook: what it covers, how it signs, and how BoldSign retries and gives up on it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from app.simulator.clock import DAY, HOUR, MINUTE
from app.simulator.dice import Dice
from app.simulator.model import Event, User
from app.simulator.payloads import body_of, derived_id
from app.simulator.signing import signature_header
from app.simulator.stage import Stage
from app.simulator.transport import NO_ANSWER, Deliver

RETRY_DELAYS = (MINUTE, 15 * MINUTE, 45 * MINUTE, HOUR, 8 * HOUR, 24 * HOUR)
WATCH = 7 * DAY  # The disable countdown: starts when an event's last retry fails, and any success cancels it.

Kind = Literal["first", "retry", "repeat", "resend", "verify"]


@dataclass(frozen=True)
class Coverage:
    events: Collection[str] | None = None
    senders: Collection[User] | None = None
    teams: Collection[str] | None = None

    def includes(self, event: Event) -> bool:
        return (
            (self.events is None or event.type in self.events)
            and (self.senders is None or event.sender in self.senders)
            and (self.teams is None or event.sender.team_id in self.teams)
        )


@dataclass(frozen=True, kw_only=True)
class Faults:
    drop: float = 0  # The share never attempted, which BoldSign does not count as failures.
    repeat: float = 0  # The share delivered twice.
    delay: int = 0  # Each delivery waits up to this many seconds, which shuffles them.
    unreachable: bool = False  # Nothing arrives, and every attempt counts as failed.


@dataclass(frozen=True, slots=True)
class Attempt:
    time: int
    event: Event
    event_id: str  # The id sent to this webhook, which may differ from `event.id`.
    kind: Kind
    retry: int  # 0, or which of the six retries.
    status: int
    headers: dict[str, str] = field(repr=False)
    body: bytes = field(repr=False)

    @property
    def succeeded(self) -> bool:
        return self.status == 200


class Webhook:
    def __init__(
        self,
        stage: Stage,
        dice: Dice,
        owner: User,
        *,
        url: str,
        deliver: Deliver,
        secret: str | None,
        headers: Mapping[str, str],
        coverage: Coverage,
        client_id: str | None,
        own_ids: bool,
    ) -> None:
        self.url = url
        self.deliver = deliver
        self.secret = secret or dice.id()
        self.headers = dict(headers)
        self.coverage = coverage
        self.faults = Faults()
        self.retry_delays: Sequence[int] = RETRY_DELAYS
        self.attempts: list[Attempt] = []
        self.dropped: list[Event] = []  # Covered but never attempted: by a fault, or while disabled.
        self.disable_due_at: int | None = None  # The end of the disable countdown, while one runs.
        self.disabled_at: int | None = None
        self._stage = stage
        self._clock = stage.clock
        self._dice = dice
        self._owner = owner
        self._client_id = client_id
        self._id_salt = dice.id() if own_ids else None
        self._old_secret: str | None = None
        self._overlap_ends_at = 0

    @property
    def state(self) -> Literal["healthy", "failing", "watched", "disabled"]:
        if self.disabled_at is not None:
            return "disabled"
        if self.disable_due_at is not None:
            return "watched"
        return "failing" if self.attempts and not self.attempts[-1].succeeded else "healthy"

    @property
    def old_secret(self) -> str | None:
        """The previous secret, for as long as it still signs `s1`."""
        return self._old_secret if self._clock.now < self._overlap_ends_at else None

    def roll_secret(self, *, overlap: int = 0, to: str | None = None) -> str:
        with self._clock.lock:
            self._old_secret, self._overlap_ends_at = self.secret, self._clock.now + overlap
            self.secret = to or self._dice.id()
            return self.secret

    def verify(self) -> Attempt:
        """Simulates BoldSign's Verify button: never retried, and no effect on the disable countdown."""
        with self._clock.lock:
            stage = self._stage
            event = Event(self._dice.id(), "Verification", stage.clock.now, stage.environment, self._owner)
        return self._attempt(event, "verify")

    def resend(self, event: Event) -> Attempt:
        """Simulates Resend in BoldSign's Webhook History: one immediate attempt, with the same event id."""
        return self._attempt(event, "resend")

    def enable(self) -> None:
        with self._clock.lock:
            self.disabled_at = self.disable_due_at = None

    def event_id(self, event: Event) -> str:
        return derived_id(self._id_salt, event.id) if self._id_salt else event.id

    def offer(self, event: Event) -> None:
        if not self.coverage.includes(event):
            return
        if self.disabled_at is not None or self._dice.chance(self.faults.drop):
            self.dropped.append(event)
            return
        first_at = event.time + self._dice.between(0, self.faults.delay)
        self._clock.call_at(first_at, lambda: self._try(event, 0, first_at))
        if self._dice.chance(self.faults.repeat):
            again_at = first_at + self._dice.between(0, self.faults.delay)
            self._clock.call_at(again_at, lambda: self.disabled_at or self._attempt(event, "repeat"))

    def _try(self, event: Event, retry: int, first_at: int) -> None:
        if self.disabled_at is not None:
            if not retry:
                self.dropped.append(event)
            return
        if self._attempt(event, "retry" if retry else "first", retry).succeeded:
            return
        with self._clock.lock:
            if retry < len(self.retry_delays):
                since = self._clock.now if self._stage.switches.retry_delays_add_up else first_at
                due = since + self.retry_delays[retry]
                self._clock.call_at(due, lambda: self._try(event, retry + 1, first_at))
            elif self.disable_due_at is None:
                self.disable_due_at = self._clock.now + WATCH
                self._clock.call_at(self.disable_due_at, self._end_watch)

    def _end_watch(self) -> None:
        with self._clock.lock:
            # A success may have cancelled the countdown that scheduled this call, and another may have begun since.
            if self.disable_due_at is not None and self.disable_due_at <= self._clock.now:
                self.disabled_at, self.disable_due_at = self.disable_due_at, None

    def _attempt(self, event: Event, kind: Kind, retry: int = 0) -> Attempt:
        with self._clock.lock:
            time, event_id = self._clock.now, self.event_id(event)
            body = body_of(event, event_id=event_id, client_id=self._client_id)
            headers = self._headers_for(event, body)
        status = NO_ANSWER if self.faults.unreachable else self.deliver(self.url, dict(headers), body)
        attempt = Attempt(time, event, event_id, kind, retry, status, headers, body)
        with self._clock.lock:
            self.attempts.append(attempt)
            if attempt.succeeded and kind != "verify":
                self.disable_due_at = None
        return attempt

    def _headers_for(self, event: Event, body: bytes) -> dict[str, str]:
        switches = self._stage.switches
        headers = {"Content-Type": "application/json", "X-BoldSign-Event": event.type, **self.headers}
        if event.type != "Verification" or switches.verification_is_signed:
            timestamp = event.time if switches.retries_keep_timestamp else self._clock.now
            headers["X-BoldSign-Signature"] = signature_header(body, timestamp, self.secret, self.old_secret)
        return headers
