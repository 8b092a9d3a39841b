"""A loopback server that speaks Anthropic's and OpenAI's APIs, for tests through the real SDKs.

    with ModelServer([fenced("def solve(n): ..."), Fault(429), Say("…", stop="length")]) as server:
        server.seat(monkeypatch)            # sets both SDKs' base URLs and keys
        cli("run", harness, "--mage", "openai:any")
        assert "secret" not in server.requests[0].text

Answers come from a list, whose last item repeats, or from a function of the `Seen` request.
"""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdefghij"
SPECS = {"anthropic": "anthropic:test", "openai": "openai:test", "litellm": "litellm:openai/test"}

_ANTHROPIC_STOPS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}


def fenced(code, reasoning="A shorter way to the same answers."):
    """A reply that replaces a one-file artefact."""
    return f"{reasoning}\n\n```python\n{code.rstrip()}\n```\n"


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    connection: int
    """The client's port."""

    @property
    def text(self):
        """Every string in the request, unescaped."""
        return "\n".join(_strings(self.body))

    @property
    def user(self):
        """The last message."""
        return "\n".join(_strings(self.body["messages"][-1]["content"]))

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers["authorization"].split()[-1]


@dataclass
class Say:
    text: str
    stop: str = "stop"
    """`stop`, `length` or `content_filter`, translated for Anthropic; or any API's own word."""
    reasoning: str = ""
    usage: tuple | None = (100, 20)
    """Tokens: input and output, then perhaps those read from the cache and written to it."""
    delay: float = 0
    plain: bool = False
    """Answer with one JSON body even when asked for a stream."""
    cut: bool = False
    """Stop half way."""


@dataclass
class Fault:
    status: int = 500
    """0 hangs up without an answer."""
    message: str = "something went wrong"
    headers: dict = field(default_factory=dict)
    body: bytes | None = None
    """Sent as it is, in place of the API's error object."""


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers = [answers] if isinstance(answers, str | Say | Fault) else answers
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock, self.closing, self.connections = threading.Lock(), threading.Event(), set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()

    @property
    def env(self):
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_API_KEY": KEY,
        }

    def seat(self, monkeypatch):
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        return self

    def answer(self, seen):
        with self.lock:
            self.requests.append(seen)
            if not callable(self.answers):
                return self.answers[min(len(self.requests), len(self.answers)) - 1]
        return self.answers(seen)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.connections.add(self.connection)
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self):
        data = self.rfile.read(size := int(self.headers["content-length"]))
        if len(data) < size:
            raise ConnectionError("the client died in mid-request")
        body = json.loads(data)
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Seen(self.path, headers, body, self.client_address[1]))
        if isinstance(answer, Fault):
            return self._fail(answer)
        say = Say(answer) if isinstance(answer, str) else answer
        self.server.closing.wait(say.delay)
        whole, events = (_anthropic if "/messages" in self.path else _openai)(say, body["model"])
        if body.get("stream") and not say.plain:
            events = events[: len(events) // 2] if say.cut else events
            return self._send(200, "".join(events).encode(), "text/event-stream")
        data = json.dumps(whole).encode()
        return self._send(200, data[: len(data) // 2] if say.cut else data)

    def _fail(self, fault):
        if not fault.status:
            self.close_connection = True
            return
        error = {"type": "error", "error": {"type": "api_error", "message": fault.message}}
        data = json.dumps(error).encode() if fault.body is None else fault.body
        self._send(fault.status, data, **fault.headers)

    def _send(self, status, data, kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def _anthropic(say, model):
    names = ("input", "output", "cache_read_input", "cache_creation_input")
    usage = {f"{name}_tokens": n for name, n in zip(names, say.usage or (), strict=False)}
    stop = _ANTHROPIC_STOPS.get(say.stop, say.stop)
    blocks = [{"type": "thinking", "thinking": say.reasoning, "signature": "s"}] * bool(
        say.reasoning
    )
    blocks += [{"type": "text", "text": say.text}] * bool(say.text)
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
    start = {**message, "content": [], "usage": usage and {**usage, "output_tokens": 1}}
    events = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        kind = block["type"]
        opened = {"type": kind, kind: ""}
        events.append({"type": "content_block_start", "index": index, "content_block": opened})
        for piece in _halves(block[kind]):
            delta = {"type": f"{kind}_delta", kind: piece}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    final = {name: n for name, n in usage.items() if name == "output_tokens"}
    events.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": final})
    events.append({"type": "message_stop"})
    whole = {**message, "content": blocks, "stop_reason": stop, "usage": usage}
    return whole, [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events]


def _openai(say, model):
    usage = {}
    if say.usage:
        sent, written, read, cached = (*say.usage, 0, 0)[:4]
        usage["usage"] = {
            "prompt_tokens": sent + read + cached,
            "completion_tokens": written,
            "total_tokens": sent + read + cached + written,
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": cached},
        }
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": model}
    opening = {"role": "assistant"} | (
        {"reasoning_content": say.reasoning} if say.reasoning else {}
    )
    deltas = [opening, *({"content": piece} for piece in _halves(say.text))]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": say.stop})
    chunks = [{"choices": [choice]} for choice in choices] + [{"choices": [], **usage}] * bool(
        usage
    )
    events = [json.dumps({**head, "object": "chat.completion.chunk", **c}) for c in chunks]
    choice = {"index": 0, "message": {**opening, "content": say.text}, "finish_reason": say.stop}
    return {**head, "choices": [choice], **usage}, [f"data: {e}\n\n" for e in [*events, "[DONE]"]]


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
