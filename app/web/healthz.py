from flask import Blueprint

from app.receiving import liveness
from app.web.access import public

blueprint = Blueprint("healthz", __name__)


@blueprint.get("/healthz")
@public
def check() -> tuple[dict[str, str], int]:
    return ({"status": "ok"}, 200) if liveness.is_healthy() else ({"status": "unavailable"}, 503)
