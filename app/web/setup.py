"""First run: the first admin, then a checklist that follows BoldSign's own set-up."""

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError

from app.core.context import set_actor
from app.core.rules.roles import Role
from app.errors import InputError, NotFoundError
from app.operations import onboarding
from app.receiving import webhooks
from app.receiving.rules.rejections import SECRET_HEADER
from app.users import logins, management
from app.web import query_args
from app.web.access import AdminBlueprint, public
from app.web.login import begin_session, log_in_after_link, stale_form
from app.web.responses import redirect_to

blueprint = AdminBlueprint("setup", __name__)
blueprint.register_error_handler(CSRFError, stale_form)


@blueprint.route("/welcome/<token>", methods=["GET", "POST"])
@public
def welcome(token: str) -> ResponseReturnValue:
    email, password = request.form.get("email", ""), request.form.get("password", "")
    try:
        management.check_first_admin_token(token)
        if request.method != "POST":
            return render_template("setup/welcome.html")
        set_actor("first-run link")
        admin = management.add(email, Role.ADMIN, password, only_if_first_admin=True)
    except NotFoundError as error:
        return log_in_after_link(error, email, url_for("setup.page"))
    except InputError as error:
        return render_template("setup/welcome.html", error=str(error)), 400
    begin_session(logins.start(admin))
    return redirect_to(url_for("setup.page"))


@blueprint.get("/setup")
def page() -> str:
    checklist = onboarding.checklist(query_args.number("webhook") or webhooks.default().id)
    return render_template("setup/page.html", checklist=checklist, header_name=SECRET_HEADER)
