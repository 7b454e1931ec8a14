from urllib.parse import quote

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from app.database_url import database_url_from


def as_the_driver_gets(url):
    read = database_url_from(url)
    assert database_url_from(read) == read
    parsed = sa.make_url(read)
    arguments = parsed.get_dialect()().create_connect_args(parsed)[1]
    return {name: str(value) for name, value in arguments.items() if name != "context"}


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("me@azure:a/b?c#d:e@db/x", {"user": "me@azure", "password": "a/b?c#d:e", "host": "db", "dbname": "x"}),
        ("u:a%40b@[::1]:6432/x?sslmode=require", {"password": "a@b", "host": "::1", "sslmode": "require"}),
        ("u:p@one:1,two,[::1]:3/x", {"host": "one,two,::1", "port": "1,5432,3", "target_session_attrs": "read-write"}),
        ("u:p@one,two/x?target_session_attrs=any", {"password": "p", "dbname": "x", "target_session_attrs": "any"}),
        ("%2Frun%2Fpostgresql/x", {"host": "/run/postgresql", "dbname": "x"}),
        ("/x?host=/run/postgresql&password=p", {"host": "/run/postgresql", "password": "p"}),
        ("db/x?options=-c search_path=own", {"options": "-c search_path=own"}),
    ],
)
def test_urls_as_hosts_give_them(rest, expected):
    assert as_the_driver_gets(f"postgres://{rest}").items() >= expected.items()


@pytest.mark.parametrize(
    ("rest", "remedy"),
    [
        ("u:p@hunter2@db/x", "as %40"),
        ("u:p@hunter2/a@db/x", "as %40"),
        ("u:hunter2/x", "host or port"),
        ("u:hunter2%40db/x", "host or port"),
        ("u:hunter2@db:99999/x", "host or port"),
        ("u:hunter2@db..example/x", "host or port"),
        ("u:hunter2@/x?host=a,b&port=c", "host or port"),
        ("u:hunter2@db/x\nSIGNWATCH_SECRET_KEY=k", "line break"),
        ("db/x;password=hunter2", "out of place"),
        ("db/x?sslmode=require?password=hunter2", "out of place"),
        ("db:5432/x?password=p@hunter2", "out of place"),
        ("db/x?password=p&hunter2", "& as %26"),
        ("u:hunter2@db/x?schema=public", "“schema”.* Remove it"),
        ("u:hunter2@db/x?pgbouncer=true", "“pgbouncer”.* Remove it"),
    ],
)
def test_a_mistake_is_refused_without_quoting_the_password(rest, remedy):
    with pytest.raises(ValueError, match=remedy) as caught:
        database_url_from(f"postgresql://{rest}")
    assert "hunter2" not in str(caught.value)


@given(st.lists(st.sampled_from([*"@:/?#&=,;[] +$'é", "zq", "5432"]), min_size=1).map("".join))
def test_a_password_is_read_whole_or_refused_and_always_works_when_encoded(password):
    expected = {"user": "u", "password": password, "host": "db", "dbname": "x"}
    assert as_the_driver_gets(f"postgresql://u:{quote(password, safe='')}@db/x") == expected
    if "@" in password:
        with pytest.raises(ValueError, match="as %40"):
            database_url_from(f"postgresql://u:{password}@db/x")
    else:
        assert as_the_driver_gets(f"postgresql://u:{password}@db/x") == expected
