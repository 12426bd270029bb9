"""The emcee sampler: search, proposals, walkers, and the checks that end a run."""

import contextlib
import sys
import types

import scipy

# emcee imports all of scipy.stats for its KDEMove. With this stand-in, only using that move does.
_LATER = types.SimpleNamespace(gaussian_kde=lambda *x, **how: scipy.stats.gaussian_kde(*x, **how))
if sys.modules.setdefault("scipy.stats", _LATER) is _LATER:  # type: ignore[arg-type, comparison-overlap]
    with contextlib.ExitStack() as stack, contextlib.suppress(ImportError):
        stack.callback(sys.modules.pop, "scipy.stats")
        import emcee  # noqa: F401
