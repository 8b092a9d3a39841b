"""OpenAI's APIs, through its SDK, on any server that speaks them."""

import re
import time
from collections.abc import Iterable
from typing import Any

from heldapart.models import responses_api
from heldapart.models.access import Access
from heldapart.models.headers import hooks
from heldapart.models.messages import Completion, Ending, Request, Usage, whole
from heldapart.models.settings import SeatSettings
from heldapart.models.transport import (
    CONNECT_SECONDS,
    Failure,
    Transport,
    billed_after_output,
    count,
    documents,
    failure_of,
    stated_failure,
)

_ENDINGS: dict[object, Ending] = {
    "length": "truncated",
    "max_tokens": "truncated",
    "model_length": "truncated",
    "tool_calls": "truncated",
    "function_call": "truncated",
    "content_filter": "refused",
}
_BROKEN = ("error", "abort", "network_error", "insufficient_system_resource")
_ONLY_RESPONSES = re.compile(
    r"/responses|responses (?:api|endpoint)|not a chat model|chatCompletion operation does not work"
    r"|not supported in the v1/chat/completions",
    re.IGNORECASE,
)


class OpenAITransport(Transport):
    def __init__(self, name: str, settings: SeatSettings, access: Access) -> None:
        super().__init__(name, settings, access)
        # OpenAI's newer models refuse the old name of the limit; many servers ignore the new one.
        official = not access.host or access.host.endswith((".openai.com", ".azure.com"))
        self._limit = "max_completion_tokens" if official else "max_tokens"
        names_it = (access.base_url or "").partition("?")[0].rstrip("/").endswith("/responses")
        self._responses = settings.api == "responses" or (names_it and not settings.api)
        self._optional: dict[str, Any] = {}
        if settings.stream is not False:
            self._optional = {"stream": True, "stream_options": {"include_usage": True}}

    def connect(self) -> Any:
        import openai

        access = self.access
        is_azure = access.key and "api-version" in access.query  # it has a header of its own
        client = openai.OpenAI(
            api_key=access.key,
            base_url=access.root,
            default_query=access.query,
            default_headers={"api-key": access.key or ""} if is_azure else None,
            http_client=openai.DefaultHttpxClient(event_hooks=hooks(access, "openai")),
            max_retries=0,
        )
        _ = client.chat.completions.with_streaming_response  # else loaded by every finder at once
        return client

    def send(self, request: Request, max_tokens: int, seconds: float) -> Completion:
        deadline = time.monotonic() + seconds
        while True:
            limit, optional, responses = self._limit, self._optional, self._responses
            if responses:
                fields = responses_api.body(request, self.settings.params, max_tokens)
                fields |= {"stream": True} if optional else {}
            else:
                fields = {**self.settings.params, **response_format(request), **optional}
                fields[limit] = max_tokens
            try:
                return self._post(request, fields, responses, deadline)
            except Failure as failure:
                may_switch = not (responses or self.settings.api) and failure.status in (400, 404)
                if may_switch and _ONLY_RESPONSES.search(failure.text):
                    self._responses = True
                    continue
                if failure.status not in (400, 422) or failure.billed:
                    raise
                if limit == "max_tokens" and "max_completion_tokens' instead" in failure.text:
                    self._limit = "max_completion_tokens"
                elif "stream_options" in optional and "stream_options" in failure.text:
                    self._optional = {"stream": True}
                elif optional and " stream" in f" {failure.text.lower()}":
                    self._optional = {}
                else:
                    raise

    def _post(
        self, request: Request, fields: dict[str, Any], responses: bool, deadline: float
    ) -> Completion:
        import httpx2
        import openai

        seconds, taken = max(deadline - time.monotonic(), 0.001), False
        timeout = httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
        if responses:
            endpoint, said = self.client().responses, {"input": request.messages()}
        else:
            endpoint = self.client().chat.completions
            said = {"messages": chat(request, whole(request.system))}
        try:
            with endpoint.with_streaming_response.create(
                model=self.name, extra_body=fields, timeout=timeout, **said
            ) as response:
                taken = True
                events = documents(response.iter_bytes(), deadline)
                return responses_api.read(events) if responses else read(events)
        except (openai.OpenAIError, httpx2.HTTPError) as error:
            failure = failure_of(error)
            failure.billed |= taken
            raise failure from None


def chat(request: Request, system: Any) -> list[dict[str, Any]]:
    first = [{"role": "system", "content": system}] if system else []
    return [*first, *request.messages()]


def response_format(request: Request) -> dict[str, Any]:
    if not request.schema:
        return {}
    shape = {"name": "reply", "schema": request.schema, "strict": True}
    return {"response_format": {"type": "json_schema", "json_schema": shape}}


def read(chunks: Iterable[dict[str, Any]]) -> Completion:
    """A whole completion, or the chunks of a streamed one."""
    text: list[str] = []
    reasoning: list[str] = []
    refusal: list[str] = []
    usage, stop, model, tier, finished = None, None, "", "", False
    for chunk in billed_after_output(chunks, lambda: any(text) or any(reasoning)):
        tier = chunk.get("service_tier") or tier
        usage, model = chunk.get("usage") or usage, chunk.get("model") or model
        finished |= chunk.get("type") == "done"
        for choice in (chunk.get("choices") or [])[:1]:
            said = choice.get("delta") or choice.get("message") or {}
            finished |= "message" in choice and "delta" not in choice
            # litellm calls an unknown ending `stop`, and keeps the provider's own word aside.
            native = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
            stop = native if native in _BROKEN else choice.get("finish_reason") or stop
            content = said.get("content") or ""
            if isinstance(content, list):
                content = "".join(part.get("text") or "" for part in content)
            text.append(content)
            reasoning.append(said.get("reasoning_content") or said.get("reasoning") or "")
            refusal.append(said.get("refusal") or "")
            if choice.get("error"):  # as OpenRouter reports a provider's failure
                failure = stated_failure(choice)
                failure.billed = any(text) or any(reasoning)
                raise failure
    if not (finished or stop) or stop in _BROKEN:
        raise Failure("the reply broke off before its end", billed=True)
    from_cache = count(usage, "prompt_tokens_details", "cached_tokens")
    to_cache = count(usage, "prompt_tokens_details", "cache_write_tokens") or count(
        usage, "cache_creation_input_tokens"
    )
    sent = count(usage, "prompt_tokens")
    # Some servers leave reasoning out of `completion_tokens`, and bill it all the same.
    written = max(count(usage, "completion_tokens"), count(usage, "total_tokens") - sent)
    used = Usage(max(sent - from_cache - to_cache, 0), written, from_cache, to_cache)
    return Completion(
        "".join(refusal) or "".join(text),
        "refused" if any(refusal) else _ENDINGS.get(stop, "complete"),
        "".join(reasoning),
        used if used.tokens else None,
        str(model),
        tier=str(tier),
    )
