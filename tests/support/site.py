"""signwatch in the test's own process, entered by its doors. Jobs run only when the test says so."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property

import sqlalchemy as sa
from selectolax.lexbor import LexborHTMLParser

from app.config import Settings
from app.core.context import disconnect
from app.core.rules.roles import Role
from app.database_url import database_url_from
from app.documents import projector
from app.factory import create_app
from app.jobs import JOBS
from app.users import management, tokens
from tests.support.bodies import SECRET, signed_headers
from tests.support.waiting import PATIENCE

PASSWORD = "correct horse battery"
WEBHOOK = "/webhooks/boldsign"


def now():
    return datetime.now(UTC)


def text_of(markup, selector="body"):
    nodes = LexborHTMLParser(markup).css(selector)
    return [" ".join(node.text().split()) for node in nodes]


class Visitor:
    """A browser without JavaScript."""

    def __init__(self, app):
        self.client = app.test_client()
        self.get = self.client.get

    def texts(self, path, selector):
        reply = self.get(path)
        assert reply.status_code == 200, reply.text
        return text_of(reply.text, selector)

    def text(self, path):
        return self.texts(path, "main")[0]

    def submit(self, path, *, page="/login", **fields):
        form = self.get(page, follow_redirects=True).text
        token = re.search(r'name="csrf_token" value="([^"]+)"', form)[1]
        return self.client.post(path, data={"csrf_token": token, **fields})

    def act(self, path, **fields):
        """Submits a form that should work, and returns the message that the next page shows."""
        reply = self.submit(path, **fields)
        assert reply.status_code == 303, text_of(reply.text, "main")
        return " ".join(self.texts(reply.location, "main > [role=status]"))

    def log_in(self, email, password=PASSWORD):
        return self.submit("/login", email=email, password=password)


@contextmanager
def database_at(url):
    """A connection of the test's own, beside the product's."""
    waits = {"timeout": PATIENCE} if url.startswith("sqlite") else {}
    engine = sa.create_engine(database_url_from(url), poolclass=sa.NullPool, connect_args=waits)
    with engine.begin() as connection:
        yield connection


class Site:
    def __init__(self, environment):
        self.settings = Settings(**{name.lower(): value for name, value in environment.items()})
        self.app = create_app(self.settings)
        self.client = self.app.test_client()
        self._tokens = {}

    def close(self):
        with self.app.app_context():
            disconnect()

    def post(self, body, secret=SECRET, *, path=WEBHOOK, headers=None, address="192.0.2.1", **signing):
        headers = (signed_headers(body, secret, **signing) if secret is not None else {}) | (headers or {})
        return self.client.post(path, data=body, headers=headers, environ_base={"REMOTE_ADDR": address}).status_code

    def deliver(self, *bodies, **options):
        assert [self.post(body, **options) for body in bodies] == [200] * len(bodies)
        self.tick("timelines")

    def tick(self, *names):
        for name in names:
            with self.app.app_context():
                # The job itself stands back in a burst, which a test's deliveries are on a fast machine.
                started = projector.catch_up() if name == "timelines" else JOBS[name][1]()
            for thread in started if isinstance(started, list) else ():
                thread.join()

    def call(self, service, *arguments, **options):
        with self.app.app_context():
            return service(*arguments, **options)

    def bearer(self, role="admin"):
        if role not in self._tokens:
            self._tokens[role] = self.call(tokens.add, f"{role} {id(self)}", Role(role))
        return {"Authorization": f"Bearer {self._tokens[role]}"}

    def api(self, path, **query):
        reply = self.client.get(f"/api/v1/{path}", query_string=query, headers=self.bearer())
        assert reply.status_code == 200, reply.text
        return reply.json

    def items(self, path, **query):
        page = self.api(path, **query)
        found = page["items"]
        while page["next_cursor"]:
            page = self.api(path, **query, cursor=page["next_cursor"])
            found += page["items"]
        return found

    def timeline(self, document_id="lease"):
        return [entry["type"] for entry in self.api(f"documents/{document_id}")["timeline"]]

    def visitor(self, role=None):
        visitor = Visitor(self.app)
        if role:
            self.call(management.add, f"{role}@example.com", Role(role), PASSWORD)
            assert visitor.log_in(f"{role}@example.com").status_code == 303
        return visitor

    @cached_property
    def admin(self):
        return self.visitor("admin")

    def sql(self, statement, **parameters):
        with database_at(self.settings.database_url) as connection:
            result = connection.execute(sa.text(statement), parameters)
            return result.all() if result.returns_rows else None
