"""What this plugin offers, by import path."""

import equifinal


@equifinal.hookimpl
def equifinal_executors() -> dict[str, str]:
    return {"dask": "equifinal_dask.cluster:Dask"}
