import pytest


def on(database):
    """For a test that the choice of database cannot affect, or that is about one of them."""
    return pytest.mark.parametrize("database", [database])
