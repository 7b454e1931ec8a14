"""Events on demand, for a demo that must look busy at three on a Sunday morning."""

from app.simulator.account import Account
from app.simulator.clock import Story
from app.simulator.model import Event
from app.simulator.script import Fate

_AT_ONCE = 8


class Traffic:
    """Keeps a few documents under way, and skips the waits in their lives."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._stories: list[Story] = []

    def next_event(self) -> Event:
        account = self._account
        with account.lock:
            before = len(account.events)
            while len(account.events) == before:
                self._top_up()
                story = account.stage.dice.pick(self._stories)
                if next(story, None) is None:
                    self._stories.remove(story)
            return account.events[before]

    def _top_up(self) -> None:
        while len(self._stories) < _AT_ONCE:
            script = self._account.invent_script()
            # Scripts that end in expiry are left out, because that wait cannot be skipped.
            if script.fate is not Fate.EXPIRED:
                self._stories.append(self._account.story_of(script))

    def finish(self) -> None:
        """Brings the documents that are under way to their ends, a second a step."""
        while self._stories:
            with self._account.lock:
                if next(self._stories[-1], None) is None:
                    self._stories.pop()
            self._account.advance(1)
