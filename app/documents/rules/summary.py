"""The answer to "where is my document?", as one sentence that can be read aloud."""

from datetime import UTC, datetime

from app.boldsign import statuses
from app.core.rules.wording import duration, listed, ordinal, spoken_day
from app.documents.rules.sentences import detail_of
from app.documents.rules.signer_progress import DUE, STUCK, SignerProgress, SignerStage
from app.documents.rules.state import DocumentState
from app.documents.rules.timeline import TimelineEntry


def summarise(
    state: DocumentState, timeline: list[TimelineEntry], signers: list[SignerProgress], *, now: datetime
) -> str:
    """Days are named in the time zone of `now`."""
    sentence = _closed(state, timeline, signers, now) or _open(state, signers, now)
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."


def _day(at: int | None, now: datetime) -> str:
    return f" {spoken_day(datetime.fromtimestamp(at, UTC), now)}" if at else ""


def _name(progress: SignerProgress) -> str:
    return progress.signer.person.label or "an unnamed signer"


def _closed(state: DocumentState, timeline: list[TimelineEntry], signers: list[SignerProgress], now: datetime) -> str:
    ending = next((entry for entry in reversed(timeline) if entry.type == state.status), None)
    when = _day(ending.at if ending else None, now)
    reason = detail_of(ending) if ending else ""
    match state.status:
        case statuses.COMPLETED:
            last_signature = max((signer.finished_at or 0 for signer in signers), default=0)
            names = listed([_name(signer) for signer in signers if signer.stage is SignerStage.SIGNED])
            return f"Completed{when or _day(last_signature, now)}" + (f", signed by {names}" if names else "")
        case statuses.DECLINED:
            declined = [signer for signer in signers if signer.stage is SignerStage.DECLINED]
            reason = reason or next((s.signer.decline_message for s in declined), state.snapshot.decline_message)
            text = f"Declined by {listed([_name(signer) for signer in declined]) or 'a signer'}{when}"
        case statuses.REVOKED:
            reason = reason or state.snapshot.revoke_message
            text = "Revoked" + (f" by {ending.actor.label}" if ending and ending.actor else "") + when
        case statuses.EXPIRED:
            names = listed([_name(signer) for signer in signers if signer.stage is SignerStage.DID_NOT_SIGN])
            when = when or _day(state.snapshot.expires_at, now)
            return f"Expired{when}" + (f", before {names} had signed" if names else "")
        case statuses.SEND_FAILED:
            text = f"The send failed{when}, so nobody got an email"
        case statuses.DRAFT:
            return "Still a draft, so nobody has had an email"
        case statuses.SCHEDULED:
            return "Scheduled to be sent later, so nobody has had an email yet"
        case _:
            return ""
    return f"{text}: {reason}" if reason else text


def _open(state: DocumentState, signers: list[SignerProgress], now: datetime) -> str:
    if state.status == statuses.UNKNOWN:
        return "BoldSign has not told us this document's status"
    due = sorted((signer for signer in signers if signer.stage in DUE), key=lambda s: s.stage not in STUCK)
    clauses = []
    if state.status not in (statuses.IN_PROGRESS, statuses.NEEDS_ATTENTION):
        clauses.append(f"BoldSign gives its status as “{state.status}”")
    if len(due) == 1:
        who = _name(due[0])
        if state.snapshot.ordered and len(signers) > 1:
            who = f"the {ordinal(due[0].position)} signer, {who}"
        clauses.append(f"waiting for {who}, {_situation(due[0], now)}")
    elif due:
        stuck = f", {_situation(due[0], now)}," if due[0].stage in STUCK or due[0].earlier_email else ""
        others = listed([_name(signer) for signer in due[1:]], most=2)
        clauses.append(f"waiting for {_name(due[0])}{stuck} and for {others}")
    elif not clauses:
        clauses.append("everyone has signed and BoldSign is finishing it" if signers else "in progress")
    if queued := [_name(signer) for signer in signers if signer.stage is SignerStage.QUEUED]:
        clauses.append(f"{listed(queued)} will get no email until it is their turn")
    if state.snapshot.emails_disabled:
        clauses.append("emails are switched off for this document")
    if state.snapshot.expires_at:
        expiry = datetime.fromtimestamp(state.snapshot.expires_at, UTC)
        past = f"it was due to expire{_day(state.snapshot.expires_at, now)}"
        clauses.append(f"it expires in {duration(expiry - now)}" if expiry > now else past)
    sentence = "; ".join(clauses)
    return sentence[0].upper() + sentence[1:]


def _situation(progress: SignerProgress, now: datetime) -> str:
    email = progress.signer.person.email
    match progress.stage:
        case SignerStage.BOUNCED:
            return f"whose email to {email} bounced" if email else "whose invitation bounced"
        case SignerStage.AUTHENTICATION_FAILED:
            return "who failed authentication"
        case SignerStage.CHECK_FAILED:
            return "who failed the identity check"
        case SignerStage.OPENED:
            return f"who opened it{_day(progress.viewed_at, now)}"
    if progress.earlier_email:
        return f"whose first email went to an earlier address, {progress.earlier_email}"
    return "who has not opened it yet"
