"""What the host itself brings, listed as any plugin's would be."""

from equifinal import hookimpl


@hookimpl
def equifinal_models() -> dict[str, str]:
    return {"python": "equifinal._builtin.python_model:PythonModel"}


@hookimpl
def equifinal_commands() -> dict[str, str]:
    return {
        "new-plugin": "equifinal._scaffold.command:new_plugin",
        "check": "equifinal.testing._command:check",
    }
