"""Refusals, and the shapes that their bodies may take."""

from werkzeug import Response

from app.simulator.payloads import encode
from app.simulator.switches import Switches


class ApiError(Exception):
    def __init__(self, status: int, message: str, *, retry_after: int | None = None, body: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self.body = body

    def response(self, switches: Switches) -> Response:
        headers = {} if self.retry_after is None else {"Retry-After": str(self.retry_after)}
        if self.body is not None:
            return Response(self.body, self.status, headers, mimetype="text/html")
        if switches.error_body == "json":
            return Response(encode({"error": str(self)}), self.status, headers, mimetype="application/json")
        return Response(str(self) if switches.error_body == "text" else "", self.status, headers)
