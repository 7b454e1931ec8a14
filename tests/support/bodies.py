"""Webhook bodies written out by hand, for tests that need one exact shape."""

import json
import uuid

from app.simulator.signing import signature_header

SECRET = "a-secret-for-tests"
T0 = 1_790_000_000


def signer(number=1, **fields):
    return {
        "id": f"signer-{number}",
        "signerName": f"Signer {number}",
        "signerEmail": f"signer{number}@example.com",
        "order": number,
        "status": "NotCompleted",
        "isViewed": False,
    } | fields


def signed(number=1, **fields):
    return signer(number, status="Completed", isViewed=True, **fields)


def group(*members):
    """Each argument holds the fields of one member, who are Signer 8, Signer 9 and so on."""
    rows = [signer(number, **fields) for number, fields in enumerate(members, 8)]
    return signer(signerName="Legal", signerEmail="", groupSigners=rows)


def payload(kind="Sent", *, at=T0, event_id=None, environment="Live", actor=None, previous=None, **data):
    context = {"actor": {"userType": "Signer", "id": actor} if actor else None, "previousState": previous}
    return {
        "event": {"id": event_id or str(uuid.uuid4()), "created": at, "eventType": kind, "environment": environment},
        "context": context if actor or previous else None,
        "data": {
            "object": "document",
            "documentId": "lease",
            "messageTitle": "Lease",
            "status": "InProgress",
            "senderDetail": {"name": "The Sender", "emailAddress": "sender@example.com"},
            "signerDetails": [signer()],
            "createdDate": T0,
        }
        | data,
    }


def event(kind="Sent", **fields):
    return json.dumps(payload(kind, **fields)).encode()


def signed_headers(body, secret=SECRET, *, at=T0, old_secret=None):
    return {"X-BoldSign-Signature": signature_header(body, at, secret, old_secret)}
