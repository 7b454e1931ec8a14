import pytest
import time_machine

from app.simulator import transport
from tests.support import providers
from tests.support.remembering_provider import RememberingProvider
from tests.support.site import now


@pytest.fixture
def clock():
    with time_machine.travel(now(), tick=False) as traveller:
        yield traveller


@pytest.fixture
def provider(clock):
    provider = RememberingProvider()
    with transport.serve(provider.app) as provider.url:
        yield provider


@pytest.fixture
def stand_in_for(provider, monkeypatch):
    def stand_in_for(real):
        real(provider)
        if real is providers.google:
            monkeypatch.setattr("app.users.rules.provider._GOOGLE", "127.0.0.1")
        return provider

    return stand_in_for
