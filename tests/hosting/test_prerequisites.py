"""A missing right, extension or version, or a wrong URL, is one line with the remedy."""

import sqlite3

import pytest

from app.core.store import prerequisites
from app.errors import StorageError
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.server import GUNICORN, run_command
from tests.support.site import database_at
from tests.support.waiting import eventually, free_port


@pytest.fixture
def limited(environment):
    """Runs statements as the administrator, and gives the settings of a user `{user}` who has no other rights."""
    url = environment["SIGNWATCH_DATABASE_URL"]
    user = url.rpartition("/")[2]

    def after(*statements):
        with database_at(url) as connection:
            connection.exec_driver_sql("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
            for statement in ("CREATE ROLE {user} LOGIN PASSWORD 'hunter2'", *statements):
                connection.exec_driver_sql(statement.format(user=user))
        return {"SIGNWATCH_DATABASE_URL": f"postgresql://{user}:hunter2@{url.partition('@')[2]}"}

    return after


MAY_CREATE = "GRANT CREATE ON SCHEMA public TO {user}"
ELSEWHERE = "CREATE SCHEMA extensions; CREATE EXTENSION pg_trgm SCHEMA extensions"


@on("postgresql")
@pytest.mark.parametrize(
    ("statements", "remedy"),
    [
        (["REVOKE CONNECT ON DATABASE {user} FROM PUBLIC"], "GRANT CONNECT"),
        (["REVOKE ALL ON SCHEMA public FROM PUBLIC"], "GRANT USAGE, CREATE ON SCHEMA"),
        ([], "GRANT USAGE, CREATE ON SCHEMA"),
        ([MAY_CREATE], "administrator run CREATE EXTENSION pg_trgm"),
        ([MAY_CREATE, ELSEWHERE], "GRANT USAGE ON SCHEMA extensions"),
        ([MAY_CREATE, "CREATE TABLE users ()"], "a table named users"),
        (["ALTER ROLE {user} SET default_transaction_read_only = on"], "primary server"),
        (["ALTER ROLE {user} PASSWORD 'another'"], "Check the user and password"),
        (["ALTER ROLE {user} CONNECTION LIMIT 0"], "Allow more connections"),
    ],
)
def test_a_new_installation_names_what_it_lacks_and_leaves_nothing(open_site, environment, limited, statements, remedy):
    with pytest.raises(StorageError, match=remedy) as caught:
        open_site(**limited(*statements))
    assert "\n" not in str(caught.value)
    with database_at(environment["SIGNWATCH_DATABASE_URL"]) as connection:
        assert connection.exec_driver_sql("SELECT to_regclass('alembic_version')").scalar() is None


@on("postgresql", "pgbouncer")
def test_an_extension_in_another_schema_is_found(environment, open_site):
    with database_at(environment["SIGNWATCH_DATABASE_URL"]) as connection:
        connection.exec_driver_sql(ELSEWHERE)
    site = open_site()
    site.deliver(event())
    assert [one["id"] for one in site.items("documents", q="leas")] == ["lease"]


@on("postgresql")
def test_a_user_with_a_schema_of_its_own_gets_an_installation_of_its_own(site, open_site, limited):
    site.deliver(event())
    own = open_site(**limited("CREATE SCHEMA own AUTHORIZATION {user}", "ALTER ROLE {user} SET search_path = own"))
    own.deliver(event(documentId="other"))
    assert [[one["id"] for one in each.items("documents")] for each in (site, own)] == [["lease"], ["other"]]


@on("postgresql")
def test_a_right_that_is_missing_on_one_table_is_named_and_does_not_stop_deliveries(site, serve, limited):
    granted = (f"GRANT ALL ON ALL {what} IN SCHEMA public TO {{user}}" for what in ("TABLES", "SEQUENCES"))
    server = serve(**limited(*granted, "REVOKE INSERT ON users FROM {user}"))
    words = "may not read and change users. Have the owner run: GRANT ALL"
    assert server.post(event()) == 200
    eventually(lambda: words in server.log)
    assert words in run_command(server.settings, "doctor").stdout


@on("postgresql")
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_another_encoding_is_refused(open_site, cluster, encoding):
    with pytest.raises(StorageError, match=f"encoding is {encoding}.* ENCODING 'UTF8'"):
        open_site(SIGNWATCH_DATABASE_URL=cluster.create_database(f"ENCODING {encoding} TEMPLATE template0"))


@on("postgresql")
def test_an_old_postgresql_is_refused(open_site, monkeypatch):
    monkeypatch.setattr(prerequisites, "OLDEST_POSTGRESQL", 99)
    with pytest.raises(StorageError, match="needs 99 or later"):
        open_site()


@on("sqlite")
def test_an_old_sqlite_is_refused_before_anything_is_made(open_site, monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StorageError, match=r"needs 3\.35 or later"):
        open_site()
    assert list(tmp_path.iterdir()) == []


@on("postgresql")
@pytest.mark.parametrize("door", ["serve", "gunicorn", "gunicorn --preload", "doctor", "webhook add second"])
def test_every_door_says_it_in_one_line(site, environment, limited, door):
    program, *options = door.split()
    settings, bind = environment | limited(), ("--bind", f"127.0.0.1:{free_port()}")
    if program == "gunicorn":
        # With two workers that fail to boot, what gunicorn itself prints depends on their timing.
        done = run_command(settings, *GUNICORN[1:], *bind, "--workers", "1", *options, program=GUNICORN[0])
    else:
        done = run_command(settings, *door.split(), *(bind if door == "serve" else ()))
    # gunicorn's own log is in JSON lines.
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("{")]
    assert (done.returncode > 0, "GRANT ALL ON ALL TABLES" in line, "hunter2" in done.stderr) == (True, True, False)


@on("postgresql")
@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("/signwatch_", "/mistyped_", "Create the database"),
        ("signwatch:", "signwatch%3Ahunter2:", "Check the user and password"),
        ("signwatch:", "signwatch;hunter2", "Check the user and password"),
    ],
)
@pytest.mark.parametrize("hosts", ["{up}", "{up},{down}", "{down},{up}"])
def test_a_url_that_the_server_turns_down_names_the_part(open_site, environment, cluster, old, new, remedy, hosts):
    up, down = f"127.0.0.1:{cluster.port}", f"127.0.0.1:{free_port()}"
    url = environment["SIGNWATCH_DATABASE_URL"].replace(up, hosts.format(up=up, down=down))
    with pytest.raises(StorageError, match=remedy) as caught:
        open_site(SIGNWATCH_DATABASE_URL=url.replace(old, new))
    assert "hunter2" not in str(caught.value)


@on("sqlite")
@pytest.mark.parametrize("url", ["postgresql://u:p@hunter2@127.0.0.1/x", "postgresql://u:p hunter2@127.0.0.1/x"])
def test_copy_to_does_not_print_a_password(site, environment, url):
    [line] = run_command(environment, "copy-to", *url.split()).stderr.splitlines()
    assert line.startswith("Error: ")
    assert "hunter2" not in line
