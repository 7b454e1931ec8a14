from flask import render_template

from app.core import audit
from app.core.rules.audit import Action
from app.web import query_args
from app.web.access import AdminBlueprint

blueprint = AdminBlueprint("audit", __name__)


@blueprint.get("/settings/audit-log")
def page() -> str:
    found = audit.entries(query_args.choice("action", Action), cursor=query_args.text("cursor"), limit=50)
    return render_template("settings/audit.html", found=found, actions=[(one, one.capitalize()) for one in Action])
