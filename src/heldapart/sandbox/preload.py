"""Large libraries that a worker imports once, so that each timed process need not.

They are installed code that the baseline imports anyway, and are safe to fork. A worker that ends
up with any module that the project also provides is refused, since that could be the original.
"""

import ast
import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_LIBRARIES = ("numpy", "scipy", "networkx")
_FEW_FILES = 10


@dataclass(frozen=True)
class Preload:
    imports: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each module, with the names that are imported from it."""
    provided: tuple[str, ...] = ()
    """The top-level modules that the project may provide."""


def preload_for(
    files: Mapping[str, bytes], context: Mapping[str, bytes], main: str | None
) -> Preload:
    """What the module `main` imports at its top level, or all of a small artefact does."""
    every = {**context, **files}
    sources = [name for name in files if name.endswith(".py")]
    if len(sources) > _FEW_FILES:
        sources = [main] if main else []
    provided = set()
    for name in every:
        parts = name.split("/")
        for depth, part in enumerate(parts):
            if not depth or "/".join([*parts[:depth], "__init__.py"]) not in every:
                provided.add(part.partition(".")[0])
    wanted = set(_LIBRARIES) - provided
    imports = {found for name in sources for found in _imports(every[name])}
    return Preload(
        tuple(sorted(found for found in imports if found[0].partition(".")[0] in wanted)),
        tuple(sorted(provided)),
    )


def _imports(source: bytes) -> Iterator[tuple[str, tuple[str, ...]]]:
    if not any(library.encode() in source for library in _LIBRARIES):
        return
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import):
                yield from ((alias.name, ()) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module, tuple(alias.name for alias in node.names)
