"""What differs between the baseline and a candidate, and which of that can be watched."""

import functools
import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from heldapart import kit

from .layout import Layout, is_compiled_source
from .runs import OURS, Plan, Version

_BEFORE = f"{OURS}/before/"
_READMES = ("README.md", "README.rst", "README.txt", "README")


class Change:
    def __init__(self, baseline: Version, candidate: Version, layout: Layout) -> None:
        before, after = baseline.files, candidate.files
        self._versions = baseline, candidate
        self.paths = sorted(n for n in {*before, *after} if before.get(n) != after.get(n))
        self._scripts = candidate.scripts(self.paths)
        """The build's, whose lines count if they run there."""
        rest = [path for path in self.paths if path not in self._scripts or layout.is_source(path)]
        code = [path for path in rest if layout.is_source(path)]
        # A change to a script or an example alone has to be run; beside the package's, it need not.
        self.python = code or [path for path in rest if path.endswith(".py")]
        self.others = [path for path in rest if path not in self.python]
        self.unwatched = [
            p for p in self.others if is_compiled_source(p) or not layout.is_around(p)
        ]
        """Data and compiled code of the package."""
        sources = list(filter(layout.is_source, candidate.sources))
        self._intercepted = sorted({*sources, *filter(layout.is_source, before), *self.python})
        readmes = {name: before[name] for name in _READMES if name in before}
        self._facts = self._ask(
            self.python,
            sources=sources,
            modules={path: layout.module(path) for path in code},
            documents={name: data.decode(errors="replace") for name, data in readmes.items()},
        )
        self.error: str | None = self._facts.get("error")
        """Why a file cannot be parsed."""

    @property
    def functions(self) -> list[str]:
        """Each as `path:Class.method`; a module's own lines as `path`."""
        return list(self._facts["functions"])

    @property
    def edited(self) -> list[str]:
        """The names of those that have done more than move; or of all, if none has."""
        return list(self._facts["edited"]) or [name.rpartition(":")[2] for name in self.functions]

    def plan(self, side: int, mode: str) -> Plan:
        """What the processes of one side need to know of the change."""
        facts, own = self._facts, self._facts["sides"][side]
        is_placed = any(each["in_functions"] or each["affected"] for each in facts["sides"])
        plan = Plan(
            mode, classes=facts["classes"], hints=facts["hints"], doctests=facts["doctests"]
        )
        return replace(
            plan,
            intercepted=self._intercepted,
            changed=own["changed"],
            affected=own["affected"],
            near=own["near"],
            everything=bool(self.unwatched or self._scripts) or not is_placed,
        )

    def reach(self, ran: Sequence[Collection[int]]) -> dict[str, Any]:
        """The changed lines that `ran`, and the `unreached`, given each side's marks."""
        paths = sorted({*self.python, *self._scripts})
        return self._ask(paths, ran=[sorted(marks) for marks in ran], built=self._ran_in_build)

    @functools.cached_property
    def _ran_in_build(self) -> list[list[str]]:
        return [version.ran_in_build(self._scripts) for version in self._versions]

    def _ask(self, paths: Sequence[str], **request: Any) -> dict[str, Any]:
        baseline, candidate = self._versions
        before = {_BEFORE + p: baseline.files[p] for p in paths if p in baseline.files}
        request["before"] = [path.removeprefix(_BEFORE) for path in before]
        request["after"] = [path for path in paths if path in candidate.files]
        with kit.step("reading the change"):
            answer: dict[str, Any] = json.loads(candidate.tool("changes", request, before).stdout)
        return answer
