import pytest


def on(*databases):
    """For a test that the choice of database cannot affect, or that is about one of them or about `pgbouncer`."""
    return pytest.mark.parametrize("database", databases)
