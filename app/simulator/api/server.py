"""BoldSign's read-only documents API, as a WSGI app."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug import Request, Response

from app.simulator.account import Account
from app.simulator.api import replies
from app.simulator.api.errors import ApiError
from app.simulator.api.filters import Query
from app.simulator.api.listing import Listing, exists
from app.simulator.api.pdf import one_page_pdf
from app.simulator.api.quota import Quota
from app.simulator.model import Document, Json, User
from app.simulator.payloads import encode
from app.simulator.recorder import Recorder

PREFIX = "/v1/document/"

_HOURLY_LIMITS = {"Live": 2_000, "Test": 50}
_INVENTED = "Invented by a simulator. Nobody signed this."


@dataclass(frozen=True)
class Call:
    time: int
    endpoint: str
    query: Query
    status: int


@dataclass
class _Fault:
    error: ApiError
    endpoint: str | None
    page: int | None
    times: int

    def applies_to(self, endpoint: str, query: Query) -> bool:
        on_page = self.page is None or query.get("Page") == str(self.page)
        return self.times > 0 and self.endpoint in (None, endpoint) and on_page


class DocumentsApi:
    def __init__(
        self,
        account: Account,
        *,
        key: str = "simulated-api-key",
        hourly_limit: int | None = None,
        row_limit: int = 10_000,
    ) -> None:
        """`key` is the owner's. A smaller `row_limit` lets a test reach the cursor with few documents."""
        stage = account.stage
        self.key = key
        self.keys = {key: account.owner}
        self.quota = Quota(stage.clock, hourly_limit or _HOURLY_LIMITS[stage.environment])
        self.subscription_lapsed = False
        self.calls: list[Call] = []
        self._account = account
        self._switches = stage.switches
        self._listing = Listing(account, row_limit)
        self._faults: list[_Fault] = []

    def key_for(self, user: User) -> str:
        key = f"key-{user.id}"
        self.keys[key] = user
        return key

    def knows(self, document: Document) -> bool:
        return exists(document, self._switches)

    def fail_next(
        self,
        status: int,
        *,
        endpoint: str | None = None,
        page: int | None = None,
        times: int = 1,
        retry_after: int | None = None,
        body: str | None = None,
    ) -> None:
        """Fail the next calls that match. A `body` is sent as it is, as a proxy's error page would be."""
        error = ApiError(status, "The request failed.", retry_after=retry_after, body=body)
        with self._account.lock:
            self._faults.append(_Fault(error, endpoint, page, times))

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        endpoint = request.path.removeprefix(PREFIX)
        with self._account.lock:
            try:
                response = self._answer(endpoint, self._admit(request, endpoint), request.args)
            except ApiError as error:
                response = error.response(self._switches)
            response.headers.update(self.quota.headers())
            self.calls.append(Call(self._account.now, endpoint, request.args, response.status_code))
        return response(environ, start_response)

    def _admit(self, request: Request, endpoint: str) -> User:
        for fault in self._faults:
            if fault.applies_to(endpoint, request.args):
                fault.times -= 1
                raise fault.error
        user = self.keys.get(request.headers.get("X-API-KEY", ""))
        if user is None:
            raise ApiError(401, "The API key is not valid.")
        if self.subscription_lapsed:
            raise ApiError(402, "The subscription has lapsed.")
        self.quota.admit()
        if request.method != "GET":
            raise ApiError(405, "Only reading is simulated.")
        return user

    def _answer(self, endpoint: str, user: User, query: Query) -> Response:
        match endpoint:
            case "list" | "teamlist" | "behalfList":
                return _json(self._listing.page(endpoint, user, query))
            case "properties":
                return _json(replies.properties(self._document(user, query), self._switches))
            case "download":
                document = self._document(user, query)
                lines = [f"{signer.name}: {signer.status}" for signer in document.signers]
                return self._download(document, user, "Downloaded", lines)
            case "downloadAuditLog":
                document = self._document(user, query)
                if document.status != "Completed":
                    raise ApiError(403, "There is no audit trail until everyone has signed.")
                lines = [
                    f"{datetime.fromtimestamp(it.time, UTC):%F %R} UTC  {it.action}  {it.actor_email or ''}"
                    for it in document.history
                ]
                return self._download(document, user, "DownloadedAuditTrail", lines)
        raise ApiError(404, "There is no such path.")

    def _document(self, user: User, query: Query) -> Document:
        if not query.get("documentId"):
            raise ApiError(400, "documentId is required.")
        document = self._account.documents.get(query["documentId"])
        if document is None or not self.knows(document):
            raise ApiError(self._switches.unknown_document_status, "There is no such document.")
        if not (document.sender is user or user.oversees(document.sender) or document.is_addressed_to(user.email)):
            raise ApiError(self._switches.other_users_document_status, "This document is someone else's.")
        return document

    def _download(self, document: Document, user: User, action: str, lines: list[str]) -> Response:
        Recorder(self._account.stage, document).note(action, by=user)
        return Response(one_page_pdf([document.title, _INVENTED, "", *lines]), mimetype="application/pdf")


def _json(value: Json) -> Response:
    return Response(encode(value), mimetype="application/json")
