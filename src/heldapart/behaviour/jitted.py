"""Probes for functions that Numba turns into machine code, which can hold no Python object.

Such a probe sets a byte of memory with C's `memset`, which Numba can call. So can the interpreter,
and it does no harm to take a plain function for a compiled one.
"""

import ast
import functools
from types import ModuleType
from typing import Any

PLACEHOLDER = "\0the tracer's flag\0"
"""Alone, it stands for the module that has `memset`. Before a mark, for that mark's address."""

_COMPILERS = ("jit", "jitable", "jitclass", "vectorize", "stencil", "cfunc")
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


class Flags:
    """A byte for each mark. None is ever freed, since machine code keeps its address."""

    def __init__(self) -> None:
        self._bytes: dict[str, Any] = {}

    def constant(self, placeholder: str) -> object:
        import ctypes

        if not (mark := placeholder.removeprefix(PLACEHOLDER)):
            return _library()
        return ctypes.addressof(self._bytes.setdefault(mark, ctypes.c_bool()))

    def take(self) -> list[str]:
        """The marks that ran since the last call."""
        marks = [mark for mark, flag in list(self._bytes.items()) if flag.value]
        for mark in marks:
            self._bytes[mark].value = False
        return marks


def probe(mark: str) -> ast.expr:
    memset = ast.Attribute(ast.Constant(PLACEHOLDER), "memset", ast.Load())
    return ast.Call(memset, [ast.Constant(value) for value in (PLACEHOLDER + mark, 1, 1)], [])


def prepare(module: ast.Module) -> set[ast.AST]:
    """The definitions that are compiled: by `@njit`, by `njit(name)`, or under an alias of it.

    Their `cache=True` is dropped, since an address holds in one process only.
    """
    nodes = [
        node for node in ast.walk(module) if isinstance(node, (ast.Assign, ast.Call, *_DEFINITIONS))
    ]
    aliases = {
        _name(node.targets[0])
        for node in nodes
        if isinstance(node, ast.Assign) and _is_alias(node.value)
    }

    def compiles(node: ast.expr) -> bool:
        return (name := _name(node)).endswith(_COMPILERS) or bool(name and name in aliases)

    given = set()
    for call in (node for node in nodes if isinstance(node, ast.Call) and compiles(node)):
        given |= {first.id for first in call.args[:1] if isinstance(first, ast.Name)}
        if _name(call).endswith(_COMPILERS):
            call.keywords = [keyword for keyword in call.keywords if keyword.arg != "cache"]
    return {
        node
        for node in nodes
        if isinstance(node, _DEFINITIONS)
        and (node.name in given or any(map(compiles, node.decorator_list)))
    }


def takes_probes(definition: Any) -> bool:
    """Code for a GPU cannot reach our memory."""
    return not any("cuda" in ast.unparse(decorator) for decorator in definition.decorator_list)


def _is_alias(value: ast.expr) -> bool:
    """As `njit` and `njit(fastmath=True)` are. `njit(function)` is not."""
    return _name(value).endswith(_COMPILERS) and not getattr(value, "args", None)


def _name(node: ast.expr) -> str:
    """The last name in `numba.njit(...)(...)`."""
    while isinstance(node, ast.Call):
        node = node.func
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


@functools.cache
def _library() -> ModuleType:
    """Numba takes a module as a constant, and unlike a C function it can be hashed."""
    import ctypes

    prototype = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_int, ctypes.c_size_t)
    library = ModuleType("probes")
    vars(library)["memset"] = ctypes.cast(ctypes.memset, prototype)
    return library
