"""Finding the one place in a file that a SEARCH text means, and replacing it."""

from collections.abc import Callable

from heldapart.core.terminal import clip


class Refused(Exception):
    """An edit that cannot be applied. The message is written for the model."""


class NotFound(Refused):
    pass


def replace_once(text: str, search: list[str], replacement: list[str]) -> str:
    """Try ever looser readings of `search`. The first that matches must match only once."""
    if not any(line.strip() for line in search):
        if text.strip():
            raise Refused("its SEARCH part is empty. Quote the lines next to the place you mean.")
        return "".join(line + "\n" for line in replacement)
    lines = text.split("\n")
    for tidy in (str, str.rstrip):
        if (at := _find_lines(lines, search, tidy)) is not None:
            return "\n".join([*lines[:at], *replacement, *lines[at + len(search) :]])
    filled = [at for at, line in enumerate(lines) if line.strip()]
    wanted = [line for line in search if line.strip()]
    if (at := _find_lines([lines[i] for i in filled], wanted, _squeezed)) is not None:
        found = filled[at : at + len(wanted)]
        new = _reindented(_less_margins(replacement, search), wanted, [lines[i] for i in found])
        return "\n".join([*lines[: found[0]], *new, *lines[found[-1] + 1 :]])
    fragment = "\n".join(search)
    if (at := _find_once(text, fragment)) is not None and _on_word_edges(text, at, len(fragment)):
        return text[:at] + "\n".join(replacement) + text[at + len(fragment) :]
    present = set(map(_squeezed, lines))
    absent = next((line for line in wanted if _squeezed(line) not in present), None)
    why = f"there is no line `{clip(absent)}`" if absent else "its lines do not follow each other"
    raise NotFound(f"its SEARCH text is not in the file: {why}. Copy the lines as they stand.")


def _squeezed(line: str) -> str:
    return " ".join(line.split())


def _find_lines(lines: list[str], wanted: list[str], tidy: Callable[[str], str]) -> int | None:
    # A search in joined text is linear, where comparing windows of lines is not.
    text, part = ("\n".join(["", *map(tidy, some), ""]) for some in (lines, wanted))
    at = _find_once(text, part)
    return None if at is None else text.count("\n", 0, at)


def _find_once(text: str, part: str) -> int | None:
    at = text.find(part)
    if at >= 0 and text.find(part, at + 1) >= 0:
        raise Refused(
            "its SEARCH text matches more than one place. Add neighbouring lines to make it unique."
        )
    return None if at < 0 else at


def _on_word_edges(text: str, at: int, size: int) -> bool:
    """`x = 1` is not to be found in `max = 10`."""
    pairs = (text[edge - 1 : edge + 1] for edge in (at, at + size) if 0 < edge < len(text))
    return not any(pair.replace("_", "a").isalnum() for pair in pairs)


def _less_margins(replacement: list[str], search: list[str]) -> list[str]:
    """Blank lines around both parts were not matched, so they are not written either."""
    for _ in range(2):
        margin = next(at for at, line in enumerate(search) if line.strip())
        blank = next((at for at, line in enumerate(replacement) if line.strip()), len(replacement))
        replacement, search = replacement[min(margin, blank) :][::-1], search[::-1]
    return replacement


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _reindented(new: list[str], quoted: list[str], real: list[str]) -> list[str]:
    """Indent the replacement as the file is indented, in the way that the quotation was off."""
    levels: dict[str, str] = {}
    for said, found in zip(map(_indent, quoted), map(_indent, real), strict=True):
        if levels.setdefault(said, found) != found:
            raise Refused("its SEARCH lines are not indented as the file's. Copy them exactly.")
    first = next((_indent(line) for line in new if line.strip()), "")
    if first == _indent(real[0]) != _indent(quoted[0]):
        return new  # only the quotation was off
    (low, real_low), (high, real_high) = (pick(levels.items(), key=_depth) for pick in (min, max))
    tabs = "\t" in real_high
    if len(high) > len(low) and len(real_high) > len(real_low):
        scale = (len(real_high) - len(real_low)) / (len(high) - len(low))
    else:
        scale = 1 if tabs == ("\t" in high) else 0.25 if tabs else 4 if "\t" in high else 1

    def moved(indent: str) -> str:
        if indent in levels:
            return levels[indent]
        return ("\t" if tabs else " ") * round(len(real_low) + (len(indent) - len(low)) * scale)

    return [moved(_indent(line)) + line.lstrip() if line.strip() else "" for line in new]


def _depth(level: tuple[str, str]) -> int:
    return len(level[0])
