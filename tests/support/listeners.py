"""Real servers on loopback that stand where a chat service, a mail server or a proxy would."""

import json
import ssl
import threading
from contextlib import contextmanager
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

from aiosmtpd.controller import Controller
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.site import now
from tests.support.waiting import PATIENCE, free_port


class Listener:
    """Keeps what it accepts. Set `status` to refuse, clear `awake` to hang, or set `answer` to reply by path."""

    def __init__(self, certificate=None):
        self.status, self.answer, self.accepted, self.awake = 200, None, [], threading.Event()
        self.awake.set()
        listener = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                listener.awake.wait()
                status, reply = listener.answer(self.path) if listener.answer else (listener.status, b"ok")
                if status == 200:
                    listener.accepted.append((now(), self.path, body))
                self.send_response(status)
                if 300 <= status < 400:
                    self.send_header("Location", "/login")
                self.send_header("Content-Length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

            do_GET = do_POST = do_CONNECT = respond  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            self._server.socket = server_context(certificate).wrap_socket(self._server.socket, server_side=True)
        address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{address}"
        self.channel = f"{'jsons' if certificate else 'json'}://{address}/private-token?cto={PATIENCE}&rto={PATIENCE}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.awake.set()
        self._server.shutdown()
        self._server.server_close()

    def send_to_login(self):
        self.answer = lambda path: (200, b"Log in") if path == "/login" else (302, b"")

    @property
    def messages(self):
        return [json.loads(body) | {"at": at} for at, _, body in self.accepted]

    @property
    def levels(self):
        """The first word of each title: Warning, Critical or Resolved."""
        return [message["title"].partition(":")[0] for message in self.messages]


@contextmanager
def mail_server(**options):
    """Yields a channel's URL and the list that its mail arrives in. `options` are aiosmtpd's."""
    inbox = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            inbox.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    controller = Controller(
        Handler(),
        hostname="127.0.0.1",
        port=free_port(),
        server_hostname="localhost",
        ready_timeout=PATIENCE,
        **options,
    )
    controller.start()
    try:
        yield f"mailto://127.0.0.1:{controller.port}?from=signwatch@example.com&to=oncall@example.com", inbox
    finally:
        controller.stop()


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context


def write_certificate(path, *, days):
    """A self-signed certificate for loopback, with its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=loopback")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now() - timedelta(1), now() + timedelta(days))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path
