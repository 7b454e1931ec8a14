import pytest

from app.simulator import transport
from tests.support import providers
from tests.support.remembering_provider import RememberingProvider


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
