from .generated_catchment import generate_catchment as generate_catchment
from .gr4j import GR4J as GR4J
from .hymod import Hymod as Hymod
from .signatures import BaseflowIndex as BaseflowIndex
from .signatures import FlowDurationSlope as FlowDurationSlope
from .signatures import PeakFlow as PeakFlow
from .signatures import RunoffRatio as RunoffRatio
