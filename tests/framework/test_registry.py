"""Plugins are found through real entry points, in distributions laid out as pip lays them out."""

import sys
import textwrap

import pytest

import equifinal
from equifinal._registry import registry


def hook(name="equifinal_measures", returns='{"flat": "MODULE_parts:Flat"}', mark="hookimpl"):
    decorator = f"@equifinal.{mark}\n" if mark else ""
    return f"import equifinal\n{decorator}def {name}():\n    return {returns}\n"


@pytest.fixture
def score(line_study):
    def run(measure):
        result = line_study(measures={"use": measure, "name": "score"}, criteria=[]).run(workers=1)
        return result.runs["score"].iloc[0]

    return run


def test_a_plugin_is_listed_without_importing_its_components(install, command, score):
    install("good")
    assert "good 2.5\n  measures:  flat\n" in command("plugins")[1]
    assert "trial_good_parts" not in sys.modules
    assert score("flat") == score("Good/FLAT") == 1


FAULTS = {
    "import error": ("import no_such_library", "No module named 'no_such_library'"),
    "syntax error": ("def (:", "SyntaxError"),
    "exception": ("x = 1\n1 / 0", "ZeroDivisionError: division by zero (trial_bad.py, line 2)"),
    "exit": ("raise SystemExit(3)", "SystemExit"),
    "misspelt hook": (hook("equifinal_measure"), 'Did you mean "equifinal_measures"?'),
    "misspelt prefix": (hook("equifnal_measures"), 'Did you mean "equifinal_measures"?'),
    "misspelt and unmarked": (hook() + hook("equifinal_model", mark=""), '"equifinal_models"?'),
    "unmarked hook": (hook(mark=""), "lacks the decorator"),
    "no hook": ("", "implements none"),
    "hook with an argument": (hook().replace("()", "(registry)"), "registry"),
    "hook that raises": (hook(returns="{}['key']"), "KeyError"),
    "hook that returns nothing": (hook(returns=""), "not None"),
    "hook that returns classes": (hook(returns='{"flat": dict}'), "module:Object"),
    "hook that returns a list": (hook(returns='["a:b"]'), "module:Object"),
    "name that is a path": (hook(returns='{"a:b": "a:b"}'), 'lists "a:b"'),
    "one name twice": (hook(returns='{"a_b": "a:b", "A-B": "a:c"}'), "count as one name"),
    "other contract": ("EQUIFINAL_CONTRACT = 2\n" + hook("equifinal_new"), "contract 2, and"),
}


@pytest.mark.parametrize(("source", "why"), FAULTS.values(), ids=FAULTS)
def test_a_broken_plugin_disables_only_itself_and_says_why(install, command, score, source, why):
    install("bad", source)
    install("good")
    status, printed = command("plugins")
    assert status == 0
    assert why in printed.partition("bad 2.5\n  disabled: ")[2].partition("\n")[0]
    assert score("flat") == 1
    status, printed = command("check", "bad")
    assert status == 1
    assert why in printed


def test_an_unknown_name_mentions_the_disabled_plugin_that_may_have_it(install, score):
    install("bad", "import no_such_library")
    with pytest.raises(equifinal.InputError, match=r'"bad" is disabled.*no_such_library'):
        score("flat")


def test_a_component_that_cannot_be_imported_spoils_no_other(install, command, score):
    install("half", hook(returns='{"flat": "MODULE_parts:Flat", "lost": "MODULE_parts:Lost"}'))
    assert score("flat") == 1
    with pytest.raises(equifinal.PluginError, match='plugin "half" lists the measure "lost"'):
        score("lost")


def test_a_name_claimed_twice_names_both_plugins_until_it_is_qualified(install, command, score):
    install("one", score=1)
    install("two", score=2)
    with pytest.raises(equifinal.InputError, match=r'"one" and "two" each have .*"one/flat"'):
        score("flat")
    assert (score("one/flat"), score("two/flat")) == (1, 2)
    assert "measures:  two/flat" in command("plugins")[1]


