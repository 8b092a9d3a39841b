"""An agent's command line in the Mage's seat: `cmd:COMMAND`. Its edits are the proposal."""

import contextlib
import dataclasses
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heldapart.core.brief import Brief, Proposal
from heldapart.core.errors import BadInput
from heldapart.core.files import read_text, write_atomic
from heldapart.core.terminal import clip
from heldapart.models.access import Redactor
from heldapart.models.errand import errand
from heldapart.models.messages import Completion
from heldapart.models.model import seat_settings
from heldapart.models.transport import Failure
from heldapart.prompts import briefing
from heldapart.prompts.briefing import Briefing
from heldapart.sandbox.agent import AgentSandbox, Ended
from heldapart.sandbox.folders import TemporaryFolder
from heldapart.sandbox.levels import NONE
from heldapart.seats.mage import agents
from heldapart.seats.mage.base import Desk, Mage
from heldapart.seats.mage.draft import Scope
from heldapart.seats.mage.edits import apply_reply, has_edits
from heldapart.seats.mage.model import call_key
from heldapart.seats.mage.scratch import Changes, ScratchCopy

BRIEF_VARIABLE = "HELDAPART_BRIEF"
SECONDS = 1800
_MOST_NAMED_FILES = 5

_WORD = re.compile(r"""(>\s*)?((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|<>()])+)""")
_NOT_AGENTS = re.compile(r"(?:\w{0,2}sh|env|python[\d.]*|node|npx|uvx?|git|cd|local|config)")
_OWN_PLACES = (".{}", ".{}.json", ".config/{}", ".cache/{}", ".local/share/{}", ".local/state/{}")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class CmdMage(Mage):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        if Redactor().keys_in(os.fsencode(desk.argument)):
            raise BadInput(
                "The command after `cmd:` holds a key, and the ledger would keep it for `resume`.",
                "Name its variable inside single quotes: --mage 'cmd:my-agent --key \"$MY_KEY\"'.",
            )
        # Relative paths in the command must mean the same when the run is resumed elsewhere.
        self._note = desk.folder / "cmd.json"
        here = json.loads(read_text(self._note))["cwd"] if self._note.exists() else os.getcwd()
        self._folders = [Path(here), *filter(None, [desk.project])]
        self._program = _program(desk.argument, self._folders)
        self._spec = (
            f"cmd:{self._program}"  # the rest may hold a path or a key, which no result may
        )
        self._settings = seat_settings({"timeout": SECONDS, "retries": 0, **desk.settings}, "cmd")
        if desk.calls.budget.tokens is not None:
            raise BadInput(
                "There is a token budget, but an agent's tokens cannot be counted.",
                "Cap `calls` or `seconds` instead.",
            )
        desk.calls.admit(errand(self._spec, self._settings), "{call: …}")
        self._sandbox = AgentSandbox(desk.hidden, desk.unsafe_no_sandbox)
        self.blind = self._sandbox.level != NONE
        for path in self._settings.writable:
            self._sandbox.let_write(Path(os.path.expanduser(path)))
        if self._program in agents.AGENTS:  # on its first run it has no folder yet
            with contextlib.suppress(OSError):
                (Path.home() / f".{self._program}").mkdir(mode=0o700, exist_ok=True)
        for place in () if _NOT_AGENTS.fullmatch(self._program) else _OWN_PLACES:
            with contextlib.suppress(BadInput):
                self._sandbox.let_write(Path.home() / place.format(self._program))

    def forecast(self, brief: Brief) -> dict[str, Any]:
        model = errand(self._spec, self._settings)
        known = self.desk.calls.forecast(model, self._briefing(brief).request)
        return {**known, "max_tokens": None, "tokens": None}

    def propose(self, brief: Brief) -> Proposal:
        if not self._note.exists():
            note = {"type": "heldapart.cmd/1", "cwd": str(self._folders[0])}
            write_atomic(self._note, json.dumps(note).encode())
        told = self._briefing(brief)
        model = errand(self._spec, self._settings, functools.partial(self._work, brief, told))
        reply = self.desk.calls.ask(model, told.request, role="mage", key=call_key(brief))
        changes = Changes.from_dict(reply.extra)
        if changes.error:
            proposal = Proposal(None, reply.text.strip(), changes.error)
        elif changes:
            proposal = Proposal(changes.applied_to(brief.parent), reply.text.strip())
        elif has_edits(reply.text):  # a plain chat client prints its answer instead
            proposal = apply_reply(brief.parent, reply.text, Scope.of(brief, told.excerpts))
        else:
            proposal = Proposal(None, reply.text.strip(), "The command changed no artefact file.")
        return dataclasses.replace(proposal, calls=[reply.call])

    def _briefing(self, brief: Brief) -> Briefing:
        return briefing.for_seat(brief, self._settings, on_disk=True)

    def _command(self, brief: Brief, told: Briefing) -> str:
        return _anchored(self.desk.argument, self._folders, {**brief.context, **brief.parent.files})

    def _work(self, brief: Brief, told: Briefing, seconds: float) -> Completion:
        text = briefing.as_text(told.request).encode(errors="replace")
        closed = self.desk.calls.closed
        with contextlib.closing(TemporaryFolder()) as folder:
            copy, brief_file = folder.path / "project", folder.path / "brief.md"
            scratch = ScratchCopy(copy, brief)
            brief_file.write_bytes(text)
            command = self._command(brief, told)
            env = {BRIEF_VARIABLE: str(brief_file), **agents.environment(str(folder.path / "tmp"))}
            ended = self._sandbox.run(command, folder.path, copy, text, seconds, env, closed.is_set)
            if ended.status is None and closed.is_set():
                raise Failure("it was interrupted", billed=True)
            late = f"The command took more than {seconds:.4g} s and was stopped."
            changes = Changes(error=late) if ended.status is None else scratch.changes()
        if ended.status:
            trouble = f"exit status {ended.status}: {_last_words(ended)}"
            if not (changes or changes.error):
                raise Failure(trouble, billed=ended.status not in (126, 127))
            changes = Changes(error=f"The command's edits were dropped, as it ended with {trouble}")
        output = _COLOUR.sub("", ended.stdout)
        if agent := agents.AGENTS.get(self._program):
            if not changes and agent.failure and (said := re.search(agent.failure, output)):
                raise Failure(Redactor().error(said[0]), billed=True)
            output = agent.reasoning(output)
        return Completion(output, extra=changes.to_dict())


