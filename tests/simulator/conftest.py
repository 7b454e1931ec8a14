import httpx
import pytest

from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from app.simulator.clock import DAY
from app.simulator.switches import LIKELY


@pytest.fixture
def account():
    return Account()


@pytest.fixture(scope="session")
def lived_in():
    """An account part-way through its documents' lives. Shared, so only for reading."""
    account = Account(seed=1, switches=LIKELY)
    account.start_documents(400, over=20 * DAY)
    account.advance(21 * DAY)
    return account


@pytest.fixture
def api_for():
    """Gives an account's API, and a function that calls it with the owner's key unless told otherwise."""

    def build(account, **options):
        api = DocumentsApi(account, **options)
        client = httpx.Client(transport=httpx.WSGITransport(api), base_url="http://127.0.0.1/v1/document/")

        def get(endpoint, key=api.key, **query):
            return client.get(endpoint, params=query, headers={"X-API-KEY": key})

        return api, get

    return build
