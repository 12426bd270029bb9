import pytest


@pytest.fixture(scope="session")
def cluster():
    """Two Dask workers on loopback, with no dashboard."""
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "silence_logs": 50}
    with distributed.LocalCluster(
        dashboard_address=None,
        scheduler_kwargs={
            "dashboard_address": "127.0.0.1:0",
            "dashboard": False,
            "allowed_failures": 0,
        },
        **settings,
    ) as cluster:
        yield cluster
