"""The five promises of docs/alerts.md. Each yields (when, what went wrong).

Nothing here uses signwatch's rules or constants, so that it cannot share their mistakes.
"""

import json

from app.simulator.clock import DAY, HOUR, MINUTE
from tests.campaign.record import NEVER
from tests.campaign.world import SURE_TYPES

# Two evaluations. What happened this recently may not have been seen.
_JUST_NOW = 30
_LAST_RETRY = 35 * HOUR
_DELIVERY_TITLES = ("Deliveries", "Probably disabled", "Fixed, waiting")
_UNSEEN = ("Nothing arrives", "signwatch was down")


def _heard_of(scenario, record):
    return [hook for hook in record.hooks if hook.environment == "Live" or scenario.channel_takes_test]


def _about(record, hook, at):
    """Open alerts that name the webhook. A database that refuses writes fails them all."""
    return [one for one in record.standing(at) if one.names(hook) or one.incident == "storage"]


def _is_of_deliveries(message):
    return message.title.partition(": ")[2].startswith(_DELIVERY_TITLES)


def _cause_in(message):
    return message.body.partition(".")[0]


def _sender_of(event):
    body = json.loads(event.content)
    return event.sender, (body.get("data") or body["document"]).get("onBehalfOf")


def _is_sure_miss(scenario, hook, event):
    """The API shows it, and this webhook is known to take such events from this sender."""
    earlier = [one.event for one in hook.successes(event.time - 27 * DAY, event.time)]
    same = [one.event for one in hook.attempts] + hook.unsent
    return (
        scenario.key == hook.environment
        and event.type in SURE_TYPES
        and any(one.type == event.type for one in earlier)
        and any(one.document_id and _sender_of(one) == _sender_of(event) for one in earlier)
        and not any(
            (one.document_id, one.type) == (event.document_id, event.type) and one.time < event.time for one in same
        )
    )


def no_disable_unannounced(scenario, record):
    for hook in _heard_of(scenario, record):
        for disabled_at, _ in hook.disables:
            due, run = disabled_at - DAY, hook.failures(hook.last_success(disabled_at), disabled_at)
            if not record.could_tell(due - 9 * HOUR, due) or _about(record, hook, due):
                continue
            was_told = any(one.names(hook) and one.is_alert and run[0].at <= one.at <= due for one in record.messages)
            if was_told and record.acted(run[0].at, due, "dismisses"):
                continue
            is_visible = any(one.arrived and one.cause != "Unknown URL" for one in run if one.at < due - HOUR)
            if hook.environment == "Test" and "Test" in record.blind_spots and not is_visible:
                continue
            yield disabled_at, f"{hook.name} was disabled, and no open alert named it a day before"


def told_in_time(scenario, record):
    for hook in _heard_of(scenario, record):
        for attempt in _first_attempts(hook):
            start = attempt.at
            if attempt.arrived and (attempt.confirmed or _api_knows(scenario, hook, attempt)):
                due = start + 6 * MINUTE
                if hook.successes(start, due) or not record.could_tell(start, due) or record.acted(start, due):
                    continue
                alerts = [one for one in record.standing(due) if "Unconfirmed" not in one.body]
                alerts = [one for one in alerts if one.names(hook) or "webhook “unknown URL”" in one.title]
                causes = {one.cause for one in hook.failures(start - 1, due)}
                if not any(_cause_in(one) in causes for one in alerts) and not _storage_alert(record, causes, due):
                    yield due, f"{hook.name} refused a confirmed delivery 6 minutes ago ({attempt.cause}), untold"
        lost = [one.event for one in _first_attempts(hook) if not one.arrived] + hook.unsent
        for event in lost if hook.environment == "Live" else ():
            start, due = event.time, event.time + 45 * MINUTE
            has_come = any(one.event is event and one.arrived and one.at <= due for one in hook.attempts)
            if has_come or not record.could_tell(start, due) or record.acted(0, due, "dismisses"):
                continue
            was_told = any(one.names(hook) and start <= one.at <= due for one in record.messages)
            if _is_sure_miss(scenario, hook, event) and not (was_told or _about(record, hook, due)):
                yield due, f"{hook.name} missed {event.type} 45 minutes ago, untold"


def _first_attempts(hook):
    first = {}
    for attempt in hook.attempts:
        first.setdefault(attempt.event.id, attempt)
    return [one for one in first.values() if one.cause]


