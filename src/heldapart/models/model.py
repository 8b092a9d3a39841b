"""A model, ready to be asked: what a spec such as `openai:MODEL` or a seat's name means."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.core.yamlfile import YamlFile
from heldapart.models import prices
from heldapart.models.access import Access
from heldapart.models.anthropic_api import AnthropicTransport
from heldapart.models.budget import Claim
from heldapart.models.litellm_api import LiteLLMTransport
from heldapart.models.messages import Request
from heldapart.models.openai_api import OpenAITransport
from heldapart.models.settings import Price, SeatSettings
from heldapart.models.transport import Transport

KINDS = ("anthropic", "openai", "litellm")
MAX_TOKENS = 16_000
"""The longest reply of a seat that sets no `max_tokens`."""
_SHORTER = (8_000, 4_000, 2_000, 1_000)
_VENDORS = ("", "api.anthropic.com", "api.openai.com")


@dataclass(frozen=True, eq=False)
class Model:
    spec: str
    """`kind:name`, as results and logs show it."""
    settings: SeatSettings
    transport: Transport
    price: Price | None
    listed_as: tuple[str, str] | None = None
    """Its kind and name in the price table, if the price comes from there."""

    @classmethod
    def of(cls, spec: str, settings: SeatSettings, seats: Mapping[str, Any]) -> "Model":
        kind, _, name = (part.strip() for part in spec.partition(":"))
        if kind not in KINDS:
            near = difflib.get_close_matches(kind.lower(), [*KINDS, *seats], 1)
            raise BadInput(
                f"`{spec}` is not a model.",
                (f"Did you mean `{near[0]}`? " if near else "")
                + "Give anthropic:MODEL, openai:MODEL, litellm:PROVIDER/MODEL or a seat's name.",
            )
        if not name or not name.isprintable():
            raise BadInput(f"`{kind}` needs a model's name.", f"Write {kind}:MODEL.")
        # Local servers know a model by its file, and no result may hold a path.
        is_path = "//" in name or name.startswith(("/", "~"))
        spec = f"{kind}:{name.rpartition('/')[2] if is_path else name}"
        if kind == "litellm":
            transport: Transport = LiteLLMTransport(name, settings, spec)
        else:
            carrier = AnthropicTransport if kind == "anthropic" else OpenAITransport
            transport = carrier(name, settings, Access.find(kind, settings, spec))
        if settings.price or transport.access.host not in _VENDORS:  # others have their own prices
            return cls(spec, settings, transport, settings.price)
        price = prices.listed(kind, name, settings.context_tokens, settings.params)
        return cls(spec, settings, transport, price, (kind, name))

    def current_price(self) -> Price | None:
        """An account can make a dearer tier its default, which only an answer reveals."""
        if not (self.listed_as and self.transport.tier):
            return self.price
        kind, name = self.listed_as
        params = {"service_tier": self.transport.tier, **self.settings.params}
        if params["service_tier"] == "auto":
            params["service_tier"] = self.transport.tier
        return prices.listed(kind, name, self.settings.context_tokens, params) or self.price

    def claims(self, request: Request) -> list[Claim]:
        """The worst case of a call; then of shorter replies, which a small budget may allow."""
        longest = self.settings.max_tokens or request.max_tokens or MAX_TOKENS
        # A solver whose replies were cut by the budget would be scored for it.
        fixed = self.settings.max_tokens or request.max_tokens or "thinking" in self.settings.params
        shorter = [n for n in _SHORTER if n < longest and not fixed]
        sent, price = request.most_tokens(), self.current_price()
        return [
            Claim(sent + length, prices.worst_cost(price, sent, length), length)
            for length in (longest, *shorter)
        ]


def seat_settings(given: Mapping[str, Any] | SeatSettings | None, name: str) -> SeatSettings:
    """Settings that no file has checked yet, such as those passed from Python."""
    if isinstance(given, SeatSettings):
        return given
    try:
        return YamlFile("", None).check(SeatSettings, dict(given or {}))
    except BadInput as error:
        raise BadInput(f"Seat `{name}`: {error.message.partition(': ')[2]}", error.advice) from None
