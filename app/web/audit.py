from flask import render_template

from app.core import audit
from app.core.rules.audit import Action
from app.web import query_args
from app.web.access import AdminBlueprint

blueprint = AdminBlueprint("audit", __name__)


@blueprint.get("/settings/audit-log")
def page() -> str:
    action = query_args.choice("action", Action)
    found = audit.entries(action, cursor=query_args.text("cursor"), limit=50)
    actions = [(one, one.capitalize()) for one in Action]
    return render_template("settings/audit.html", found=found, action=action, actions=actions)
