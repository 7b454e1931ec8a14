import random
import socket
import time
from collections import deque
from contextlib import suppress

# Only ends a test that has failed. It outlasts every lease that a dead process can leave.
PATIENCE = 180

_claims = deque()


def eventually(check, seconds=PATIENCE):
    """Returns the first true result. The limit only ends a test that has failed; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return result


def reaches(goal, count):
    """For long work. It may take any time, so long as the count keeps rising."""
    while (seen := count()) < goal:
        eventually(lambda: count() > seen)


def free_port():
    """It stays free while its server starts or restarts, since the system hands out no port below 32768."""
    while True:
        port, claim = random.SystemRandom().randrange(20_000, 32_768), socket.socket(type=socket.SOCK_DGRAM)
        with suppress(OSError):
            # Holding the same number in UDP keeps other test processes off it.
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            _claims.append(claim)
            if len(_claims) > 50:
                _claims.popleft().close()
            return port
        claim.close()
