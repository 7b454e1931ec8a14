"""Finds the forms on a site's pages, and sends them as htmx would."""

import json
from typing import NamedTuple
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser
from werkzeug.exceptions import HTTPException


class Form(NamedTuple):
    page: str
    action: str
    fields: dict
    required: tuple = ()

    def typed(self, **fields):
        return self._replace(fields=self.fields | fields)

    @property
    def is_complete(self):
        return all(self.fields.get(name) for name in self.required)


class Result(NamedTuple):
    status: int
    # "good", "neutral", "warning", "bad", or "" for no message.
    tone: str
    text: str
    # The forms whose buttons the answer holds, as a preview does.
    offers: list


def forms_on(visitor, page):
    """A button with an action of its own counts as a form."""
    found = []
    for node in LexborHTMLParser(visitor.get(page).text).css("form[method=post]"):
        form = _read(page, node)
        found += [form, *(form._replace(action=button.attrs["formaction"]) for button in node.css("[formaction]"))]
    return found


def form_on(visitor, page, action):
    return next(form for form in forms_on(visitor, page) if form.action == action)


def send(visitor, form):
    reply = visitor.client.post(form.action, data=form.fields, headers={"HX-Request": "true", "Referer": form.page})
    is_redirect = "HX-Redirect" in reply.headers
    tree = LexborHTMLParser(visitor.get(reply.headers["HX-Redirect"]).text if is_redirect else reply.text)
    message = tree.css_first("[data-result]" if is_redirect else ".notice[role=status], .notice[role=alert]")
    offers = [
        Form(form.page, button.attrs["hx-post"], form.fields | json.loads(button.attrs.get("hx-vals", "{}")))
        for button in ([] if is_redirect else tree.css("button[hx-post]"))
    ]
    tone, text = (message.attrs["class"].split()[1], " ".join(message.text().split())) if message else ("", "")
    return Result(reply.status_code, tone, text, offers)


def route_of(app, path, method="POST"):
    """The URL rule and its arguments."""
    return app.url_map.bind("localhost").match(urlsplit(path).path, method, return_rule=True)


def crawl(app, visitor, *starts, per_route=4):
    """The pages that links lead to, a few of each route."""
    pages, waiting, counts = [], list(starts), {}
    for path in waiting:
        try:
            rule, _ = route_of(app, path, "GET")
        except HTTPException:
            continue
        counts[rule.rule] = counts.get(rule.rule, 0) + 1
        if counts[rule.rule] <= per_route and (reply := visitor.get(path, buffered=True)).mimetype == "text/html":
            pages.append(path)
            links = (urlsplit(node.attrs["href"]) for node in LexborHTMLParser(reply.text).css("a[href^='/']"))
            waiting += [path for path in dict.fromkeys(link.path for link in links) if path not in waiting]
    return pages


def _read(page, form):
    fields = {}
    for node in form.css("input[name]:not([disabled]), select[name]:not([disabled]), textarea[name]"):
        name = node.attrs["name"]
        if node.tag == "select":
            fields[name] = (node.css_first("[selected]") or node.css_first("option")).attrs["value"] or ""
        elif node.attrs.get("type") not in ("checkbox", "radio"):
            fields[name] = node.attrs.get("value") or node.text()
        elif "checked" in node.attrs:
            fields.setdefault(name, []).append(node.attrs["value"])
    required = tuple(node.attrs["name"] for node in form.css("[name][required]:not([disabled])"))
    return Form(page, form.attrs.get("action") or page, fields, required)
