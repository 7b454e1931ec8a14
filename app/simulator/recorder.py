"""Turns a change to a document into an event, a history entry and a webhook body."""

from collections.abc import Callable

from app.simulator import payloads
from app.simulator.model import Document, Event, Json, Person, Signer, User
from app.simulator.stage import Stage

# Event types that are missing here leave no trace in the API's history.
_HISTORY_ACTIONS = {
    "DraftCreated": "Created",
    "Revoked": "Recalled",
    "Edited": "EditingCompleted",
    "IdentityVerificationSucceeded": "IdentityVerificationCompleted",
    "KBASucceeded": "KBACompleted",
} | {
    name: name
    for name in (
        *("Sent", "Viewed", "Signed", "Completed", "Declined", "Reassigned", "Reminder"),
        *("AuthenticationFailed", "IdentityVerificationInitiated", "IdentityVerificationFailed"),
        *("KBAInitiated", "KBAFailed"),
    )
}

# History actions that move a document's activity date, and what `activityAction` then says.
_ACTIVITY = {"Recalled": "Revoked", "EditingCompleted": "EditingCompleted"} | {
    name: name for name in ("Viewed", "Signed", "Reviewed", "Declined", "Reassigned", "Downloaded")
}


class Recorder:
    def __init__(self, stage: Stage, document: Document) -> None:
        self._stage = stage
        self._document = document

    def log(
        self,
        event_type: str,
        actor: Person | None,
        *,
        to: Person | None = None,
        action: str | None = None,
        fired: bool = False,
    ) -> Event:
        document = self._document
        event = self._stage.new_event(event_type, document.sender)
        event.document_id, event.actor, event.recipient, event.fired = document.id, actor, to, fired
        event.action = action or _HISTORY_ACTIONS.get(event_type)
        document.log.append(event)
        if actor and event.action in _ACTIVITY:
            document.active_at, document.active_by = event.time, actor.email
            document.last_action = _ACTIVITY[event.action]
        return event

    def note(self, action: str, *, by: User | None = None) -> Event:
        """An entry in the history that has no webhook."""
        return self.log(action, (by or self._document.sender).person, action=action)

    def fire(
        self,
        event_type: str,
        by: Signer | User | None,
        previous: Json | None = None,
        *,
        actor: Person | None = None,
        member: Signer | None = None,
        to: Person | None = None,
        action: str | None = None,
        data: Callable[[Document], Json] = payloads.document_data,
    ) -> Event:
        """Logs and publishes an event. `actor` or `member` is who acted, where `by` has since come to mean another."""
        switches, has_context = self._stage.switches, self._document.has_context

        def content() -> Json:
            known = has_context and event_type not in ("SendFailed", "EditFailed")
            context = payloads.context(event_type, self._actor_of(by, member), previous) if known else None
            keys = ("data", "document") if switches.payload_key == "both" else (switches.payload_key,)
            shown = data(self._document)
            return {"context": context} | dict.fromkeys(
                keys, shown if has_context or switches.ids_without_context else payloads.without_signer_ids(shown)
            )

        who = member or by
        event = self.log(event_type, actor or (who.person if who else None), to=to, action=action, fired=True)
        if isinstance(by, Signer) and by.type == "InPersonSigner":
            event.logged_as = self.in_history(by)
        self._stage.publish(event, content)
        return event

    def in_history(self, signer: Signer) -> Person:
        """The person under whom the API's history lists what this signer does."""
        is_hosted = signer.type == "InPersonSigner" and self._stage.switches.history_names_host
        return self._document.sender.person if is_hosted else signer.person

    def fire_check(self, event_type: str, signer: Signer) -> Event:
        event = self.log(event_type, signer.person, fired=True)
        self._stage.publish(event, lambda: {"data": payloads.check_data(self._document, signer)})
        return event

    def _actor_of(self, by: Signer | User | None, member: Signer | None) -> tuple[str, str] | None:
        if isinstance(by, Signer):
            return "Signer", (member or by.acting if self._stage.switches.group_actor == "member" else by).id
        # In the published bodies a sender's id here is not the one in `senderDetail`.
        return ("Sender", payloads.derived_id("actor", by.id)) if by else None
