from .emulator import Emulator as Emulator
from .gaussian_process import GaussianProcess as GaussianProcess
from .polynomial import Polynomial as Polynomial
from .sampling.sampler import SurrogateSampler as SurrogateSampler
from .smoother import EnsembleSmoother as EnsembleSmoother
