"""The parts of a source file: its imports, definitions and other statements.

Briefs are cut along these parts, and a reply that holds one function is merged by them.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

Kind = Literal["import", "function", "class", "value", "docstring", "other"]


@dataclass(frozen=True)
class Import:
    alias: str
    """The name that it binds, or `*`."""
    module: str
    """With its leading dots, if it is relative."""
    name: str = ""
    """What is taken from the module; empty for the module itself."""


@dataclass(frozen=True, eq=False)
class Part:
    """One statement of a file or a class. Lines count from 0, and `end` is exclusive."""

    kind: Kind
    name: str
    start: int
    """Its first line, decorators included."""
    header: int
    """The line after its decorators."""
    body: int
    """The line after its signature."""
    end: int
    uses: frozenset[str] = frozenset()
    """Dotted names, such as `os.path.join`; `.sort` is an attribute of some other expression."""
    members: tuple["Part", ...] = ()
    """The statements of a class, or those under an `if` or a `try`."""
    imports: tuple[Import, ...] = ()
    takes_self: bool = False
    docstring: range = range(0)
    verbatim: frozenset[int] = frozenset()
    """Lines that continue a string, whose indentation is therefore data."""

    @functools.cached_property
    def words(self) -> frozenset[str]:
        """Every identifier that it or one of its members uses."""
        own = {word for name in self.uses for word in name.split(".") if word}
        return frozenset(own.union(*(member.words for member in self.members)))


Located = tuple[Part, ...]
"""A part, last, after the parts that enclose it."""


def walk(parts: Iterable[Part], parents: Located = ()) -> Iterator[Located]:
    for part in parts:
        yield (*parents, part)
        yield from walk(part.members, (*parents, part))


def qualified(located: Located) -> str:
    """Such as `Graph.add_edge`."""
    return ".".join(part.name for part in located if part.name)
