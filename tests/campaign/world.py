"""Plays a scenario: the simulator on one side, a real installation on the other, and a faulty network between.

A server evaluates every 15 seconds, which is too often to simulate for weeks. So the jobs run only at the moments
when something may be due. That can make a message later than a server would, but never earlier.
"""

import gzip
import heapq
import json
import zlib
from collections import defaultdict
from contextlib import suppress
from itertools import count

from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import write_transaction
from app.errors import StorageError
from app.operations import onboarding
from app.receiving import webhooks
from app.receiving.rules.rejections import SECRET_HEADER
from app.simulator import transport
from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from app.simulator.clock import DAY, HOUR, MINUTE
from app.simulator.script import Script
from app.simulator.switches import CONTRARY, LIKELY
from app.simulator.transport import NO_ANSWER
from tests.campaign.record import NEVER, Attempt, HookRecord, Record
from tests.support.site import now

# A busy account goes back to a trickle after this many documents, to keep a scenario to a few seconds.
MOST_DOCUMENTS = 25
SURE_TYPES = ("Sent", "Signed", "Completed", "Declined", "Revoked")
_AFTER_A_REFUSAL = (15, 90, 5 * MINUTE + 30, 20 * MINUTE + 30)
_AFTER_A_LOSS = (15 * MINUTE, 21 * MINUTE, 36 * MINUTE)
_ALTERATIONS = (lambda body: body + b"\n", gzip.compress, lambda body: json.dumps(json.loads(body), indent=2).encode())


