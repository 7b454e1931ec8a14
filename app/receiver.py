"""The webhook endpoint: plain WSGI in front of Flask, so that no login, CSRF check or redirect can stand
between BoldSign and its 200, and because Flask's own dispatch would halve the rate."""

import logging
import threading
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from werkzeug.datastructures import EnvironHeaders

from app.alerting import probe
from app.boldsign.addresses import plain_address
from app.core.concurrency import time_limit
from app.receiving.intake import Intake, IntakeResult, intake
from app.receiving.request import WebhookRequest
from app.receiving.rules.rejections import MAX_BODY, SECRET_HEADER, Cause

log = logging.getLogger(__name__)

_READ_TIMEOUT = 8
# Seconds between log lines about incomplete requests, which anyone can send and so could fill the log.
_LOG_CUT_SHORT_EVERY = 60
# BoldSign's bodies are a few kilobytes. Only a few large ones are read at once, so a flood cannot fill memory.
_LARGE_BODY = 128 * 1024
_LARGE_BODIES_AT_ONCE = 3
_SECRET_HEADER = "HTTP_" + SECRET_HEADER.upper().replace("-", "_")

Reply = tuple[str, bytes]

_UNAUTHORIZED = "401 Unauthorized"
_REPLIES: dict[IntakeResult | Cause, Reply] = {
    # A body would cost a second packet.
    IntakeResult.ACCEPTED: ("200 OK", b""),
    IntakeResult.VERIFICATION: ("200 OK", b""),
    IntakeResult.NOT_STORED: ("503 Service Unavailable", b"The event could not be stored. Send it again.\n"),
    Cause.NO_SECRET: ("500 Internal Server Error", b"This webhook has no secret in signwatch yet.\n"),
    Cause.MISSING_SIGNATURE: (_UNAUTHORIZED, b"The X-BoldSign-Signature header is missing.\n"),
    Cause.MALFORMED_SIGNATURE: (_UNAUTHORIZED, b"The X-BoldSign-Signature header is malformed.\n"),
    Cause.WRONG_SECRET: (_UNAUTHORIZED, b"The signature does not match.\n"),
    Cause.TOO_OLD: (_UNAUTHORIZED, b"The signature's time is outside this webhook's age limit.\n"),
    Cause.ADDRESS_NOT_ALLOWED: (_UNAUTHORIZED, b"This webhook accepts only BoldSign's addresses.\n"),
    Cause.TOO_LARGE: ("413 Content Too Large", b"The body is over 10 MiB.\n"),
    Cause.UNKNOWN_URL: ("404 Not Found", b"No webhook has this URL.\n"),
}
_POST_ONLY = ("405 Method Not Allowed", b"This is signwatch's receiver. It takes POST requests from BoldSign.\n")
_CUT_SHORT = ("400 Bad Request", b"The body did not arrive whole within 8 seconds.\n")


class Receiver:
    def __init__(self, app: Flask, pages: WSGIApplication) -> None:
        self._app = app
        self._pages = pages
        self._cut_short_logged_at = float("-inf")

    # Both properties are lazy, so that they are created after the worker has forked and monkey-patched.
    @cached_property
    def _intake(self) -> Intake:
        with self._app.app_context():
            return intake()

    @cached_property
    def _large_bodies(self) -> threading.Semaphore:
        return threading.Semaphore(_LARGE_BODIES_AT_ONCE)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("PATH_INFO", "")
        if "//" in path:
            path = "/" + "/".join(filter(None, path.split("/")))
        if not path.startswith("/webhooks/"):
            return self._pages(environ, start_response)
        status, text = self._answer(path.rstrip("/"), environ)
        headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(text)))]
        start_response(status, [*headers, ("Allow", "POST")] if text is _POST_ONLY[1] else headers)
        return [text] if text and environ["REQUEST_METHOD"] != "HEAD" else []

    def _answer(self, path: str, environ: WSGIEnvironment) -> Reply:
        if environ["REQUEST_METHOD"] != "POST":
            with self._app.app_context():
                proof = probe.answer_to(environ.get("QUERY_STRING", ""))
            return ("200 OK", proof) if proof else _POST_ONLY
        started, received_at = time.monotonic(), datetime.now(UTC)
        declared = environ.get("CONTENT_LENGTH", "")
        size = int(declared) if declared.isdecimal() else None
        try:
            body = b"" if size and size > MAX_BODY else self._read(environ, size)
        except OSError:
            self._log_cut_short()
            return _CUT_SHORT
        request = WebhookRequest(
            path,
            body if len(body) <= MAX_BODY else b"",
            size or len(body),
            environ.get("HTTP_X_BOLDSIGN_EVENT", ""),
            environ.get("HTTP_X_BOLDSIGN_SIGNATURE", ""),
            environ.get("HTTP_USER_AGENT", ""),
            plain_address(environ.get("REMOTE_ADDR", "")),
            received_at,
            started,
            lambda: list(EnvironHeaders(environ)),
            environ.get(_SECRET_HEADER, ""),
        )
        return _REPLIES[self._intake.receive(request)]

    def _log_cut_short(self) -> None:
        if time.monotonic() - self._cut_short_logged_at >= _LOG_CUT_SHORT_EVERY:
            self._cut_short_logged_at = time.monotonic()
            log.warning("Answered 400: a body did not arrive whole in time. Others in the next minute are not logged.")

    def _read(self, environ: WSGIEnvironment, size: int | None) -> bytes:
        """Reads the raw body without decoding it, because the signature covers the bytes as sent."""
        stream = environ["wsgi.input"]
        if size is None and not environ.get("wsgi.input_terminated"):
            return b""
        wanted = MAX_BODY + 1 if size is None else size
        with time_limit(_READ_TIMEOUT):
            body: bytes = stream.read(min(wanted, _LARGE_BODY))
            if len(body) == _LARGE_BODY < wanted:
                with self._large_bodies:
                    body += stream.read(wanted - _LARGE_BODY)
        if size is not None and len(body) < size:
            raise ConnectionError
        return body
