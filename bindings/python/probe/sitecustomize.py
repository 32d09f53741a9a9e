"""Python imports this as it starts, since `pertoken run` and `pertoken env` put its folder first on PYTHONPATH.

It waits for the program to import an engine, and then runs the sitecustomize that it has hidden. Any version of Python
must be able to read it.
"""

import os
import sys

here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]

try:
    if sys.version_info >= (3, 10) and sys.implementation.name == "cpython":
        # Under a name of its own, so that the program imports the pertoken that it would have. A wheel has it above.
        package = type(sys)("_pertoken")
        beside = os.path.join(here, "pertoken")
        package.__path__ = [beside if os.path.isdir(beside) else os.path.normpath(here + "/../../..")]
        sys.modules["_pertoken"] = package
        __import__("_pertoken._engines.attach", fromlist=["attach"]).attach(os.path.join(here, "vllm_plugin"))
except Exception:
    pass

ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    sys.modules[__name__] = ours
    if getattr(error, "name", __name__) != __name__:
        raise
