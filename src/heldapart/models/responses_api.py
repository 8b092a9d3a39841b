"""OpenAI's Responses API, which alone serves some of its models."""

from collections.abc import Iterable, Mapping
from typing import Any

from heldapart.models.messages import Completion, Ending, Request, Usage, whole
from heldapart.models.transport import Failure, count, stated_failure

_RENAMED = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}


def body(request: Request, params: Mapping[str, Any], max_tokens: int) -> dict[str, Any]:
    """The request's fields, with `params` also taken by their Chat Completions names."""
    fields: dict[str, Any] = {"store": False, **params, "max_output_tokens": max_tokens}
    for name, (group, key) in _RENAMED.items():
        if name in fields:
            fields[group] = {**fields.get(group, {}), key: fields.pop(name)}
    if request.system:
        fields["instructions"] = whole(request.system)
    if request.schema:
        shape = {"type": "json_schema", "name": "reply", "schema": request.schema, "strict": True}
        fields["text"] = {**fields.get("text", {}), "format": shape}
    return fields


def read(events: Iterable[dict[str, Any]]) -> Completion:
    """A whole response, or the events of a streamed one, whose last event holds the whole."""
    response: dict[str, Any] = {}
    items: list[dict[str, Any]] = []
    deltas: list[str] = []
    has_output = False
    try:
        for event in events:
            kind = str(event.get("type", ""))
            has_output |= kind.endswith(".delta")
            if kind == "error":
                raise stated_failure(event)
            if kind == "response.output_text.delta":
                deltas.append(event["delta"])
            elif kind == "response.output_item.done":
                items.append(event["item"])
            elif kind in ("response.completed", "response.incomplete", "response.failed"):
                response = {"status": kind.partition(".")[2], **event["response"]}
            elif "output" in event:
                response = {"status": "completed", **event}
        if response.get("error"):
            raise stated_failure(response)
    except Failure as failure:
        failure.billed |= has_output
        raise
    if response.get("status") not in ("completed", "incomplete"):
        raise Failure("the reply broke off before its end", billed=True)
    return _completion(response, response.get("output") or items, "".join(deltas))


def _completion(response: dict[str, Any], items: list[dict[str, Any]], streamed: str) -> Completion:
    messages = [item for item in items if item.get("type") == "message"]
    final = [item for item in messages if item.get("phase") != "commentary"] or messages
    said = [part for item in final for part in item.get("content") or []]
    thoughts = [
        part.get("text") or ""
        for item in items
        if item.get("type") == "reasoning"
        for part in [*(item.get("summary") or []), *(item.get("content") or [])]
    ]
    refusal = "".join(part.get("refusal") or "" for part in said)
    ending: Ending = "complete"
    if refusal or (response.get("incomplete_details") or {}).get("reason") == "content_filter":
        ending = "refused"
    elif response["status"] == "incomplete":
        ending = "truncated"
    usage = response.get("usage")
    from_cache = count(usage, "input_tokens_details", "cached_tokens")
    to_cache = count(usage, "input_tokens_details", "cache_write_tokens")
    fresh = max(count(usage, "input_tokens") - from_cache - to_cache, 0)
    used = Usage(fresh, count(usage, "output_tokens"), from_cache, to_cache)
    return Completion(
        refusal or "".join(part.get("text") or "" for part in said) or streamed,
        ending,
        "\n".join(thoughts),
        used if used.tokens else None,
        str(response.get("model") or ""),
        tier=str(response.get("service_tier") or ""),
    )
