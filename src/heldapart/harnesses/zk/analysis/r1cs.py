"""A rank-1 constraint system, and the binary file in which circom writes one."""

import functools
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from heldapart import kit

from .algebra import Form, is_odd_prime

Constraint = tuple[Form, Form, Form]
"""a × b = c"""

MOST_BYTES = 256 * kit.MB
MOST_CONSTRAINTS = MOST_WIRES = 1_000_000
_HEADER, _CONSTRAINTS, _LABELS, _CUSTOM_GATES = 1, 2, 3, 5
_AGAIN = "Compile or copy it again."


@dataclass(frozen=True, eq=False)
class System:
    prime: int
    wires: int
    outputs: Sequence[int]
    inputs: Sequence[int]
    constraints: Sequence[Constraint]
    names: Mapping[int, str] = field(default_factory=dict)
    lost_inputs: int = 0
    """Private inputs that the compiler's simplification left without a wire."""

    def name(self, wire: int) -> str:
        return self.names.get(wire) or (f"w{wire}" if wire else "1")

    def holds(self, witness: Sequence[int]) -> bool:
        """Whether a full witness satisfies every constraint."""
        p = self.prime
        if len(witness) != self.wires or witness[0] != 1 or max(witness) >= p:
            return False
        for a, b, c in self.constraints:
            left = right = result = 0
            for wire, k in a.items():
                left += k * witness[wire]
            for wire, k in b.items():
                right += k * witness[wire]
            for wire, k in c.items():
                result += k * witness[wire]
            if (left * right - result) % p:
                return False
        return True

    @functools.cached_property
    def signals(self) -> dict[str, list[int]]:
        """The wires of each input, by its name in circom's `input.json`."""
        found: dict[str, list[int]] = {}
        for wire in self.inputs:
            name = self.name(wire)
            while name.endswith("]") and "[" in name:
                name = name.rpartition("[")[0]
            found.setdefault(name, []).append(wire)
        return found


@dataclass(frozen=True)
class Header:
    width: int
    """Bytes in a field element."""
    prime: int
    wires: int
    outputs: int
    inputs: int
    constraints: int


def read_header(data: bytes, name: str) -> Header:
    return _header(_sections(data, name), name)


def read(data: bytes, name: str, symbols: str = "") -> System:
    """`symbols` is the text of circom's .sym file, which names the wires."""
    sections = _sections(data, name)
    header = _header(sections, name)
    labels: Sequence[int] = range(header.wires)
    if _LABELS in sections:
        if len(sections[_LABELS]) != 8 * header.wires:
            raise kit.BadInput(f"{name}: its list of wires does not match its header.", _AGAIN)
        labels = struct.unpack(f"<{header.wires}Q", sections[_LABELS])
    # Outputs and public inputs always keep their wires. A private input may lose its own, and
    # the header still counts it, so only a wire's label shows that it is an input.
    last = header.outputs + header.inputs
    inputs = [
        wire
        for wire in range(header.outputs + 1, min(last + 1, header.wires))
        if header.outputs < labels[wire] <= last
    ]
    return System(
        header.prime,
        header.wires,
        range(1, header.outputs + 1),
        inputs,
        _constraints(sections[_CONSTRAINTS], header, name),
        _names(symbols, labels),
        header.inputs - len(inputs),
    )


def _sections(data: bytes, name: str) -> dict[int, memoryview]:
    if data[:4] != b"r1cs":
        raise kit.BadInput(f"{name} is not an R1CS file.", "Write one with `circom --r1cs`.")
    cut_short = kit.BadInput(f"{name} is cut short, at byte {len(data):,}.", _AGAIN)
    if len(data) < 12:
        raise cut_short
    version, count = struct.unpack_from("<II", data, 4)
    if version != 1 or count > 64:
        raise kit.BadInput(f"{name} is not in version 1 of the R1CS format.", _AGAIN)
    sections, at = {}, 12
    for _ in range(count):
        if at + 12 > len(data):
            raise cut_short
        kind, size = struct.unpack_from("<IQ", data, at)
        if (at := at + 12 + size) > len(data):
            raise cut_short
        if kind in sections:
            raise kit.BadInput(f"{name} has section {kind} twice.", _AGAIN)
        sections[kind] = memoryview(data)[at - size : at]
    if not {_HEADER, _CONSTRAINTS} <= sections.keys():
        raise kit.BadInput(f"{name} lacks its header or its constraints.", _AGAIN)
    if any(sections.get(_CUSTOM_GATES, b"")[:4]):
        raise kit.BadInput(f"{name} uses custom gates, whose constraints are not in the file.")
    return sections


def _header(sections: Mapping[int, memoryview], name: str) -> Header:
    data = sections[_HEADER]
    width = int.from_bytes(data[:4], "little")
    if not 0 < width <= 64 or len(data) != width + 32:
        raise kit.BadInput(f"{name}: its header is damaged.", _AGAIN)
    prime = int.from_bytes(data[4 : 4 + width], "little")
    wires, outputs, public, private, _, count = struct.unpack_from("<IIIIQI", data, 4 + width)
    if count > MOST_CONSTRAINTS or wires > MOST_WIRES:
        raise kit.BadInput(
            f"{name} has {count:,} constraints and {wires:,} wires; the limit is "
            f"{MOST_CONSTRAINTS:,} of each.",
            "Check its templates one at a time.",
        )
    if outputs + public >= wires:
        raise kit.BadInput(f"{name}: its header counts more public signals than wires.", _AGAIN)
    if not is_odd_prime(prime):
        raise kit.BadInput(f"{name}: the size of its field, {prime}, is no odd prime.")
    return Header(width, prime, wires, outputs, public + private, count)


def _constraints(data: memoryview, header: Header, name: str) -> list[Constraint]:
    term, at, p = struct.Struct(f"<I{header.width}s"), 0, header.prime
    number = functools.lru_cache(1 << 16)(lambda raw: int.from_bytes(raw, "little") % p)

    def form(index: int) -> Form:
        nonlocal at
        start = at + 4
        at = start + term.size * int.from_bytes(data[at:start], "little")
        if at > len(data):
            raise kit.BadInput(f"{name} is cut short, in constraint {index + 1:,}.", _AGAIN)
        found: Form = {}
        for wire, raw in term.iter_unpack(data[start:at]):
            if wire >= header.wires or wire in found:
                problem = f"names wire {wire:,} twice, or there is no such wire"
                raise kit.BadInput(f"{name}: constraint {index + 1:,} {problem}.", _AGAIN)
            found[wire] = number(raw)
        return found if all(found.values()) else {wire: k for wire, k in found.items() if k}

    constraints = [(form(i), form(i), form(i)) for i in range(header.constraints)]
    if at != len(data):
        raise kit.BadInput(f"{name} holds more constraints than its header counts.", _AGAIN)
    return constraints


def _names(symbols: str, labels: Sequence[int]) -> dict[int, str]:
    """A line whose label is not its wire's belongs to another compilation, and is left out."""
    names: dict[int, str] = {}
    for line in symbols.splitlines():
        label, wire, *rest = [*line.strip().split(",", 3), ""]
        is_wire = wire.isdecimal() and len(wire) < 10 and int(wire) < len(labels)
        if is_wire and len(rest) == 3 and label == str(labels[int(wire)]):
            names.setdefault(int(wire), rest[1].removeprefix("main."))
    return names
