"""Anthropic's Messages API, through its SDK."""

import time
from collections.abc import Iterable
from typing import Any

from heldapart.models.headers import hooks
from heldapart.models.messages import Completion, Ending, Request, Usage, likely_tokens, whole
from heldapart.models.transport import (
    CONNECT_SECONDS,
    Failure,
    Transport,
    billed_after_output,
    count,
    documents,
    failure_of,
)

CACHE_FROM = 512  # tokens; no model caches a shorter prefix
_ENDINGS: dict[object, Ending] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "pause_turn": "truncated",
    "tool_use": "truncated",
    "schema_enforcement_failed": "refused",
    "refusal": "refused",
}


def cached(system: str) -> str | list[dict[str, Any]]:
    """A system prompt, marked for the prompt cache if it is long enough."""
    if likely_tokens(system) < CACHE_FROM:
        return whole(system)
    return [{"type": "text", "text": whole(system), "cache_control": {"type": "ephemeral"}}]


class AnthropicTransport(Transport):
    def connect(self) -> Any:
        import anthropic

        is_token = self.access.variable == "ANTHROPIC_AUTH_TOKEN"
        client = anthropic.Anthropic(
            api_key=None if is_token else self.access.key,
            auth_token=self.access.key if is_token else None,
            base_url=self.access.root,
            default_query=self.access.query,
            http_client=anthropic.DefaultHttpxClient(event_hooks=hooks(self.access, "anthropic")),
            max_retries=0,
            open_telemetry=False,
        )
        _ = client.messages.with_streaming_response  # loaded late, else by every finder at once
        return client

    def send(self, request: Request, max_tokens: int, seconds: float) -> Completion:
        import anthropic
        import httpx2

        body = dict(self.settings.params)
        if request.system:
            body["system"] = cached(request.system)
        if request.schema:
            shape = {"type": "json_schema", "schema": request.schema}
            body["output_config"] = {**body.get("output_config", {}), "format": shape}
        deadline, taken = time.monotonic() + seconds, False
        try:
            with self.client().messages.with_streaming_response.create(
                model=self.name,
                max_tokens=max_tokens,
                messages=request.messages(),
                stream=self.settings.stream is not False,
                extra_body=body,
                timeout=httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
            ) as response:
                taken = True
                return read(documents(response.iter_bytes(), deadline))
        except (anthropic.AnthropicError, httpx2.HTTPError) as error:
            failure = failure_of(error)
            failure.billed |= taken
            raise failure from None


def read(events: Iterable[dict[str, Any]]) -> Completion:
    """A whole message, or the events of a streamed one."""
    parts: dict[str, list[str]] = {"text": [], "thinking": []}
    usage: dict[str, Any] = {}
    stop, model, finished = None, "", False
    for event in billed_after_output(events, lambda: any(parts.values())):
        kind = event.get("type")
        if kind == "content_block_delta":
            blocks = [event["delta"]]
        elif kind == "content_block_start":
            blocks = [event["content_block"]]
        else:
            message = event["message"] if kind == "message_start" else event
            blocks = message.get("content") or []
            stop = (message.get("delta") or message).get("stop_reason") or stop
            model = message.get("model") or model
            # Later counts are totals so far, and null where they have not changed.
            usage |= {k: n for k, n in (message.get("usage") or {}).items() if n is not None}
            finished |= kind == "message_stop" or "content" in event
        for block in [{"text": blocks}] if isinstance(blocks, str) else blocks:
            for name, found in parts.items():
                if block.get(name):
                    found.append(block[name])
    if not (finished or stop):
        raise Failure("the reply broke off before its end", billed=True)
    used = Usage(
        count(usage, "input_tokens"),
        count(usage, "output_tokens"),
        count(usage, "cache_read_input_tokens"),
        count(usage, "cache_creation_input_tokens"),
    )
    return Completion(
        "".join(parts["text"]),
        _ENDINGS.get(stop, "complete"),
        "".join(parts["thinking"]),
        used if used.tokens else None,
        str(model),
    )
