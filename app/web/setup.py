"""First run: the first admin, then a checklist that follows BoldSign's own set-up."""

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.core.context import set_actor
from app.core.rules.roles import Role
from app.errors import InputError
from app.operations import onboarding
from app.receiving import webhooks
from app.receiving.rules.rejections import SECRET_HEADER
from app.users import logins, management
from app.web import query_args
from app.web.access import AdminBlueprint, public
from app.web.login import begin_session
from app.web.responses import redirect_to

blueprint = AdminBlueprint("setup", __name__)


@blueprint.route("/welcome/<token>", methods=["GET", "POST"])
@public
def welcome(token: str) -> ResponseReturnValue:
    management.check_first_admin_token(token)
    if request.method != "POST":
        return render_template("setup/welcome.html")
    email, password = request.form.get("email", ""), request.form.get("password", "")
    set_actor("first-run link")
    try:
        admin = management.add(email, Role.ADMIN, password, only_if_first_admin=True)
    except InputError as error:
        return render_template("setup/welcome.html", error=str(error)), 400
    begin_session(logins.start(admin))
    return redirect_to(url_for("setup.page"))


@blueprint.get("/setup")
def page() -> str:
    checklist = onboarding.checklist(query_args.number("webhook") or webhooks.default().id)
    return render_template("setup/page.html", checklist=checklist, header_name=SECRET_HEADER)
