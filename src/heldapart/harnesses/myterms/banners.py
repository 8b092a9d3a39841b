"""Consent banners and their dark patterns, as far as a page's own markup and styles show them."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_BANNER = re.compile(
    r"cookies?[-_]?(banner|consent|notice|bar|popup)|consent[-_]?(banner|dialog|modal)"
    r"|gdpr|onetrust|cookiebot",
    re.IGNORECASE,
)
_CONTROLS = "button, a, [role=button], input[type=button], input[type=submit]"
_REJECT = re.compile(
    r"reject|declin|deny|refus|disagree|necessary|essential|manage|settings|preferences"
    r"|customi[sz]e|no thanks|without accept|do not|ablehnen|einstellungen|rechaz|rifiut|recus",
    re.IGNORECASE,
)
_ACCEPT = re.compile(r"accept|agree|allow|got it|\bok\b|akzept|zustimm|acept|accett|aceit", re.I)
_SIZE = re.compile(r"(\d{1,4}(?:\.\d+)?|\.\d+)(px|pt|rem|em|%|)")
_HIDING = {"display": ("none",), "visibility": ("hidden",), "opacity": ("0", "0.0")}
_USUAL_PX, _SMALLEST_PX, _SMALLEST_SHARE = 16.0, 10, 0.8
_MOST_BANNERS, _MOST_CONTROLS, _MOST_RULES = 20, 200, 2000
_MOST_ELEMENTS = 2000  # anything larger is a wrapper of the whole page, with a class like gdpr-open

Styles = dict[int, dict[str, str]]


def find(tree: LexborHTMLParser) -> LexborNode | None:
    """The first element that is named like a banner and offers a choice."""
    named = [
        node
        for node in tree.css(":is(div, section, aside, dialog, form, footer):is([id], [class])")
        if _BANNER.search(f"{node.attributes.get('id')} {node.attributes.get('class')}")
    ][:_MOST_BANNERS]
    small = (node for node in named if len(node.css("*")) <= _MOST_ELEMENTS)
    asking = (node for node in small if _controls(node, _ACCEPT) or _controls(node, _REJECT))
    return next(asking, None)


def dark_patterns(tree: LexborHTMLParser, banner: LexborNode) -> list[str]:
    styles = _styles(tree, banner)
    found = []
    rejects = _controls(banner, _REJECT)
    visible = [node for node in rejects if not _is_hidden(node, banner, styles)]
    if not visible:
        found.append("hidden-reject" if rejects else "no-reject")
    else:
        size = max(_font_size(node, banner, styles) for node in visible)
        accepts = [_font_size(node, banner, styles) for node in _controls(banner, _ACCEPT)]
        if size < max(_SMALLEST_PX, _SMALLEST_SHARE * max(accepts, default=0)):
            found.append("small-reject")
    if banner.css("input[type=checkbox][checked]:not([disabled])"):
        found.append("pre-ticked")
    return found


def _controls(banner: LexborNode, kind: re.Pattern[str]) -> list[LexborNode]:
    """A button that accepts only what is necessary is a way to reject."""
    found = []
    for node in banner.css(_CONTROLS)[:_MOST_CONTROLS]:
        own = node.attributes
        label = f"{node.text()} {own.get('value') or ''} {own.get('aria-label') or ''}"
        if kind.search(label) and (kind is _REJECT or not _REJECT.search(label)):
            found.append(node)
    return found


def _styles(tree: LexborHTMLParser, banner: LexborNode) -> Styles:
    """What the page's <style> rules say of the banner's elements. A later rule wins."""
    styles: Styles = defaultdict(dict)
    rules = [rule for sheet in tree.css("style") for rule in _rules(sheet.text())]
    for selector, declared in rules[-_MOST_RULES:]:
        with contextlib.suppress(SelectolaxError):
            for node in banner.css(selector):
                styles[node.mem_id] |= declared
    return styles


def _rules(sheet: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The rules outside every @-block that size or hide something."""
    first, *commented = sheet.split("/*")
    pieces = re.split("([{}])", first + "".join(part.partition("*/")[2] for part in commented))
    depth, selector = 0, ""
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            selector = "" if depth else text.rpartition(";")[2].strip()
        elif selector and (declared := _declared(text)):
            yield selector, declared
        depth = max(0, depth + (1 if brace == "{" else -1))


def _declared(text: str) -> dict[str, str]:
    pairs = (part.partition(":") for part in text.lower().split(";"))
    found = {name.strip(): value.partition("!")[0].strip() for name, _, value in pairs}
    return {name: value for name, value in found.items() if name in ("font-size", *_HIDING)}


def _lineage(node: LexborNode, banner: LexborNode) -> list[LexborNode]:
    """From the banner down to `node`."""
    line = [node]
    while line[-1].mem_id != banner.mem_id and (parent := line[-1].parent) is not None:
        line.append(parent)
    return line[::-1]


def _style(node: LexborNode, styles: Styles) -> dict[str, str]:
    return styles[node.mem_id] | _declared(node.attributes.get("style") or "")


def _is_hidden(node: LexborNode, banner: LexborNode, styles: Styles) -> bool:
    """What hides the accept button too is only the banner waiting for its script."""
    shared = {n.mem_id for one in _controls(banner, _ACCEPT)[:1] for n in _lineage(one, banner)}
    return any(
        "hidden" in step.attributes
        or any(value in _HIDING.get(name, ()) for name, value in _style(step, styles).items())
        for step in _lineage(node, banner)[1:]
        if step.mem_id not in shared
    )


def _font_size(node: LexborNode, banner: LexborNode, styles: Styles) -> float:
    size = _USUAL_PX
    for step in _lineage(node, banner):
        if found := _SIZE.fullmatch(_style(step, styles).get("font-size", "")):
            units = {"pt": 4 / 3, "rem": _USUAL_PX, "em": size, "%": size / 100}
            size = float(found[1]) * units.get(found[2], 1)
    return size
