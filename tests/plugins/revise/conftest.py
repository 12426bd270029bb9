import pytest


@pytest.fixture(autouse=True)
def quick(no_reports):
    """These tests write hundreds of results."""
