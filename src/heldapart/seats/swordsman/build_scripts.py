"""The Python scripts that a build runs, such as `setup.py`, and which of their lines ran."""

import posixpath
import re
from collections.abc import Collection, Iterable

from heldapart.behaviour.shipping import behaviour_files
from heldapart.core.steps import step
from heldapart.sandbox.subject import Subject

_PACKAGE = "_heldapart_building"
_RAN = f"{_PACKAGE}.ran"
_STAND_IN = """\
def _traced():
    import os, sys
    top = os.path.normpath(os.path.join(os.path.abspath(__file__), {up!r}))
    sys.path.append(top)
    from {package}.tracer import Tracer
    sys.path.pop()
    tracer = Tracer({{__file__: {path!r}}})
    try:
        exec(tracer.compile({source!r}, __file__), globals())
    finally:
        with open(os.path.join(top, {ran!r}), "a", encoding="utf-8") as file:
            file.writelines(mark + "\\n" for mark in tracer.take())
_traced()
"""


def build_scripts(line: str | None, paths: Iterable[str]) -> list[str]:
    """Those of the files that a build line gives to Python, and any `setup.py`."""
    if not line:
        return []
    named = re.findall(r"python[\d.]*(?: +-[A-Za-z]+)* +['\"]?([^\s'\";&|]+\.py)", line)
    endings = tuple(f"/{posixpath.normpath(name)}" for name in ("setup.py", *named))
    return [path for path in paths if f"/{path}".endswith(endings)]


def ran_in_build(subject: Subject, line: str, scripts: Collection[str], seconds: float) -> set[str]:
    """The tracer's marks of these scripts, from one more build, whose products are not kept."""
    stand_ins = {
        path: _STAND_IN.format(
            up="../" * len(path.split("/")),
            package=_PACKAGE,
            path=path,
            source=subject.files[path],
            ran=_RAN,
        ).encode()
        for path in scripts
        if path in subject.files
    }
    if not stand_ins:
        return set()
    with step("tracing the build"):
        traced = subject.with_files(behaviour_files(_PACKAGE) | stand_ins)
        done = traced.run(line, writable=True, seconds=seconds)
    return set(done.files.get(_RAN, b"").decode(errors="replace").splitlines())
