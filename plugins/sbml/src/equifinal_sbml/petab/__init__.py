"""PEtab problems (Schmiester et al., 2021), written as ordinary studies."""
