from .cluster import Dask as Dask