class AgentMage(CmdMage):
    """A well-known agent by its name alone. `claude:MODEL` chooses its model."""

    def __init__(self, desk: Desk, kind: str) -> None:
        self._agent = agent = agents.AGENTS[kind]
        if not shutil.which(kind):
            raise BadInput(f"`{kind}` is not installed.", f"Run: {agent.install}")
        model = f" --model={shlex.quote(desk.argument)}" if desk.argument else ""
        super().__init__(dataclasses.replace(desk, argument=f"{kind} {agent.arguments}{model}"))

    def _command(self, brief: Brief, told: Briefing) -> str:
        agent = self._agent
        words = [self.desk.argument, agent.confined if self.blind else agent.unconfined]
        if agent.takes_files:
            paths = told.files[:_MOST_NAMED_FILES] if told.excerpts else told.files
            words += [f"--file={shlex.quote(path)}" for path in paths]
        return " ".join(words)


def _program(command: str, folders: list[Path]) -> str:
    """The name of the command's program, which must exist."""
    try:
        words = shlex.split(_anchored(command, folders, {}))
    except ValueError as error:
        raise BadInput(f"The command after `cmd:` is not whole: {str(error).lower()}.") from None
    program = next((word for word in words if not re.match(r"\w+=", word)), "")
    if not program:
        raise BadInput("`cmd` needs a command.", 'Write it as --mage "cmd:my-agent --its-flags".')
    if not re.fullmatch(r"[\w ./+-]+", program) or re.search(r"(?:^| )PATH=", command):
        return "sh"  # only the shell can tell what this runs
    if "/" in program and os.path.isfile(program) and not os.access(program, os.X_OK):
        raise BadInput(f"cmd: {program} is not executable.", "Run `chmod +x` on it.")
    lookup = ["/bin/sh", "-c", 'command -v "$0"', program]
    if subprocess.run(lookup, capture_output=True).returncode:
        raise BadInput(f"cmd: `{program}` was not found.", "Install it, or give its path.")
    return os.path.basename(program)


def _anchored(command: str, folders: list[Path], project: Mapping[str, bytes]) -> str:
    """The command with the user's own files, such as ./agent.sh, named by their full paths."""

    def anchor(found: re.Match[str]) -> str:
        word = found[2].strip("'\"")
        if found[1] or not re.search(r"[./]", word) or os.path.normpath(word) in project:
            return found[0]
        paths = (folder / word for folder in folders if not os.path.isabs(word))
        return next((shlex.quote(str(path)) for path in paths if os.path.isfile(path)), found[0])

    return _WORD.sub(anchor, command)


def _last_words(ended: Ended) -> str:
    text = Redactor().error(_COLOUR.sub("", ended.stderr.strip() or ended.stdout.strip()))
    return clip(text[-250:], 250) or "it printed nothing"
