"""What this plugin offers, by import path."""

import equifinal

EQUIFINAL_REQUIRES = ("fit", "report")


@equifinal.hookimpl
def equifinal_learners() -> dict[str, str]:
    return {"c45": "equifinal_c45.classifier:C45Classifier"}


@equifinal.hookimpl
def equifinal_examples() -> dict[str, str]:
    return {"sediment": "equifinal_c45.sediment:example"}
