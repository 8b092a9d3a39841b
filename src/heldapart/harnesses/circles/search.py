"""A Mage with no model: basin hopping. It moves a circle, lets all settle, and keeps any gain.

A layout is one flat list: x, y and radius of the first circle, then of the second, and so on.
"""

import ast
import math
import random
import re
from collections import deque
from collections.abc import Callable
from itertools import combinations
from operator import mul, sub

from heldapart.kit import Brief, Mage, Proposal

Layout = list[float]
Energy = Callable[[Layout], tuple[float, Layout]]

_COUNT = 26
_HOPS = 24  # a round
_SOFT, _FIRM = 6.0, 60.0  # how stiff the circles are while layouts are compared
_REACH = 0.1  # only pairs of circles nearer than this are looked at


class Hopping(Mage):
    explores = False

    def propose(self, brief: Brief) -> Proposal:
        rng = random.Random(f"{brief.round}/{brief.finder.index}")
        energy, best = _settle(_listed(brief.parent.text()) or _scattered(rng), _FIRM)
        for _ in range(_HOPS):
            found = _settle(_settle(_hop(best, rng), _SOFT)[1], _FIRM)
            energy, best = min((energy, best), found)
        for stiffness in (1e3, 1e4, 1e5, 1e6, 1e7, 1e8):
            best = _settle(best, stiffness, steps=400)[1]
        rows = "".join(f"        ({x:.12f}, {y:.12f}, {r:.12f}),\n" for x, y, r in _apart(best))
        text = f"def circles() -> list[tuple[float, float, float]]:\n    return [\n{rows}    ]\n"
        return Proposal(brief.parent.with_text(text), f"The best layout of {_HOPS} hops.")


def _listed(source: str) -> Layout | None:
    """The parent's circles, if it lists them. It is read, and never run."""
    rows = re.findall(r"\(0\.\d+, 0\.\d+, 0\.\d+\)", source)
    return [n for row in rows for n in ast.literal_eval(row)] if len(rows) == _COUNT else None


def _scattered(rng: random.Random) -> Layout:
    layout = [n for _ in range(_COUNT) for n in (rng.random(), rng.random(), 0.09)]
    return _settle(layout, _SOFT)[1]


def _hop(layout: Layout, rng: random.Random) -> Layout:
    """Shake every circle, or move a small one into a hole."""
    if rng.random() < 0.5:
        return [0.09 if i % 3 == 2 else n + rng.gauss(0, 0.06) for i, n in enumerate(layout)]
    circles = sorted(_circles(layout), key=lambda circle: circle[2])
    del circles[rng.randrange(_COUNT // 2)]
    spots = [(rng.random(), rng.random()) for _ in range(20)]
    x, y = max(spots, key=lambda spot: min(math.dist(spot, c[:2]) - c[2] for c in circles))
    return [n for circle in [*circles, (x, y, 0.05)] for n in circle]


def _circles(layout: Layout) -> list[tuple[float, float, float]]:
    return list(zip(layout[::3], layout[1::3], layout[2::3], strict=True))


def _apart(layout: Layout) -> list[tuple[float, float, float]]:
    """Radii cut by just enough that no overlap is left, even after rounding to 12 places."""
    circles = [[x, y, min(r, x, y, 1 - x, 1 - y)] for x, y, r in _circles(layout)]
    for a, b in combinations(circles, 2):
        cut = max(0, a[2] + b[2] - math.dist(a[:2], b[:2])) / 2
        a[2], b[2] = a[2] - cut, b[2] - cut
    return [(x, y, r - 2e-12) for x, y, r in circles]


def _neighbours(layout: Layout) -> list[tuple[int, int]]:
    return [
        (3 * i, 3 * j)
        for (i, (x, y, r)), (j, (u, v, s)) in combinations(enumerate(_circles(layout)), 2)
        if math.hypot(x - u, y - v) < r + s + _REACH
    ]


def _settle(layout: Layout, stiffness: float, steps: int = 60) -> tuple[float, Layout]:
    """Let the circles grow against springs that push overlapping ones apart."""
    near, since = _neighbours(layout), layout

    def energy(at: Layout) -> tuple[float, Layout]:
        nonlocal near, since
        if 5 * max(map(abs, map(sub, at, since))) > _REACH:  # a gap shrinks by less than this
            near, since = _neighbours(at), at
        squares, slope = 0.0, [0.0, 0.0, -1.0] * _COUNT
        for i, j in near:
            dx, dy = at[i] - at[j], at[i + 1] - at[j + 1]
            apart = math.hypot(dx, dy) or 1e-9
            if (overlap := at[i + 2] + at[j + 2] - apart) > 0:
                squares += overlap * overlap
                force = stiffness * overlap
                dx, dy = dx * force / apart, dy * force / apart
                slope[i] -= dx
                slope[j] += dx
                slope[i + 1] -= dy
                slope[j + 1] += dy
                slope[i + 2] += force
                slope[j + 2] += force
        for r in range(2, len(at), 3):
            for axis in (r - 2, r - 1):
                if (overlap := at[r] - 0.5 + abs(at[axis] - 0.5)) > 0:
                    squares += overlap * overlap
                    slope[axis] += math.copysign(stiffness * overlap, at[axis] - 0.5)
                    slope[r] += stiffness * overlap
        return stiffness * squares / 2 - sum(at[2::3]), slope

    return _descend(energy, layout, steps, 0.1 / stiffness)


def _descend(energy: Energy, at: Layout, steps: int, scale: float) -> tuple[float, Layout]:
    """L-BFGS, written out so that the example needs no NumPy."""
    value, slope = energy(at)
    memory: deque[tuple[Layout, Layout, float]] = deque(maxlen=4)
    for _ in range(steps):
        way, weights = slope, []
        for moved, turned, curve in reversed(memory):
            weights.append(_dot(moved, way) / curve)
            way = _plus(way, -weights[-1], turned)
        way = [scale * n for n in way]
        for moved, turned, curve in memory:
            way = _plus(way, weights.pop() - _dot(turned, way) / curve, moved)
        length = min(1.0, 0.05 / (max(map(abs, way)) or 1))
        while (found := energy(there := _plus(at, -length, way)))[0] >= value:
            if (length := length / 3) < 1e-4:
                return value, at
        moved, turned = _plus(there, -1, at), _plus(found[1], -1, slope)
        if (curve := _dot(moved, turned)) > 0:
            memory.append((moved, turned, curve))
            scale = curve / _dot(turned, turned)
        at, (value, slope) = there, found
    return value, at


def _dot(a: Layout, b: Layout) -> float:
    return float(sum(map(mul, a, b)))


def _plus(a: Layout, times: float, b: Layout) -> Layout:
    return [x + times * y for x, y in zip(a, b, strict=True)]
