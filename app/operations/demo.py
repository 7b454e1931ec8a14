"""Operations that only the demo uses: passwordless login and backdated incidents."""

import secrets
from datetime import UTC, datetime

from app.alerting import incidents
from app.alerting.checks import run_checks
from app.alerting.rules.incidents import Condition
from app.alerting.rules.kinds import IncidentKind
from app.alerting.store.incidents import new_incident, open_incidents
from app.boldsign.retries import MINUTE
from app.core.context import settings
from app.core.rules.roles import Role
from app.core.store.transactions import write_transaction
from app.errors import NotFoundError
from app.users import logins, management


def admin_token() -> str:
    """Makes an admin whose password nobody knows, and returns the token of a link that logs them in."""
    return logins.start(management.add("demo@example.com", Role.ADMIN, secrets.token_hex(16))).token


def session_for(token: str) -> logins.SessionUser:
    if settings().signwatch_demo_panel and (session_user := logins.find(token)):
        return logins.start(management.get(session_user.user_id))
    raise NotFoundError("This link is not valid. The demo prints a new one each time it starts.")


def backdate_failures() -> None:
    """Opens an incident for each new delivery failure, backdated 21 minutes so that the demo shows it at once."""
    now = datetime.now(UTC)
    found = run_checks({}, now=now).verdicts
    with write_transaction() as session:
        already_open = open_incidents(session)
        for subject, condition in found.items():
            is_new = subject.kind is IncidentKind.DELIVERY_FAILING and subject not in already_open
            if is_new and isinstance(condition, Condition):
                session.add(new_incident(subject, condition._replace(since=now - 21 * MINUTE), now=now))
    incidents.evaluate()
