"""How many inputs one measurement should have. Each rule treats the two sides alike."""

from heldapart.engine.evaluation.pairs import Measurement

_SPAN = 0.02  # seconds of work that the slower side should have, for a steady ratio
_LEAST_SPAN = 0.002  # and the faster one, beside which a mark's 20 µs are small
_PAIR = 0.08  # seconds beyond which a pair is not lengthened
_LONG_PAIR = 0.4  # the same while the faster side has under half of what it should
_REPLAY = 4.0  # the same for a recorded workload, of which a longer stretch says more
_NEAR = 1.5  # a batch that is this near to the best size is kept
_MOST_INPUTS = 20_000


def next_size(
    sides: tuple[Measurement, Measurement], metric: str, count: int, drawing: float, workload: int
) -> int:
    """Enough to time both sides well, as far as a pair's share of time allows. Never fewer.

    `sides` were measured on `count` inputs, which took `drawing` seconds to draw.
    """
    if 2 * len(sides[0].answers) <= count:  # there are no more distinct inputs
        return count
    if all(side.readings for side in sides):
        totals = [side.total for side in sides]
        spans = [total.work.seconds for total in totals]
        # The engine takes about as long to read and judge answers as the child took to pack them.
        cost = sum((t.work + t.around).seconds + 2 * t.packing.seconds for t in totals)
        start = 0 if totals[0].is_command else sum(total.start for total in totals)
    else:
        spans = [side.metrics[metric] for side in sides]
        cost, start = sum(spans), 0
    if workload:
        wanted = min(64 * count, int(count * _REPLAY / (cost + drawing)))
        if _NEAR * wanted >= workload:
            return max(count, workload)
    else:
        slower, faster = max(*spans, 1e-7), max(min(spans), 1e-7)
        steady = min(max(_SPAN / slower, _LEAST_SPAN / faster), _PAIR / (cost + drawing))
        visible = min(_LEAST_SPAN / 2 / faster, max(_LONG_PAIR, start / 2) / (cost + drawing))
        wanted = min(_MOST_INPUTS, int(count * max(steady, visible)))
    return wanted if wanted > _NEAR * count else count
