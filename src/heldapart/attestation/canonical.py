"""RFC 8785 canonical JSON, κ, and a reader that takes only JSON with one meaning."""

import hashlib
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any, NoReturn

from heldapart.core.errors import BadInput
from heldapart.core.text import encoding_of, not_text

MAX_DEPTH = 100
MAX_INTEGER = 2**53 - 1
KAPPA = re.compile(r"sha256:[0-9a-f]{64}")

_SURROGATE = re.compile("[\ud800-\udfff]")
_SUSPECT = (b"\\ud", b"\\uD", b"\xed", b"\0")  # a surrogate: escaped, in UTF-8, or in UTF-16
_NO_TEXT = "a string holds a lone surrogate, which JSON cannot carry."
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels."
_quoted: Callable[[str], str] = json.encoder.encode_basestring


def canonical(value: Any) -> bytes:
    """The RFC 8785 bytes of a JSON value."""
    return _encoded(value, 0)


def members(value: Mapping[str, Any]) -> dict[str, bytes]:
    """An object's members as RFC 8785 writes and orders them, to be joined with some left out."""
    return {key: _encoded(key, 1) + b":" + _encoded(value[key], 1) for key in _ordered(value)}


def digest(data: bytes) -> str:
    """The name of some bytes. For an object's canonical JSON, that is its κ."""
    return "sha256:" + hashlib.sha256(data).hexdigest()


def body(value: Any) -> bytes:
    """The bytes that a value's κ names: its canonical JSON without a top-level `kappa`."""
    if isinstance(value, dict) and "kappa" in value:
        value = {key: item for key, item in value.items() if key != "kappa"}
    return canonical(value)


def kappa(value: Any) -> str:
    """The κ of any JSON value."""
    return digest(body(value))


def parse_json(data: bytes, name: object) -> Any:
    """JSON from outside. What two readers could take differently is refused."""

    def refuse(problem: str) -> NoReturn:
        raise BadInput(f"{name}: {problem}")

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            seen: set[str] = set()
            twice = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
            refuse(f"the key {twice[:60]!r} is given twice in one object.")
        return found

    def integer(text: str) -> int:
        if len(text) > 17 or abs(int(text)) > MAX_INTEGER:
            refuse(f"the integer {text[:30]} is past 2^53; write it as a string.")
        return int(text)

    def number(text: str) -> float:
        if not math.isfinite(value := float(text)):
            refuse(f"{text[:30]} is not a finite number.")
        return value

    try:
        value = json.loads(
            data,
            object_pairs_hook=unique,
            parse_int=integer,
            parse_float=number,
            parse_constant=number,
        )
        if any(sign in data for sign in _SUSPECT) or sum(map(data.count, b"[{")) > MAX_DEPTH:
            _check_nested([value], 0)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{name}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}."
        ) from None
    except UnicodeError:
        raise not_text(io.BytesIO(data), name, encoding_of(data)) from None
    except RecursionError:
        refuse(_TOO_DEEP)
    except BadInput as error:
        if error.message.startswith(f"{name}: "):
            raise
        refuse(error.message)
    return value


def _check_nested(items: Iterable[Any], depth: int) -> None:
    """What `canonical` would refuse in parsed values, found without a copy of them."""
    if depth > MAX_DEPTH:
        raise BadInput(_TOO_DEEP)
    for item in items:
        if (kind := type(item)) is str:
            if not item.isascii() and _SURROGATE.search(item):
                raise BadInput(_NO_TEXT)
        elif kind is dict or kind is list:
            _check_nested(chain(item, item.values()) if kind is dict else item, depth + 1)


def _encoded(value: Any, depth: int) -> bytes:
    try:
        return _text(value, depth).encode()
    except UnicodeEncodeError:
        raise BadInput(_NO_TEXT) from None
    except ValueError as error:
        raise BadInput(f"not canonical JSON: {error}.") from None


def _text(value: Any, depth: int) -> str:
    """Write the common values here, and leave the others to the rfc8785 package.

    With that package alone, `verify` needs a fifth more CPU for a long chain, and misses the
    target of benchmarks/chain.py.
    """
    kind = type(value)
    if kind is dict or kind is list or kind is tuple:
        if (depth := depth + 1) > MAX_DEPTH:
            raise BadInput(_TOO_DEEP)
        if kind is not dict:
            return f"[{','.join([_text(item, depth) for item in value])}]"
        parts = [
            f"{_quoted(key)}:{_quoted(v) if type(v := value[key]) is str else _text(v, depth)}"
            for key in _ordered(value)
        ]
        return f"{{{','.join(parts)}}}"
    if kind is str:
        return _quoted(value)
    if (kind is int and abs(value) <= MAX_INTEGER) or (
        kind is float and 1e-4 <= abs(value) < 1e15 and not value.is_integer()
    ):
        return repr(value)
    if kind is float and 0 < abs(value) < 1e-6:  # as the level of a late attempt is
        return repr(value).replace("e-0", "e-")
    if value is None or kind is bool:
        return "null" if value is None else "true" if value else "false"
    import rfc8785

    return rfc8785.dumps(value).decode()


def _ordered(value: Mapping[str, Any]) -> list[str]:
    try:
        is_ascii = "".join(value).isascii()
    except TypeError:
        raise BadInput("not canonical JSON: object keys must be strings.") from None
    if is_ascii:
        return sorted(value)
    return sorted(value, key=lambda key: key.encode("utf-16-be", "surrogatepass"))
