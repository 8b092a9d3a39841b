"""What `vet` prints: one screen for a terminal, or Markdown for a pull request."""

from collections.abc import Mapping, Sequence
from typing import Any

from heldapart import kit
from heldapart.kit import markdown_block, markdown_code, markdown_text

from .api import Vetted

_STYLES = {"validated": "good", "mirage": "bad", "failed": "bad"}
_MOST_DIFFERENCES, _MOST_LINES, _MOST_STEPS = 4, 8, 8
_MOST_IDS = 200
_SCREEN = 28  # lines, past which no further difference is shown
_WIDTH = 100


def headline(vetted: Vetted) -> str:
    if vetted.verdict == "blocked":
        return "blocked: the checks could not run"
    if vetted.behaviour != "same":
        is_test = any(found["aspect"] == "test" for found in vetted.differences)
        said = {"differs": "the behaviour differs", "unknown": "the behaviour is unknown"}
        return (
            f"{vetted.verdict}: {'a test no longer passes' if is_test else said[vetted.behaviour]}"
        )
    endings = {"no-gain": ", but not faster", "unproven": ", but the timing is unclear"}
    ending = endings.get(vetted.verdict, ", and faster" if "time" in vetted.metrics else "")
    return f"{vetted.verdict}: the same behaviour{ending}"


def text(vetted: Vetted) -> list[kit.Line]:
    lines: list[kit.Line] = [(_STYLES.get(vetted.verdict, "warn"), headline(vetted))]
    for label, said in _summary(vetted):
        lines += kit.field(label, said)
    shown: list[Mapping[str, Any]] = []
    for found in _examples(vetted)[:_MOST_DIFFERENCES]:
        if shown and len(lines) > _SCREEN:
            break
        shown.append(found)
        origin = f"  from {kit.clip(found['origin'], 76)}" if found["origin"] else ""
        lines += ["", ("bold", f"  {found['id']}{origin}")]
        lines += [
            f"    {step}" for step in _steps(found["call"], 2 if found is not shown[0] else None)
        ]
        lines += [("good", f"    before  {kit.clip(found['before'], 180)}")]
        lines += [("bad", f"    after   {kit.clip(found['after'], 180)}")]
    if rest := _not_among(shown, vetted):
        lines += ["", f"  And {len(rest):,} more: see --json or --format markdown."]
    if unreached := _unreached(vetted):
        lines += ["", ("bold", "  Nothing ran these changed lines:")]
        lines += [f"    {kit.clip(_line(line), _WIDTH - 4)}" for line in unreached[:_MOST_LINES]]
        lines += (
            [f"    and {len(unreached) - _MOST_LINES:,} more"] if unreached[_MOST_LINES:] else []
        )
    lines += [""] if shown or unreached else []
    for label, said in _footer(vetted, _MOST_DIFFERENCES):
        lines += kit.field(label, said)
    return lines


def markdown(vetted: Vetted) -> str:
    parts = [f"### heldapart vet: {headline(vetted)}"]
    parts.append(
        "\n".join(f"- **{label}:** {markdown_text(said)}" for label, said in _summary(vetted))
    )
    for position, found in enumerate(_examples(vetted)[:10]):
        origin = f", from {markdown_code(found['origin'])}" if found["origin"] else ""
        steps = "\n".join(_steps(found["call"], None))
        sides = (kit.clip(found[side], 400) for side in ("before", "after"))
        parts.append(f"#### {markdown_code(found['id'])}{origin}")
        parts.append(
            markdown_block("{}\n# before: {}\n# after:  {}".format(steps, *sides), "python")
        )
        if found["test"] and position < _MOST_DIFFERENCES:
            test = markdown_block(found["test"].rstrip(), "python")
            parts.append(f"<details><summary>A test to paste</summary>\n\n{test}\n\n</details>")
    if rest := _not_among(_examples(vetted)[:10], vetted):
        parts.append(f"And {len(rest):,} more.")
    if unreached := _unreached(vetted):
        rows = [f"- {markdown_code(_line(line))}" for line in unreached[:30]]
        rows += [f"- and {len(unreached) - 30:,} more"] if unreached[30:] else []
        parts += ["#### Nothing ran these changed lines", "\n".join(rows)]
    if footer := _footer(vetted, _MOST_IDS):
        parts.append("\n".join(f"- **{label}:** {markdown_text(said)}" for label, said in footer))
    return "\n\n".join(parts)


