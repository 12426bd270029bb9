from .model import SBML as SBML
from .simulation import simulate as simulate
