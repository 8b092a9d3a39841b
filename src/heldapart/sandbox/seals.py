"""A seal shows that a child held its answers before it began to pack them, off the clock."""

import hashlib
import pickletools
from dataclasses import dataclass

_SAME = {"APPEND": "APPENDS", "SETITEM": "SETITEMS"}


@dataclass(frozen=True)
class Seal:
    digest: str
    """The hash of the answers' pickle, sent as the clock stopped."""
    is_kept: bool
    """Whether the answers that came afterwards have that very pickle."""
    pickle: bytes = b""
    """Otherwise the bytes behind the hash, if they were sent. They are never loaded."""

    def agrees_with(self, trusted: "Seal") -> bool:
        """Whether the child held just what the baseline held."""
        if self.digest == trusted.digest != digest_of(b""):
            return True
        return is_same(self.pickle, trusted.pickle)


def digest_of(pickle: bytes) -> str:
    return hashlib.sha256(pickle).hexdigest()


def is_same(one: bytes, other: bytes) -> bool:
    """Whether two pickles spell the same value, whatever the order within its sets."""
    try:
        return len(one) <= 2 * len(other) and _summary(one) == _summary(other)
    except (ValueError, IndexError):
        return False


def _summary(pickle: bytes) -> bytes:
    """A hash of the tree of operations. Only their names and arguments are read; none is run."""
    stack: list[tuple[str, list[bytes]]] = []
    marks: list[int] = []
    for operation, argument, _ in pickletools.genops(pickle):
        name, takes = _SAME.get(operation.name, operation.name), operation.stack_before
        if name == "MARK":
            marks.append(len(stack))
        elif name not in ("PROTO", "FRAME", "MEMOIZE"):
            start = marks.pop() if pickletools.markobject in takes else len(stack) - len(takes)
            adds_to_last = name in ("APPENDS", "SETITEMS", "ADDITEMS")
            if adds_to_last and pickletools.markobject not in takes:
                start += 1
            items = list(map(_hash, stack[start:]))
            del stack[start:]
            if adds_to_last:
                stack[-1][1].extend(items)
            else:
                text = hex(argument) if isinstance(argument, int) else ascii(argument)
                stack.append((f"{name} {text}", items))
    return _hash(stack[-1])


def _hash(node: tuple[str, list[bytes]]) -> bytes:
    head, items = node
    if head.startswith(("EMPTY_SET", "FROZENSET")):
        items = sorted(items)
    return hashlib.sha256(b"".join([head.encode(), b"\0", *items])).digest()
