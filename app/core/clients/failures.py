"""Words a failed call. A library's own text is never shown, since it can hold the URL, which may be a credential."""

import errno
import os
import re
import smtplib
import socket
import ssl
from collections.abc import Iterator

import httpx

from app.errors import SendError

_PROXY_VARIABLES = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY"
BAD_PROXY = f"{_PROXY_VARIABLES} cannot be used. A proxy looks like http://proxy:3128."
# OpenSSL's codes for a certificate that leads to no trusted authority.
_UNKNOWN_AUTHORITY = (2, 18, 19, 20, 21)
_NO_ROUTE = (errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH)
_MAIL_REFUSALS = {
    smtplib.SMTPAuthenticationError: "The mail server refused the user name or password.",
    smtplib.SMTPSenderRefused: "The mail server refused the sender's address, or wants a login first.",
    smtplib.SMTPRecipientsRefused: "The mail server refused a recipient's address.",
    smtplib.SMTPNotSupportedError: "The mail server does not offer this kind of encryption or login on this port.",
    smtplib.SMTPDataError: "The mail server refused the message.",
}


class CallError(SendError):
    """A call got no usable answer."""

    def __init__(self, message: str, *, was_connected: bool = True) -> None:
        super().__init__(message)
        self.was_connected = was_connected


class UnusableProxyError(CallError):
    """The call did not get as far as the proxy, so it says nothing about the far end."""

    def __init__(self, message: str) -> None:
        super().__init__(message, was_connected=False)


def explain(error: BaseException, seconds: float) -> CallError:
    """`error` may come from httpx, requests or smtplib."""
    was_connected = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
    causes = list(_causes(error))
    reason = next(filter(None, (_reason(cause, seconds) for cause in causes)), None)
    # httpx, requests and urllib3 each have a class of this name.
    if any(type(cause).__name__ == "ProxyError" for cause in causes):
        status = re.search(r"(?:^|Tunnel connection failed: )([45]\d\d) ", str(causes[-1]))
        if reason and not status:
            return UnusableProxyError(f"The proxy in {_PROXY_VARIABLES} could not be reached. {reason}")
        reason = f"The proxy did not pass the call on. {bad_status(int(status[1])) if status else ''}".strip()
    return CallError(reason or "The connection ended without a proper answer.", was_connected=was_connected)


def no_answer(seconds: float) -> str:
    return f"There was no answer within {seconds:g} second{'' if seconds == 1 else 's'}."


def bad_status(status: int) -> str:
    return f"It answered with status {status}{', a redirect, which is not followed' if 300 <= status < 400 else ''}."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _reason(error: BaseException, seconds: float) -> str | None:
    match error:
        case TimeoutError() | httpx.TimeoutException():
            return no_answer(seconds)
        case ssl.SSLCertVerificationError():
            is_unknown = error.verify_code in _UNKNOWN_AUTHORITY
            remedy = " Add its authority to the system's trust store, and restart." if is_unknown else ""
            return f"Its certificate is not accepted: {error.verify_message.rstrip('.')}.{remedy}"
        case ssl.SSLError():
            return "The TLS handshake failed. Check that this port uses TLS."
        case socket.gaierror():
            return "Its host name was not found."
        case UnicodeError() | httpx.InvalidURL():
            return "Its address is not valid."
        case _ if type(error).__name__ in ("ProxySchemeUnknown", "InvalidProxyURL"):
            return BAD_PROXY
        case OSError(errno=int(number)):
            return f"{'Could not connect' if number in _NO_ROUTE else 'The connection broke'}: {os.strerror(number)}."
    # An error of requests holds the reply, if there was one.
    if (status := getattr(getattr(error, "response", None), "status_code", 0)) >= 300:
        return bad_status(status)
    if code := _temporary_mail_code(error):
        return f"The mail server has a temporary problem (code {code}). Try again in a few minutes."
    return next((words for kind, words in _MAIL_REFUSALS.items() if isinstance(error, kind)), None)


def _temporary_mail_code(error: BaseException) -> int | None:
    """SMTP's 4xx codes mean "not now", whichever step they answer. One lasting refusal outweighs them."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code = max((code for code, _ in error.recipients.values()), default=0)
    else:
        code = getattr(error, "smtp_code", 0)
    return code if 400 <= code < 500 else None
