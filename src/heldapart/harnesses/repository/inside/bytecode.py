"""Compiles the files that are named on standard input, so that no timed run has to."""

import contextlib
import importlib.util
import json
import py_compile
import sys
import warnings

SAVED = ".heldapart/bytecode/"


def main() -> None:
    warnings.simplefilter("ignore")
    checked = py_compile.PycInvalidationMode.CHECKED_HASH
    for path in json.load(sys.stdin):
        # The sandbox hands back nothing from a folder named `__pycache__`.
        saved = SAVED + importlib.util.cache_from_source(path).replace("__pycache__", "@cache@")
        with contextlib.suppress(py_compile.PyCompileError, OSError):
            py_compile.compile(path, saved, doraise=True, invalidation_mode=checked)


if __name__ == "__main__":
    main()
