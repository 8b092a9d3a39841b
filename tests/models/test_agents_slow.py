"""The real agents, where they are installed, against a loopback server that makes each one edit.

Each gets an empty home, a dummy key, and settings that turn its telemetry and update checks off.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest
from models.digits import BASELINE, digits
from support import write
from support.model_server import KEY, Fault, ModelServer

NEW = "def solve(n):\n    return sum(map(int, str(n)))\n"
SHELL = f"printf '{NEW}' > solution.py && echo scratch > \"$TMPDIR/x\"".replace("\n", "\\n")
IDEA = "Let str find the digits."


def stream(events):
    lines = [f"event: {e['type']}\n" if "type" in e else "" for e in events]
    text = "".join(
        f"{line}data: {json.dumps(e)}\n\n" for line, e in zip(lines, events, strict=True)
    )
    return Fault(200, body=text.encode(), headers={"Content-Type": "text/event-stream"})


def claude(seen):
    if "tool_result" in json.dumps(seen.body["messages"]) or not seen.body.get("tools"):
        return IDEA
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m", "role": "assistant", "model": "m", "content": [], "usage": usage}
    call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": SHELL})}
    return stream(
        [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": call},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def codex(seen):
    item = {"type": "function_call", "call_id": "c", "name": "exec_command"}
    item["arguments"] = json.dumps({"cmd": SHELL})
    if "function_call_output" in json.dumps(seen.body["input"]):
        said = [{"type": "output_text", "text": IDEA}]
        item = {"type": "message", "role": "assistant", "content": said}
    done = {"type": "response.completed", "response": {"id": "r"}}
    return stream([{"type": "response.output_item.done", "item": item}, done])


def gemini(seen):
    part = {"functionCall": {"name": "run_shell_command", "args": {"command": SHELL}}}
    if "functionResponse" in json.dumps(seen.body["contents"]):
        part = {"text": IDEA}
    content = {"role": "model", "parts": [part]}
    return stream([{"candidates": [{"content": content, "finishReason": "STOP"}]}])


def aider(seen):
    assert BASELINE in seen.text
    return f"{IDEA}\n\nsolution.py\n```python\n{NEW}```\n"


def settings(url):
    return {
        ".claude.json": "{}",
        ".codex/config.toml": f"""\
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = {{plugins = false, apps = false}}
[model_providers.loopback]
name = "loopback"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
""",
        ".gemini/settings.json": json.dumps(
            {
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                "privacy": {"usageStatisticsEnabled": False},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
            }
        ),
        # While this is fresh, aider does not fetch its price table.
        ".aider/caches/model_prices_and_context_window.json": '{"test": {}}',
    }


@pytest.mark.parametrize("level", ["bubblewrap", "landlock"])
@pytest.mark.parametrize(
    ("spec", "answers"),
    [
        ("claude", claude),
        ("codex:test", codex),
        ("gemini:gemini-2.5-pro", gemini),
        ("aider:openai/test", aider),
    ],
)
def test_an_agent_works_as_typed(spec, answers, level, tmp_path, home, ledger):
    if not shutil.which(spec.partition(":")[0]):
        pytest.skip("it is not installed")
    harness = digits(tmp_path / "harness", "finders: [{lens: 'Try @functools.cache too.'}]\n")
    with ModelServer(answers) as server:
        env = {
            **server.env,
            "PATH": os.environ["PATH"],
            "HOME": str(write(tmp_path / "user", settings(server.url))),
            "HELDAPART_HOME": str(home),
            "HELDAPART_SANDBOX": level,
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": server.url,
            "OPENAI_API_BASE": f"{server.url}/v1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        words = ["run", harness, "--mage", spec, "--approve", "all", "--rounds", "1", "--json"]
        command = [sys.executable, "-m", "heldapart", *words, "--budget", "seconds=90"]
        ran = subprocess.run(command, env=env, capture_output=True, text=True, cwd=harness)
    summary = json.loads(ran.stdout)
    assert summary.get("verdicts") == {"validated": 1}, (ran.stderr, server.requests[-1:])
    assert any("Make solve() smaller" in seen.text for seen in server.requests)
    (proposed,) = ledger.events(summary["run"], kinds=["proposed"])
    assert proposed.data["reasoning"].startswith(IDEA)
