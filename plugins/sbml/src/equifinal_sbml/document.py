"""Reading an SBML file as one valid model of Level 3, without submodels or function definitions."""

from pathlib import Path
from typing import Any, NoReturn

import libsbml

from equifinal import InputError

#: Whatever these find, the model's values are the same.
_UNCHECKED = (
    libsbml.LIBSBML_CAT_UNITS_CONSISTENCY,
    libsbml.LIBSBML_CAT_MODELING_PRACTICE,
    libsbml.LIBSBML_CAT_SBO_CONSISTENCY,
    libsbml.LIBSBML_CAT_OVERDETERMINED_MODEL,
)


def read_document(file: Path) -> Any:
    """The caller must keep it while it uses any of its parts, which libsbml frees with it."""
    if not file.is_file():
        raise InputError("there is no such file.", str(file))
    document = libsbml.readSBMLFromFile(str(file))
    for category in _UNCHECKED:
        document.setConsistencyChecks(category, False)
    _check_log(document, file)
    if document.getModel() is None:
        raise InputError("it holds no model.", str(file))
    _check_packages(document, file)
    document.checkConsistency()
    _check_log(document, file)
    if document.isPackageEnabled("comp"):
        _convert(document, file, "flatten comp", performValidation=False)
    _check_supported(document.getModel(), file)
    _convert(document, file, "expandFunctionDefinitions")
    if document.getLevel() < 3 and not document.setLevelAndVersion(3, 1, False):
        _fail(document, file, "convert it to Level 3")
    return document


def place(file: Path, element: Any) -> str:
    return f"{file}, line {element.getLine()}" if element.getLine() else str(file)


def _check_log(document: Any, file: Path) -> None:
    for error in map(document.getError, range(document.getNumErrors())):
        if error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR:
            detail = error.getMessage().strip().rpartition("\n")[2].strip()
            problem = f"this is not valid SBML. {error.getShortMessage()}: {detail}"
            raise InputError(problem, place(file, error))


def _convert(document: Any, file: Path, converter: str, **options: bool) -> None:
    properties = libsbml.ConversionProperties()
    for key, value in {converter: True, **options}.items():
        properties.addOption(key, value)
    if document.convert(properties) != libsbml.LIBSBML_OPERATION_SUCCESS:
        _fail(document, file, f'apply "{converter}"')


def _fail(document: Any, file: Path, action: str) -> NoReturn:
    _check_log(document, file)
    raise InputError(f"libsbml cannot {action}.", str(file))


def _check_packages(document: Any, file: Path) -> None:
    """A package says whether it changes the mathematics. fbc denies it, but has no kinetics."""
    for package in map(document.getPlugin, range(document.getNumPlugins())):
        name = package.getPackageName()
        required = document.getLevel() > 2 and document.getPackageRequired(name)
        if name == "fbc" or (required and name not in ("comp", "l3v2extendedmath")):
            raise InputError(f'the SBML package "{name}" is not supported.', str(file))


def _check_supported(model: Any, file: Path) -> None:
    rules, reactions = model.getListOfRules(), model.getListOfReactions()
    unsupported = {
        "algebraic rules": [x for x in rules if x.isAlgebraic() and x.isSetMath()],
        "fast reactions": [x for x in reactions if x.isSetFast() and x.getFast()],
    }
    for feature, found in unsupported.items():
        if found:
            raise InputError(f"{feature} are not supported.", place(file, found[0]))