class World:
    def __init__(self, scenario, open_site, listen, clock, stack):
        self.scenario, self.record, self.now = scenario, Record(), scenario.start
        self.channel, self.proxy = listen(), listen()
        self.proxy.answer = self._pass_on_probe
        # By kind, the faults that are in force.
        self.faults = defaultdict(list)
        self.saved_secrets = defaultdict(set)
        self.known_documents = set()
        self.after_look = lambda: None
        self._open_site, self._clock = open_site, clock
        self._agenda, self._tickets, self._looks, self._moment = [], count(), set(), 0
        self._seen, self._is_unfolded, self._is_rushing = defaultdict(set), False, True
        self.accounts = {
            environment: Account(
                seed=scenario.seed,
                now=scenario.start,
                switches=CONTRARY if scenario.contrary else LIKELY,
                environment=environment,
                users=2,
            )
            for environment in ("Live", "Test")
        }
        self._settings = {"SIGNWATCH_NOTIFY_URLS": self.channel.channel, "BOLDSIGN_WEBHOOK_SECRET": ""}
        if scenario.has_public_url:
            self._settings["SIGNWATCH_PUBLIC_URL"] = self.proxy.url
        if scenario.key:
            api = DocumentsApi(self.accounts[scenario.key])
            url = stack.enter_context(transport.serve(api))
            self._settings |= {"BOLDSIGN_API_KEY": api.key, "BOLDSIGN_API_URL": url}
            self._settings |= {"BOLDSIGN_ENVIRONMENT": scenario.key, "BOLDSIGN_SCOPE": "account"}
        self._tick()
        self.site = None
        self.start_signwatch()
        for hook in scenario.hooks:
            self._connect(hook)
        self.look()

    def start_signwatch(self):
        if self.site:
            self.site.close()
        self.site = self._open_site(**self._settings)
        self._is_starting = True
        self.look_in(0, 30, 6 * MINUTE, *_AFTER_A_LOSS[1:])

    def _connect(self, hook):
        site, account = self.site, self.accounts[hook.environment]
        ours = site.call(webhooks.default) if hook.name == "default" else site.call(webhooks.add, hook.name)
        headers = {SECRET_HEADER: site.call(onboarding.checklist, ours.id).header_value} if hook.has_header else {}
        number = len(self.record.hooks)
        simulated = account.add_webhook(ours.path, lambda *request: self._deliver(number, *request), headers=headers)
        record = HookRecord(hook.name, hook.environment, simulated)
        self.record.hooks.append(record)
        account.stage.listeners.append(lambda event: self._note_if_unsent(record, event))
        assert simulated.verify().succeeded
        site.call(webhooks.add_secret, ours.id, simulated.secret)
        self.saved_secrets[number].add(simulated.secret)

    def set_traffic(self, per_day):
        for environment in {hook.environment for hook in self.scenario.hooks}:
            self.accounts[environment].keep_starting(per_day=per_day)

    def usual_traffic(self):
        usual = self.scenario.per_day if self._is_rushing else min(self.scenario.per_day, 0.3)
        self.set_traffic(0 if self.faults["holiday"] else usual)

    def sign_a_document(self):
        for environment in sorted({hook.environment for hook in self.scenario.hooks}):
            for _ in self.accounts[environment].story_of(Script()):
                self.run_until(self.now + 2)
        self.run_until(self.now + MINUTE)

    # Time

    def at(self, moment, task):
        heapq.heappush(self._agenda, (moment, next(self._tickets), task))

    def look_in(self, *delays):
        for moment in {-(-(self.now + delay) // 15) * 15 for delay in delays} - self._looks:
            self._looks.add(moment)
            self.at(moment, self.look)

    def run_until(self, end):
        while True:
            due = [account.stage.clock.next_time for account in self.accounts.values()]
            moment = min(filter(None, (*due, self._agenda[0][0] if self._agenda else None, end)))
            self.now = max(self.now, moment)
            for account in self.accounts.values():
                account.advance_to(self.now)
            self._note_disables()
            if self._is_rushing and sum(len(one.documents) for one in self.accounts.values()) >= MOST_DOCUMENTS:
                self._is_rushing = False
                self.usual_traffic()
            while self._agenda and self._agenda[0][0] <= self.now:
                self._tick()
                heapq.heappop(self._agenda)[2]()
            if self.now >= end:
                return

    def _tick(self):
        """Things that happen within one of the simulator's seconds keep their order."""
        self._moment = max(self._moment + 1e-4, self.now)
        self._clock.move_to(self._moment)
        return self._moment

    def look(self):
        if self.faults["signwatch down"]:
            return
        if not self._is_starting:
            self.mark_running()
        self._is_starting = self._is_unfolded = False
        jobs = ["timelines", "deferred writes", "recovery", "storage alarm"]
        jobs += ["reconciliation", "confirmation"] * bool(self.scenario.key) + ["probe"] * self.scenario.has_public_url
        for job in (*jobs, "incidents", "notifications"):
            with suppress(*[StorageError] * bool(self.faults["database refuses"])):
                self.site.tick(job)
        self.after_look()

    def mark_running(self):
        """Stands in for the evaluations that were skipped, which would otherwise look like downtime."""
        with suppress(StorageError), self.site.app.app_context(), write_transaction() as session:
            counters.write_time(session, Key.CLOCK_SEEN_AT, now())

    # The network

    def fault(self, kind, hook):
        return next((one for one in self.faults[kind] if one.hook == hook), None)

    def post(self, path, headers, body):
        if self.faults["signwatch down"]:
            return NO_ANSWER
        self._tick()
        return self.site.post(body, None, path=path, headers=headers)

    def _deliver(self, number, path, headers, body):
        hook = self.record.hooks[number]
        if headers["X-BoldSign-Event"] == "Verification":
            return self.post(path, headers, body)
        if self.now >= hook.deleted_at:
            return NO_ANSWER
        event_id = json.loads(body)["event"]["id"]
        events = reversed(self.accounts[hook.environment].events)
        event = next(one for one in events if hook.simulated.event_id(one) == event_id)
        is_blocked = self.fault("some never arrive", number) and zlib.crc32(event_id.encode()) % 2
        if self.faults["signwatch down"] or self.fault("nothing arrives", number) or is_blocked:
            cause = "signwatch was down" if self.faults["signwatch down"] else "Nothing arrives"
            self._note(hook, Attempt(self._tick(), event, cause, arrived=False, confirmed=False))
            return NO_ANSWER

        verifies = not self.saved_secrets[number].isdisjoint((hook.simulated.secret, hook.simulated.old_secret))
        causes = [] if verifies else ["Wrong secret"]
        if fault := self.fault("proxy alters", number):
            body = _ALTERATIONS[fault.variant % 3](body)
            causes.append("Body altered on the way")
        if fault := self.fault("proxy strips", number):
            for name in ["X-BoldSign-Signature", SECRET_HEADER][: 1 + fault.variant % 2]:
                headers.pop(name, None)
            causes, verifies = ["No signature"], False
        if self.fault("wrong url", number):
            path, verifies, causes = f"{path}x", verifies and not causes, ["Unknown URL"]
        if self.faults["table refuses"] or self.faults["database refuses"]:
            causes.append("Could not be stored")
        if causes and self._is_unfolded:
            with suppress(StorageError):
                self.site.tick("timelines")
            self._is_unfolded = False
        status = self.post(path, headers, body)
        assert (status == 200) == (not causes), (status, causes)
        confirmed = verifies or SECRET_HEADER in headers or event.document_id in self.known_documents
        self._note(hook, Attempt(self._moment, event, causes[0] if causes else None, True, confirmed))
        return status

    def _pass_on_probe(self, path):
        if any(fault.variant % 2 for fault in self.faults["nothing arrives"]):
            return 502, b""
        reply = self.site.client.get(path)
        return reply.status_code, reply.data

    def _note(self, hook, attempt):
        seen, is_retry = self._seen[hook.name], any(one.event is attempt.event for one in hook.attempts)
        hook.attempts.append(attempt)
        if not attempt.cause:
            self._is_unfolded = True
            self.known_documents |= {attempt.event.document_id} - {None}
            if seen or self.record.standing(NEVER):
                self.look_in(1)
            if seen:
                self.record.story.append((attempt.at, f"{hook.name}: {attempt.event.type} succeeds"))
            seen.clear()
            self.at(self.now + 6 * DAY, lambda: hook.successes(attempt.at) or self.look())
            return
        novelty = (attempt.cause, attempt.confirmed, is_retry, attempt.arrived or attempt.event.type)
        if novelty not in seen:
            if not any(one[:2] == novelty[:2] for one in seen):
                grade = " (confirmed)" * attempt.confirmed
                self.record.story.append((attempt.at, f"{hook.name}: {attempt.event.type}: {attempt.cause}{grade}"))
            seen.add(novelty)
            if attempt.arrived:
                self.look_in(*_AFTER_A_REFUSAL)
        if not (attempt.arrived or is_retry):
            self._look_for(attempt.event)

    def _note_if_unsent(self, hook, event):
        simulated = hook.simulated
        if event.fired and (not simulated.coverage.includes(event) or event in simulated.dropped[-1:]):
            hook.unsent.append(event)
            self._look_for(event)

    def _look_for(self, event):
        if self.scenario.key == event.environment and event.type in SURE_TYPES:
            # On a grid of five minutes, so that a rush shares its looks.
            self.look_in(*(delay + -(self.now + delay) % 300 for delay in _AFTER_A_LOSS))

    def _note_disables(self):
        for hook in self.record.hooks:
            at = hook.simulated.disabled_at
            if at and at < hook.deleted_at and not any(began == at for began, _ in hook.disables):
                hook.disables.append([at, NEVER])
                self.record.story.append((at, f"{hook.name}: BoldSign disables it"))

    def keep_looking(self, start, end, every=6 * HOUR):
        self.look_in(*range(start - self.now, end - self.now, every))
