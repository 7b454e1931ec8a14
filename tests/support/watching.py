"""A site with a channel, on a clock that the test moves."""

from app.simulator.clock import MINUTE
from tests.support.bodies import event


class Watched:
    def __init__(self, site, boldsign, listener):
        self.site, self.boldsign, self.listener = site, boldsign, listener
        self.account = boldsign.account

    def look(self, *jobs):
        self.site.tick("timelines", "deferred writes", "recovery", *jobs, "incidents", "notifications")

    def wait(self, seconds, *, step=None, jobs=()):
        for _ in range(seconds // (step or seconds)):
            self.boldsign.advance(step or seconds)
            self.look(*jobs)

    def fail(self, *, minutes=6, **fields):
        """One delivery verifies, the next is signed with the secret `rolled`, and time passes."""
        self.site.deliver(event(**fields))
        self.boldsign.advance(1)
        body = event("Viewed", **fields)
        assert self.site.post(body, "rolled") == 401
        self.wait(minutes * MINUTE + 1)
        return body

    def succeed(self, **fields):
        self.boldsign.advance(1)
        self.site.deliver(event(**fields))
        self.wait(1)

    def incidents(self):
        """Oldest first."""
        return [(one["kind"], one["state"]) for one in reversed(self.site.items("incidents"))]
