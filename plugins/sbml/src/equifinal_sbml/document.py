"""Reading an SBML file as one valid model of Level 3, with its submodels written out."""

from pathlib import Path
from typing import Any, NoReturn

import libsbml

from equifinal import InputError

_CHECKS = ("IDENTIFIER_CONSISTENCY", "GENERAL_CONSISTENCY", "MATHML_CONSISTENCY")
_OTHER_CHECKS = (
    "UNITS_CONSISTENCY",
    "SBO_CONSISTENCY",
    "MODELING_PRACTICE",
    "OVERDETERMINED_MODEL",
)
#: The rules of SBML, by their numbers, that a model can break with no effect on its values.
_HARMLESS = {
    *(10220, 10221, 10302, 10311, 10313, *range(20216, 20222), 20233),  # Units.
    *(*range(20400, 20500), 20502, 20507, 20508, 20509, 20608, 20701),
    *(10307, 10308, 10309, *range(10400, 10500), *range(10700, 10900)),  # Notes and annotations.
    21121,  # A species in a kinetic law that is not listed as a modifier.
    20906,  # A circle: libsbml takes x = rateOf(x) for one, and the translation finds true ones.
}
_PICTURES = ("layout", "render", "groups")


def read_document(file: Path) -> Any:
    """The caller must keep it while it uses any of its parts, which libsbml frees with it."""
    document = libsbml.readSBMLFromFile(str(file))
    _check_packages(document, file)
    _check_log(document, file)
    if document.getModel() is None:
        raise InputError("it holds no model.", str(file))
    _validate(document, file)
    if document.isPackageEnabled("comp"):
        properties = libsbml.ConversionProperties()
        properties.addOption("flatten comp", True)
        properties.addOption("performValidation", False)
        if document.convert(properties) != libsbml.LIBSBML_OPERATION_SUCCESS:
            _fail(document, file, "write out its submodels")
        _check_packages(document, file)
        _validate(document, file)
    _check_supported(document.getModel(), file)
    if document.getLevel() < 3 and not document.setLevelAndVersion(3, 1, False):
        _fail(document, file, "convert it to Level 3")
    return document


def place(file: Path, element: Any) -> str:
    return f"{file}, line {element.getLine()}" if element.getLine() else str(file)


def _validate(document: Any, file: Path) -> None:
    """One kind of check at a time, since libsbml stops at the first that finds even a trifle."""
    for chosen in _CHECKS:
        for check in (*_CHECKS, *_OTHER_CHECKS):
            document.setConsistencyChecks(getattr(libsbml, f"LIBSBML_CAT_{check}"), check == chosen)
        document.getErrorLog().clearLog()
        checked = _without_assignments(document) if chosen == "GENERAL_CONSISTENCY" else document
        checked.checkConsistency()
        _check_log(checked, file)
    document.getErrorLog().clearLog()


def _without_assignments(document: Any) -> Any:
    """libsbml's search for circles takes minutes on a thousand rules. The translation has one."""
    copy, zero = document.clone(), libsbml.parseL3Formula("0")
    model = copy.getModel()
    for element in (*model.getListOfRules(), *model.getListOfInitialAssignments()):
        if element.isSetMath():
            element.setMath(zero)
    return copy


def _check_log(document: Any, file: Path) -> None:
    for error in map(document.getError, range(document.getNumErrors())):
        harmless = error.getErrorId() in _HARMLESS or error.getPackage() in _PICTURES
        if error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR and not harmless:
            detail = error.getMessage().strip().rpartition("\n")[2].strip()[:300]
            rule = f"rule {error.getErrorId()}, {error.getShortMessage().rstrip('.')}"
            raise InputError(f"this is not valid SBML ({rule}). {detail}", place(file, error))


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
        "constraints": [x for x in model.getListOfConstraints() if x.isSetMath()],
    }
    for feature, found in unsupported.items():
        if found:
            raise InputError(f"{feature} are not supported.", place(file, found[0]))
