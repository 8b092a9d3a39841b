"""Runs first in every Python that a command starts. In a timed run it only pins the imports."""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder


class FromTheCommit:
    """Finds the project's packages in its copy, ahead of any installed or editable one."""

    roots = os.environ.get("HELDAPART_ROOTS", "").split(os.pathsep)
    names = os.environ.get("HELDAPART_PACKAGES", "").split()

    @classmethod
    def find_spec(
        cls, name: str, path: "list[str] | None" = None, target: object = None
    ) -> "ModuleSpec | None":
        if name.partition(".")[0] not in cls.names:
            return None
        spec = PathFinder.find_spec(name, path or cls.roots)
        return spec if spec and spec.loader else None  # a namespace package has parts elsewhere


def _start() -> None:
    sys.meta_path.insert(0, FromTheCommit)  # type: ignore[arg-type]
    if os.environ.get("HELDAPART_PLAN"):
        import_module("_heldapart.harnesses.repository.inside.start").start()
    others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    if (spec := PathFinder.find_spec(__name__, others)) and spec.loader:
        spec.loader.exec_module(import_module("importlib.util").module_from_spec(spec))


if __name__ == "sitecustomize":
    _start()
