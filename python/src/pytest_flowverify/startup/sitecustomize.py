"""Python runs this as it starts, since `pytest --flowverify` puts this folder on PYTHONPATH for the tests' children."""

import importlib
import sys
from contextlib import suppress
from pathlib import Path

_HERE = Path(__file__).parent

sys.path[:] = [*(entry for entry in sys.path if entry != str(_HERE)), str(_HERE.parents[1])]
importlib.import_module("pytest_flowverify.imports").install()

# The installation's own file of this name, which this one hides, runs too.
_this = sys.modules.pop(__name__)
with suppress(ModuleNotFoundError):
    importlib.import_module(__name__)
sys.modules.setdefault(__name__, _this)
