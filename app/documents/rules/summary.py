"""The answer to "where is my document?", as one sentence that can be read aloud."""

from collections.abc import Iterator
from datetime import UTC, datetime

from app.boldsign import statuses
from app.boldsign.facts import SignerType
from app.core.rules.wording import duration, listed, ordinal, plural, spoken_day
from app.documents.rules.milestones import has_unnamed_failure
from app.documents.rules.sentences import detail_of, invitation_by
from app.documents.rules.signer_progress import DONE, STUCK, SignerProgress, SignerStage
from app.documents.rules.state import DocumentState
from app.documents.rules.timeline import TimelineEntry

# More awaited signers than this are counted, not described.
_MOST_DESCRIBED = 3


def summarise(
    state: DocumentState, timeline: list[TimelineEntry], signers: list[SignerProgress], *, now: datetime
) -> str:
    """Days are named in the time zone of `now`."""
    sentence = _closed(state, timeline, signers, now) or "; ".join(_open(state, timeline, signers, now))
    return sentence[0].upper() + sentence[1:] + ("" if sentence.endswith((".", "!", "?")) else ".")


def _name(progress: SignerProgress) -> str:
    if label := progress.signer.person.label:
        return f"{progress.finished_by.label} for {label}" if progress.finished_by else label
    giver = progress.reassigned_by
    return f"the person to whom {giver.label} reassigned it" if giver else "an unnamed signer"


def _day(at: int | None, now: datetime) -> str:
    return f" {spoken_day(datetime.fromtimestamp(at, UTC), now)}" if at else ""


def _names(signers: list[SignerProgress], stage: SignerStage) -> str:
    return listed(list(dict.fromkeys(_name(signer) for signer in signers if signer.stage is stage)))


def _closed(state: DocumentState, timeline: list[TimelineEntry], signers: list[SignerProgress], now: datetime) -> str:
    ending = next((entry for entry in reversed(timeline) if entry.type == state.status), None)
    when = _day(ending.at if ending else None, now)
    reason = detail_of(ending) if ending else ""
    match state.status:
        case statuses.COMPLETED:
            times = [signer.finished_at or 0 for signer in signers]
            when = when or _day(max(times) if times and all(times) else None, now)
            done = (f", {stage.label.lower()} by {names}" for stage in DONE if (names := _names(signers, stage)))
            return f"Completed{when}{''.join(done)}"
        case statuses.DECLINED:
            declined = [signer for signer in signers if signer.stage is SignerStage.DECLINED]
            reason = reason or next((s.signer.decline_message for s in declined), "") or state.snapshot.decline_message
            text = f"Declined by {_names(signers, SignerStage.DECLINED) or 'a signer'}{when}"
        case statuses.REVOKED:
            reason = reason or state.snapshot.revoke_message
            text = "Revoked" + (f" by {ending.actor.label}" if ending and ending.actor else "") + when
        case statuses.EXPIRED:
            late = [signer for signer in signers if signer.stage is SignerStage.DID_NOT_FINISH]
            verb = "finished" if any(signer.signer.type is SignerType.REVIEWER for signer in late) else "signed"
            before = f", before {listed([_name(signer) for signer in late])} had {verb}" if late else ""
            return f"Expired{when or _day(state.snapshot.expires_at, now)}{before}"
        case statuses.SEND_FAILED:
            text = f"The send failed{when}, so nobody got an email"
        case statuses.DRAFT:
            return "Still a draft, so nobody has had an email"
        case statuses.SCHEDULED:
            return "Scheduled to be sent later, so nobody has had an email yet"
        case _:
            return ""
    return f"{text}: {reason}" if reason else text


