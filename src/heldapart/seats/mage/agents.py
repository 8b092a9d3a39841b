"""Ready-made command lines for well-known agents: `--mage claude`, `codex`, `gemini`, `aider`."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Agent:
    program: str
    install: str
    arguments: str
    """For a run with no terminal, which reads the brief and edits files without asking."""
    confined: str = ""
    """More arguments inside our sandbox, where it may run commands and cannot start its own."""
    unconfined: str = ""
    """Those that take their place under --unsafe-no-sandbox."""
    takes_files: bool = False
    """Whether it edits only the files that its command line names."""
    chatter: str = ""
    """A pattern for lines of its output that are not reasoning."""
    failure: str = ""
    """A pattern for output that means failure, though it exits with 0."""

    def reasoning(self, output: str) -> str:
        return re.sub(rf"(?m)^(?:{self.chatter}).*\n?", "", output) if self.chatter else output


AGENTS = {
    agent.program: agent
    for agent in (
        Agent(
            "claude",
            "npm install -g @anthropic-ai/claude-code",
            "--print --permission-mode acceptEdits --no-session-persistence",
            confined="--allowedTools=Bash",
        ),
        Agent(
            "codex",
            "npm install -g @openai/codex",
            "exec --skip-git-repo-check -c check_for_update_on_startup=false",
            confined="--sandbox danger-full-access",
            unconfined="--sandbox workspace-write",
        ),
        Agent(
            "gemini",
            "npm install -g @google/gemini-cli",
            "--skip-trust --approval-mode auto_edit",
            confined="--allowed-tools=run_shell_command",
        ),
        Agent(
            "aider",
            "uv tool install aider-chat",
            '--message-file "$HELDAPART_BRIEF" --yes-always --no-git --no-pretty --no-stream '
            "--no-fancy-input --no-detect-urls --no-suggest-shell-commands --no-check-update "
            "--no-show-release-notes --no-show-model-warnings --no-analytics",
            takes_files=True,
            chatter=r"Aider v|(?:Main |Weak |Editor )?[Mm]odel: |Git repo: |Repo-map: |Tokens: "
            r"|Added .* to the chat|Applied edit to |Warning: Input is not a terminal|Analytics ",
            failure=r"(?m)^litellm\.\w+Error\b.*",
        ),
    )
}


def environment(temporary: str) -> dict[str, str]:
    """What these agents need in the sandbox, also when a `cmd:` line of the user's starts them."""
    return {
        "CLAUDE_CODE_TMPDIR": temporary,  # it does not go by TMPDIR, and /tmp may be closed
        "DISABLE_AUTOUPDATER": "1",  # it could not write to its own installation
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
