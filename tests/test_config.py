import pytest

from app.config import doubtful_settings, load_settings
from app.errors import InputError


@pytest.fixture
def dotenv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, encoding="utf-8"):
        (tmp_path / ".env").write_bytes(text.encode(encoding))
        return load_settings()

    return load


def test_a_file_saved_on_windows_reads_like_a_clean_one(dotenv):
    settings = dotenv(
        'SIGNWATCH_PUBLIC_URL = "https://Sign.example.com/" \r\n'
        "export BOLDSIGN_WEBHOOK_SECRET='one, two'\r\n"
        "SIGNWATCH_TRUSTED_PROXIES=\r\n"
        "SIGNWATCH_DATABASE_URL=postgres://u:p@db/signwatch # the main one\r\n"
        f"signwatch_secret_key={'k' * 32}\r\n",
        "utf-8-sig",
    )
    assert settings.signwatch_public_url == "https://sign.example.com"
    assert settings.webhook_secrets == ["one", "two"]
    assert settings.signwatch_trusted_proxies == 0
    assert settings.database_url == "postgresql+psycopg://u:p@db/signwatch"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("SIGNWATCH_SECRET_KEY=hunter2", "SIGNWATCH_SECRET_KEY must have at least 32"),
        ("SIGNWATCH_DATABASE_URL=postgresql://u:hunter2@db/x", "SIGNWATCH_SECRET_KEY is required with PostgreSQL"),
        ("SIGNWATCH_DATABASE_URL=mysql://u:hunter2@db/x", "SIGNWATCH_DATABASE_URL must look like"),
        ("SIGNWATCH_PUBLIC_URL=sign.example.com", "SIGNWATCH_PUBLIC_URL must be an address such as https://"),
        ("SIGNWATCH_TRUSTED_PROXIES=yes", "SIGNWATCH_TRUSTED_PROXIES should be a number"),
        ("SIGNWATCH_START_PAUSED=maybe", "SIGNWATCH_START_PAUSED should be true or false"),
        ("SIGNWATCH_DATA_DIR=postgresql://u:hunter2@db/x", "SIGNWATCH_DATA_DIR must be a folder"),
        ("SIGNWATCH_DATABASE_URL=“postgresql://u:hunter2@db/x”", "SIGNWATCH_DATABASE_URL has curly quotes"),
    ],
)
def test_a_mistake_is_named_without_repeating_a_secret(dotenv, line, message):
    with pytest.raises(InputError, match=message) as caught:
        dotenv(line)
    assert "hunter2" not in str(caught.value)


def test_a_file_in_another_encoding_is_named(dotenv):
    with pytest.raises(InputError, match="not UTF-8"):
        dotenv("SIGNWATCH_TRUSTED_PROXIES=1", "utf-16")


@pytest.mark.parametrize(
    ("written", "secret", "warning"),
    [
        ("'a${HOME}b'", "a${HOME}b", ""),
        ('"a${HOME}b"', "a${HOME}b", "not expanded"),
        ("a${HOME}b", "a${HOME}b", "not expanded"),
        (r"a$b\tc", r"a$b\tc", ""),
        (r'"a\tb"', "a\tb", "backslash"),
        ("“ab”", "“ab”", "curly quotes"),
    ],
)
def test_a_secret_is_kept_as_written_and_a_likely_slip_is_named(dotenv, written, secret, warning):
    assert dotenv(f"BOLDSIGN_WEBHOOK_SECRET={written}").webhook_secrets == [secret]
    assert [warning in one and secret not in one for one in doubtful_settings()] == [True] * bool(warning)


def test_the_environment_wins_over_the_file(dotenv, monkeypatch):
    monkeypatch.setenv("BOLDSIGN_REGION", "eu")
    assert dotenv("boldsign_region=us").boldsign_region == "eu"


def test_a_file_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Root can read a file of any mode, but not a link to itself.
    (tmp_path / ".env").symlink_to(".env")
    with pytest.raises(InputError, match=f"Cannot read {tmp_path}/.env: .* as the server's user"):
        load_settings()
