"""The arithmetic of weighted draws, which the host shares with samplers and analyses."""