def test_a_plugin_cannot_quietly_take_over_a_name(install, score):
    install("glue", hook(returns='{"nse": "MODULE_parts:Flat"}'), module="a_stranger", score=7)
    with pytest.raises(equifinal.InputError, match='"glue" and "a_stranger" each have'):
        score("nse")
    assert score("glue/nse") <= 1
    assert score("a_stranger/nse") == 7


@pytest.mark.parametrize("second_name", ["good", "alias"])
def test_an_entry_point_listed_twice_counts_once(install, score, second_name):
    install("good")
    install(second_name, module="trial_good")
    assert score("flat") == 1


def test_one_name_may_serve_two_kinds(install, command, score):
    install("good", hook() + hook("equifinal_criteria"))
    assert score("flat") == 1
    assert "a measure and a criterion. Say which with --kind" in command("check", "flat")[1]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("rmsee", 'Did you mean "rmse"?'),
        ("glue/rmsee", 'Did you mean "glue/rmse"?'),
        ("sobol", "It is a sampler."),
        ("zzzzzz", "The choices are"),
    ],
)
def test_an_unknown_name_gets_the_nearest(score, name, advice):
    with pytest.raises(equifinal.InputError, match=f'no measure is named "{name}"') as refused:
        score(name)
    assert advice in str(refused.value)


@pytest.mark.parametrize("name", ["nse", "glue/nse", "glue"])
def test_a_name_from_an_absent_plugin_says_what_to_install(name):
    with pytest.raises(equifinal.InputError, match=r"pip install \./plugins/glue"):
        registry().discover([]).find(None, name, or_plugin=True)


def listing_itself(kind, name, function):
    """A plugin whose one module lists a function of its own."""
    return hook(f"equifinal_{kind}", f'{{"{name}": "MODULE:own"}}') + textwrap.dedent(function)


GREETING = '''
    def own(name: str, times: int = 1):
        """Greet someone."""
        print(f"Hello, {name}." * times)
'''


def test_a_plugin_adds_a_command(install, command):
    install("manners", listing_itself("commands", "greet", GREETING))
    assert command("greet", "world", "--times", 2) == (0, "Hello, world.Hello, world.\n")
    assert "Greet someone." in command("--help")[1]


def test_a_plugin_cannot_take_over_a_command_of_the_host(install, command):
    install("manners", listing_itself("commands", "describe", GREETING))
    assert "Options:" in command("describe", "data")[1]


def test_a_broken_command_spoils_only_itself(install, command):
    install("manners", hook("equifinal_commands", '{"greet": "absent_module:greet"}'))
    with pytest.warns(UserWarning, match='the command "greet" is left out'):
        assert "new-plugin" in command("--help")[1]
    status, printed = command("greet")
    assert (status, 'plugin "manners" lists the command "greet"' in printed) == (1, True)


def test_a_plugin_refuses_a_table_that_a_study_would_misread(install, line_study):
    check = """
        def own(use):
            for column, rows in use.observed.items():
                for row in rows[use.numbers("flag")[rows] > 0]:
                    problem = f"flagged, with inputs {use.inputs}."
                    raise equifinal.InputError(problem, use.table.place(row, column))
    """
    install("flags", listing_itself("table_checks", "flags", check))
    table = {"x": [1.0, 2, 3], "y": [float("nan"), 5, 7], "flag": [1, 0, 0]}
    assert line_study(table).space.names == ("slope", "intercept")
    with pytest.raises(equifinal.InputError, match=r"row 3, column \"y\": flagged.*\['x'\]"):
        line_study(table | {"flag": [1, 0, 1]})


