import itertools

import pytest


def _set(element, **attributes):
    """`math` is written as libsbml's infix formulas."""
    import libsbml

    for key, value in attributes.items():
        value = libsbml.parseL3Formula(value) if key == "math" else value
        assert getattr(element, f"set{key[0].upper()}{key[1:]}")(value) == 0, key
    return element


class Builder:
    """Writes a model part by part. Nothing is constant unless it is said to be."""

    def __init__(self, file, level=(3, 2)):
        libsbml = pytest.importorskip("libsbml")
        self.document, self.file = libsbml.SBMLDocument(*level), file
        self.model, self.is_level_3 = self.document.createModel(), level[0] == 3

    def add(self, kind, within=None, **attributes):
        return _set(getattr(within or self.model, f"create{kind}")(), **attributes)

    def parameters(self, **values):
        for id, value in values.items():
            self.add("Parameter", id=id, constant=False, **{"value": value} if value else {})

    def compartment(self, id="V", **attributes):
        return self.add("Compartment", id=id, **{"constant": False, **attributes})

    def species(self, id, compartment="V", **attributes):
        flags = dict.fromkeys(["hasOnlySubstanceUnits", "boundaryCondition", "constant"], False)
        return self.add("Species", id=id, compartment=compartment, **flags | attributes)

    def rules(self, **formulas):
        for id, math in formulas.items():
            self.add("AssignmentRule", variable=id, math=math)

    def rates(self, **formulas):
        for id, math in formulas.items():
            self.add("RateRule", variable=id, math=math)

    def initially(self, **formulas):
        for id, math in formulas.items():
            self.add("InitialAssignment", symbol=id, math=math)

    def reaction(self, id, math, changes, **local):
        reaction = self.add("Reaction", id=id, reversible=False)
        if self.document.getVersion() == 1:
            reaction.setFast(False)
        for species, count in changes.items():
            kind = "Product" if count > 0 else "Reactant"
            self.add(kind, reaction, species=species, stoichiometry=abs(count)).setConstant(False)
        if math:
            law = self.add("KineticLaw", reaction, math=math)
            for name, value in local.items():
                self.add("Local" * self.is_level_3 + "Parameter", law, id=name, value=value)
        return reaction

    def event(self, when, sets, early=True, priority=None, **trigger):
        event = self.add("Event", useValuesFromTriggerTime=early)
        self.add(
            "Trigger", event, math=when, **{"initialValue": True, "persistent": True} | trigger
        )
        if priority:
            self.add("Priority", event, math=priority)
        for id, math in sets.items():
            self.add("EventAssignment", event, variable=id, math=math)
        return event

    def saved(self):
        self.file.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{self.document.toSBML()}')
        return self.file

    def run(self, times, outputs, **options):
        """A row for each output."""
        from equifinal_sbml import simulate

        return simulate(self.saved(), times, outputs, **options).to_numpy().T


@pytest.fixture
def new_model(tmp_path):
    numbers = itertools.count()
    return lambda *level: Builder(tmp_path / f"model{next(numbers)}.xml", *level)


@pytest.fixture
def m(new_model):
    return new_model()


@pytest.fixture
def decay(m):
    """[S] = 3 exp(-0.5 t), in a compartment of size 2."""
    m.compartment(size=2)
    m.species("S", initialConcentration=3)
    m.parameters(k=0.5)
    m.reaction("R", "V * k * S", {"S": -1})
    return m
