from .likelihoods.autocorrelated import AutoRegressive as AutoRegressive
from .likelihoods.continuous import Gaussian as Gaussian
from .likelihoods.continuous import Laplace as Laplace
from .likelihoods.continuous import LogNormal as LogNormal
from .likelihoods.continuous import StudentT as StudentT
from .likelihoods.counts import NegativeBinomial as NegativeBinomial
from .likelihoods.counts import Poisson as Poisson
from .sampling.sampler import Emcee as Emcee