def _open(
    state: DocumentState, timeline: list[TimelineEntry], signers: list[SignerProgress], now: datetime
) -> Iterator[str]:
    if state.status == statuses.UNKNOWN:
        yield "BoldSign has not told us this document's status"
        return
    due = sorted((signer for signer in signers if signer.is_due), key=lambda signer: signer.stage not in STUCK)
    if state.status not in (statuses.IN_PROGRESS, statuses.NEEDS_ATTENTION):
        yield f"BoldSign gives its status as “{state.status}”"
    elif not due:
        is_all_done = state.complete and all(signer.stage in DONE for signer in signers)
        verb = "signed or reviewed it" if _names(signers, SignerStage.REVIEWED) else "signed"
        yield f"everyone has {verb} and BoldSign is finishing it" if is_all_done else "in progress"
    if due:
        yield f"waiting for {_awaited(due, has_turns=state.snapshot.ordered and len(signers) > 1, now=now)}"
    if has_unnamed_failure(state, timeline) and not _names(signers, SignerStage.AUTHENTICATION_FAILED):
        yield "a signer failed authentication, and BoldSign does not say which"
    for signer in due[:_MOST_DESCRIBED]:
        if signer.signer.person.label and signer.reassigned_by:
            yield f"{signer.reassigned_by.label} reassigned it to {signer.signer.person.label}"
        elif signer.earlier_email:
            request = "it" if len(due) == 1 else f"{_name(signer)}'s request"
            yield f"{request} was sent earlier to {signer.earlier_email}"
    if doubtful := _names(signers, SignerStage.UNKNOWN):
        yield f"it has been reassigned, and we do not know whether it is waiting for {doubtful}"
    # An edit can put someone who has had the request back in the queue.
    if queued := _names(
        [signer for signer in signers if not (signer.sent_at or signer.has_viewed)], SignerStage.QUEUED
    ):
        yield f"{queued} will get no email until it is their turn"
    if state.snapshot.emails_disabled:
        yield "emails are switched off for this document"
    if state.snapshot.expires_at:
        expiry = datetime.fromtimestamp(state.snapshot.expires_at, UTC)
        past = f"it was due to expire{_day(state.snapshot.expires_at, now)}"
        yield f"it expires in {duration(expiry - now)}" if expiry > now else past


def _awaited(due: list[SignerProgress], *, has_turns: bool, now: datetime) -> str:
    is_plain = all(one.stage not in STUCK and one.signer.type is SignerType.SIGNER for one in due)
    if is_plain and len(due) > 1 and len({_situation(signer, now) for signer in due}) == 1:
        shared = _situation(due[0], now).replace(" has ", " have ")
        return ", ".join(filter(None, (listed([_name(signer) for signer in due]), shared)))
    described = due if len(due) <= _MOST_DESCRIBED else due[: _MOST_DESCRIBED - 1]
    parts = []
    for signer in described:
        who = _name(signer)
        if signer.signer.type is SignerType.REVIEWER:
            who = f"the reviewer, {who}"
        elif has_turns and len(due) == 1:
            who = f"the {ordinal(signer.position)} signer, {who}"
        is_seen = signer.stage is SignerStage.BOUNCED and signer.has_viewed
        opened = f"who opened it{_day(signer.viewed_at, now)}" if is_seen else ""
        parts.append(", ".join(filter(None, (who, " but ".join(filter(None, (opened, _situation(signer, now))))))))
    if rest := due[len(described) :]:
        stuck = sum(signer.stage in STUCK for signer in rest)
        parts.append(plural(len(rest), "other") + (f", {stuck} of them with a problem too" if stuck else ""))
    return ", and for ".join(filter(None, (", for ".join(parts[:-1]), parts[-1])))


def _situation(progress: SignerProgress, now: datetime) -> str:
    failed, row = _day(progress.failed_at, now), progress.signer
    match progress.stage:
        case SignerStage.BOUNCED if row.members:
            return "whose members' invitations have all bounced"
        case SignerStage.BOUNCED:
            address = {"Email": row.person.email, "SMS": row.phone, "WhatsApp": row.phone}.get(progress.bounced_channel)
            return (
                f"whose {invitation_by(progress.bounced_channel)}{f' to {address}' if address else ''} bounced{failed}"
            )
        case SignerStage.AUTHENTICATION_FAILED:
            return f"who failed authentication{failed}"
        case SignerStage.CHECK_FAILED:
            return f"who failed the identity check{failed}"
    facts = [f"has had it {_since(progress.sent_at, now)}"] if progress.sent_at else []
    if progress.has_viewed:
        facts.append(f"opened it{_day(progress.viewed_at, now)}")
    elif progress.has_viewed is False and row.type is not SignerType.IN_PERSON:
        facts.append("has not opened it yet")
    if row.type is SignerType.IN_PERSON:
        facts.append("is to sign in person")
    return f"who {listed(facts)}" if facts else ""


def _since(at: int, now: datetime) -> str:
    day = _day(at, now).removeprefix(" on")
    return f"for {duration(now - datetime.fromtimestamp(at, UTC))}" if day == " today" else f"since{day}"
