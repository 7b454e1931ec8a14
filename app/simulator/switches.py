"""What BoldSign's published material leaves open, as choices that a test can make either way."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Switches:
    """The defaults are the likelier readings. None of them was observed on a live account."""

    # Delivery
    retry_delays_add_up: bool = True  # Otherwise each counts from the first try.
    retries_keep_timestamp: bool = True
    verification_is_signed: bool = True
    same_event_id_across_webhooks: bool = True

    # Events
    payload_key: Literal["data", "both", "document"] = "data"
    repeat_views_fire: bool = False
    group_actor: Literal["group", "member"] = "member"
    group_rows_mirror_members: bool = True  # Otherwise only the members say who viewed or bounced.
    all_members_complete: bool = False  # When one of them signs.
    reassignment_adds_row: bool = False
    added_row_comes_last: bool = False  # Otherwise it follows the row that it replaces.
    reassigned_event_shows_successor: bool = True
    new_signer_inherits_viewed: bool = False
    ids_without_context: bool = True  # Whether signers have ids in the bodies of older documents.
    automatic_reminders_fire: bool = True
    expired_can_be_revived: bool = False

    # Lists
    newest_activity_first: bool = True  # Otherwise the newest created comes first.
    cursor_key: Literal["cursor", "nextCursor"] = "cursor"
    page_restarts_with_cursor: bool = True  # Otherwise the cursor alone decides where a page starts.
    cursor_includes_ties: bool = False
    rows_say_waiting_for_others: bool = False
    on_behalf_in_lists: bool = True
    trashed_are_listed: bool = True  # Otherwise the API treats their ids as unknown, too.

    # Properties
    api_signer_ids: Literal["agree", "differ", "absent"] = "agree"
    history_newest_first: bool = False
    sent_per_recipient: bool = False
    history_names_edited_signer: bool = True
    history_names_host: bool = False  # In place of an in-person signer.
    history_skew: int = 0  # Seconds added to every time in a history.

    # Errors
    other_users_document_status: Literal[401, 403] = 403
    unknown_document_status: Literal[400, 403, 404] = 404
    error_body: Literal["json", "text", "empty"] = "json"


LIKELY = Switches()

CONTRARY = Switches(
    retry_delays_add_up=False,
    retries_keep_timestamp=False,
    verification_is_signed=False,
    same_event_id_across_webhooks=False,
    payload_key="document",
    repeat_views_fire=True,
    group_actor="group",
    group_rows_mirror_members=False,
    all_members_complete=True,
    reassignment_adds_row=True,
    added_row_comes_last=True,
    reassigned_event_shows_successor=False,
    new_signer_inherits_viewed=True,
    ids_without_context=False,
    automatic_reminders_fire=False,
    expired_can_be_revived=True,
    newest_activity_first=False,
    cursor_key="nextCursor",
    page_restarts_with_cursor=False,
    cursor_includes_ties=True,
    rows_say_waiting_for_others=True,
    on_behalf_in_lists=False,
    trashed_are_listed=False,
    api_signer_ids="differ",
    history_newest_first=True,
    sent_per_recipient=True,
    history_names_edited_signer=False,
    history_names_host=True,
    history_skew=7,
    other_users_document_status=401,
    unknown_document_status=403,
    error_body="text",
)