def test_a_plugin_adds_rows_and_folders_to_a_comparison(install, line_study, tmp_path):
    result = line_study().run(workers=1)
    (notes := tmp_path / "notes").mkdir()
    with pytest.raises(equifinal.InputError, match=r"result\.nc"):
        equifinal.compare({"study": result, "notes": notes})
    rows = """
        def own(compared):
            return {k: {"result": isinstance(x, equifinal.Result)} for k, x in compared.items()}
    """
    install("kinds", listing_itself("comparison_rows", "kinds", rows))
    figures = equifinal.compare({"study": result, "notes": notes}).figures
    assert figures["result"] == {"study": True, "notes": False}


def test_a_plugins_rows_replace_none_and_a_faulty_one_spoils_only_itself(install, line_study):
    results = dict.fromkeys("ab", line_study().run(workers=1))
    rows = 'def own(compared):\n    return {"a": {"status": "mine"}}'
    install("greedy", listing_itself("comparison_rows", "rows", rows))
    install("swapped", listing_itself("comparison_rows", "rows", rows.replace('"a"', '"row"')))
    with pytest.warns(UserWarning, match='"swapped/rows" is left out.*must return'):
        figures = equifinal.compare(results).figures
    assert (figures["status"]["a"], figures["status (greedy)"]) == ("done", {"a": "mine"})


def test_a_command_that_raises_is_named_and_may_still_set_its_status(install, command):
    source = "import typer\ndef own(status: int):\n    raise typer.Exit(6 // status)"
    install("manners", listing_itself("commands", "leave", source))
    assert command("leave", 2) == (3, "")
    status, printed = command("leave", 0)
    assert (status, 'the command "manners/leave" raised ZeroDivisionError' in printed) == (1, True)


def test_a_table_check_that_names_no_row_is_itself_named(install, line_study):
    install("flags", listing_itself("table_checks", "flags", "def own(use):\n  use.numbers('f')"))
    with pytest.raises(equifinal.InputError, match='"flags/flags": there is no column "f"'):
        line_study()


def test_a_table_check_that_returns_its_complaint_is_not_passed_over(install, line_study):
    install("flags", listing_itself("table_checks", "flags", "def own(use):\n  return 'bad'"))
    with pytest.raises(equifinal.PluginError, match="returned 'bad'"):
        line_study()


@pytest.mark.parametrize(
    ("kind", "name", "signature", "said"),
    [
        ("table_checks", "flags", "()", "cannot take its arguments"),
        ("commands", "greet", "(name: 'Absent')", "Absent"),
        ("commands", "run", "()", "hides it"),
        ("functions", "log", "(x)", "hides it"),
    ],
)
def test_check_finds_a_function_that_can_never_run(install, command, kind, name, signature, said):
    install("slips", listing_itself(kind, name, f"def own{signature}:\n    pass"))
    status, printed = command("check", "slips")
    assert (status, said in printed) == (1, True)


def test_functions_of_one_name_are_told_apart_and_a_masked_value_is_none(install, line_study):
    def observed(formula):
        data = {"file": {"x": [1.0, 2, 3]}, "derived": {"y": formula}, "observed": {"y": "y"}}
        return line_study(data=data, criteria=[], likelihood=[]).run().bounds.observed.tolist()

    install("one", listing_itself("functions", "f", "def own(x):\n    return 2 * x"))
    masking = "import numpy as np\ndef own(x):\n    return np.ma.masked_greater(x, 2)"
    install("two", listing_itself("functions", "f", masking))
    with pytest.raises(equifinal.InputError, match=r"Write `one/f`\(...\) or `two/f`"):
        observed("f(x)")
    assert observed("`one/f`(x)") == [2, 4, 6]
    with pytest.raises(equifinal.InputError, match=r"row 3.*comes to nan"):
        observed("`two/f`(x)")


def test_a_result_tells_of_a_plugin_that_was_disabled(install, line_study):
    install("broken", "raise ImportError('gone')")
    result = line_study().run(workers=1)
    assert 'The plugin "broken" is disabled' in str(result)
