from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .predicting import predict as predict
from .revising import revise as revise
from .trust import untrusted_code as untrusted_code
