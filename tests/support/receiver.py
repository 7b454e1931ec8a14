"""A customer's receiver on loopback, which checks signatures with BoldSign's own SDK at its default tolerance."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from boldsign.webhook_utility import WebhookUtility

from tests.support.bodies import SECRET
from tests.support.waiting import free_port


class Receiver:
    def __init__(self, secret=SECRET):
        self.port, self.secret = free_port(), secret
        self.url = f"http://127.0.0.1:{self.port}/hook"
        self.requests, self.accepted = [], []
        # Takes the body, and gives a status and headers.
        self.answer = lambda body: (200, {})
        self.reply = lambda body: b"<b>hi"
        self._server = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                WebhookUtility.validate_signature(body.decode(), self.headers["X-BoldSign-Signature"], receiver.secret)
                receiver.requests.append((self.headers, body))
                status, headers = receiver.answer(body)
                if status == 200:
                    receiver.accepted.append(body)
                reply = receiver.reply(body)
                self.send_response(status)
                for name, value in {**headers, "Content-Length": str(len(reply))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self
