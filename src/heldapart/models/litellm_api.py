"""Any provider that litellm knows."""

import functools
import importlib.util
import logging
import os
import re
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any

from heldapart.core.errors import BadInput, MissingExtra
from heldapart.models import openai_api
from heldapart.models.access import Access, Redactor
from heldapart.models.anthropic_api import cached
from heldapart.models.headers import guard, guard_redirect
from heldapart.models.messages import Completion, Request, whole
from heldapart.models.settings import SeatSettings
from heldapart.models.transport import Failure, Transport

# Left alone, importing litellm fetches a price table and loads the nearest `.env`.
_QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",
}
_sending = threading.local()  # litellm shares one HTTP client among all seats


class LiteLLMTransport(Transport):
    def __init__(self, name: str, settings: SeatSettings, spec: str) -> None:
        if importlib.util.find_spec("litellm") is None:
            raise MissingExtra.of("litellm", spec)
        self.provider = name.partition("/")[0] if "/" in name else ""
        super().__init__(name, settings, Access.find(self.provider, settings, spec))
        if self.provider not in ("anthropic", "openai"):
            self._check_provider(spec)
        if self.access.query and not self.provider.startswith("azure"):
            raise BadInput(
                f"{spec}: litellm cannot use a base URL that has a query.",
                "Write openai:MODEL or anthropic:MODEL for this server, or litellm:azure/MODEL.",
            )

    def connect(self) -> Any:
        for name, value in _QUIET.items():
            os.environ.setdefault(name, value)
        warnings.filterwarnings("ignore", "Items? .* on TypedDict class", module="pydantic")
        import litellm
        import openai

        # litellm reaches many providers through OpenAI's SDK, which adds OpenAI's headers.
        hooks: Any = {"request": [_guard], "response": [_guard_redirect]}
        session = openai.DefaultHttpxClient(event_hooks=hooks)
        if litellm.client_session is None:
            litellm.client_session = session
        _guard_own_clients()
        litellm.suppress_debug_info = True  # it is printed on standard output
        logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
        return litellm

    def send(self, request: Request, max_tokens: int, seconds: float) -> Completion:
        litellm = self.client()
        system = cached(request.system) if self.provider == "anthropic" else whole(request.system)
        fields = {**self.settings.params, **openai_api.response_format(request)}
        if self.settings.stream:
            fields |= {"stream": True, "stream_options": {"include_usage": True}}
        deadline, _sending.access = time.monotonic() + seconds, self.access
        try:
            response = litellm.completion(
                model=self.name,
                messages=openai_api.chat(request, system),
                max_tokens=max_tokens,
                api_key=self.access.key,
                api_base=self.access.base_url,
                timeout=seconds,
                max_retries=0,
                **fields,
            )
            if self.settings.stream:
                return openai_api.read(_chunks(response, deadline))
            return openai_api.read([response.model_dump(warnings=False)])
        except Failure:
            raise
        except Exception as error:
            raise _failure(error) from None
        finally:
            _sending.access = None

    def _check_provider(self, spec: str) -> None:
        """Only litellm knows the other providers and their keys, so this pays for its import."""
        litellm = self.client()
        try:
            self.provider = litellm.get_llm_provider(self.name, api_base=self.access.base_url)[1]
        except Exception:
            raise BadInput(
                f"{spec}: litellm does not know which provider serves this model.",
                "Write litellm:PROVIDER/MODEL, such as litellm:ollama_chat/llama3.2.",
            ) from None
        if self.provider in ("anthropic", "openai"):
            self.access = Access.find(self.provider, self.settings, spec)
            self.redactor = Redactor(self.access.secrets())
        elif self.access.key is None:
            missing = litellm.validate_environment(self.name)["missing_keys"]
            # It also lists addresses that have defaults, and clouds have other ways to log in.
            if keys := [name for name in missing if name.endswith("_API_KEY")]:
                raise BadInput(
                    f"{spec} needs an API key, and {keys[0]} is not set.",
                    f"Run: export {keys[0]}=…",
                )


def _guard(request: Any) -> None:
    if access := getattr(_sending, "access", None):
        guard(request, access, "openai")


def _guard_redirect(response: Any) -> None:
    if getattr(_sending, "access", None):
        guard_redirect(response)


@functools.cache
def _guard_own_clients() -> None:
    """For the other providers litellm makes HTTP clients itself, and has no setting for hooks."""
    from litellm.llms.custom_httpx.http_handler import HTTPHandler

    post = HTTPHandler.post

    @functools.wraps(post)
    def guarded_post(handler: Any, *args: Any, **kwargs: Any) -> Any:
        if _guard_redirect not in (hooks := handler.client.event_hooks["response"]):
            hooks.append(_guard_redirect)
        return post(handler, *args, **kwargs)

    HTTPHandler.post = guarded_post  # type: ignore[method-assign, assignment]


def _chunks(stream: Any, deadline: float) -> Iterator[dict[str, Any]]:
    try:
        for chunk in stream:
            if time.monotonic() > deadline:
                raise Failure("the reply timed out", billed=True)
            yield chunk.model_dump(warnings=False)
    except Failure:
        raise
    except Exception as error:
        raise _failure(error) from None
    # litellm closes a stream that was cut with a `stop` of its own making.
    if not (stream.received_finish_reason or stream.intermittent_finish_reason):
        raise Failure("the reply broke off before its end", billed=True)


def _failure(error: Exception) -> Failure:
    text = re.sub(r"^(?:litellm\.\w+: |\w+(?:Error|Exception)(?::| -) ?)+", "", str(error))
    text = text.partition("Traceback (most recent")[0]
    if (kind := type(error).__name__) == "Timeout":
        return Failure("the reply timed out", billed=True)
    status = getattr(error, "status_code", None)
    if kind == "ContentPolicyViolationError":
        text += " (content_filter)"
    # It reports an unreachable server as HTTP 500.
    if kind == "APIConnectionError" or re.search("Connection (?:error|refused)", text):
        status = None
    original: BaseException = error  # which has the body that litellm's message may drop
    while original.__context__ and not getattr(original, "body", None):
        original = original.__context__
    headers = getattr(error, "litellm_response_headers", None)
    return Failure(text, status=status, headers=headers, body=getattr(original, "body", ""))
