"""What a plugin can add besides components: hooks, sections of a study, analyses, and needs."""

import attrs
import pytest

import equifinal

DECLARES = '''
    import equifinal

    @equifinal.hookspec
    def equifinal_price(runs):
        """What so many runs cost."""

    class Hooks:
        @equifinal.hookspec(lists="currency")
        def equifinal_currencies(self):
            """Rates of exchange."""

    @equifinal.hookimpl
    def equifinal_currencies():
        return {"pi": "math:pi"}
'''
IMPLEMENTS = """
    import equifinal
    EQUIFINAL_REQUIRES = ("zeta",)

    @equifinal.hookimpl
    def equifinal_price(runs):
        return 2 * runs

    @equifinal.hookimpl
    def equifinal_currencies():
        return {"e": "math:e"}
"""
OWNS_A_SECTION = '''
    import attrs
    import equifinal

    @attrs.frozen
    class Budget(equifinal.StudySection):
        """Money for runs."""

        repeated = REPEATED
        euros: float = equifinal.option(help="How much.", above=0)
        score: str = equifinal.option("", "What it pays for.")

        def resolve(self, study):
            if self.euros < study.sampler.component.budget:
                raise equifinal.InputError("that pays for too few runs.")
            return attrs.evolve(self, score=study.judge.scores[0].name)

    def spent(result, workbench):
        if budget := workbench.study.sections.get("budget"):
            return equifinal.Finding({"seen": repr(budget)})

    @equifinal.hookimpl
    def equifinal_study_sections():
        return {"budget": "MODULE:Budget"}

    @equifinal.hookimpl
    def equifinal_analyses():
        return {"spent": "MODULE:spent"}
'''


def test_a_plugin_declares_hooks_that_one_found_earlier_implements(install, command):
    install("alpha", IMPLEMENTS)
    install("zeta", DECLARES)
    assert equifinal.hooks().equifinal_price(runs=4) == [8]
    assert {name: round(x, 2) for name, x in equifinal.listed("currency").items()} == {
        "e": 2.72,
        "pi": 3.14,
    }
    assert "currencies: pi" in command("plugins")[1]


@pytest.mark.parametrize("zeta", [None, "1 / 0", DECLARES.replace('"math:pi"', "3")])
def test_a_plugin_is_disabled_with_the_one_that_it_requires(install, command, zeta):
    install("alpha", IMPLEMENTS)
    if zeta:
        install("zeta", zeta)
    assert 'alpha 2.5\n  disabled: it requires the plugin "zeta"' in command("plugins")[1]
    assert not hasattr(equifinal.hooks(), "equifinal_price")


def test_an_optional_hook_needs_no_plugin_that_declares_it(install, command):
    source = IMPLEMENTS.replace('("zeta",)', "()")
    install("strict", source)
    install("lenient", source.replace("hookimpl", "hookimpl(optionalhook=True)"))
    printed = command("plugins")[1]
    assert printed.count("disabled") == 1
    assert 'strict 2.5\n  disabled: there is no hook "equifinal_currencies"' in printed


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (DECLARES, "is declared already"),
        (DECLARES.replace("equifinal_price", "price"), 'begins with "equifinal_"'),
        (IMPLEMENTS.replace("(runs)", "(count)"), "count"),
    ],
)
def test_a_clash_with_a_declared_hook_disables_only_the_newcomer(install, command, source, why):
    install("zeta", DECLARES)
    install("zzz", source)
    printed = command("plugins")[1]
    assert printed.count("disabled") == 1
    assert why in printed.partition("zzz 2.5\n")[2]


def test_a_plugins_section_is_checked_recorded_and_described(install, line_folder, command):
    install("money", OWNS_A_SECTION.replace("REPEATED", "False"))
    result = equifinal.load_study("study.toml", {"budget.euros": 500}).run("out")
    assert result.summary["analyses"]["spent"]["seen"] == "Budget(euros=500.0, score='nse')"
    assert result.record["study"]["budget"] == {"euros": 500, "score": "nse"}
    assert result.record["versions"]["money"] == "2.5"
    assert "euros=900" in str(equifinal.revise("out", {"budget.euros": 900}).findings["spent"])
    assert "euros=500" in str(equifinal.revise(result).findings["spent"])
    assert "spent" not in equifinal.load_study("study.toml").run().findings
    assert "How much." in command("describe", "budget")[1]


