"""Whether a template's format hides from the program the differences between runs."""

import numpy as np

from equifinal import Finding, Result, Workbench

from .model import Program

_EXAMINED = 2000
_LARGEST_SHARE_OF_SPREAD = 0.1


def rounding(result: Result, bench: Workbench) -> Finding | None:
    """The parameters that are written with an error of over a tenth of their spread."""
    ensemble, sentences = result.ensemble, []
    examined = ensemble.has_weight | ~ensemble.has_weight.any()  # If none has weight, all.
    for number, model in enumerate(bench.study.models):
        draws = np.flatnonzero(examined & (ensemble.structures == number))[:_EXAMINED]
        for each in model.placeholders if isinstance(model, Program) and len(draws) > 1 else ():
            if each.name in ensemble.parameters and not each.format.endswith("d"):
                values = ensemble.parameters[each.name][draws]
                written = np.array([float(format(x, each.format)) for x in values.tolist()])
                error = np.sqrt(np.mean((written - values) ** 2))
                if error > _LARGEST_SHARE_OF_SPREAD * values.std() > 0:
                    sentences.append(
                        f'The format "{each.format}" ({each.place}) is too coarse for '
                        f"{each.name}: the program saw {len(set(written))} different values of "
                        "it. Give it more digits, as with .6e, and run the study again."
                    )
    return Finding(text="\n".join(sentences)) if sentences else None
