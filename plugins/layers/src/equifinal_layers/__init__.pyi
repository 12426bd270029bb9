from .regressor import LayeredRegressor as LayeredRegressor
from .results.layers import Layer as Layer
