"""From the tools that a gate declares to those that its sandbox can run."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput, MissingTool
from heldapart.core.terminal import clip, short
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.gates import is_run_here
from heldapart.sandbox.policy import Limits, Policy
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.subject import Subject
from heldapart.sandbox.toolchains import Toolchains
from heldapart.sandbox.tools import NODE, NPM_INSTALL, InstalledTool, Tool, hashed, installations
from heldapart.seats.swordsman.programs import ending

Stated = Mapping[str, str]
"""What a result says of one tool."""

_MOST_TOOLS = 16
_VERSION = re.compile(r"\d+(\.\d+)+")
_NODE = Tool(NODE, "apt-get install nodejs (or `brew install node`)")


class Toolchain:
    """Made in two steps, since a program is asked for its version only inside the sandbox."""

    def __init__(
        self,
        declared: Sequence[Tool],
        near: Sequence[Path],
        signed: Sequence[Stated] = (),
        public: Policy | None = None,
    ) -> None:
        """If someone else's code declared them, `public` says what that may read anyway."""
        if len(declared) > _MOST_TOOLS:
            raise BadInput(f"The gate declares more than {_MOST_TOOLS} tools.")
        self._signed = {tool["name"]: tool for tool in signed}
        self._near = [*near, Path.cwd()]
        self._declared = {tool.name: tool for tool in declared}
        self._found = {name: self._find(tool, public) for name, tool in self._declared.items()}
        if any(each.npm for found in self._found.values() for each in found):
            self._found.setdefault(NODE, list(map(hashed, installations(_NODE, ()))))

    @classmethod
    def of(cls, harness: Harness, declared: Sequence[Tool], languages: Toolchains) -> "Toolchain":
        """Someone else's folder is not searched: a compiler in it would be their code."""
        near = [harness.folder, harness.root] if harness.root else harness.first_read_from
        public = None if is_run_here(harness) else Policy.hiding([], toolchains=languages)
        return cls(declared, near, harness.signed_tools, public)

    @property
    def readable(self) -> list[Path]:
        return [Path(p) for found in self._found.values() for each in found for p in each.reads]

    def choose(self, sandbox: Sandbox) -> dict[str, InstalledTool]:
        subject = Subject(Candidate({}), sandbox)
        chosen = {name: self._choose(tool, subject) for name, tool in self._declared.items()}
        if any(tool.npm for tool in chosen.values()) and NODE not in chosen:
            chosen[NODE] = self._choose(_NODE, subject)
        return chosen

    def _find(self, tool: Tool, public: Policy | None) -> list[InstalledTool]:
        """The signer's own build comes first."""
        signed = self._signed.get(tool.name, {})
        found = list(map(hashed, installations(tool, self._near)))
        same = [each for each in found if each.digest == signed.get("digest")]
        if same or not public or not found:
            return same or found
        # Anyone may read the system's files, and the signer already has those that they hashed.
        # Any other program or package of this user's could be private.
        if usable := [e for e in found if all(public.can_read(Path(p).resolve()) for p in e.reads)]:
            return usable
        theirs = f" The signer's was {named(signed)}." if signed else ""
        raise MissingTool(
            f"The `{tool.name}` here ({short(found[0].digest)}) differs from the signer's, and is "
            f"outside the system's folders, so someone else's gate may not read it.{theirs}",
            "Install that very version, or use a harness of your own.",
        )

    def _choose(self, tool: Tool, subject: Subject) -> InstalledTool:
        problems = []
        for found in self._found[tool.name]:
            if not found.npm:
                done = subject.run([*found.command, *tool.version_arguments])
                if done.fault or done.status:
                    how = clip(ending(done), 200)
                    problems.append(f"In the sandbox, {found.path} {how}.")
                    continue
                number = _VERSION.search((done.stdout or done.stderr).decode(errors="replace"))
                found = replace(found, version=number[0][:40] if number else "")
            is_other_package = found.npm and tool.npm and found.npm != tool.npm
            if not is_other_package and _fits(found, tool):
                return found
            problems.append(f"{found.path} is {named(found.record())}.")
        needed = f"`{tool.name}` {tool.version}".rstrip()
        places = "on PATH" + (f" or installed as the npm package `{tool.npm}`" if tool.npm else "")
        said = f". {' '.join(problems)}" if problems else f", which is not {places}."
        if signed := self._signed.get(tool.name):
            said += f" The signer's was {named(signed)}."
            if tool.npm and signed.get("npm") == tool.npm and _VERSION.fullmatch(signed["version"]):
                tool = replace(tool, install=f"{NPM_INSTALL} {tool.npm}@{signed['version']}")
        raise MissingTool(f"This needs {needed}{said}", tool.advice)


@contextlib.contextmanager
def sandboxed(
    files: Mapping[str, bytes],
    tools: Sequence[Tool] = (),
    near: Sequence[Path] = (),
    limits: Limits | None = None,
) -> Iterator[tuple[Subject, Mapping[str, InstalledTool]]]:
    """Files and tools in a sandbox, for a command or a template, which has no harness.

    npm packages are also looked for at and above the folders `near`.
    """
    toolchain = Toolchain(tools, near)
    with Sandbox(
        Policy.hiding([], toolchain.readable), limits or Limits.model_validate({})
    ) as sandbox:
        yield Subject(Candidate(files), sandbox), toolchain.choose(sandbox)


def _fits(found: InstalledTool, tool: Tool) -> bool:
    wanted = tool.npm_version if found.npm and tool.npm_version is not None else tool.version
    return not wanted or f"{found.version}.".startswith(f"{wanted}.")


def named(tool: Stated) -> str:
    """A tool in a message, as in `circom2 0.2.23 from npm (sha256:1f0c…)`."""
    name = clip(f"{tool.get('npm') or tool['name']} {tool['version']}".rstrip(), 100)
    return f"{name}{' from npm' if tool.get('npm') else ''} ({short(tool['digest'])})"


def differences(signed: Iterable[Stated], here: Iterable[Stated]) -> str:
    """Sentences that say how this toolchain differs from a result's; empty if it does not."""
    ours = {tool["name"]: tool for tool in here}
    return " ".join(
        f"It ran with {named(own)}; the signer's was {named(tool)}."
        for tool in signed
        if (own := ours.get(tool["name"])) and own != tool
    )
