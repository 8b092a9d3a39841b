"""A contract's ABI, and its values as JSON: addresses by name, and bytes in hexadecimal."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import eth_abi
from eth_abi.exceptions import DecodingError
from eth_hash.auto import keccak

from .accounts import START_TIME, address_of, name_of

Path = tuple[int, ...]
"""Where a value lies in nested lists."""
_DECIMAL = re.compile(r"-?\d{1,80}(\.\d{1,80})?(e\d{1,2})?")
_BUILT_IN_ERRORS = [
    {"type": "error", "name": "Error", "inputs": [{"type": "string"}]},
    {"type": "error", "name": "Panic", "inputs": [{"type": "uint256"}]},
]


@dataclass(frozen=True)
class Type:
    name: str
    kind: str
    """uint, int, address, bool, string, bytes, array or tuple."""
    size: int | None = None
    """Bits of a number, or the fixed length of bytes or of an array."""
    parts: tuple["Type", ...] = ()

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "Type":
        name = entry["type"]
        if array := re.fullmatch(r"(.+)\[(\d*)\]", name):
            item, length = cls.of({**entry, "type": array[1]}), array[2]
            return cls(f"{item.name}[{length}]", "array", int(length) if length else None, (item,))
        if name == "tuple":
            return cls.tuple_of(entry["components"])
        if name == "function":
            return cls(name, "bytes", 24)
        kind = name.rstrip("0123456789")
        return cls(name, kind, int(name[len(kind) :]) if kind != name else None)

    @classmethod
    def tuple_of(cls, entries: Sequence[Mapping[str, Any]]) -> "Type":
        parts = tuple(map(cls.of, entries))
        return cls(f"({','.join(part.name for part in parts)})", "tuple", len(parts), parts)

    @cached_property
    def bounds(self) -> tuple[int, int]:
        bits = self.size or 256
        half = 1 << bits - 1
        return (-half, half - 1) if self.kind == "int" else (0, 2 * half - 1)

    def part(self, index: int) -> "Type":
        return self.parts[index if self.kind == "tuple" else 0]

    def read(self, given: Any) -> Any:
        """A value as a person wrote it, in its one JSON form. Raises ValueError."""
        if self.parts or self.kind == "tuple":
            items = json.loads(given) if isinstance(given, str) else given
            if not isinstance(items, list) or self.size not in (None, len(items)):
                raise ValueError(
                    f"{self.name} takes a list of {self.size or 'any number of'} values"
                )
            return [self.part(i).read(item) for i, item in enumerate(items)]
        if self.kind == "address":
            return name_of(address_of(given))
        if self.kind == "bool":
            if str(given).lower() not in ("true", "false"):
                raise ValueError("a bool is true or false")
            return str(given).lower() == "true"
        if self.kind == "string":
            return str(given)
        if self.kind == "bytes":
            if self.size not in (None, len(data := from_hex(given))):
                raise ValueError(f"{self.name} takes {self.size} bytes")
            return to_hex(data)
        if not self.bounds[0] <= (number := read_number(given)) <= self.bounds[1]:
            raise ValueError(f"{show_number(number)} does not fit {self.name}")
        return number

    def encode(self, values: Sequence[Any]) -> bytes:
        """For a tuple: its values as the arguments of a call."""
        return bytes(eth_abi.encode([part.name for part in self.parts], self._native(values)))

    def decode(self, data: bytes) -> list[Any] | None:
        """For a tuple: its values, or None unless `data` is exactly their encoding."""
        with contextlib.suppress(DecodingError, ValueError, OverflowError):
            values: list[Any] = self._json(eth_abi.decode([p.name for p in self.parts], data))
            return values if self.encode(values) == data else None
        return None

    def leaves(self, value: Any, path: Path = ()) -> Iterator[tuple[Path, "Type", Any]]:
        if self.kind in ("array", "tuple"):
            for i, item in enumerate(value):
                yield from self.part(i).leaves(item, (*path, i))
        else:
            yield path, self, value

    def to_word(self, value: Any) -> int | None:
        """A value as it lies on the EVM's stack. None if it is no single word."""
        if self.kind == "address":
            return int.from_bytes(address_of(value))
        if self.kind == "bytes" and self.size:
            return int.from_bytes(from_hex(value).ljust(32, b"\0"))
        return int(value) % (1 << 256) if self.kind in ("uint", "int") else None

    def from_word(self, word: int) -> Any:
        """The reverse. None if the word does not fit."""
        data = (word % (1 << 256)).to_bytes(32)
        if self.kind == "address":
            return None if any(data[:12]) else name_of(data[12:])
        if self.kind == "bytes" and self.size:
            return None if any(data[self.size :]) else to_hex(data[: self.size])
        number = int.from_bytes(data, signed=self.kind == "int")
        return number if self.bounds[0] <= number <= self.bounds[1] else None

    def show(self, value: Any) -> str:
        if self.kind in ("array", "tuple"):
            items = ", ".join(self.part(i).show(item) for i, item in enumerate(value))
            return f"({items})" if self.kind == "tuple" else f"[{items}]"
        if self.kind in ("uint", "int"):
            return show_number(value)
        return json.dumps(value) if self.kind in ("string", "bool") else str(value)

    def _native(self, value: Any) -> Any:
        if self.kind in ("array", "tuple"):
            return [self.part(i)._native(item) for i, item in enumerate(value)]
        if self.kind == "address":
            return address_of(value)
        return from_hex(value) if self.kind == "bytes" else value

    def _json(self, value: Any) -> Any:
        if self.kind in ("array", "tuple"):
            return [self.part(i)._json(item) for i, item in enumerate(value)]
        if self.kind == "address":
            return name_of(address_of(value))
        return to_hex(value) if self.kind == "bytes" else value


