from .gr4j import GR4J as GR4J
from .hymod import Hymod as Hymod
