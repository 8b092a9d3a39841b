"""What the SDKs have in common: one attempt at a call, and the ways in which it fails."""

import email.utils
import json
import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.core.files import MB
from heldapart.models.access import Access, Redactor
from heldapart.models.messages import Completion, Request
from heldapart.models.settings import SeatSettings

CONNECT_SECONDS = 10
MAX_REPLY = 64 * MB  # on the wire, where a stream spends some 200 bytes on a token

_STATUSES = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
    "content_filter": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "server_is_overloaded": 503,
    "overloaded_error": 529,
}
_STATED_WAIT = re.compile(
    r"(?:retryDelay\W+|(?:retry|try again) (?:in|after) )((?:\d[\d.]{0,20} ?[a-z]+ ?){1,3})", re.I
)
_UNITS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hou": 3600}


class Failure(Exception):
    """One attempt failed. The text comes from the server, so it may hold the key."""

    def __init__(
        self,
        text: str,
        *,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        billed: bool = False,
        body: object = "",
    ) -> None:
        super().__init__(text)
        self.text, self.status = text, status
        self.wait = _retry_after(headers or {})
        if self.wait is None:
            self.wait = _stated_wait(f"{body} {text}")
        self.billed = billed
        """Whether the server took the request, and so may charge for it."""


class Transport:
    """Carries requests to one model. Making one is quick and touches no network."""

    def __init__(self, name: str, settings: SeatSettings, access: Access) -> None:
        self.name, self.settings, self.access = name, settings, access
        self.redactor = Redactor(access.secrets())
        self.tier = ""
        """The service tier of the last answer."""
        self._client: Any = None
        self._lock = threading.Lock()

    def connect(self) -> Any:
        """Import the SDK and make its client."""
        return None

    def send(self, request: Request, max_tokens: int, seconds: float) -> Completion:
        """One attempt, or `Failure`."""
        raise NotImplementedError

    def client(self) -> Any:
        with self._lock:
            if self._client is None:
                try:
                    self._client = self.connect()
                except Exception as error:
                    raise _bad_environment(error) or error from None
            return self._client

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if close := getattr(client, "close", None):
            close()


def _bad_environment(error: Exception) -> BadInput | None:
    """httpx reads the proxy and certificate variables when a client is made."""
    if isinstance(error, ImportError) and "socks" in str(error).lower():
        return BadInput(
            f"{_set_variables('_PROXY', 'socks')} names a SOCKS proxy, which needs `socksio`.",
            "Install that package beside heldapart, or unset the variable.",
        )
    if isinstance(error, OSError) and (names := _set_variables("SSL_CERT_FILE")):
        return BadInput(
            f"{names} does not name a readable file of certificates.", "Correct it, or unset it."
        )
    is_bad_url = isinstance(error, ValueError) or type(error).__name__ == "InvalidURL"
    if is_bad_url and (names := _set_variables("_PROXY")):  # the error may quote its password
        return BadInput(
            f"A proxy setting cannot be used: see {names}.",
            "A proxy is a URL such as http://proxy.example:3128, and NO_PROXY a list of hosts.",
        )
    return None


def _set_variables(ending: str, start: str = "") -> str:
    return " or ".join(
        name
        for name, value in sorted(os.environ.items())
        if name.upper().endswith(ending) and value and value.lower().startswith(start)
    )


