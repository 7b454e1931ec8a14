"""The simulator, wired to a site under test."""

from itertools import count

from app.reconciliation import schedule
from app.simulator.clock import DAY
from tests.support.bodies import SECRET
from tests.support.site import WEBHOOK


class SimulatedBoldSign:
    """An account whose documents API listens on loopback. The test's clock follows the account's."""

    def __init__(self, account, api, url, clock):
        self.account, self.api, self.clock = account, api, clock
        self._attempts = count()
        self.settings = {
            "BOLDSIGN_API_KEY": api.key,
            "BOLDSIGN_API_URL": url,
            "BOLDSIGN_ENVIRONMENT": account.stage.environment,
            "BOLDSIGN_SCOPE": "account",
            "SIGNWATCH_API_BUDGET": "100000",
        }
        self.advance(0)

    def connect(self, site, path=WEBHOOK, secret=SECRET, **options):
        """Adds a webhook that delivers to the site."""

        def deliver(url, headers, body):
            # Attempts within one of the simulator's seconds keep their order.
            self.clock.move_to(self.account.now + next(self._attempts) / 1e6)
            return site.post(body, None, path=url, headers=headers)

        return self.account.add_webhook(path, deliver, secret=secret, **options)

    def advance(self, seconds=DAY):
        self.account.advance(seconds)
        self.clock.move_to(self.account.now)

    def calls(self, since=0):
        return [call.endpoint for call in self.api.calls[since:]]


def reconcile(site, **options):
    return site.call(schedule.run_now, lambda *progress: None, **options)
