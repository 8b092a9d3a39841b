"""House style: banned marks, the signature, exact numbers."""

import re
from collections.abc import Iterator

from heldapart.harnesses.audit.findings import Finding, NotChecked, check, nothing_to_compare
from heldapart.harnesses.audit.reading.documents import Document, excerpt, quoted, without_code
from heldapart.harnesses.audit.reading.globs import PROSE, matcher
from heldapart.harnesses.audit.suite import Suite
from heldapart.harnesses.audit.waivers import inline

PHI = (1 + 5**0.5) / 2

_DASH = re.compile("—|&mdash;|&#8212;")
_CHRONICLES = ("*chronicle*", "!readme.*", "!index.*")
_DRESSING = re.compile(r"[\s*_`>\ufe0f]|</?\w+[^<>]{0,80}>")
_FOOTER = re.compile(r"CC[ -]BY|CC0|Apache|MIT\b|licen[sc]e|©|^<!--", re.IGNORECASE)
_WITHIN = re.compile(
    r"[Ww]ithin (?:~|≈|about |roughly )? ?(\d{1,3}(?:\.\d{1,6})?) ?(?:%|per ?cent)"
)
_NUMBER = r"\d{1,12}(?:\.\d{1,12})?"
_RATIO = re.compile(rf"(?<![\w./])({_NUMBER}) ?/ ?({_NUMBER})(?![\w/]|\.\d)")
_GOLDEN = re.compile(r"φ|ϕ|(?<![a-z])phi\b|golden", re.IGNORECASE)
_REFERENCE = re.compile(
    rf"\W{{0,4}}of [*`~ ]*({_NUMBER}|π|pi\b)(?: ?/ ?({_NUMBER}))?(?![\w/]|,\d)(%)?"
)


@check("AP-STY-001", "style", "House style bans em-dashes in prose.", PROSE)
def banned_marks(suite: Suite) -> Iterator[Finding | NotChecked]:
    if not suite.manifest.style.banned:
        yield nothing_to_compare("`style.banned` is empty.")
    for mark in suite.manifest.style.banned:
        edges = [r"\b" if end.isalnum() and end.isascii() else "" for end in (mark[0], mark[-1])]
        pattern = _DASH if mark == "—" else re.compile(re.escape(mark).join(edges), re.IGNORECASE)
        for document in suite.documents:
            waived = inline(document)
            lines: list[tuple[int, str, int]] = []
            for number, line, column, count in marked_lines(document, pattern):
                if waived.get(("AP-STY-001", number)):
                    yield _banned(document, mark, [(number, excerpt(line, column), count)], line)
                else:
                    lines.append((number, "" if lines else excerpt(line, column), count))
            if lines:
                yield _banned(document, mark, lines)


def marked_lines(
    document: Document, pattern: re.Pattern[str]
) -> Iterator[tuple[int, str, int, int]]:
    for number, line in document.lines_with(pattern):
        seen = without_code(line)
        if "|" in seen:  # a dash alone in a cell says that the cell is empty
            seen = re.sub(r"(?<=\|)( *)—(?= *\|)", r"\1 ", seen)
        if first := pattern.search(seen):
            yield number, line, first.start(), len(pattern.findall(seen))


def _banned(
    document: Document, mark: str, lines: list[tuple[int, str, int]], key: str = ""
) -> Finding:
    count = sum(line[2] for line in lines)
    name = ("em-dash" if count == 1 else "em-dashes") if mark == "—" else f"× {quoted(mark)}"
    (first, evidence, _), numbers = lines[0], tuple(line[0] for line in lines)
    message = f"{count:,} {name} in prose."
    return document.finding(first, message, evidence, key=mark + key, count=count, lines=numbers)


