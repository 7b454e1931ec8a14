"""Settings: the audit log."""

from flask import Blueprint, render_template

from app.core import audit
from app.core.rules.audit import Action
from app.core.rules.roles import Role
from app.web import query_args
from app.web.access import requires

blueprint = Blueprint("audit", __name__)


@blueprint.get("/settings/audit-log")
@requires(Role.ADMIN)
def page() -> str:
    found = audit.entries(query_args.choice("action", Action), cursor=query_args.text("cursor"), limit=50)
    return render_template("settings/audit.html", found=found, actions=[(one, one.capitalize()) for one in Action])