def _summary(vetted: Vetted) -> list[tuple[str, str]]:
    head = vetted.head[:10] if vetted.head else "the work tree"
    changed = [name.rpartition(":")[2] for name in vetted.details.get("changed", ())]
    names = kit.some(list(dict.fromkeys(changed)), 4)
    rows = [("Change", f"{vetted.base[:10]} to {head}{': ' if names else ''}{names}")]
    if (ratio := vetted.metrics.get("time")) and vetted.interval:
        low, high = vetted.interval
        gain = f"{1 / ratio:.3g} times as fast (95% interval {1 / high:.3g} to {1 / low:.3g})"
        rows.append(("Speed", gain))
    if vetted.behaviour == "same":
        rows.append(("Evidence", vetted.details["sentence"]))
        if not vetted.interval and vetted.verdict != "validated":
            rows.append(("Speed", vetted.reason))
    elif not vetted.differences:
        rows.append(("Because", vetted.reason))
    counts = vetted.details.get("counts", {})
    if vetted.behaviour != "same" and "watched_tests" in counts:
        checked = "tests passed: {tests:,}; calls watched: {watched:,}; variants: {variants:,}"
        rows.append(("Checked", checked.format_map(counts)))
    return rows


def _footer(vetted: Vetted, most_ids: int) -> list[tuple[str, str]]:
    rows = [("Note", note) for note in vetted.details.get("notes", ())]
    if vetted.behaviour == "same":
        rows += [("Note", warning) for warning in vetted.warnings]
    if vetted.kappa:
        rows.append(("Result", vetted.kappa))
        rows.append(("Next", f"heldapart export {kit.short(vetted.kappa)} --format bundle -o FILE"))
    elif names := [found["id"] for found in vetted.differences or vetted.unreached]:
        flags = " ".join(f"--accept {name}" for name in list(dict.fromkeys(names))[:most_ids])
        lead = "Mend it or, if it is intended" if vetted.differences else "If they need no check"
        rows.append(("Next", f"{lead}, add {flags}{' …' if len(set(names)) > most_ids else ''}"))
    return rows


def _examples(vetted: Vetted) -> list[Mapping[str, Any]]:
    """A call that differs in two ways comes the second time after all others."""
    others = (other for found in vetted.differences for other in found.get("others", ()))
    examples = sorted([*vetted.differences, *others], key=lambda found: found.get("rank", 0))
    calls = [found["call"] for found in examples]
    order = sorted(range(len(calls)), key=lambda position: calls[position] in calls[:position])
    return [examples[position] for position in order]


def _not_among(shown: Sequence[Mapping[str, Any]], vetted: Vetted) -> set[str]:
    return {found["id"] for found in vetted.differences} - {found["id"] for found in shown}


def _unreached(vetted: Vetted) -> Sequence[Mapping[str, Any]]:
    return () if vetted.differences else vetted.unreached


def _line(line: Mapping[str, Any]) -> str:
    return f"{line['path']}:{line['line']}{' (deleted)' if line['deleted'] else ''}  {line['text']}"


def _steps(call: str, most: int | None) -> list[str]:
    steps = [
        step if len(step) <= 200 else f"{step[:140]} … {step[-50:]}" for step in call.split("\n")
    ]
    most = most or _MOST_STEPS
    return steps if len(steps) <= most + 1 else ["…", *steps[-most:]]
