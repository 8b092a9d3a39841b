"""What a call costs. A price is given by the user, or comes from litellm's table, or is unknown."""

import functools
import importlib.util
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heldapart.models.messages import Usage
from heldapart.models.settings import Price

_TABLE = "model_prices_and_context_window_backup.json"
_CACHE_WRITE = 1.25  # Anthropic's surcharge for its five-minute cache
_COLUMNS = {
    "input_cost_per_token": "input",
    "output_cost_per_token": "output",
    "output_cost_per_reasoning_token": "output",
    "cache_read_input_token_cost": "cache_read",
    "cache_creation_input_token_cost": "cache_write",
}
_COLUMN = re.compile(
    rf"({'|'.join(_COLUMNS)})(_above_\d+hr)?(?:_above_(\d+)k_tokens)?(?:_([a-z]+))?"
)
_USUAL_TIERS = ("", "auto", "default", "standard", "standard_only", "flex", "on_demand")
_PAID_APART = ("tools", "web_search_options", "mcp_servers", "container", "audio", "prediction")


def cost(price: Price | None, usage: Usage) -> float | None:
    if price is None:
        return None
    sent = price.input or 0
    read = sent if price.cache_read is None else price.cache_read
    written = sent * _CACHE_WRITE if price.cache_write is None else price.cache_write
    per_million = (
        usage.input * sent
        + usage.output * (price.output or 0)
        + usage.cache_read * read
        + usage.cache_write * written
    )
    return round((price.call or 0) + per_million / 1e6, 12)


def worst_cost(price: Price | None, sent: int, written: int) -> float | None:
    """The cost if the cache does the opposite of helping."""
    if price is None:
        return None
    ways = (Usage(sent, written), Usage(0, written, cache_write=sent))
    return max(cost(price, usage) or 0 for usage in ways)


def listed(
    kind: str, name: str, context_tokens: int, params: Mapping[str, Any] | None = None
) -> Price | None:
    """The list price, at the dearest rate that such a prompt and these `params` can reach.

    None if the table lacks the model, or the price of something that `params` asks for.
    """
    entry, params = _entry(kind, name), dict(params or {})
    if isinstance(extra := params.get("extra_body"), dict):
        params |= extra
    tier = str(params.get("service_tier") or "")
    tier = "" if tier in _USUAL_TIERS else "priority" if tier == "fast" else tier
    factor = _surcharge(entry, params)
    if factor is None or (tier and f"input_cost_per_token_{tier}" not in entry):
        return None
    keeps_cache = any(key.startswith(("cache_control", "prompt_cache_")) for key in params)
    rates: dict[str, float] = {}
    for column, value in entry.items():
        if not (found := _COLUMN.fullmatch(column)) or not isinstance(value, int | float):
            continue
        base, long_cache, above, column_tier = found.groups("")
        is_reached = int(above or 0) * 1000 < context_tokens and (keeps_cache or not long_cache)
        if is_reached and column_tier in ("", tier):
            field = _COLUMNS[base]
            rates[field] = max(rates.get(field, 0), round(value * factor * 1e6, 9))
    # The table writes 0 where nobody has looked the price up.
    return Price(**rates) if rates.get("input") and rates.get("output") else None


def _surcharge(entry: Mapping[str, Any], params: Mapping[str, Any]) -> float | None:
    """The factor for Anthropic's `speed` and `inference_geo`; None if a cost is not listed."""
    if any(params.get(name) for name in _PAID_APART):
        return None
    asked = (str(params.get(name) or "") for name in ("speed", "inference_geo"))
    known: Mapping[str, float] = entry.get("provider_specific_entry") or {}
    words = [word for word in asked if word not in ("", "standard", "global")]
    return math.prod(known[word] for word in words) if known.keys() >= set(words) else None


@functools.cache
def _entry(kind: str, name: str) -> dict[str, Any]:
    """Reads the copy of the table that litellm ships, without the seconds that its import takes."""
    provider, bare = kind, name
    if kind == "litellm":
        provider, _, bare = name.partition("/") if "/" in name else ("", "", name)
    try:
        spec = importlib.util.find_spec("litellm")
        if spec is None or spec.origin is None:
            return {}
        table: dict[str, dict[str, Any]] = json.loads(
            Path(spec.origin).with_name(_TABLE).read_bytes()
        )
    except (OSError, ValueError):
        return {}
    if f"{provider}/{bare}" in table:
        return table[f"{provider}/{bare}"]
    entry = table.get(bare, {})
    return entry if provider in ("", entry.get("litellm_provider")) else {}
