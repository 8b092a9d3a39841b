"""Starting a worker in a Python that has no heldapart: it is sent its code."""

import functools
import importlib.util
import marshal
import os
from typing import Any

from heldapart.sandbox.python import Python

# Each module comes after those that it imports.
_BEHAVIOUR = """
    nodes builtin classes libraries iterators face sharing output state forked calls
    watch quiet repeats observe answering
"""
_INSIDE = "kernel landlock seccomp supervisor watchdog answers bulk timed traced child worker"
_MODULES = (
    "heldapart.core.plain",
    "heldapart.behaviour",
    *(f"heldapart.behaviour.{name}" for name in _BEHAVIOUR.split()),
    "heldapart.sandbox.inside",
    *(f"heldapart.sandbox.inside.{name}" for name in _INSIDE.split()),
)
_BOOT = """
import marshal, sys
sys.path[:] = filter(None, sys.path)
stream = open(0, "rb", closefd=False)
plan, modules = marshal.loads(stream.read(int(stream.readline())))
sys.modules["heldapart"] = type(sys)("heldapart")
for name, code in modules:
    module = sys.modules[name] = type(sys)(name)
    exec(compile(code, name, "exec") if type(code) is str else code, vars(module))
module.main(plan)
"""
_MAGIC = importlib.util.MAGIC_NUMBER.hex()
_MARSHAL = 4  # every supported Python reads this version's text, numbers and containers


def boot_command(python: Python) -> list[str]:
    """It runs no start-up file of the environment, and reads `boot_message` from its input."""
    return [os.path.realpath(python.executable), "-sSB", "-c", _BOOT]


def boot_message(python: Python, plan: dict[str, Any]) -> bytes:
    message = marshal.dumps((plan, _code(as_source=python.magic != _MAGIC)), _MARSHAL)
    return b"%d\n%b" % (len(message), message)


@functools.cache
def _code(as_source: bool) -> list[tuple[str, Any]]:
    """The worker's modules: compiled, unless it runs another version of Python."""
    modules = []
    for name in _MODULES:
        loader: Any = importlib.util.find_spec(name).loader  # type: ignore[union-attr]
        modules.append((name, loader.get_source(name) if as_source else loader.get_code(name)))
    return modules
