from tests.support.traffic import Traffic
from tests.support.waiting import eventually


def test_kill_9_of_every_process_under_load_loses_no_event_that_got_a_200(server):
    with Traffic(server.url) as traffic:
        for _ in range(2):
            enough = len(traffic.acknowledged) + 300
            eventually(lambda enough=enough: len(traffic.acknowledged) > enough)
            server.kill()
            server.start()
    assert {f"e{number}" for number in traffic.acknowledged} <= {one["id"] for one in server.items("events")}
    documents = {f"d{number // 4}" for number in traffic.acknowledged}
    eventually(lambda: documents <= {one["id"] for one in server.items("documents")})
