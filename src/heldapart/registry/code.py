"""Loading a harness's own Python, which is trusted as a Makefile is."""

import importlib
import sys
import threading
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from heldapart.core.errors import BadInput, HeldapartError
from heldapart.core.files import read_bytes

_loading = threading.RLock()  # sys.path and sys.modules belong to the whole process
_IMPORT_ADVICE = (
    "A harness's own code runs in heldapart's Python, which cannot load a package compiled for "
    "another version. Install it there too: `pipx inject heldapart NAME`, or `--with NAME` on "
    "`uv tool install`."
)


def file_of(reference: str) -> str | None:
    """The file in `file.py:name`; None for `package.module:name` or anything else."""
    file, _, name = reference.rpartition(":")
    return file if file.endswith(".py") and name.isidentifier() else None


class HarnessCode:
    """A harness's modules. They can import the files beside them, and `close` unloads all.

    What neither they nor heldapart's environment have is looked for in `packages`, the project's.
    """

    def __init__(
        self, folder: Path, files: Mapping[str, Path], packages: Sequence[Path] = ()
    ) -> None:
        self._path = [str(folder), *map(str, packages)]
        self._folder, self._files = str(folder), files
        self._modules: dict[str, ModuleType] = {}
        self._before = set(sys.modules)
        self._on_path = False

    def load(self, reference: str) -> Any:
        """The object that `file.py:name` or `package.module:name` means."""
        where, _, name = reference.rpartition(":")
        if not where or not name.isidentifier():
            raise BadInput(f"`{reference}` names no object.", "Write it as file.py:name.")
        self._extend_path()
        try:
            module = self._run(where) if file_of(reference) else importlib.import_module(where)
        except HeldapartError:
            raise
        except (Exception, SystemExit) as error:
            path = str(self._files.get(where, where))
            frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
            line = frames[-1].lineno if frames else getattr(error, "lineno", None)
            place = f"{path}, line {line}" if line else path
            said = error.msg if isinstance(error, SyntaxError) else error
            advice = _IMPORT_ADVICE if isinstance(error, ImportError) and self._path[1:] else ""
            raise BadInput(f"{place}: {type(error).__name__}: {said}", advice) from None
        if not hasattr(module, name):
            raise BadInput(f"{self._files.get(where, where)} defines no `{name}`.")
        return getattr(module, name)

    def close(self) -> None:
        with _loading:
            if not self._on_path:
                return
            self._on_path = False
            for folder in self._path:
                sys.path.remove(folder)
            sys.path_importer_cache.pop(self._folder, None)
            tops = {
                name
                for name in set(sys.modules) - self._before
                if (name.startswith("_harness_") and sys.modules[name] in self._modules.values())
                or self._is_neighbour(name)
            }
            for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
                del sys.modules[name]

    def _extend_path(self) -> None:
        with _loading:
            if not self._on_path:
                sys.path += self._path
                self._on_path = True

    def _is_neighbour(self, name: str) -> bool:
        spec = getattr(sys.modules[name], "__spec__", None)
        places = (
            [spec.origin, *(spec.submodule_search_locations or ())]
            if spec and "." not in name
            else []
        )
        return any(
            place in (f"{self._folder}/{name}", f"{self._folder}/{name}.py") for place in places
        )

    def _run(self, file: str) -> ModuleType:
        with _loading:
            if file not in self._modules:
                path = self._files[file]
                module = ModuleType(f"_harness_{id(self)}_{len(self._modules)}")
                module.__file__ = str(path)
                self._modules[file] = sys.modules[module.__name__] = module
                quiet, sys.dont_write_bytecode = sys.dont_write_bytecode, True
                try:
                    exec(compile(read_bytes(path), path, "exec", dont_inherit=True), vars(module))
                finally:
                    sys.dont_write_bytecode = quiet
            return self._modules[file]
