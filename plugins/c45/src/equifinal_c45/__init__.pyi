from .classifier import C45Classifier as C45Classifier
from .columns import UnseenLevelWarning as UnseenLevelWarning
from .conditions import Condition as Condition
from .grader import Grader as Grader
from .grading import GradeErrors as GradeErrors
from .grading import grade_errors as grade_errors
from .rules import Rule as Rule
from .sediment import generate_floods as generate_floods
