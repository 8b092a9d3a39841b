"""A reversible point addition on y² = x³ + a·x + b modulo any odd prime p.

It is exact for every pair of finite points with different x. The parts are the textbook's:
ripple-carry adders, and a binary GCD whose recorded decisions divide in place.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from . import passes
from .circuit import Block, Circuit, Wires
from .opsfile import Op

# Optimizers from passes.py, which rewrite the finished circuit in this order.
PASSES: list[str] = []


def build(p: int, a: int, given: Iterable[Op] | None = None) -> Iterable[Op]:
    """The circuit's ops. `given` is the user's own circuit, where the harness names one."""
    return passes.apply(PASSES, point_addition(p, a) if given is None else given)


def point_addition(p: int, a: int) -> Circuit:
    """(x, y) += (ox, oy), where the offset is classical."""
    c, n = Circuit(), p.bit_length()
    x, y = c.register(c.qubits(n)), c.register(c.qubits(n))
    ox, oy = c.register(c.bits(n)), c.register(c.bits(n))

    square, three_ox, tangent_rise, tangent_run = (c.bits(n) for _ in range(4))
    with c.classically():
        add_square_mod(c, p, ox, square)
        load(c, a % p, tangent_rise)
        for _ in range(3):
            add_mod(c, p, ox, three_ox)
            add_mod(c, p, square, tangent_rise)
        with c.backwards():
            add_mod(c, p, oy, tangent_run)
            add_mod(c, p, oy, tangent_run)

    with c.backwards():
        add_offset_mod(c, p, ox, x)
        add_offset_mod(c, p, oy, y)
    negate_mod(c, p, x)  # x = ox − x₁, which is not 0
    divide_mod(c, p, x, y)  # y = −slope
    add_square_mod(c, p, y, x)
    with c.backwards():
        add_offset_mod(c, p, three_ox, x)  # x = x₃ − ox

    # x is 0 if the line is the tangent at the offset, and multiplying by 0 would not erase the
    # slope. But the tangent's slope is a known fraction, so multiply by its denominator instead.
    with c.scratch(1) as (tangent,):
        flag_zero(c, x, tangent)
        load(c, tangent_run, x, tangent)
        with c.backwards():
            divide_mod(c, p, x, y)  # y = y₃ + oy
        load(c, tangent_rise, y, tangent)
        load(c, tangent_run, x, tangent)
        flag_zero(c, x, tangent)

    add_offset_mod(c, p, ox, x)
    with c.backwards():
        add_offset_mod(c, p, oy, y)
    return c


def divide_mod(c: Circuit, p: int, x: Wires, y: Wires) -> None:
    """y /= x, for x ≠ 0.

    The binary GCD takes (u, x) from (p, x) to (1, 0) in linear steps. The same steps modulo p
    therefore take (quotient, y) from (0, y) to (y/x, 0).
    """
    n = len(x)
    rounds = 2 * n - 1  # each round shortens u or x by a bit
    with c.scratch(n) as u, c.scratch(2 * rounds) as log, c.scratch(2) as (odd, swapped):
        with c.recording() as gcd_round:
            c.flip(odd, x[0])
            flag_less(c, x, u, swapped, odd)
            swap(c, u, x, swapped)
            with c.backwards():
                add(c, u, x, odd)
            with c.backwards():
                shift_up(c, x)
        with c.recording() as gcd:
            load(c, p, u)
            for i in range(0, len(log), 2):
                c.play(gcd_round)
                swap(c, [odd, swapped], log[i : i + 2])

        c.play(gcd)
        with c.scratch(n) as quotient:
            with c.recording() as same_round:
                swap(c, quotient, y, swapped)
                with c.backwards():
                    add_mod(c, p, quotient, y, odd)
                with c.backwards():
                    double_mod(c, p, y)
            for i in range(0, len(log), 2):
                swap(c, [odd, swapped], log[i : i + 2])
                c.play(same_round)
                swap(c, [odd, swapped], log[i : i + 2])
            swap(c, quotient, y)
        c.play(gcd, backwards=True)


def add_square_mod(c: Circuit, p: int, a: Wires, b: Wires) -> None:
    """b += a²: add a for each of its bits and halve, then undo the halvings."""
    with c.scratch(1) as (digit,):
        with c.recording() as addition:
            add_mod(c, p, a, b, digit)
        with c.recording() as doubling:
            double_mod(c, p, b)
        for wire in a:
            c.flip(digit, wire)
            c.play(addition)
            c.flip(digit, wire)
            c.play(doubling, backwards=True)
        for _ in a:
            c.play(doubling)


def add_offset_mod(c: Circuit, p: int, bits: Wires, b: Wires) -> None:
    """b += a classical register."""
    with loaded(c, bits, len(b)) as a:
        add_mod(c, p, a, b)


def add_mod(c: Circuit, p: int, a: Wires, b: Wires, *controls: int) -> None:
    """b += a."""
    with c.scratch(1) as (top,):
        add(c, a, [*b, top], *controls)
        reduce(c, p, b, top)
        flag_less(c, b, a, top, *controls)  # the sum wrapped if it is less than a


def double_mod(c: Circuit, p: int, b: Wires) -> None:
    """b *= 2."""
    with c.scratch(1) as (top,):
        shift_up(c, [*b, top])
        reduce(c, p, b, top)
        c.flip(top, b[0])  # it wrapped if it is odd


def negate_mod(c: Circuit, p: int, b: Wires) -> None:
    """b = p − b, for b ≠ 0."""
    load(c, -1, b)
    with loaded(c, p + 1, len(b)) as constant:
        add(c, constant, b)


def reduce(c: Circuit, p: int, b: Wires, top: int) -> None:
    """Take p from a number below 2p if it fits, and leave in its top wire whether it did."""
    with loaded(c, p, len(b)) as modulus, c.backwards():
        add(c, modulus, [*b, top])
    with loaded(c, p, len(b), top) as modulus:
        add(c, modulus, b)
    c.flip(top)


def add(c: Circuit, a: Wires, b: Wires, *controls: int) -> None:
    """b += a, modulo 2^len(b). b is as long as a, or one wire longer."""
    with c.scratch(len(b)) as carries:
        steps = ripple(c, a, b, carries)
        if len(b) > len(a):
            c.flip(b[-1], carries[-1], *controls)
        for i in reversed(range(len(a))):
            if i < len(steps):
                c.play(steps[i], backwards=True)
            c.flip(a[i], carries[i])
            c.flip(b[i], a[i], *controls)
            c.flip(a[i], carries[i])


def flag_less(c: Circuit, b: Wires, a: Wires, flag: int, *controls: int) -> None:
    """flag ^= b < a, which is the carry out of ~b + a."""
    with c.scratch(len(b) + 1) as carries:
        load(c, -1, b)
        steps = ripple(c, a, b, carries)
        c.flip(flag, carries[-1], *controls)
        for step in reversed(steps):
            c.play(step, backwards=True)
        load(c, -1, b)


def flag_zero(c: Circuit, b: Wires, flag: int) -> None:
    with loaded(c, 1, len(b)) as one:
        flag_less(c, b, one, flag)


def ripple(c: Circuit, a: Wires, b: Wires, carries: Wires) -> list[Block]:
    """Compute the carries of a + b, one Toffoli each. Returns the steps, for undoing."""
    steps = []
    for i in range(len(carries) - 1):
        with c.recording() as step:
            c.flip(a[i], carries[i])
            c.flip(b[i], carries[i])
            c.flip(carries[i + 1], a[i], b[i])
            c.flip(carries[i + 1], carries[i])
        c.play(step)
        steps.append(step)
    return steps


@contextmanager
def loaded(c: Circuit, value: int | Wires, width: int, *controls: int) -> Iterator[Wires]:
    """A scratch register that holds a value, or 0 if a control is off."""
    with c.scratch(width) as wires:
        load(c, value, wires, *controls)
        yield wires
        load(c, value, wires, *controls)


def load(c: Circuit, value: int | Wires, b: Wires, *controls: int) -> None:
    """b ^= a constant, or a classical register."""
    for i, wire in enumerate(b):
        if isinstance(value, list):
            c.flip(wire, value[i], *controls)
        elif value >> i & 1:
            c.flip(wire, *controls)


def swap(c: Circuit, a: Wires, b: Wires, *controls: int) -> None:
    for one, other in zip(a, b, strict=True):
        c.swap(one, other, *controls)


def shift_up(c: Circuit, b: Wires) -> None:
    """b *= 2, for a b whose top wire is 0."""
    for i in reversed(range(1, len(b))):
        c.swap(b[i], b[i - 1])