def _api_knows(scenario, hook, attempt):
    """signwatch asks once the retry has come, unless a stranger has just used that part of the budget."""
    retries = [one for one in hook.failures(attempt.at, attempt.at + 70) if one.event is attempt.event and one.arrived]
    is_quiet = not any(attempt.at - HOUR < one.at < attempt.at + HOUR for one in hook.junk)
    is_first = not hook.failures(attempt.at - HOUR, attempt.at - 1e-5)
    is_asked = scenario.key == hook.environment == "Live" and attempt.cause != "Unknown URL"
    return is_asked and attempt.event.type == "Sent" and retries and is_quiet and is_first


def _storage_alert(record, causes, at):
    return "Could not be stored" in causes and any(one.incident == "storage" for one in record.standing(at))


def no_false_all_clear(scenario, record):
    for hook in record.hooks:
        for message in (one for one in record.messages if one.level == "Resolved" and one.names(hook)):
            # A message that waited for its channel is judged at the time that it gives, to the minute.
            stated = message.time_after("Resolved on")
            moments = (stated, stated + MINUTE) if stated and message.at - stated > 2 * MINUTE else (message.at,)
            if all(_clock_runs(hook, at) for at in moments):
                yield message.at, f"“Resolved” while the disable clock of {hook.name} runs"


def _clock_runs(hook, at):
    is_disabled = any(began <= at < ended for began, ended in hook.disables)
    return at < hook.deleted_at and (is_disabled or hook.failures(hook.last_success(at), at - _JUST_NOW))


def incidents_end(scenario, record):
    for hook in record.hooks:
        for success in hook.successes():
            start, due = success.at, success.at + 15 * MINUTE
            waiting = {one.incident for one in record.standing(start) if one.names(hook) and _ends_by_delivery(one)}
            if waiting & {one.incident for one in record.standing(due)} and _is_all_well(record, hook, success, due):
                yield due, f"a delivery to {hook.name} verified 15 minutes ago, and its incident is still open"
    for kinds, words in ((["table refuses", "database refuses"], "database"), (["nothing arrives"], "public URL")):
        for due in (ended + 15 * MINUTE for kind in kinds for _, ended in record.spans.get(kind, ())):
            is_over = record.could_tell(due - 15 * MINUTE + 1, due) and not record.during(kinds, due - 14 * MINUTE, due)
            if is_over and any(words in one.title for one in record.standing(due)):
                yield due, f"the {words} has worked for 15 minutes, and its incident is still open"
    deleted = [hook for hook in record.hooks if hook.deleted_at < NEVER]
    for message in record.standing(record.ended_at):
        if not any(f"“{hook.name}”" in message.title or "unknown URL" in message.title for hook in deleted):
            yield record.ended_at, f"all has been put right, and this is still open: {message.title}"
            return


def _ends_by_delivery(message):
    return _is_of_deliveries(message) or "quiet" in message.title or "never delivered" in message.title


def _is_all_well(record, hook, success, due):
    """Nothing fails, and BoldSign is not still retrying an event that was refused on both sides of a success."""
    if hook.failures(success.at, due) or not record.could_tell(success.at, due):
        return False
    if any(one.at > success.at - _JUST_NOW or one.kind == "known document" for one in hook.junk if one.at <= due):
        return False
    stored = {one.event.id for one in hook.successes(until=success.at)}
    for refused in (one for one in hook.failures(until=success.at) if one.arrived and one.event.id not in stored):
        if hook.successes(refused.event.time, refused.at) and success.at < refused.event.time + _LAST_RETRY:
            return False
    # After eight days only a new event shows that the webhook is enabled, since an old one can be resent by hand.
    return success.event.time >= int(success.at) or success.at - hook.last_success(success.at - 1e-5) < 6 * DAY


def no_false_page(scenario, record):
    for message in (one for one in record.messages if one.level == "Critical"):
        if message.incident == "storage":
            if not record.during(["table refuses", "database refuses"], 0, message.at):
                yield message.at, "a critical about a database that never refused"
            continue
        since = (message.time_after("Failing since") or 0) - MINUTE
        hooks = [one for one in record.hooks if message.names(one) or "unknown URL" in message.title]
        if not any(hook.failures(since, message.at) or _may_page(scenario, hook, since, message.at) for hook in hooks):
            yield message.at, "a critical, and no genuine attempt had failed"


