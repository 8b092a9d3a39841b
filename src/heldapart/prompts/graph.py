"""Which definitions of a project use which, found through its imports. Nothing is run.

Files are parsed only when the search reaches them. A method call on an object of unknown type is
matched by the method's name, and counts for less the more classes have such a method.
"""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from heldapart.core.candidate import Candidate
from heldapart.prompts.outline import BRACES, PYTHON, outline
from heldapart.prompts.parts import Import, Located, Part, walk

_DEFINED = re.compile(rb"^[ \t]*(?:async )?(?:def|class) +(\w+)|^(\w+)(?::[^=\n]*)? *=", re.M)
_DEFINED_WITH_BRACES = re.compile(
    rb"^[ \t]*(?:\w[\w \t*&:<>,\[\]]*?(?:\([^()\n]*\) )?)?\b(\w+) *[(<][^;\n]*$"
    rb"|\b(?:class|struct|enum|type|contract|define|const|let|var) +(\w+)",
    re.MULTILINE,
)
_BUILT_IN_METHODS = {name for kind in (list, dict, set, str, bytes, int) for name in dir(kind)}
_MOST_NAMESAKES = 4
_MOST_CALLER_FILES = 12
_MOST_HOPS = 6  # of re-exports and base classes


class Node(NamedTuple):
    path: str
    located: Located
    """Empty for the file as a whole."""


