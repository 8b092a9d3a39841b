"""Whether each participant was really invoked, from a workspace's records or a run's ledger."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import heldapart
from heldapart.harnesses.audit.coverage.evidence import Invocation
from heldapart.harnesses.audit.coverage.matching import Haystack, sentences, tokens
from heldapart.harnesses.audit.meta.markdown import fields_of, key_of, names_in, outline
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.kit import HeldapartError, Ledger

PACKET, PROMPT = "agent-invocation-packet.md", "prompt-to-send.md"
RETURNED, EXECUTED = "returned-output.md", "skill-execution-record.md"
USUAL = ("topic-discovery", "topic-graph-synthesizer")
"""Required unless the source map lists its own `participants`."""

_THIS_AUDITOR = "lossless-coverage-auditor"
_SIMULATED = re.compile(r"simulat|role.?play|approximat|模拟", re.IGNORECASE)
_MAIN_SESSION = re.compile(r"main.session|主会话", re.IGNORECASE)
_DENIED = re.compile(r"\b(?:not|non|no)[ _-](?:a )?simulat|非模拟", re.IGNORECASE)
_STATED = re.compile(r"([A-Za-z][\w -]{1,30})[:：] *(\S.*)")
_ABOUT = ("carrier", "carrier_type", "status", "invocation_status", "mode")
_TELLING = 6  # words; a shorter sentence may be shared by chance
_CALLS_A_MODEL = ("anthropic", "openai", "litellm", "cmd", "manual")


def from_files(
    documents: Sequence[Document],
    header: Mapping[str, Any],
    formal: Sequence[Document],
    source: Sequence[str],
) -> list[Invocation]:
    folders: dict[str, dict[str, Document]] = {}
    for document in documents:
        folder = document.path.partition("/")[2].rpartition("/")[0]
        folders.setdefault(folder, {})[document.name.lower().replace("_", "-")] = document
    folders.pop("", None)
    synthesis = Haystack((d.path, d.text) for d in formal)
    original = Haystack(("", text) for text in source)
    found = [
        _invocation(name, files, synthesis, original)
        for name, files in folders.items()
        if name != _THIS_AUDITOR or RETURNED in files  # else its packet is being answered now
    ]
    declared = names_in(header["participants"]) if "participants" in header else USUAL
    for name in (*declared, *names_in(header.get("skills"))):
        if not any(re.match(rf"{re.escape(key_of(name))}(?:$|[_/])", key_of(f.id)) for f in found):
            found.append(Invocation(name, f"invocations/{name}", "missing"))
    return found


def from_ledger(run: str) -> list[Invocation]:
    """Each proposal of a run, and each request of it that no answer followed."""
    summary = heldapart.status(run)[0]
    calls = heldapart.calls(summary.run)
    verdicts = {attempt["id"]: attempt["verdict"] for attempt in heldapart.attempts(summary.run)}
    found = [
        _proposal(summary.run, proposal, calls, verdicts.get(proposal["id"]))
        for proposal in heldapart.proposals(summary.run)
    ]
    answered = {call.key for call in calls if call.reply}
    waiting = {f"call {call.key}": call.model for call in calls if call.key not in answered}
    if summary.status != "done" and not summary.waiting:
        waiting[f"round {summary.rounds}"] = ", ".join(summary.mages)
    place = f"run/{summary.run}"
    return found + [Invocation(name, place, "not-executed", by) for name, by in waiting.items()]


def _invocation(
    name: str, files: Mapping[str, Document], synthesis: Haystack, original: Haystack
) -> Invocation:
    output = files.get(RETURNED) or files.get(EXECUTED)
    passages = outline(output).passages if output else []
    said = [p.text for p in passages if p.kind != "heading"]
    if not output or not said:
        asked = files.get(PACKET) or files.get(PROMPT)
        path = (asked or next(iter(files.values()))).path
        return Invocation(name, path, "not-executed" if asked else "missing")
    # A packet says what was wanted, not what happened.
    about = {k: v for n, d in files.items() if n not in (PACKET, PROMPT) for k, v in _stated(d)}
    carrier = about.get("carrier") or about.get("carrier_type", "")
    flags = (value for key, value in about.items() if _SIMULATED.search(key))
    status = _DENIED.sub("", " ".join(about.get(key, "") for key in _ABOUT))
    # The main session may run a skill itself, but may not stand in for an agent.
    is_stand_in = RETURNED in files and _MAIN_SESSION.search(status)
    if is_stand_in or _SIMULATED.search(status) or any(map(_yes, flags)):
        own = (s for text in said for s in sentences(text) if len(tokens(s)) >= _TELLING)
        is_used = synthesis.holds(f"invocations/{name}") or any(
            synthesis.holds(sentence) and not original.holds(sentence) for sentence in own
        )
        is_out = _yes(about.get("excluded", "")) and not is_used
        return Invocation(name, output.path, "excluded" if is_out else "simulated", carrier)
    lacks = ""
    if RETURNED in files and not files.keys() & {PACKET, PROMPT}:
        lacks = PACKET
    elif RETURNED in files and not carrier:
        lacks = "carrier"
    elif "run" in about and not _was_returned(about["run"], said):
        lacks = f"run {about['run']}"
    return Invocation(name, output.path, "unproven" if lacks else "executed", carrier, lacks)


def _stated(document: Document) -> Iterator[tuple[str, str]]:
    """`key: value` in its first lines, and in its front matter, which wins."""
    lines = [
        line for passage in outline(document).passages[:12] for line in passage.text.split("\n")
    ]
    yield from ((key_of(m[1]), m[2]) for m in filter(None, map(_STATED.fullmatch, lines)))
    yield from ((k, str(v)) for k, v in fields_of(document).items() if v is not None)


def _yes(value: str) -> bool:
    return value.strip().lower() in ("true", "yes", "是")


def _was_returned(run: str, said: Sequence[str]) -> bool:
    """Whether the ledger holds a reply with these words."""
    try:
        replies = [call.text for call in heldapart.calls(run) if call.text]
    except HeldapartError:
        return False
    documents = (Document("", "reply.md", reply.encode()) for reply in replies)
    held = Haystack(("", passage.text) for d in documents for passage in outline(d).passages)
    return all(held.holds(text) for text in said if tokens(text))


def _proposal(
    run: str, proposal: Mapping[str, Any], calls: Sequence[heldapart.Call], verdict: str | None
) -> Invocation:
    name, place, mage = f"proposal {proposal['id']}", f"run/{run}", proposal["mage"]
    claimed = [(call.get("request"), call.get("reply")) for call in proposal["calls"]]
    answered = {(call.request, call.reply) for call in calls if call.reply}
    needs_a_call = mage.partition(":")[0] in _CALLS_A_MODEL
    if not answered.issuperset(claimed) or (needs_a_call and not claimed):
        is_out = verdict not in (None, "validated", "provisional")
        return Invocation(name, place, "excluded" if is_out else "simulated", mage)
    with Ledger(create=False) as ledger:
        for kappa in filter(None, [*(k for call in claimed for k in call), proposal["candidate"]]):
            try:
                ledger.get_bytes(kappa)
            except HeldapartError:
                return Invocation(name, place, "unproven", mage, kappa)
    return Invocation(name, place, "executed", mage)