@pytest.mark.parametrize(
    ("repeated", "keys", "message"),
    [
        (False, {"budget": {"euro": 500}}, r'\[budget\]: there is no option "euro"'),
        (False, {"budget": {"euros": 5}}, r"\[budget\]: that pays for too few"),
        (False, {"budget": [{"euros": 500}]}, r"one \[budget\], in single brackets"),
        (False, {"budgte": {"euros": 500}}, 'Did you mean "budget"'),
        (True, {"budget": [{"euros": 500}, {"euros": 5}]}, r"\[\[budget\]\] 2: that pays"),
    ],
)
def test_a_slip_in_a_plugins_section_is_placed(install, line_study, repeated, keys, message):
    install("money", OWNS_A_SECTION.replace("REPEATED", str(repeated)))
    with pytest.raises(equifinal.InputError, match=message):
        line_study(**keys)


@attrs.frozen
class AtSlope(equifinal.Analysis):
    slope: float = equifinal.option(2.0, "Where to make one more run.")

    def check(self, study):
        if "slope" not in study.space.names:
            raise equifinal.InputError("the slope is fixed.")

    def run(self, result, workbench):
        return equifinal.Finding({"nse": workbench.evaluator()([[self.slope, 1]]).scores[0, 0]})


def test_an_analysis_takes_options_and_makes_runs_of_its_own(line_study, line_data):
    result = line_study(analyses={"use": AtSlope, "slope": 2.5}).run()
    x, y = line_data.values()
    expected = 1 - ((y - 2.5 * x - 1) ** 2).mean() / y.var()
    assert result.findings["AtSlope"].summary["nse"] == pytest.approx(expected)
    assert result.record["study"]["analyses"][0]["slope"] == 2.5
    assert result.runs.equals(line_study().run().runs)


def test_an_analysis_objects_before_any_run(line_study):
    with pytest.raises(equifinal.InputError, match=r"\[\[analyses\]\]: the slope is fixed"):
        line_study(analyses=AtSlope, parameters={"slope": 2, "intercept": "uniform(0, 2)"})
    with pytest.raises(equifinal.InputError, match="asked for 2 times"):
        line_study(analyses=[AtSlope, AtSlope])


@pytest.mark.parametrize("cheap", [False, True])
def test_only_a_cheap_analysis_runs_unasked(install, line_study, cheap):
    source = f"""
        import attrs, equifinal

        @attrs.frozen
        class Echo:
            cheap = {cheap}
            word: str = equifinal.option("default")

            def run(self, result, workbench):
                return equifinal.Finding({{"word": self.word}})

        @equifinal.hookimpl
        def equifinal_analyses():
            return {{"echo": "MODULE:Echo"}}
    """
    install("echoes", source)
    assert ("echo" in line_study().run().findings) == cheap
    asked = line_study(analyses={"use": "echo", "word": "mine"}).run()
    assert asked.summary["analyses"]["echo"] == {"word": "mine"}


def test_a_section_that_objects_is_still_there_for_an_analysis_to_check(line_study, line_data):
    class Reader(equifinal.Analysis):
        def check(self, study):
            assert study.data.warmup == 0

        def run(self, result, workbench):
            return None

    table = line_data | {"y": ["<1", *map(str, line_data["y"][1:])]}
    data = {"file": table, "observed": {"y": "y"}, "detection_limit": 1}
    with pytest.raises(equifinal.InputError, match="this observation is censored"):
        line_study(data=data, analyses=[Reader()])


def test_an_analysis_that_runs_unasked_is_said_to_need_no_section(line_study):
    with pytest.raises(equifinal.InputError, match=r'"loo" runs unasked .* needs no section'):
        line_study(analyses="loo")
