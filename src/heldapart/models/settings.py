"""A named seat in `harness.yaml`."""

import re
from collections.abc import Iterator
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from heldapart.attestation.canonical import canonical
from heldapart.core.errors import BadInput
from heldapart.core.yamlfile import Settings

# Each of these would let a call cost more than was reserved for it, or put a key in a file.
_NOT_PARAMS = {
    "max_tokens": "set `max_tokens` on the seat itself",
    "max_completion_tokens": "set `max_tokens` on the seat itself",
    "max_output_tokens": "set `max_tokens` on the seat itself",
    "stream": "set `stream` on the seat itself",
    "api_key": "name the key's environment variable in `api_key_env`",
    "api_base": "set `base_url` on the seat itself",
    "base_url": "set `base_url` on the seat itself",
    "model": "name the model in `mage`",
    "messages": "heldapart writes the messages",
    "system": "heldapart writes the messages; add to them with `personas`",
    "n": "use more `finders`",
    "num_retries": "set `retries` on the seat itself",
    "max_retries": "set `retries` on the seat itself",
    "timeout": "set `timeout` on the seat itself",
}
_LOGIN = re.compile(
    r"(?:^|[_-])(?:auth(?:orization)?|api[_-]?key|(?:ad|access|auth|session)[_-]token"
    r"|secret|password)(?:$|[_-])",
    re.IGNORECASE,
)


class Price(Settings):
    """US dollars."""

    input: float | None = Field(default=None, ge=0)
    """Per million tokens sent."""
    output: float | None = Field(default=None, ge=0)
    """Per million tokens written, reasoning included."""
    cache_read: float | None = Field(default=None, ge=0)
    """Per million tokens read from the prompt cache; `input` if not given."""
    cache_write: float | None = Field(default=None, ge=0)
    """Per million tokens written to the prompt cache; 1.25 × `input` if not given."""
    call: float | None = Field(default=None, ge=0)
    """Per call, for a seat whose tokens cannot be counted."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.input is None) != (self.output is None) or self.input is self.call is None:
            raise ValueError("give both `input` and `output`, in dollars per million tokens")
        return self


class SeatSettings(Settings):
    mage: str | None = None
    """What sits here, such as `openai:MODEL`."""
    base_url: str | None = None
    """The server. It is sent no key but the one that `api_key_env` names."""
    api_key_env: str | None = None
    """The name of the environment variable that holds the key."""
    price: Price | None = None
    max_tokens: int | None = Field(default=None, gt=0, le=10_000_000)
    """The longest reply, reasoning included."""
    context_tokens: int = Field(default=60_000, ge=256)
    """The longest prompt. What matters least is left out first."""
    timeout: float = Field(default=600, gt=0, le=86_400)
    """Seconds for one call."""
    retries: int = Field(default=3, ge=0, le=20)
    """Further attempts after a passing failure. If it is not set, an overload gets ten."""
    stream: bool | None = None
    api: Literal["chat", "responses"] | None = None
    """For `openai:`, the API to use. By default Chat Completions, unless the server refuses it."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Sent with each request as they are, such as `thinking` or `reasoning_effort`."""
    writable: list[str] = Field(default_factory=list)
    """For `cmd:`, the files and folders that the agent may write to, such as its login's."""

    @field_validator("base_url")
    @classmethod
    def _is_url(cls, url: str | None) -> str | None:
        if url is not None and (problem := url_problem(url)):
            raise ValueError(problem)
        if url is not None and "@" in urlsplit(url).netloc:
            raise ValueError("it must hold no password; use `api_key_env`")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+\d?", name):
            raise ValueError(
                "give the name of an environment variable, such as MY_KEY, not the key"
            )
        return name

    @field_validator("params")
    @classmethod
    def _are_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        for name in params:
            if name in _NOT_PARAMS:
                raise ValueError(f"`{name}` does not belong here: {_NOT_PARAMS[name]}")
        if login := next(_logins(params), None):
            raise ValueError(
                f"`{login}` would be kept in the ledger and in bundles: give it through the "
                "environment, as with `api_key_env`"
            )
        try:
            canonical(params)  # now, and not when a paid call has to be logged
        except BadInput as error:
            raise ValueError(error.message) from None
        return params


def _logins(params: dict[str, Any]) -> Iterator[str]:
    for name, value in params.items():
        if isinstance(value, dict):
            yield from _logins(value)
        elif isinstance(value, str) and _LOGIN.search(str(name)):
            yield name


def url_problem(url: str) -> str:
    """What is wrong with a server's address, without quoting it: it may hold a password."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if usable and url.isprintable() and " " not in url:
        return ""
    return "it should be a URL such as http://127.0.0.1:8080/v1"
