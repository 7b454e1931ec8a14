"""Which documents a list request asks for."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from werkzeug.datastructures import MultiDict

from app.simulator.api.errors import ApiError
from app.simulator.model import Document, User
from app.simulator.payloads import BRAND_ID
from app.simulator.switches import Switches

Query = MultiDict[str, str]
Test = Callable[[Document], bool]

_STATUSES = {
    *("None", "WaitingForMe", "WaitingForOthers", "NeedAttention", "Completed"),
    *("Declined", "Revoked", "Expired", "Draft", "Scheduled"),
}

# For each parameter, a document's own values, of which the request must name one.
_VALUES: dict[str, Callable[[Document], list[str]]] = {
    "SentBy": lambda it: [it.sender.email],
    "UserId": lambda it: [it.sender.id],
    "TeamId": lambda it: [it.sender.team_id],
    "Recipients": lambda it: [signer.email for signer in it.signers] + [*it.cc],
    "Signers": lambda it: [signer.email for signer in it.signers],
    "EmailAddress": lambda it: [it.on_behalf_of.email] if it.on_behalf_of else [],
    "Labels": lambda it: [*it.labels],
    "BrandIds": lambda it: [BRAND_ID],
}


def tests_for(endpoint: str, user: User, query: Query, switches: Switches) -> Iterator[Test]:
    """Yields the predicates that a document must all pass to be listed."""
    yield _scope(endpoint, user, query)
    if endpoint != "behalfList" and not switches.on_behalf_in_lists:
        yield lambda it: it.on_behalf_of is None
    for name, values_of in _VALUES.items():
        if name in query:
            yield _any_of(set(query.getlist(name)), values_of)
    if statuses := set(query.getlist("Status")) - {"None"}:
        if statuses - _STATUSES:
            raise ApiError(400, "Status has a value that is not allowed.")
        yield lambda it: _filter_status(it, user) in statuses
    if words := query.get("SearchKey", "").casefold():
        yield lambda it: words in _searchable(it)
    if "StartDate" in query or "EndDate" in query:
        start, end = _seconds(query, "StartDate", 0), _seconds(query, "EndDate", float("inf"))
        expiring = _choice(query, "DateFilterType", "SentBetween", "Expiring") == "Expiring"
        yield lambda it: start <= (it.expires_at if expiring else it.created_at) <= end


def _scope(endpoint: str, user: User, query: Query) -> Test:
    if endpoint == "behalfList":
        if _choice(query, "PageType", "BehalfOfOthers", "BehalfOfMe") == "BehalfOfMe":
            return lambda it: it.on_behalf_of is not None and it.on_behalf_of.email == user.email
        return lambda it: it.on_behalf_of is not None and it.sender is user
    if endpoint == "teamlist" and user.role == "member":
        raise ApiError(403, "Only an admin may list a team's documents.")
    transmit = _choice(query, "TransmitType", "Both", "Sent", "Received")

    def test(document: Document) -> bool:
        sent = user.oversees(document.sender) if endpoint == "teamlist" else document.sender is user
        if sent and transmit != "Received":
            return True
        return transmit != "Sent" and document.status != "Draft" and document.is_addressed_to(user.email)

    return test


def _any_of(wanted: set[str], values_of: Callable[[Document], list[str]]) -> Test:
    return lambda it: not wanted.isdisjoint(values_of(it))


def _filter_status(document: Document, user: User) -> str:
    if not document.is_open:
        return document.status
    if document.needs_attention:
        return "NeedAttention"
    mine = any(signer.email == user.email for signer in document.awaited)
    return "WaitingForMe" if mine else "WaitingForOthers"


def _searchable(document: Document) -> str:
    names = (signer.name for signer in document.signers)
    return "\n".join((document.title, document.id, document.sender.person.name, *names)).casefold()


def _choice(query: Query, name: str, default: str, *others: str) -> str:
    value = query.get(name, default)
    if value not in (default, *others):
        raise ApiError(400, f"{name} has a value that is not allowed.")
    return value


def _seconds(query: Query, name: str, default: float) -> float:
    if name not in query:
        return default
    try:
        moment = datetime.fromisoformat(query[name])
    except ValueError:
        raise ApiError(400, f"{name} is not a date.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
