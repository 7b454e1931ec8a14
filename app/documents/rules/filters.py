"""The filter for document lists, shared by pages, the API and exports."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import Field

from app.boldsign.json_values import text
from app.boldsign.statuses import STATUS_STYLES
from app.core.rules.periods import parse_date_bound
from app.core.rules.validation import clean_email, from_text, optional_choice
from app.documents.rules.milestones import Attention, Milestone
from app.documents.rules.search import Kind, search_text
from app.documents.rules.search_terms import holds, parse
from app.events.rules.filters import EnvironmentFilter

_STATUSES = {status.replace(" ", "").casefold(): status for status in STATUS_STYLES}


def _status(typed: str) -> str:
    """`in progress` and `INPROGRESS` both mean InProgress. A status that we do not know is taken as typed."""
    return _STATUSES.get("".join(typed.split()).casefold()) or text(typed)


def _sender(typed: str) -> str:
    return clean_email(typed) if "<" in typed else text(typed).lower()


class DocumentFilter(EnvironmentFilter):
    q: Annotated[str, from_text(str.strip)] = Field("", description="As in the search box. The best match comes first.")
    status: Annotated[str, from_text(_status)] = ""
    sender: Annotated[str, from_text(_sender)] = Field(
        "", description="An email address, or the starts of the words of a name"
    )
    attention: Annotated[Attention | None, optional_choice(Attention, "attention")] = Field(
        None, description=", ".join(Attention)
    )
    viewed: Annotated[bool | None, from_text(lambda typed: typed.strip() or None)] = Field(
        None, description="Whether a signer has opened it: yes or no"
    )
    date: Annotated[Milestone | None, optional_choice(Milestone, "date")] = Field(
        None, description=f"What since and until apply to: {', '.join(Milestone)}. The first, unless given."
    )
    since: str = Field("", description="A date or time in ISO 8601")
    until: str = Field("", description="A date, taken whole, or a time in ISO 8601")
    _now: datetime = datetime.fromtimestamp(0, UTC)
    _sender_emails: tuple[str, ...] = ()

    def at(self, now: datetime) -> Self:
        """A copy that evaluates `attention` at `now`, and parses dates in the time zone of `now`."""
        copy = self.model_copy()
        copy._now = now
        return copy

    @property
    def names_a_sender(self) -> bool:
        return bool(self.sender) and "@" not in self.sender

    def among(self, senders: Iterable[tuple[str, str]]) -> Self:
        """A copy whose `sender_emails` are those of the `senders`, each a name and an address, that `sender` names."""
        copy = self.model_copy()
        pattern = parse(self.sender).starts
        copy._sender_emails = tuple(
            {email for name, email in senders if holds(search_text({name: Kind.NAME}), pattern)}
        )
        return copy

    @property
    def sender_emails(self) -> tuple[str, ...]:
        return self._sender_emails if self.names_a_sender else (self.sender,)

    @property
    def now(self) -> datetime:
        return self._now

    @property
    def bounds(self) -> tuple[datetime | None, datetime | None]:
        zone = self._now.tzinfo or UTC
        return parse_date_bound(self.since, zone, is_end=False), parse_date_bound(self.until, zone, is_end=True)
