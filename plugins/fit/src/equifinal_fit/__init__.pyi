from .fitting import fit as fit
from .fitting import load_learner as load_learner
from .predictor import Predictor as Predictor
from .result import Fit as Fit
from .skill import Skill as Skill