class Project:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self._texts: dict[str, str] = {}
        self._parts: dict[str, tuple[Part, ...]] = {}
        self._named: dict[str, dict[str, list[Node]]] = {}
        self._imports: dict[str, list[Import]] = {}

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = Candidate({path: self.files[path]}).text()
        return self._texts[path]

    def parts(self, path: str) -> tuple[Part, ...]:
        """Empty for a file that is not source code."""
        if path not in self._parts:
            is_source = path.endswith((*PYTHON, *BRACES))
            self._parts[path] = (outline(path, self.text(path)) if is_source else None) or ()
        return self._parts[path]

    def definitions(self, path: str, name: str) -> list[Node]:
        """Everything of that name in a file, at any depth."""
        if path not in self._named:
            self._named[path] = defaultdict(list)
            for found in walk(self.parts(path)):
                self._named[path][found[-1].name].append(Node(path, found))
        return self._named[path].get(name, [])

    def imports(self, path: str) -> list[Import]:
        if path not in self._imports:
            self._imports[path] = [item for part in self.parts(path) for item in part.imports]
        return self._imports[path]

    def defining(self, name: str) -> list[str]:
        """The files that seem to define a name."""
        return self._index.get(name, [])

    def module(self, dotted: str, origin: str = "") -> str | None:
        """The file of a Python module, as the file `origin` would import it."""
        name = dotted.lstrip(".")
        folder, stem = posixpath.dirname(origin), name.replace(".", "/")
        if name == dotted and name in self._modules:
            return self._modules[name]
        for _ in range(len(dotted) - len(name) - 1):
            folder = posixpath.dirname(folder)
        base = posixpath.join(folder, stem).rstrip("/")
        options = (f"{base}.py", posixpath.join(base, "__init__.py"))
        return next((path for path in options if path in self.files), None)

    def lookup(self, path: str, names: list[str], hops: int = 0) -> list[Node]:
        """What a dotted name means at the top level of a Python file."""
        if not names or hops > _MOST_HOPS:
            return []
        head, rest = names[0], names[1:]
        own = [n for n in self.definitions(path, head) if not any(p.name for p in n.located[:-1])]
        if own:
            return [*own, *(self._member(own[-1], rest[0]) if rest else [])]
        imports = self.imports(path)
        for item in imports:
            if item.alias == head and (found := self._imported(item, path, rest, hops)):
                return found
        if path.endswith("__init__.py") and (inner := self.module(f".{head}", path)):
            return self.lookup(inner, rest, hops + 1)
        starred = (self.module(item.module, path) for item in imports[::-1] if item.alias == "*")
        for other in filter(None, starred):
            place = other.removesuffix("__init__.py")
            may_define = any(file.startswith(place) for file in self.defining(head))
            if may_define and (found := self.lookup(other, names, hops + 1)):
                return found
        return []

    def used_by(self, node: Node) -> Iterator[tuple[Node, float]]:
        """The definitions that one uses, each with how sure that is, from 0 to 1."""
        path, located = node
        part = located[-1]
        for use in sorted(part.uses):
            if not path.endswith(PYTHON):
                yield from self._namesakes(use, path, members_only=False)
                continue
            head, *rest = use.split(".")
            if head in ("self", "cls") and rest and len(located) > 1:
                found = self._member(Node(path, located[:-1]), rest[0])
            else:
                found = self.lookup(path, [head, *rest]) if head else []
            yield from ((target, 1.0) for target in found)
            is_imported = any(item.alias == head for item in self.imports(path))
            resolved = {target.located[-1].name for target in found}
            for name in rest if found or not is_imported else ():
                if name not in resolved and name not in _BUILT_IN_METHODS:
                    yield from self._namesakes(name, path, members_only=True)

    def users_of(self, node: Node) -> Iterator[Node]:
        """The functions that use a definition: in its own file first, in tests last."""
        name = node.located[-1].name
        if not name or name.startswith("__"):
            return
        word = name.encode()
        paths = [
            p for p, data in self.files.items() if p.endswith(PYTHON + BRACES) and word in data
        ]
        paths.sort(key=lambda path: (path != node.path, "test" in path))
        for path in paths[:_MOST_CALLER_FILES]:
            for located in walk(self.parts(path)):
                user, part = Node(path, located), located[-1]
                if user == node or part.members or name not in part.words:
                    continue
                if any(target == node for target, _ in self.used_by(user)):
                    yield user

    def _imported(self, item: Import, path: str, rest: list[str], hops: int) -> list[Node]:
        names = [item.name, *rest] if item.name else rest
        for depth in range(len(names), -1, -1):  # the longest start that is a module
            joint = "" if item.module.endswith(".") or not depth else "."
            module = self.module(item.module + joint + ".".join(names[:depth]), path)
            if module and (found := self.lookup(module, names[depth:], hops + 1)):
                return found
        return []

    def _member(self, owner: Node, name: str, hops: int = 0) -> list[Node]:
        """A member of a class, or of its bases."""
        path, located = owner
        members = [Node(path, (*located, p)) for p in located[-1].members if p.name == name]
        if members or hops > _MOST_HOPS or located[-1].kind != "class":
            return members
        bases = (n for use in sorted(located[-1].uses) for n in self.lookup(path, use.split(".")))
        return [member for base in bases for member in self._member(base, name, hops + 1)]

    def _namesakes(self, name: str, near: str, members_only: bool) -> list[tuple[Node, float]]:
        paths = self.defining(name)
        if len(paths) > _MOST_NAMESAKES or (near in paths and not members_only):
            paths = [near] if near in paths else []
        found = [node for path in paths for node in self.definitions(path, name)]
        found = [n for n in found if not members_only or len(n.located) > 1]
        sure = 0.8 if members_only else 1.0
        return [(node, sure / len(found)) for node in found]

    @functools.cached_property
    def _index(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path, data in self.files.items():
            if path.endswith((*PYTHON, *BRACES)):
                for name in _defined_names(data, path.endswith(PYTHON)):
                    index[name].append(path)
        return index

    @functools.cached_property
    def _modules(self) -> dict[str, str]:
        """By dotted name: from the project's root, and from the folder above the top package."""
        modules: dict[str, str] = {}
        for path in sorted(self.files, key=lambda path: path.count("/")):
            if path.endswith(".py"):
                steps = path.removesuffix(".py").removesuffix("/__init__").split("/")
                packages = (
                    at
                    for at in range(len(steps))
                    if "/".join([*steps[: at + 1], "__init__.py"]) in self.files
                )
                top = next(packages, 1 if steps[0] == "src" else 0)
                for start in (0, top):
                    modules.setdefault(".".join(steps[start:]), path)
        return modules


@functools.lru_cache(maxsize=8192)
def _defined_names(data: bytes, is_python: bool) -> frozenset[str]:
    """A quick guess, which saves parsing every file. Long lines are generated, so are skipped."""
    pattern = _DEFINED if is_python else _DEFINED_WITH_BRACES
    if not is_python:
        data = b"\n".join(line for line in data.split(b"\n") if len(line) < 300)
    return frozenset((first or second).decode() for first, second in pattern.findall(data))
