"""Reads a database URL. A mistyped one may have its password anywhere, so no refusal quotes it."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, unquote

import sqlalchemy as sa

_DRIVER = "postgresql+psycopg://"
_EXAMPLE = "postgresql://user:password@host:5432/database"
# The login ends where SQLAlchemy ends it, so a user name may hold an @, and a password anything else.
_PARTS = re.compile(r"(?P<login>[^:/]*(?::[^@]*)?@|)(?P<hosts>[^/?]*)(?P<path>[^?]*)\??(?P<query>.*)")


def database_url_from(url: str) -> str:
    """The URL as SQLAlchemy needs it. The text of a ValueError continues a sentence that names the setting."""
    scheme, separator, rest = url.partition("://")
    backend = scheme.lower().partition("+")[0]
    if separator and backend in ("postgres", "postgresql"):
        return _postgresql_url(rest)
    if backend == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        return f"sqlite:///{Path(rest[1:]).expanduser().resolve()}"
    raise ValueError(f"must look like {_EXAMPLE} or sqlite:///path/to/file.db")


def _postgresql_url(rest: str) -> str:
    if not rest.isprintable() or "%00" in rest or not (parts := _PARTS.fullmatch(rest)):
        raise ValueError("has a line break or an invisible character in it. Type it again, on one line")
    login, hosts, path, query = parts.groups()
    if "@" in hosts + path + query:
        raise ValueError("has an @ too many. Write each @ in the password or an option as %40")
    names = [name for name, _ in parse_qsl(query, keep_blank_values=True)]
    # Taken for part of a name, a password would be quoted in the driver's errors.
    if rest.lower().count("password=") > sum(name in ("password", "sslpassword") for name in names):
        raise ValueError(f"has password= out of place. Write it as {_EXAMPLE}")
    _check_options(names)
    try:
        url = _with_hosts(login, hosts, path, query)
        _check_addresses(url)
    except (ValueError, sa.exc.ArgumentError):
        raise ValueError(f"has a host or port that cannot be read. Write it as {_EXAMPLE}") from None
    return url.render_as_string(hide_password=False)


def _check_options(names: list[str]) -> None:
    # Imported late, because SQLite installations never need the driver.
    from psycopg.pq import Conninfo

    known = {option.keyword.decode() for option in Conninfo.get_defaults()}
    if not (unknown := [name for name in names if name not in known]):
        return
    if unknown[0] in ("schema", "currentSchema", "search_path"):
        raise ValueError(
            f"has the option “{unknown[0]}”, which PostgreSQL does not know. Remove it. For a schema other than "
            "public, run: ALTER ROLE <user> SET search_path = <schema>"
        )
    if "password" in names or "sslpassword" in names:
        raise ValueError("has an option that PostgreSQL does not know. Remove it, or write a password's & as %26")
    raise ValueError(f"has the option “{unknown[0]}”, which PostgreSQL does not know. Remove it")


def _with_hosts(login: str, hosts: str, path: str, query: str) -> sa.URL:
    """libpq takes `one:5432,two:5432`, or a socket's folder, in the host's place. SQLAlchemy needs them as options."""
    if "," not in hosts and "%" not in hosts:
        return sa.make_url(f"{_DRIVER}{login}{hosts}{path}?{query}")
    url = sa.make_url(f"{_DRIVER}{login}{path or '/'}?{query}")
    each = [sa.make_url(_DRIVER + host) for host in hosts.split(",")]
    options = {
        "host": ",".join(unquote(one.host or "") for one in each),
        "port": ",".join(str(one.port or 5432) for one in each),
        # Without this, libpq would settle for the first host that answers, even a read-only replica.
        "target_session_attrs": "read-write",
    }
    return url.set(query={**options, **url.query})


def _check_addresses(url: sa.URL) -> None:
    _, arguments = url.get_dialect()().create_connect_args(url)
    for host in str(arguments.get("host", "")).split(","):
        if not host.startswith("/"):
            host.encode("idna")
    if not all(0 < int(port) < 2**16 for port in str(arguments.get("port", "")).split(",") if port):
        raise ValueError
