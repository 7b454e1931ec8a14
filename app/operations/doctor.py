"""The checks behind `signwatch doctor`. Each yields findings, with a remedy where there is one."""

import shlex
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from enum import StrEnum
from ipaddress import ip_address
from typing import NamedTuple

from app.alerting import heartbeat, notifications, probe, uptime, webhook_health
from app.alerting.blind_spots import BlindSpot
from app.alerting.rules.checks import CERTIFICATE_MARGIN, DISK_MARGIN
from app.alerting.rules.kinds import IncidentKind
from app.alerting.store.incidents import open_incidents
from app.alerting.store.traffic import latest_address
from app.core import clock, job_health, restore_pause
from app.core.clients.failures import UnusableProxyError
from app.core.context import OlderFormatError, free_disk_bytes, location, reading_any_format, settings
from app.core.rules.wording import exact, listed, plural, relative
from app.core.store.schema import older_format
from app.core.store.transactions import reader, storage_errors
from app.core.vault import KEY_FILE
from app.errors import SendError, SignwatchError, StorageError
from app.operations import backups, config_warnings, key_check
from app.receiving import liveness
from app.receiving.endpoint_cache import endpoint_of
from app.receiving.rules.remedies import REVEAL, explain
from app.reconciliation import api_settings, key_trial


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Diagnosis(NamedTuple):
    level: Level
    finding: str
    remedy: str = ""


Diagnoses = Iterator[Diagnosis]


def run_checks() -> Iterator[tuple[str, Diagnosis]]:
    now = datetime.now(UTC)
    for name, check in _CHECKS.items():
        try:
            with storage_errors(), reading_any_format():
                yield from ((name, result) for result in check(now))
        except OlderFormatError:
            yield name, Diagnosis(Level.WARNING, "Not checked, until the database is upgraded.")
        except StorageError as error:
            yield name, Diagnosis(Level.PROBLEM, f"Not checked. {error}")


def _database(now: datetime) -> Diagnoses:
    if settings().sqlite_file and (damage := backups.damage()):
        remedy = "Stop the server, keep these files, and restore the latest backup into a new folder."
        yield Diagnosis(Level.PROBLEM, f"The database in {location()} is damaged: {damage}", remedy)
        return
    try:
        liveness.try_writing()
    except StorageError as error:
        remedy = IncidentKind.STORAGE_FAILING.wording.remedy
        yield Diagnosis(Level.PROBLEM, f"It refuses writes. {error}", remedy)
    else:
        name = f"SQLite in {location()} has no damaged page, and" if settings().sqlite_file else f"T{location()[1:]}"
        yield Diagnosis(Level.OK, f"{name} took a trial write.")
    if revision := older_format():
        remedy = "Back it up, then restart the server or run `signwatch upgrade`."
        yield Diagnosis(Level.WARNING, f"It is in format {revision}, which this version upgrades.", remedy)


def _clock(now: datetime) -> Diagnoses:
    if problem := clock.problem():
        yield Diagnosis(Level.WARNING, problem, "Check this machine's clock.")


def _settings(now: datetime) -> Diagnoses:
    yield from (Diagnosis(Level.PROBLEM, warning) for warning in config_warnings.in_settings())


def _restore(now: datetime) -> Diagnoses:
    if restore_pause.is_or_will_be_paused():
        yield Diagnosis(Level.PROBLEM, restore_pause.NOTICE, restore_pause.REMEDY)


def _disk(now: datetime) -> Diagnoses:
    free = free_disk_bytes()
    if free is None:
        yield Diagnosis(Level.OK, "Not checked: signwatch cannot see PostgreSQL's disk.")
    elif free < DISK_MARGIN:
        remedy = IncidentKind.DISK_LOW.wording.remedy
        yield Diagnosis(Level.PROBLEM, f"Only {free // 1024**2:,} MiB are free.", remedy)
    else:
        yield Diagnosis(Level.OK, f"{free / 1024**3:,.1f} GiB are free.")


def _key(now: datetime) -> Diagnoses:
    path = settings().signwatch_data_dir / KEY_FILE
    if problem := key_check.problem():
        yield Diagnosis(Level.PROBLEM, problem)
    elif not settings().signwatch_secret_key and path.stat().st_mode & 0o077:
        yield Diagnosis(Level.WARNING, "Other users of this machine can read the key.", f"Run: chmod 600 {path}")
    else:
        yield Diagnosis(Level.OK, "It opens the stored secrets that are in use.")


def _secrets(now: datetime) -> Diagnoses:
    in_use = [one for one in webhook_health.of_webhooks() if not one.webhook.retired_at]
    with_secret = {one.webhook.id for one in in_use if endpoint_of(one.webhook).secrets}
    for webhook, live, _ in in_use:
        name = f"Webhook “{webhook.name}”"
        if (failure := live.primary_failure) and not failure.recovered:
            why = explain(failure.cause, failure.detail)
            level, verb = (Level.PROBLEM, "is") if failure.confirmed else (Level.WARNING, "may be")
            yield Diagnosis(level, f"{name} {verb} failing. {why.meaning}", why.remedy)
        elif webhook.id in with_secret:
            at = live.last_verified_at
            verified = f"last verified in Live {relative(at, now)}" if at else "not yet used in Live"
            yield Diagnosis(Level.OK, f"{name} has a secret, {verified}.")
        elif not (webhook.is_default and with_secret):
            remedy = f"{REVEAL} Then run: signwatch webhook set-secret {shlex.quote(webhook.name)}"
            yield Diagnosis(Level.PROBLEM, f"{name} has no secret.", remedy)


