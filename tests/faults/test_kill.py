import random
import time

from tests.support.scale import scaled


def test_kill_9_of_a_worker_or_of_everything_at_any_moment_loses_nothing(drill, serve):
    server, dice = drill.start(serve()), random.Random(9)
    for number in range(scaled(4, 50)):
        time.sleep(dice.random())
        if number % 3 == 1:
            server.kill()
            drill.answered(0)
            server.start()
        else:
            victim = dice.choice(drill.until(lambda: server.workers))
            victim.kill()
            drill.until(lambda victim=victim: not victim.is_running())
        drill.answered(200)
    drill.settle()
    drill.said("was sent SIGKILL")
