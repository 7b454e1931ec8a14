"""What the demo needs of the product that users do not."""

import secrets
from datetime import datetime

from app.errors import NotFoundError
from app.rules.roles import Role
from app.services import logins, users
from app.services.installation import settings


def admin_token(*, now: datetime) -> str:
    """Makes an admin whose password nobody knows, and returns the token of a link that logs them in."""
    return logins.start(users.add("demo@example.com", Role.ADMIN, secrets.token_hex(16), now=now), now=now).token


def visitor_for(token: str, *, now: datetime) -> logins.Visitor:
    if settings().signwatch_demo_panel and (visitor := logins.find(token, now=now)):
        return logins.start(users.get(visitor.user_id), now=now)
    raise NotFoundError("This link is not valid. The demo prints a new one each time it starts.")