def _may_page(scenario, hook, since, at):
    """The cases in which a missed outage would be worse than a false page."""
    junk = [one for one in hook.junk if since <= one.at <= at]
    retries = [one.at for one in junk if one.kind == "in rhythm"]
    has_header = next(one.has_header for one in scenario.hooks if one.name == hook.name)
    can_confirm = has_header or scenario.key == hook.environment
    unsent = [one for one in hook.unsent if since <= one.time <= at and one.type in SURE_TYPES]
    return (
        any(one.kind == "known document" for one in junk)
        or (len(retries) > 1 and (not can_confirm or retries[-1] - retries[0] >= 23 * HOUR))
        or len({one.document_id for one in unsent}) > 1
        or any(at - one.time >= 6 * DAY - MINUTE for one in unsent)
    )


def true_and_bearable(scenario, record):
    for hook in record.hooks:
        alerts = [one for one in record.messages if one.is_alert and one.names(hook)]
        for message in filter(_is_of_deliveries, alerts):
            if record.could_tell(message.at - MINUTE, message.at):
                yield from _true_cause(record, hook, message)
                yield from _true_deadline(scenario, record, hook, message)
        reminders = [one.at for n, one in enumerate(alerts) if any(o.incident == one.incident for o in alerts[:n])]
        for first, ninth in zip(reminders, reminders[8:], strict=False):
            if ninth - first < DAY:
                yield ninth, f"nine reminders about {hook.name} within a day"
                break


def _true_cause(record, hook, message):
    named, since = _cause_in(message), (message.time_after("Failing since") or 0) - MINUTE
    failures = hook.failures(since, message.at)
    confirmed = [one for one in failures if one.confirmed and one.cause != "Could not be stored"]
    true = {one.cause for one in failures}
    if any(since <= one.time <= message.at for one in hook.unsent) or hook.deleted_at <= message.at:
        true |= set(_UNSEEN)
    # Refusals that the database could not record, or that name no webhook, can only be found missing.
    if record.during(["database refuses", "table refuses", "wrong url"], since, message.at):
        true.add("Nothing arrives")
    # Once the secret is saved, a body that was altered as well shows as that.
    if record.during(["proxy alters"], since, message.at):
        true.add("Body altered on the way")
    if record.acted(since, message.at, "fixes"):
        true.add("Fixed, waiting for BoldSign's next delivery")
    junk = {one.kind for one in hook.junk if since <= one.at <= message.at}
    if "known document" in junk or (junk and not confirmed):
        true |= {"Wrong secret", "No signature"}
    if named not in true:
        yield message.at, f"the cause given is “{named}”, and the true ones are {sorted(true)}"


def _true_deadline(scenario, record, hook, message):
    deadline = message.time_after("disables the webhook on")
    run = hook.failures(hook.last_success(message.at), message.at - 6 * MINUTE)
    if not (deadline and run) or record.acted(0, message.at, "dismisses"):
        return
    first = next(one for one in hook.attempts if one.event is run[0].event)
    was_refused = first.arrived and first.confirmed and first.cause not in ("Unknown URL", "Could not be stored")
    was_missed = (
        not first.arrived and message.at - first.at > 45 * MINUTE and _is_sure_miss(scenario, hook, first.event)
    )
    # A sandbox key has too few calls to fetch every history in that time.
    was_missed = was_missed and hook.environment == "Live"
    last_retry = 24 * HOUR if scenario.contrary else 34 * HOUR
    was_seen = (was_refused or was_missed) and record.could_tell(first.at, first.at + 45 * MINUTE)
    if was_seen and deadline > first.at + last_retry + 7 * DAY:
        yield message.at, f"the deadline given for {hook.name} is later than the true one"


PROMISES = {
    1: [no_disable_unannounced],
    2: [told_in_time],
    3: [no_false_all_clear, incidents_end],
    4: [no_false_page],
    5: [true_and_bearable],
}


def breaches(scenario, record):
    """The first breach of each promise, as (promise, when, what)."""
    found = {
        number: [one for check in checks for one in check(scenario, record)] for number, checks in PROMISES.items()
    }
    return [(number, *min(some)) for number, some in found.items() if some]
