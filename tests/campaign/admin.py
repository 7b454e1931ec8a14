"""The admin, who reacts to each alert after a while, through the pages."""

from app.alerting import channels
from tests.campaign import faults
from tests.campaign.record import NEVER, Message
from tests.support.site import PASSWORD, text_of


class Admin:
    def __init__(self, world):
        self._world, self._heard, self._site, self._visitor, self._has_account = world, set(), None, None, False
        self._has_tried = False
        world.after_look = self._read_messages
        [channel] = world.site.call(channels.list_channels)
        if world.scenario.channel_takes_test:
            world.site.call(channels.change, channel.key, "warning", wants_test=True)

    def _read_messages(self):
        world = self._world
        for one in world.channel.messages[len(world.record.messages) :]:
            message = Message(one["at"].timestamp(), one["title"], one["message"])
            world.record.messages.append(message)
            world.record.story.append((message.at, f"> {message.title} [{message.incident}] {message.body[:48]!r}"))
            if message.is_alert and message.incident not in self._heard:
                self._heard.add(message.incident)
                world.at(world.now + world.scenario.reaction, self._react)

    def _react(self):
        world, style = self._world, self._world.scenario.admin
        if world.faults["signwatch down"] or world.faults["database refuses"] or style == "does nothing":
            return
        if not (open_incidents := [one for one in world.site.items("incidents") if one["state"] == "open"]):
            return
        if style == "acknowledges":
            for incident in open_incidents:
                self._act("acknowledges", f"/alerts/{incident['id']}/acknowledge")
        elif style == "dismisses":
            self.dismiss(lambda rejection: rejection["evidence"] == "plausible")
            for fault in world.faults["list narrowed"]:
                left_out = ("Sent", "Signed", "Completed")[fault.variant % 3]
                name = world.record.hooks[fault.hook].name
                for incident in (one for one in open_incidents if one["webhook"] == name):
                    self._act("dismisses", f"/alerts/{incident['id']}/drop-type", type=left_out)
        elif style == "fixes" or (self._has_tried and style.endswith("rightly")):
            self.fix()
        elif not world.faults["table refuses"]:
            self._has_tried = True
            for number in range(len(world.record.hooks)):
                self._act("fixes wrongly", f"/settings/webhooks/{number + 1}/secrets", secret=f"wrong {world.now}")
            if style.endswith("rightly"):
                world.at(world.now + world.scenario.reaction, self._react)

    def fix(self):
        world = self._world
        for fault in [one for kind, found in world.faults.items() if kind != "holiday" for one in found]:
            faults.end(world, fault)
        for number, hook in enumerate(world.record.hooks):
            if (secret := hook.simulated.secret) not in world.saved_secrets[number]:
                self._act("fixes", f"/settings/webhooks/{number + 1}/secrets", secret=secret)
                world.saved_secrets[number].add(secret)
            if hook.simulated.disabled_at and hook.deleted_at == NEVER:
                hook.simulated.enable()
                hook.disables[-1][1] = world.now

    def resend_what_was_lost(self):
        for hook in self._world.record.hooks:
            stored = {one.event.id for one in hook.successes()}
            for event in {one.id: one for one in (*hook.unsent, *(one.event for one in hook.attempts))}.values():
                if event.id not in stored:
                    hook.simulated.resend(event)

    def dismiss(self, is_junk):
        rejections = [one for one in self._world.site.items("rejections") if is_junk(one) and not one["recovered"]]
        for rejection in {(one["webhook"], one["event_id"]): one for one in rejections}.values():
            self._act("dismisses", f"/rejections/{rejection['id']}/dismiss")

    def blind_spots(self):
        return " ".join(text_of(self._logged_in().get("/alerts").text, ".spots li"))

    def _logged_in(self):
        site = self._world.site
        if self._site is not site:
            self._site, self._visitor = site, site.visitor(None if self._has_account else "admin")
            self._has_account = True
        if self._visitor.get("/banners").status_code != 200:
            self._visitor.log_in("admin@example.com", PASSWORD)
        return self._visitor

    def _act(self, what, path, **fields):
        world = self._world
        reply = self._logged_in().submit(path, page="/account", **fields)
        # The incident may have ended a moment before.
        assert reply.status_code in (303, 400, 404), reply.text
        if (world.now, what) not in world.record.actions:
            world.record.actions.append((world.now, what))
            world.record.story.append((world.now, f"the admin {what}"))
        world.look_in(1)
