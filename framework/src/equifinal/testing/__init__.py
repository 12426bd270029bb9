"""The contract kit: the rules that each kind of component must keep, as checks that run.

One list of checks serves `equifinal check` and pytest:

    @equifinal.testing.parametrize("my-plugin")
    def test_contract(check):
        check()
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
