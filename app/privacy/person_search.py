"""Finds everything that names one address, and plans the edits. Shared by the erasure and its preview."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sqlalchemy.orm import Session

from app.alerting.store import incidents
from app.boldsign.facts import decode_fact
from app.boldsign.payload import fact_of
from app.core.rules.progress import ProgressCallback
from app.core.store.transactions import reader
from app.events.rules.subjects import claimed_owners, owner_of
from app.events.store import facts
from app.events.store.compression import try_decompress
from app.events.store.events import last_event_id
from app.forwarding.store import destinations
from app.privacy.store import erasure
from app.receiving.store import rejections
from app.redaction import edits
from app.redaction.rules import bodies
from app.redaction.rules.facts import details_in_fact
from app.redaction.rules.free_text import TextRedactor
from app.redaction.rules.suppression import SuppressionList, name_parts
from app.redaction.store import suppression_lists

_READ_AT_ONCE = 200
_OWNERS_AT_ONCE = 5


class PersonSearch:
    """`also` is what an admin adds, such as a nickname. `details` is what an interrupted erasure had found."""

    def __init__(self, email: str, also: Sequence[str], report: ProgressCallback, details: Iterable[str] = ()) -> None:
        self.email = email
        self.also = also
        # Names and phone numbers. One found in any document is also removed from documents that have only the address.
        self.details = set(details)
        # Ids of the events that name the person, by owner. Empty if only an API reply or an earlier erasure matches.
        self.events: dict[str, set[int]] = defaultdict(set)
        self.rejection_ids: list[int] = []
        # Attempt id -> (event id, reply), for forwarding attempts whose reply contains the address.
        self._quoting: dict[int, tuple[int, str]] = {}
        self._report = report
        self._probe = self.suppression(SuppressionList(""))

    def run(self) -> "PersonSearch":
        position = self._search_events(after=0)
        self._search_api_replies()
        self._search_earlier_erasures()
        self._search_rejections()
        self._search_attempts()
        # Covers events that arrived during the search. Later ones are left to the suppression lists.
        self._search_events(after=position)
        return self

    def batches(self) -> Iterator[list[str]]:
        owners = iter(self.events)
        while batch := list(islice(owners, _OWNERS_AT_ONCE)):
            yield batch

    def plan(self, session: Session, owners: list[str]) -> edits.Edits:
        known = suppression_lists.suppressions_of(session, owners)
        suppression = {owner: self.suppression(known.get(owner, SuppressionList(owner))) for owner in owners}
        named_in = {event_id: owner for owner in owners for event_id in self.events[owner]}
        return edits.plan(session, suppression, facts.events_of_owners(session, owners) | named_in)

    def plan_held(self, session: Session, body: bytes) -> tuple[bytes, list[TextRedactor]]:
        owner = min(claimed_owners(body) & self.events.keys(), default="")
        return edits.redact_held(session, body, [self.suppression(SuppressionList(owner))])

    def plan_replies_and_incidents(self, session: Session) -> tuple[dict[int, str], dict[int, str], TextRedactor]:
        """Edits to other documents' forwarding replies that quote the address, and to incidents' resolution notes."""
        redactor = TextRedactor(self.suppression(SuppressionList("")))
        owners = facts.owners_by_event(session, [event_id for event_id, _ in self._quoting.values()])
        replies = {
            key: redactor.text(reply, lone_words=False)
            for key, (event_id, reply) in self._quoting.items()
            if owners.get(event_id) not in self.events
        }
        reasons = {
            one.id: new
            for one in incidents.closed_by_admin(session)
            if one.resolution and (new := redactor.text(one.resolution, lone_words=False)) != one.resolution
        }
        return replies, reasons, redactor

    def suppression(self, suppression: SuppressionList) -> SuppressionList:
        suppression.add_email(self.email)
        for detail in self.details:
            suppression.add_detail(detail)
        for detail in (*self.also, *self._login()):
            suppression.add_detail(detail, is_certain=True)
        return suppression

    def _login(self) -> list[str]:
        """The part of the address before the @, where it is a form of the name rather than a role."""
        local = self.email.partition("@")[0]
        parts = {part for detail in self.details for part in name_parts(detail) if len(part) > 2}
        is_other_script = not all(map(str.isascii, self.details))
        is_a_name = any(part in local and part != local for part in parts) or (is_other_script and "." in local)
        return [local] if is_a_name else []

    def _search_events(self, *, after: int) -> int:
        last = last_event_id(reader())
        while rows := erasure.bodies_and_facts_after(reader(), after, limit=_READ_AT_ONCE):
            for event_id, document_id, packed, data in rows:
                body = try_decompress(packed) if packed else None
                if bodies.mentions(body or data or b"", self.email):
                    fact = decode_fact(data) if data else fact_of(body or b"")
                    self.details |= bodies.details_in(body or b"", self._probe)
                    self.details |= details_in_fact(fact, self._probe)
                    self.events[owner_of(document_id, fact) or self._owner_of_unreadable(event_id)].add(event_id)
            after = rows[-1].id
            self._report("Searching events", after, max(after, last))
        return after

    @staticmethod
    def _owner_of_unreadable(event_id: int) -> str:
        return facts.owners_by_event(reader(), [event_id]).get(event_id, "")

    def _search_api_replies(self) -> None:
        last = ("", "")
        while snapshots := facts.snapshots_after(reader(), last, limit=_READ_AT_ONCE):
            for document_id, _, data in snapshots:
                if bodies.mentions(data, self.email):
                    self.details |= details_in_fact(decode_fact(data), self._probe)
                    self.events.setdefault(document_id, set())
            last = (snapshots[-1].document_id, snapshots[-1].kind)
            self._report("Searching API replies", 0, None)

    def _search_earlier_erasures(self) -> None:
        """Finds owners that the address was already erased from, since a second erasure can remove what was left."""
        after = ""
        while batch := suppression_lists.suppressions_after(reader(), after, limit=_READ_AT_ONCE):
            for suppression in batch:
                if suppression.has_email(self.email):
                    self.events.setdefault(suppression.owner, set())
            after = batch[-1].owner
            self._report("Searching earlier erasures", 0, None)

    def _search_rejections(self) -> None:
        after = 0
        while held := rejections.held_bodies_after(reader(), after, limit=5):
            for rejection_id, body in held:
                is_theirs = bodies.mentions(body, self.email) or not claimed_owners(body).isdisjoint(self.events)
                if is_theirs or bodies.is_unsearchable(body):
                    self.rejection_ids.append(rejection_id)
            after = held[-1].rejection_id
            self._report("Searching rejections", 0, None)

    def _search_attempts(self) -> None:
        after = 0
        while attempts := destinations.replies_after(reader(), after, limit=5 * _READ_AT_ONCE):
            for attempt_id, event_id, reply in attempts:
                if bodies.mentions(reply.encode(), self.email):
                    self._quoting[attempt_id] = (event_id, reply)
            after = attempts[-1].id
            self._report("Searching destinations' replies", 0, None)
