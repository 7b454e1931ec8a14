"""The usual Flask recipe for a webhook, as the baseline: verify, look up with the ORM, insert, commit.

It is as durable as signwatch, and does none of its other work.
"""

import hashlib
import hmac
import os

import sqlalchemy as sa
from flask import Flask, abort, request
from flask_sqlalchemy import SQLAlchemy

app = Flask(__name__)
app.config["SQLALCHEMY_DATABASE_URI"] = os.environ["RECIPE_DATABASE_URL"]
db = SQLAlchemy(app)


class Event(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    event_id = db.Column(db.String(100), unique=True)
    event_type = db.Column(db.String(100))
    body = db.Column(db.Text)


with app.app_context():
    if db.engine.dialect.name == "sqlite":

        @sa.event.listens_for(db.engine, "connect")
        def durable_wal(connection, _):
            connection.executescript(
                "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"
            )

    db.create_all()
    db.engine.dispose()


@app.get("/healthz")
def healthz():
    return "OK"


@app.post("/webhooks/boldsign")
def receive():
    fields = dict(part.strip().split("=", 1) for part in request.headers["X-BoldSign-Signature"].split(","))
    signed = fields["t"].encode() + b"." + request.get_data()
    expected = hmac.new(os.environ["BOLDSIGN_WEBHOOK_SECRET"].encode(), signed, hashlib.sha256).hexdigest()
    if not hmac.compare_digest(expected, fields["s0"]):
        abort(401)
    event = request.get_json()["event"]
    if not db.session.scalar(db.select(Event).filter_by(event_id=event["id"])):
        db.session.add(Event(event_id=event["id"], event_type=event["eventType"], body=request.get_data(as_text=True)))
        db.session.commit()
    return ""
