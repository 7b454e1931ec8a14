"""The stories that are not about a document: templates and sender identities."""

from app.simulator import payloads, words
from app.simulator.clock import DAY, HOUR, Story
from app.simulator.model import Json, User
from app.simulator.script import OWN_DOMAIN, invent_agreement, invent_person
from app.simulator.stage import Stage

# Each plot is the event types of one template or one sender identity, in order.
PLOTS = (
    ("TemplateDraftCreated", "TemplateCreated", "TemplateEdited"),
    ("SenderIdentityCreated", "SenderIdentityVerified", "SenderIdentityUpdated"),
    ("TemplateCreated", "TemplateSendFailed"),
    ("SenderIdentityCreated", "SenderIdentityDenied", "SenderIdentityDeleted"),
    ("TemplateCreateFailed",),
    ("SenderIdentityCreated", "SenderIdentityVerified", "SenderIdentityRevoked"),
)

_IDENTITY_STATUS = {
    "SenderIdentityCreated": "Pending",
    "SenderIdentityVerified": "Verified",
    "SenderIdentityDenied": "Denied",
    "SenderIdentityRevoked": "Revoked",
}


def housekeeping_story(stage: Stage, user: User, plot: tuple[str, ...]) -> Story:
    is_template = plot[0].startswith("Template")
    data = _new_template(stage, user) if is_template else _new_identity(stage, user)
    change = _change_template if is_template else _change_identity
    for event_type in plot:
        event = stage.new_event(event_type, user)
        event.actor = user.person
        stage.publish(event, change(stage, user, data, event_type).copy)
        yield stage.pause(6 * HOUR if event_type.endswith("Created") else DAY)


def _new_template(stage: Stage, user: User) -> Json:
    label, agreement = invent_agreement(stage.dice)
    role = {"signerName": "", "signerEmail": "", "signerRole": "Customer", "status": "NotCompleted"}
    return {
        "object": "template",
        "templateId": stage.dice.id(),
        "templateName": f"{agreement} (standard)",
        "templateDescription": f"Approved wording for the {label} team.",
        "messageTitle": agreement,
        "status": "Draft",
        "senderDetail": payloads.user_detail(user),
        "signerDetails": [role | {"order": 1, "roleIndex": 1, "signerType": "Signer", "signType": "Single"}],
        "ccDetails": [],
        "createdDate": stage.clock.now,
        "activityDate": None,
        "activityBy": None,
        "enableSigningOrder": False,
        "errorMessage": None,
        "isTemplate": True,
        "labels": [label],
        "templateLabels": ["standard"],
        "onBehalfOf": None,
        "brandId": payloads.BRAND_ID,
        "allowNewFiles": True,
        "allowModifyFiles": False,
    }


def _change_template(stage: Stage, user: User, data: Json, event_type: str) -> Json:
    if event_type.endswith("Failed"):
        blanks = ("templateName", "templateDescription", "messageTitle", "signerDetails", "createdDate")
        failure = {"status": "Draft", "errorMessage": stage.dice.pick(words.SEND_ERRORS)}
        return {"context": None, "data": data | dict.fromkeys(blanks) | failure}
    previous = None
    if event_type == "TemplateCreated":
        data["status"] = "Completed"
    elif event_type == "TemplateEdited":
        previous = {"templateName": data["templateName"]}
        name = f"{data['messageTitle']} (revised)"
        data.update(templateName=name, activityDate=stage.clock.now, activityBy=user.email)
    creator = ("Creator", payloads.derived_id("actor", user.id))
    return {"context": payloads.context(event_type, creator, previous), "data": data}


def _new_identity(stage: Stage, user: User) -> Json:
    person = invent_person(stage.dice, OWN_DOMAIN)
    return {
        "object": "senderIdentity",
        "id": stage.dice.id(),
        "name": person.name,
        "email": person.email,
        "createdDate": stage.clock.now,
        "approvedDateTime": None,
        "redirectUrl": None,
        "brandId": payloads.BRAND_ID,
        "metaData": {},
        "createdBy": payloads.user_detail(user),
        "locale": "EN",
    }


def _change_identity(stage: Stage, user: User, data: Json, event_type: str) -> Json:
    data.update(status=_IDENTITY_STATUS.get(event_type) or data["status"], modifiedDate=stage.clock.now)
    if event_type == "SenderIdentityVerified":
        data["approvedDateTime"] = stage.clock.now
    elif event_type == "SenderIdentityUpdated":
        data["metaData"] = {"updatedBy": user.person.name}
    return {"data": data}