def _api_key(now: datetime) -> Diagnoses:
    if not api_settings.is_configured():
        yield Diagnosis(Level.WARNING, BlindSpot.NO_API_KEY.meaning, "Set BOLDSIGN_API_KEY and BOLDSIGN_ENVIRONMENT.")
        return
    try:
        trial = key_trial.try_typed({})
        yield Diagnosis(Level.WARNING if trial.is_doubtful else Level.OK, trial.message)
    except SignwatchError as error:
        yield Diagnosis(Level.PROBLEM, str(error), "Mend it in the environment, or under Settings > BoldSign API.")


def _public_url(now: datetime) -> Diagnoses:
    url = settings().signwatch_public_url
    if not url:
        yield Diagnosis(Level.WARNING, BlindSpot.NO_PUBLIC_URL.meaning, "Set SIGNWATCH_PUBLIC_URL.")
        return
    try:
        ends_at = probe.try_now()
    except UnusableProxyError as error:
        remedy = "Start the proxy, correct that variable, or add this host to NO_PROXY."
        yield Diagnosis(Level.PROBLEM, f"{url} was not checked. {error}", remedy)
        return
    except SendError as error:
        remedy = f"Start the server if it is not running. {IncidentKind.UNREACHABLE.wording.remedy}"
        yield Diagnosis(Level.PROBLEM, f"{url} does not lead here. {error}", remedy)
        return
    if ends_at is None:
        yield Diagnosis(Level.WARNING, f"{url} leads here, but BoldSign needs HTTPS.", "Put nginx or Caddy in front.")
    elif ends_at - now < CERTIFICATE_MARGIN:
        yield Diagnosis(Level.PROBLEM, f"Its certificate expires on {exact(ends_at)}.", "Renew the certificate.")
    else:
        yield Diagnosis(Level.OK, f"{url} leads here, with a certificate that lasts until {exact(ends_at)}.")


def _proxy(now: datetime) -> Diagnoses:
    trusted, address = settings().signwatch_trusted_proxies, latest_address(reader())
    remedy = "Set SIGNWATCH_TRUSTED_PROXIES to the number of proxies in front, and have each set X-Forwarded-For."
    if address and not ip_address(address).is_global:
        finding = f"The last delivery seemed to come from {address}, which is probably a proxy and not BoldSign."
        yield Diagnosis(Level.WARNING, finding, remedy)
    elif not trusted and settings().signwatch_public_url.startswith("https:"):
        yield Diagnosis(Level.WARNING, "The public URL is HTTPS, so a proxy is in front, but none is trusted.", remedy)
    else:
        seen = f"The last delivery came from {address}." if address else "No delivery has come to check that against."
        yield Diagnosis(Level.OK, f"Trusting {plural(trusted, 'proxy', 'proxies')}. {seen}")


def _channels(now: datetime) -> Diagnoses:
    states = notifications.states()
    where = "Settings > Notifications"
    if not states:
        yield Diagnosis(Level.WARNING, BlindSpot.NO_CHANNEL.meaning, f"Set SIGNWATCH_NOTIFY_URLS, or use {where}.")
    for channel, problem, sent_at in states:
        if problem:
            yield Diagnosis(Level.PROBLEM, f"{channel.name}: {problem}", f"Mend it, then send a test under {where}.")
        elif sent_at:
            yield Diagnosis(Level.OK, f"{channel.name} last took a message {relative(sent_at, now)}.")
        else:
            yield Diagnosis(
                Level.WARNING, f"{channel.name} has no test or queued alert on record.", f"Send a test under {where}."
            )


def _heartbeat(now: datetime) -> Diagnoses:
    status = heartbeat.status()
    remedy = "Set SIGNWATCH_HEARTBEAT_URL to the address of a check at a service such as Healthchecks."
    if status.problem:
        yield Diagnosis(
            Level.PROBLEM, status.problem, "Check the heartbeat URL and the channels under Settings > Notifications."
        )
    elif not status.is_set:
        yield Diagnosis(Level.WARNING, BlindSpot.NO_HEARTBEAT.meaning, remedy)
    else:
        yield Diagnosis(
            Level.OK, f"Last sent {relative(status.sent_at, now)}." if status.sent_at else "Set, not sent yet."
        )


def _jobs(now: datetime) -> Diagnoses:
    remedy = "Run `signwatch serve` with these same settings. If it is running, read its log."
    failing = job_health.recorded().keys() | {key.job for key in open_incidents(reader()) if key.job}
    if failing:
        yield Diagnosis(Level.PROBLEM, f"Failing: {listed(sorted(failing))}.", "Read the error in the server's log.")
    elif uptime.is_watching():
        yield Diagnosis(Level.OK, "A server has evaluated health within the last minute.")
    elif last_at := uptime.last_seen_at():
        yield Diagnosis(Level.PROBLEM, f"Health was last evaluated {relative(last_at, now)}.", remedy)
    else:
        yield Diagnosis(Level.WARNING, "No server has run on this database yet.", remedy)


_CHECKS: dict[str, Callable[[datetime], Diagnoses]] = {
    "Database": _database,
    "Settings": _settings,
    "Restore": _restore,
    "Clock": _clock,
    "Disk": _disk,
    "Key": _key,
    "Secrets": _secrets,
    "API key": _api_key,
    "Public URL": _public_url,
    "Proxy": _proxy,
    "Channels": _channels,
    "Heartbeat": _heartbeat,
    "Jobs": _jobs,
}