@check("AP-STY-002", "minor", "Chronicles and bound documents end with the signature.", PROSE)
def signature(suite: Suite) -> Iterator[Finding | NotChecked]:
    wanted = suite.manifest.style.signature
    bare = _DRESSING.sub("", wanted)
    own = suite.manifest.checks.get("AP-STY-002")
    is_bound = matcher(("*",) if own and own.scope else _CHRONICLES)
    declares = {d: re.search(r"(?m)^signature:(.*)", d.front_matter) for d in suite.documents}
    bound = {d: found for d, found in declares.items() if wanted and (found or is_bound(d.path))}
    if not bound:
        yield nothing_to_compare(
            "no document is bound to it." if wanted else "`style.signature` is empty."
        )
    for document, declared in bound.items():
        if declared and _DRESSING.sub("", declared[1]).strip("\"'") == bare:
            continue
        lines = document.text.rstrip().split("\n")
        ending = [
            (number, line)
            for number, line in list(enumerate(lines, 1))[-12:]
            if bare in _DRESSING.sub("", line)
            or (_DRESSING.sub("", line).strip("-~=") and not _FOOTER.search(line))
        ]
        number, last = ending[-1] if ending else (len(lines), lines[-1])
        seen = _DRESSING.sub("", last)
        if seen.endswith(bare) or (bare in seen and _FOOTER.search(last)):
            continue
        is_near = len(set(bare) & set(seen)) > len(set(bare)) / 2 and len(seen) < 3 * len(bare)
        fault = "The signature is altered." if is_near else "It does not end with the signature."
        yield document.finding(number, fault, last, key="signature", advice=f"End with {wanted}")


@check("AP-STY-003", "style", "A claim of `within N%` survives recomputing.", (*PROSE, "*.json"))
def round_numbers(suite: Suite) -> Iterator[Finding | NotChecked]:
    compared = 0
    for document in suite.documents:
        hits = list(document.lines_with(_WITHIN))
        lines = document.prose.split("\n") if hits else []
        for number, line in hits:
            for claim in _WITHIN.finditer(line):
                before = line[max(0, claim.start() - 200) : claim.start()]
                after = line[claim.end() : claim.end() + 60]
                if not _ratios(before) and len(before) < 200:
                    before = f"{_lead(lines, number, document.is_markdown)} {before}"
                if not (closest := _closest(before, after)):
                    continue
                compared += 1
                off, ratio, reference = closest
                if off > float(claim[1]) + 1e-9:
                    message = f'{ratio} is {off:.3g}% from {reference}, not "{claim[0]}".'
                    cause = f"{off:.2g}% from {reference}, not {claim[1]}%"  # 38/63 is 0.603 too
                    yield document.finding(
                        number, message, excerpt(line, claim.start()), cause=cause
                    )
    if not compared:
        yield nothing_to_compare('no "within N%" stands beside a ratio and its reference.')


def _lead(lines: list[str], number: int, is_markdown: bool) -> str:
    """The lines above that belong with this one: its wrapped paragraph, or its JSON object."""
    taken: list[str] = []
    for n in range(number - 1, max(number - 5, 0), -1):
        above, starts_anew = lines[n - 1][-200:], re.match(r"\s*(?:[-*|#] |\d+\. )", lines[n])
        if not above.strip() or (starts_anew if is_markdown else re.search("[][{}]", above)):
            break
        taken.insert(0, above)
    return " ".join(taken)


def _ratios(text: str) -> dict[str, float]:
    found = [m for m in _RATIO.finditer(text) if float(m[2])]
    # `0.397 / 0.603` may as well be the two sides of a split.
    sides = {side: float(side) for m in found for side in m.groups() if side.startswith("0.")}
    return {m[0]: float(m[1]) / float(m[2]) for m in found} | sides


def _closest(before: str, after: str) -> tuple[float, str, str] | None:
    """The reading that is kindest to the author: how far off it is, the ratio, the reference."""
    if stated := _REFERENCE.match(after):
        value = 3.141592653589793 if stated[1] in ("π", "pi") else float(stated[1])
        scale = float(stated[2] or 1) * (100 if stated[3] else 1)
        references = {stated[0].partition("of ")[2].strip("*`~ "): value / scale if scale else 0}
    elif _GOLDEN.search(after[:25] if re.match(r"\W{0,4}of ", after) else before):
        references = {"1/φ": 1 / PHI, "φ": PHI}
    else:
        return None
    return min(
        (
            (abs(ratio / value - 1) * 100, written, name)
            for written, ratio in _ratios(before).items()
            for name, value in references.items()
            if value
        ),
        default=None,
    )