def documents(chunks: Iterable[bytes], deadline: float) -> Iterator[dict[str, Any]]:
    """The JSON objects in a response: each server-sent event, or a plain body as the only one.

    The SDKs' own readers see no events in a plain body, which small servers send even when asked
    for a stream, and they do not tell a finished stream from one that was cut.
    """
    buffer, size, plain = bytearray(), 0, None
    data: list[bytearray] = []
    for chunk in _then_blank_line(chunks):
        if time.monotonic() > deadline:
            raise Failure("the reply timed out", billed=True)
        if (size := size + len(chunk)) > MAX_REPLY:
            raise Failure(f"the reply is longer than {MAX_REPLY // MB} MB", billed=True)
        buffer += chunk
        if plain is None and len(start := buffer.removeprefix(b"\xef\xbb\xbf").lstrip()) >= 3:
            buffer, plain = start, not start.startswith((b"dat", b"eve", b":", b"id:", b"ret"))
        if plain is not False or b"\n" not in chunk:
            continue
        *lines, buffer = buffer.split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:].strip())
            elif data and not line.strip():
                if event := b"\n".join(data):
                    yield {"type": "done"} if event == b"[DONE]" else _document(event, billed=True)
                data = []
    if plain is not False:
        yield _document(bytes(buffer), billed=buffer.startswith(b"{"))


def _then_blank_line(chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield from chunks
    yield b"\n\n"


def _document(data: bytes, billed: bool) -> dict[str, Any]:
    try:
        found = json.loads(data.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        text = data[:4096].decode(errors="replace").strip()
        raise Failure(f"the answer is not this API's JSON: {text or '(nothing)'}", billed=billed)
    if found.get("error"):
        raise stated_failure(found)
    return found


def stated_failure(body: Mapping[str, Any]) -> Failure:
    """An error inside an HTTP 200. It is like one of that status, so by itself it costs nothing."""
    error = body.get("error") or body
    codes = (
        [str(error.get(k)) for k in ("code", "status", "type")] if isinstance(error, dict) else []
    )
    statuses = (int(c) if re.fullmatch(r"[45]\d\d", c) else _STATUSES.get(c) for c in codes)
    return Failure(message_of(body), status=next(filter(None, statuses), None), body=body)


def billed_after_output(
    events: Iterable[dict[str, Any]], has_output: Callable[[], bool]
) -> Iterator[dict[str, Any]]:
    """An error that interrupts a reply may be charged for; one that precedes it is not."""
    try:
        yield from events
    except Failure as failure:
        failure.billed |= has_output()
        raise


def failure_of(error: Exception) -> Failure:
    """An error of either vendor's SDK, or of httpx2 beneath them."""
    if (status := getattr(error, "status_code", None)) is not None:
        body, response = getattr(error, "body", None), getattr(error, "response", None)
        headers = getattr(response, "headers", {})
        return Failure(message_of(body or ""), status=status, headers=headers, body=body)
    cause = error.__cause__ or error
    names = {type(error).__name__, type(cause).__name__}
    if names & {"ReadTimeout", "WriteTimeout"}:
        return Failure("the reply timed out", billed=True)
    return Failure(str(cause) or type(cause).__name__)


def message_of(body: Any) -> str:
    """The words in an error's body, with its code."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        body = body["error"]
    if isinstance(body, dict) and isinstance(body.get("message"), str):
        code = next((c for c in (body.get("code"), body.get("type")) if isinstance(c, str)), "")
        return f"{body['message']} ({code})" if code else str(body["message"])
    return str(body)


def count(usage: Any, *path: str) -> int:
    """A token count inside what a server calls usage; 0 if it is absent or nonsense."""
    for step in path:
        usage = usage.get(step) if isinstance(usage, dict) else None
    return int(usage) if type(usage) in (int, float) and 0 <= usage < 2**40 else 0


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if text := headers.get(name):
            try:
                seconds = float(text) * unit
            except ValueError:
                date = email.utils.parsedate_tz(text)
                seconds = email.utils.mktime_tz(date) - time.time() if date else math.nan
            if math.isfinite(seconds):
                return max(seconds, 0)
    return None


def _stated_wait(text: str) -> float | None:
    """Gemini, OpenAI and Azure also state a wait in words, such as `try again in 1m20s`."""
    found = _STATED_WAIT.search(text[:20_000])
    amounts = re.findall(r"(\d+(?:\.\d+)?) ?([a-z]{1,3})", found[1].lower()) if found else []
    seconds = [float(amount) * _UNITS[unit] for amount, unit in amounts if unit in _UNITS]
    return sum(seconds) if seconds else None
