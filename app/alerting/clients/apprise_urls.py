"""Reads Apprise URLs, and refuses those that Apprise would read otherwise than they were meant.

Apprise cuts a URL at the first `?`, `#` or `/`, and a login at each `@` and `:`, without a word. The rest of a
password can then become the host. No error repeats any of the URL.
"""

import logging
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from app.errors import InputError

if TYPE_CHECKING:
    from apprise import AppriseAsset, NotifyBase

_ESCAPES = "write @ as %40, : as %3A, / as %2F, ? as %3F, # as %23 and % as %25."
_MISREAD = f"Apprise would misread this URL. In a user name or password, {_ESCAPES}"
_UNKNOWN = (
    "That is not a URL that Apprise can use. Copy it again, whole, or see Apprise's page for the service. "
    f"In a user name or password, {_ESCAPES}"
)
_PARTS = re.compile(r"[^:]*:/*(?P<authority>[^/?]*)(?P<path>[^?]*)\??(?P<options>.*)", re.DOTALL)

# Apprise's lines name hosts, recipients and parts of URLs, so they are kept out of the log. They are still made,
# because a send learns from them why it failed.
_apprise_log = logging.getLogger("apprise")
_apprise_log.propagate = False
_apprise_log.setLevel(logging.DEBUG)
_apprise_log.addHandler(logging.NullHandler())


def plugin_for(url: str, asset: "AppriseAsset | None" = None) -> "NotifyBase":
    # Imported lazily: Apprise costs time and memory, and an installation without channels does not need it.
    import apprise

    try:
        plugin = apprise.Apprise.instantiate(url, asset=asset)
    except Exception:
        # Each plugin parses its own URLs, and some raise on a strange one.
        plugin = None
    if plugin is None or not (parts := _PARTS.fullmatch(url)):
        raise InputError(_UNKNOWN)
    if _is_login_cut(plugin, *parts.groups()):
        raise InputError(_MISREAD)
    if "port" in plugin.template_tokens and not _has_usable_port(plugin, parts["authority"]):
        raise InputError("The URL's port must be a number from 1 to 65535.")
    return plugin


def check_new(url: str) -> None:
    """Stricter than `plugin_for`: it also refuses what may work in part, or may be meant in two ways."""
    plugin = plugin_for(url)
    address = url.partition("?")[0]
    if re.search("[^/]#", address):
        raise InputError("Apprise would drop the URL from its # onwards. Write # as %23.")
    if "\ufffd" in unquote(url):
        raise InputError(_MISREAD)
    # As in user:p@ss/word@example.com, where "ss" is taken for the host.
    authority, _, path = address.partition("//")[2].partition("/")
    is_bare_name = {"host", "password"} <= plugin.template_tokens.keys() and not re.search("[.:]", plugin.host)
    if is_bare_name and plugin.host != "localhost" and ":" in authority and "@" in path:
        raise InputError(f"{_MISREAD} Write an @ after the host as %40 too.")
    if family_of(plugin) == "email":
        _check_mail(plugin)


@lru_cache(maxsize=100)
def mail_route(url: str) -> str:
    """An email channel's recipients and server. Empty for a URL that may be misread, as its host may be a password."""
    try:
        check_new(url)
    except InputError:
        return ""
    mail: Any = plugin_for(url)
    if family_of(mail) != "email":
        return ""
    return f"{', '.join(address for _, address in mail.targets)} through {mail.smtp_host}:{mail.port}"


def family_of(plugin: "NotifyBase") -> str:
    return type(plugin).__module__.split(".")[2]


def has_option(url: str, name: str) -> bool:
    return re.search(f"[?&]{name}=", url, re.IGNORECASE) is not None


def _is_login_cut(plugin: "NotifyBase", authority: str, path: str, options: str) -> bool:
    login, _, place = authority.rpartition("@")
    if "@" in login or "#" in login.removeprefix("#"):
        return True
    if "password" not in plugin.template_tokens:
        return False
    # Rocket.Chat's login has a third part.
    has_second_colon = login.count(":") > 1 and family_of(plugin) != "rocketchat"
    is_port_a_password = "port" in plugin.template_tokens and re.fullmatch(r"[^\[:]*:(?!\d+$).*", place)
    is_option_a_host = any("@" in option.partition("=")[0] for option in options.split("&"))
    return has_second_colon or is_option_a_host or bool(is_port_a_password and "@" in path + options)


def _has_usable_port(plugin: "NotifyBase", authority: str) -> bool:
    """Apprise takes any number, and its default for a port of 0."""
    typed = re.search(r":([^:\]@]+)$", authority)
    is_typed_well = not typed or (typed[1].isdecimal() and typed[1].strip("0") != "")
    return is_typed_well and 0 < int(plugin.port or 1) <= 65535


def _check_mail(plugin: Any) -> None:
    if plugin.invalid_targets or not plugin.targets:
        raise InputError("Apprise would drop a recipient, because it does not take it for an email address.")
    if not f"{plugin.user}{plugin.password}".isascii():
        raise InputError("signwatch can log in to a mail server only with a user name and password in plain ASCII.")