class Entry:
    """A function, event, error or constructor."""

    def __init__(self, entry: Mapping[str, Any]) -> None:
        self.kind, self.name = entry["type"], entry.get("name", entry["type"])
        inputs = entry.get("inputs", [])
        self.inputs, self.outputs = Type.tuple_of(inputs), Type.tuple_of(entry.get("outputs", []))
        self.parameters = [each.get("name", "") for each in inputs]
        self.indexed = [bool(each.get("indexed")) for each in inputs]
        self.is_anonymous = bool(entry.get("anonymous"))
        self.is_payable = entry.get("stateMutability") == "payable"
        self.is_view = entry.get("stateMutability") in ("view", "pure")
        self.signature: str = self.name + self.inputs.name
        self.topic = bytes(keccak(self.signature.encode()))
        self.selector = self.topic[:4]

    @property
    def declaration(self) -> str:
        """All that a caller depends on. Parameters' names are left out, and pure is view."""
        marked = zip(self.inputs.parts, self.indexed, strict=True)
        inputs = ",".join(f"{part.name} indexed" if mark else part.name for part, mark in marked)
        flags = {"payable": self.is_payable, "view": self.is_view, "anonymous": self.is_anonymous}
        words = [self.kind] if self.kind != self.name else []
        words += [f"{self.name}({inputs})", *(word for word, is_set in flags.items() if is_set)]
        return " ".join([*words, "returns", self.outputs.name] if self.outputs.parts else words)


class Interface:
    def __init__(self, abi: Sequence[Mapping[str, Any]]) -> None:
        self.entries = list(map(Entry, abi))
        if not self._of_kind("constructor"):
            self.entries.append(Entry({"type": "constructor"}))
        (self.constructor,) = self._of_kind("constructor")
        functions = sorted(self._of_kind("function"), key=lambda each: each.signature)
        self.functions = {each.signature: each for each in functions}
        self.selectors = {each.selector: each for each in functions}
        self.getters = [each for each in functions if each.is_view]
        self.events = {each.topic: each for each in self._of_kind("event")}
        errors = [*self._of_kind("error"), *map(Entry, _BUILT_IN_ERRORS)]
        self.errors = {each.selector: each for each in errors}
        self.has_fallback = bool(self._of_kind("receive") or self._of_kind("fallback"))

    def function(self, name: object) -> Entry:
        """By its signature, or by its name if that is not overloaded."""
        found = [f for f in self.functions.values() if name in (f.name, f.signature)]
        if len(found) != 1:
            known = ", ".join(each.signature for each in found or self.functions.values())
            raise ValueError(f"{str(name)[:80]!a} must be one of {known}")
        return found[0]

    def label(self, function: Entry) -> str:
        is_overloaded = sum(each.name == function.name for each in self.functions.values()) > 1
        return function.signature if is_overloaded else str(function.name)

    def _of_kind(self, kind: str) -> list[Entry]:
        return [each for each in self.entries if each.kind == kind]


def read_number(given: Any) -> int:
    text = str(given).strip().lower().replace("_", "")
    if moment := re.fullmatch(r"now([+-]\d{1,20})?", text):
        return START_TIME + int(moment[1] or 0)
    if re.fullmatch(r"0x[0-9a-f]{1,64}", text):
        return int(text, 16)
    if _DECIMAL.fullmatch(text) and Fraction(text).denominator == 1:
        return int(Fraction(text))
    raise ValueError("a whole number is written as 1000, 1e18, 0xff or now+3600")


def show_number(number: int) -> str:
    for bits in (number.bit_length(), number.bit_length() - 1):
        if number > 1 << 30 and abs(rest := number - (1 << bits)) < 1000:
            return f"2**{bits}{rest:+}" if rest else f"2**{bits}"
    return str(number)


def from_hex(text: Any) -> bytes:
    if not isinstance(text, str) or not text.startswith("0x"):
        raise ValueError("bytes are written as 0x and pairs of hexadecimal digits, in quotes")
    return bytes.fromhex(text[2:])


def to_hex(data: bytes) -> str:
    return f"0x{data.hex()}"


def replaced(values: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    return [replaced(v, path[1:], value) if i == path[0] else v for i, v in enumerate(values)]
