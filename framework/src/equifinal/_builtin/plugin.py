"""The adapters that the host brings, listed as any plugin's components would be."""

from equifinal import hookimpl


@hookimpl
def equifinal_models() -> dict[str, str]:
    return {
        "python": "equifinal._builtin.python_model:PythonModel",
        "emulator": "equifinal._builtin.emulator:Emulator",
    }


@hookimpl
def equifinal_sections() -> dict[str, str]:
    return {"learners": "equifinal._surrogates.sections:learners"}
