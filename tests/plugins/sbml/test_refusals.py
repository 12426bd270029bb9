"""What is not translated exactly is refused, by name and at once."""

import sys

import pytest

from equifinal import InputError, testing
from equifinal_sbml import simulate

COMP = 'xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"'


def refused(file, message, outputs=("S",), times=(0, 1), **options):
    with pytest.raises(InputError, match=message):
        simulate(file, times, outputs, **options)


def edited(m, old, new):
    text = m.saved().read_text()
    assert old in text
    m.file.write_text(text.replace(old, new, 1))
    return m.file


def two_events(m, *priorities):
    for priority in priorities:
        m.event("time > 1", {"k": "1"}, priority=priority)


def doubling_functions(m):
    m.add("FunctionDefinition", id="f0", math="lambda(x, x)")
    for n in range(40):
        m.add("FunctionDefinition", id=f"f{n + 1}", math=f"lambda(x, f{n}(f{n}(x)))")
    m.rates(k="f40(k)")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.add("AlgebraicRule", math="k - 1"), r"xml, line \d+: algebraic rules"),
        (lambda m: m.add("Constraint", math="S > 0"), "constraints are not"),
        (lambda m: m.rates(k="delay(S, 1)"), 'rate rule for "k": the delay function'),
        (lambda m: m.add("Delay", m.event("S < 1", {"k": "1"}), math="1"), "events with a delay"),
        (lambda m: two_events(m, "1", "1.0"), "random order"),
        (lambda m: two_events(m, "1", "k"), "random order"),
        (lambda m: m.reaction("Q", None, {"S": 1}), '"Q": it has no kinetic law'),
        (lambda m: m.model.getReaction(0).getReactant(0).unsetStoichiometry(), "stoichiometry of"),
        (lambda m: m.model.getParameter(0).unsetValue(), 'gives "k" no value'),
        (lambda m: m.model.getSpecies(0).unsetInitialConcentration(), "no value"),
        (lambda m: m.rates(S="1"), "not valid SBML .rule 20610"),
        (lambda m: m.rules(k="missing"), "not valid SBML .*missing"),
        (lambda m: m.rules(k="R"), "circle"),
        (lambda m: m.rates(k="rateOf(k)"), "circle"),
        (lambda m: m.rates(k="arcsinh(" * 12 + "k" + ")" * 12), "200,000 characters"),
        (doubling_functions, "20,000 times"),
        (lambda m: m.rates(k="10 * k^2"), "cannot be solved"),
    ],
)
def test_a_model_is_refused(decay, change, message):
    change(decay)
    refused(decay.saved(), message)


def test_a_fast_reaction_is_refused(new_model):
    m = new_model((3, 1))
    m.compartment(size=1)
    m.species("S", initialAmount=1)
    m.reaction("R", "S", {"S": -1}).setFast(True)
    refused(m.saved(), "fast reactions")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</sbml>", "", "cannot be read as XML"),
        ('id="k"', 'id="k = __import__(1)"', "not valid SBML"),
        ("<sbml ", '<!DOCTYPE sbml [<!ENTITY a "b">]><sbml ', "entities"),
        ("<ci> k </ci>", "<apply><abs/>" * 2000 + "<cn>1</cn>" + "</apply>" * 2000, "1,000 deep"),
        ("<ci> k </ci>", "<apply><abs/>" * 900 + "<cn>1</cn>" + "</apply>" * 900, "nested"),
        ("<ci> k </ci>", "<ci> k </ci>" * 20_000, "10,000 elements"),
        ("<sbml ", f"<sbml {COMP.replace('comp', 'qual')} ", '"qual" is not supported'),
        ("<sbml ", f"<sbml {COMP.replace('comp', 'unheard')} ", "unheard"),
    ],
    ids=lambda text: text[:16],
)
def test_a_file_is_refused(decay, old, new, message):
    refused(edited(decay, old, new), message)


def test_a_fault_in_units_is_passed_over_and_hides_no_other(decay):
    decay.model.setAreaUnits("undefined")
    assert decay.run([0], ["S"]) == 6
    decay.rates(S="1")
    refused(decay.saved(), "rule 20610")


def holding(*models):
    parts = (f'<comp:submodel comp:id="{x}" comp:modelRef="{y}"/>' for x, y in models)
    return f"<comp:listOfSubmodels>{''.join(parts)}</comp:listOfSubmodels>"


def composed(file, body):
    core = 'xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"'
    file.write_text(f'<?xml version="1.0" encoding="UTF-8"?><sbml {core} {COMP}>{body}</sbml>')
    return file


def test_an_external_submodel_is_a_local_file_that_the_model_declares(decay, tmp_path):
    from equifinal import StudyNames
    from equifinal_sbml import SBML

    def outer(source):
        external = f'<comp:externalModelDefinition comp:id="m" comp:source="{source}"/>'
        listed = "comp:listOfExternalModelDefinitions"
        body = f"<model>{holding(('A', 'm'))}</model><{listed}>{external}</{listed}>"
        return composed(tmp_path / "outer.xml", body)

    decay.model.setId("inner")
    file = outer(decay.saved().name)
    assert simulate(file, [0], ["A__S"]).iloc[0, 0] == 6
    assert decay.file in SBML(file=file).resolve(StudyNames(observed=("A__S",))).files
    refused(outer("urn:elsewhere"), "is no local file")
    refused(outer("outer.xml"), "hold themselves")


def test_submodels_that_double_at_each_level_are_refused(tmp_path):
    pytest.importorskip("libsbml")
    parts = "".join(
        f'<comp:modelDefinition id="m{n}">{holding(("a", f"m{n + 1}"), ("b", f"m{n + 1}"))}'
        "</comp:modelDefinition>"
        for n in range(18)
    )
    body = f"<comp:listOfModelDefinitions>{parts}</comp:listOfModelDefinitions>"
    refused(composed(tmp_path / "doubling.xml", body), "1,000 submodels")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outputs": ["s"]}, '"s" has no value in the model. Did you mean'),
        ({"outputs": []}, "at least one output"),
        ({"times": []}, "finite numbers"),
        ({"times": [0, float("nan")]}, "finite numbers"),
        ({"times": [-1]}, "before"),
        ({"initial": {"R": 1}}, 'no species, compartment or parameter "R"'),
        ({"initial": {"S": 1, "[S]": 1}}, "not both"),
        ({"initial": {"S": "1\nR = 2"}}, 'initial value of "S"'),
        ({"initial": {"k": "V", "V": "k"}}, "circle"),
        ({"initial": {"[S]": "`[S]`"}}, "circle"),
        ({"equations": "R = 0"}, 'cannot assign "R"'),
        ({"states": {"S": 1}}, 'under "initial"'),
    ],
)
def test_an_argument_is_refused(decay, arguments, message):
    refused(decay.saved(), message, **arguments)


def test_without_libsbml_the_user_is_told_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "libsbml", None)
    refused("any.xml", "pip install python-libsbml")
    outcome = testing.checks("sbml", kind="model")[0].run()
    assert outcome.status == "not applicable"
    assert "pip install" in outcome.message
