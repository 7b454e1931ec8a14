"""Settings from the environment or `.env`."""

import difflib
import io
import os
from pathlib import Path
from typing import Annotated, Any, Self

from dotenv.parser import Binding, parse_stream
from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.database_url import database_url_from
from app.errors import InputError
from app.urls import parse_url

MIN_KEY_LENGTH = 32
_CURLY_QUOTES = tuple("“”„‘’‚«»")


def unquoted(value: str) -> str:
    """Pasted values bring spaces and newlines, and `docker run --env-file` leaves the quotes on."""
    value = value.strip()
    return value[1:-1].strip() if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


class Settings(BaseSettings):
    """Fields are named after their environment variables, so that an error can name the one to fix."""

    model_config = SettingsConfigDict(extra="ignore", frozen=True)

    signwatch_data_dir: Path = Field(default_factory=lambda: user_data_path("signwatch"))
    signwatch_database_url: Annotated[str, Field(repr=False)] = ""
    signwatch_secret_key: SecretStr | None = None
    signwatch_public_url: str = ""
    signwatch_trusted_proxies: Annotated[int, Field(ge=0, le=10)] = 0
    signwatch_start_paused: bool = False
    boldsign_webhook_secret: Annotated[str, Field(repr=False)] = ""

    # Unvalidated here: each feature checks its own settings, so that a mistake cannot stop the receiver.
    boldsign_api_key: Annotated[str, Field(repr=False)] = ""
    boldsign_environment: str = ""
    boldsign_region: str = ""
    boldsign_api_url: Annotated[str, Field(repr=False)] = ""
    boldsign_scope: str = ""
    signwatch_api_budget: str = ""
    signwatch_time_zone: str = ""
    signwatch_notify_urls: Annotated[str, Field(repr=False)] = ""
    signwatch_heartbeat_url: Annotated[str, Field(repr=False)] = ""

    signwatch_keep_bodies_days: str = ""
    signwatch_keep_documents_days: str = ""
    signwatch_oidc_issuer: str = ""
    signwatch_oidc_client_id: str = ""
    signwatch_oidc_client_secret: Annotated[str, Field(repr=False)] = ""
    signwatch_oidc_domains: str = ""
    signwatch_oidc_role: str = ""
    # Set by `signwatch demo` for its own server.
    signwatch_demo_panel: str = ""

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, values: dict[str, Any]) -> dict[str, Any]:
        tidied = {name: unquoted(value) if isinstance(value, str) else value for name, value in values.items()}
        return {name: value for name, value in tidied.items() if value != ""}

    @field_validator("signwatch_data_dir", mode="before")
    @classmethod
    def _not_a_url(cls, path: object) -> object:
        if "://" in str(path):
            raise ValueError("must be a folder. A database's URL goes in SIGNWATCH_DATABASE_URL")
        return path

    @field_validator("signwatch_data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("signwatch_database_url")
    @classmethod
    def _known_database(cls, url: str) -> str:
        return database_url_from(url) if url else url

    @field_validator("signwatch_secret_key")
    @classmethod
    def _long_enough(cls, key: SecretStr | None) -> SecretStr | None:
        if key and len(key) < MIN_KEY_LENGTH:
            raise ValueError(f"must have at least {MIN_KEY_LENGTH} characters; try `openssl rand -hex 32`")
        return key

    @field_validator("signwatch_public_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        if not url:
            return url
        if not (parts := parse_url(url)) or parts.query:
            raise ValueError("must be an address such as https://signwatch.example.com")
        if "/webhooks/boldsign" in parts.path:
            raise ValueError("must be signwatch's own address, without /webhooks/boldsign")
        return parts._replace(netloc=parts.netloc.lower(), fragment="").geturl().rstrip("/")

    @model_validator(mode="after")
    def _key_for_postgresql(self) -> Self:
        if self.database_url.startswith("postgresql") and not self.signwatch_secret_key:
            raise ValueError(
                "SIGNWATCH_SECRET_KEY is required with PostgreSQL, the same on every host. After `copy-to`, it is the "
                "text of secret.key in the data folder; for a new installation, try `openssl rand -hex 32`"
            )
        return self

    @property
    def database_url(self) -> str:
        return self.signwatch_database_url or f"sqlite:///{self.default_sqlite_file}"

    @property
    def default_sqlite_file(self) -> Path:
        return self.signwatch_data_dir / "signwatch.db"

    @property
    def sqlite_file(self) -> Path | None:
        scheme, _, path = self.database_url.partition(":///")
        return Path(path) if scheme == "sqlite" else None

    @property
    def webhook_secrets(self) -> list[str]:
        return list(filter(None, map(unquoted, self.boldsign_webhook_secret.split(","))))


def load_settings() -> Settings:
    try:
        return Settings(**_written_values())  # type: ignore[arg-type]
    except ValidationError as error:
        # Pydantic's own text quotes the input, which may be a secret.
        problems = (
            f"{' '.join(map(str, problem['loc'])).upper()} {problem['msg']}".replace("Value error, ", "")
            .replace("Input should", "should")
            .replace("a valid integer, unable to parse string as an integer", "a number, such as 1")
            .replace("a valid boolean, unable to interpret input", "true or false")
            .strip()
            for problem in error.errors()
        )
        raise InputError(" ".join([f"{'; '.join(problems)}.", *doubtful_settings()])) from None


def doubtful_settings() -> list[str]:
    """Warnings about settings that have no effect, or probably not the one that was meant."""
    lines, known = _dotenv_lines(), [name.upper() for name in Settings.model_fields]
    found = [f"Line {one.original.line} of .env cannot be read. Check its quotes." for one in lines if one.error]
    for name in sorted({name.upper() for name in (*os.environ, *(one.key for one in lines if one.key))} - set(known)):
        if meant := difflib.get_close_matches(name, known, n=1, cutoff=0.9):
            found.append(f"{name} is not a setting. Did you mean {meant[0]}?")
    for name, text in _written_values().items():
        if unquoted(text).startswith(_CURLY_QUOTES) or unquoted(text).endswith(_CURLY_QUOTES):
            found.append(f"{name.upper()} has curly quotes, which count as part of it. Remove them.")
    for key, value, (line, _), _ in lines:
        if key and value and key.upper() in known:
            if value not in line:
                found.append(f"{key.upper()} in .env has a backslash that is read as an escape. Remove the quotes.")
            elif "${" in value and f"'{value}'" not in line:
                found.append(
                    f"{key.upper()} in .env has a ${{…}}, which is not expanded. Write the value itself, "
                    "or put it in single quotes if it is meant as written."
                )
    return found


def _written_values() -> dict[str, str]:
    """By field name, with the environment over `.env`. pydantic's own reader would expand a `${…}` in a secret."""
    written = [*((one.key, one.value) for one in _dotenv_lines()), *os.environ.items()]
    return {name.lower(): value or "" for name, value in written if name and name.lower() in Settings.model_fields}


def _dotenv_lines() -> list[Binding]:
    try:
        return list(parse_stream(io.StringIO(Path(".env").read_text("utf-8-sig"))))
    except (FileNotFoundError, IsADirectoryError):
        return []
    except UnicodeDecodeError:
        raise InputError(".env is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(
            f"Cannot read {Path('.env').absolute()}: {error.strerror}. Run this in the server's folder as the "
            "server's user, and let that user read the file."
        ) from None
