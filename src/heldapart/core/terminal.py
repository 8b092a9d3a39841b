"""Text for a terminal. Whatever a user or a model wrote is shown, never obeyed."""

import os
import re
import sys
import textwrap
import threading
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

Line = str | tuple[str, str]
"""A line of text, or (style, text) with a style from `STYLES`."""

RATIOS = ("time", "cpu")
STYLES = {"bold": "1", "dim": "2", "bad": "31", "good": "32", "warn": "33", "note": "36"}

# Control characters, lone surrogates, and the marks that reorder or hide text.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)

_writing = threading.RLock()
_status_on: list[TextIO] = []


@dataclass(frozen=True)
class Output:
    """What a command returns: `data` for `--json`, `text` otherwise, and the exit status."""

    data: dict[str, Any]
    text: str | Sequence[Line] = ()
    code: int = 0


def clean(text: str) -> str:
    """Spell out every character that a terminal would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def clip(text: str, most: int = 120) -> str:
    """One line of at most `most` characters."""
    text = " ".join(text[: most * 8].split())
    return text if len(text) <= most else text[: most - 1] + "…"


def show(lines: str | Iterable[Line], stream: TextIO | None = None) -> None:
    """Print lines safely, in colour on a terminal."""
    stream = stream or sys.stdout
    colour = stream.isatty() and not os.environ.get("NO_COLOR")
    with _writing:
        set_status(None)
        for line in [lines] if isinstance(lines, str) else lines:
            style, text = ("", line) if isinstance(line, str) else line
            text = clean(text)
            stream.write(
                f"\x1b[{STYLES[style]}m{text}\x1b[0m\n" if colour and style else f"{text}\n"
            )
        stream.flush()


def set_status(stream: TextIO | None, text: str = "") -> None:
    """Replace a terminal's last line, which `show` erases before it prints. None erases it."""
    with _writing:
        while _status_on:
            print("\r\x1b[K", end="", file=_status_on.pop(), flush=True)
        if stream and text:
            room = (os.get_terminal_size(stream.fileno()).columns or 80) - 2
            text = clean(text)
            while _width(text) > room > 1:  # the innermost step, at the end, says most
                text = "…" + text[2:]
            print(text, end="\r", file=stream, flush=True)
            _status_on.append(stream)


def progress(*lines: Line) -> None:
    """Print to standard error, which leaves standard output to the command's answer."""
    show(lines, sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[Line]:
    """Rows in aligned columns under a header."""
    cells = [[" ".join(clean(str(cell)).split()) for cell in row] for row in [header, *rows]]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(c + " " * (w - _width(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]
    return [("bold", lines[0]), *lines[1:]]


def wrapped(text: str, first: str = "", later: str = "", width: int = 100) -> list[str]:
    """Lines that start with `first` and then `later`. No path, flag or κ is broken."""
    return textwrap.wrap(
        text,
        width,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )


def field(label: str, text: str) -> list[Line]:
    """A labelled paragraph of a report. There is none for an empty text."""
    return [*wrapped(text, f"  {label:<10}", " " * 12)]


def coloured_diff(diff: str) -> list[Line]:
    """A unified diff, styled line by line."""
    styles = {"+": "good", "-": "bad", "@": "note"}
    return [(styles.get(line[:1], ""), line) for line in diff.removesuffix("\n").split("\n")]


def figure(value: float) -> str:
    """A metric as a person would write it."""
    return f"{int(value):,}" if value == int(value) else f"{value:.7g}"


def figures(metrics: dict[str, float]) -> str:
    """Time and CPU are ratios to the baseline's."""
    return ", ".join(
        f"{name} ×{value:.3g}" if name in RATIOS else f"{name} {figure(value)}"
        for name, value in metrics.items()
    )


def plural(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"


def some(names: Iterable[str], most: int = 3) -> str:
    """Such as "a, b, c and 4 more"."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def short(kappa: str) -> str:
    """The first digits of a κ, enough to name it in any command."""
    return kappa.removeprefix("sha256:")[:12]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )
