"""A comparison as a spreadsheet and as a plot."""

import csv
import io
from collections.abc import Mapping
from typing import Any
from xml.sax.saxutils import escape

from heldapart.core.terminal import clean, clip

MEASURES = ("gain", "validated_rate", "mirage_rate", "cost_per_win", "latency")

_PANELS = {"gain": "Best gain", "validated_rate": "Validated", "mirage_rate": "Mirages"}
_WHISKER = 'stroke="#7fa3e0" stroke-width="3"'
_LABEL, _PANEL, _GAP, _ROW, _TOP = 230, 190, 40, 34, 66


def as_csv(record: Mapping[str, Any]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    ends = {"value": "", "low": "_low", "high": "_high"}
    writer.writerow(
        ["mage", "runs", "proposals", *(m + end for m in MEASURES for end in ends.values())]
    )
    for seat in record["seats"]:
        name = clean(seat["mage"])
        if name.lstrip().startswith(("=", "+", "-", "@")):  # a spreadsheet would run it
            name = f"'{name}"
        counts = [len(seat["runs"]), sum(seat["verdicts"].values())]
        writer.writerow([name, *counts, *(seat[m][k] for m in MEASURES for k in ends)])
    return text.getvalue().encode()


def as_svg(record: Mapping[str, Any]) -> bytes:
    """A dot for each seat and measure, with its 95% interval."""
    seats = record["seats"]
    width, bottom = _LABEL + len(_PANELS) * (_PANEL + _GAP), _TOP + _ROW * len(seats)
    title = f"{record['name']}: {record['repeats']} run(s) a seat, with 95% intervals"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 60}" '
        'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>',
        _text(16, 26, title, 'font-weight="bold" font-size="15"'),
        _text(16, bottom + 44, clip(record["conclusion"], 135)),
        *(_text(16, _TOP + _ROW * i + 21, clip(seat["mage"], 30)) for i, seat in enumerate(seats)),
    ]
    for column, (measure, heading) in enumerate(_PANELS.items()):
        left = _LABEL + column * (_PANEL + _GAP)
        known = [v for seat in seats for v in seat[measure].values() if v is not None]
        low, high = (min([0, *known]), max([0, *known]) or 1) if measure == "gain" else (0, 1)
        parts.append(_text(left, _TOP - 10, heading, 'fill="#555"'))
        for share in (0, 0.5, 1):
            x = left + share * _PANEL
            parts.append(f'<path d="M{x} {_TOP}V{bottom}" stroke="#ddd"/>')
            tick = f"{low + share * (high - low):.0%}"
            parts.append(
                _text(x, bottom + 16, tick, 'text-anchor="middle" fill="#555" font-size="11"')
            )
        for row, seat in enumerate(seats):
            y = _TOP + _ROW * row + _ROW / 2
            at = {
                k: left + _PANEL * (v - low) / (high - low)
                for k, v in seat[measure].items()
                if v is not None
            }
            if "low" in at:
                parts.append(f'<path d="M{at["low"]:.1f} {y}H{at["high"]:.1f}" {_WHISKER}/>')
            if "value" in at:
                parts.append(f'<circle cx="{at["value"]:.1f}" cy="{y}" r="5" fill="#1d4f9c"/>')
    return "\n".join([*parts, "</svg>\n"]).encode()


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(clean(text))}</text>'
