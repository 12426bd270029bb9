from .model import ODE as ODE
