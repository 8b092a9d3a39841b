"""A result as a new branch: one commit a win, each with its κ in a trailer. Nothing is pushed."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.core.files import is_inside, write_atomic
from heldapart.core.terminal import clean, clip, short, wrapped
from heldapart.ledger.memory import Branch, Origin
from heldapart.ledger.store import Ledger
from heldapart.results.deliver import pull_request
from heldapart.results.deliver.git import FILE, PROGRAM, Blob, Git
from heldapart.results.deliver.wins import Checkout, Win, interval_of, title_of, wins_of

TRAILER = "Heldapart-Result"
_MOST_IDEA = 2000
# What a forge acts on in a commit's message: a mention, an issue, a link, or `[skip ci]`.
_ACTIVE = re.compile(r"@(?=\w)|(?:#|\bGH-|!)(?=\d)|:(?=//)|\[(?=[\w ]*\b(?:skip|ci)\b)", re.I)


def make_branch(ledger: Ledger, kappa: str, name: str | None) -> Branch:
    """With no name, it is `heldapart/` and the start of the result's κ."""
    wins = wins_of(ledger, kappa)
    last = wins[-1].result
    checkout = _checkout_for(ledger, last.harness)
    git = Git(Path(checkout.folder))
    name = _free_name(git, short(last.kappa)) if name is None else name
    git.check_new(name)
    head = git.commit_named(checkout.commit)
    baseline, blobs = ledger.get_candidate(last.baseline), git.blobs(head)
    paths = sorted({path for win in wins for path in win.paths})
    converted = _check_base(git, head, baseline, blobs, paths)
    commits = []
    for win in wins:
        version = ledger.get_candidate(win.result.candidate)
        changes: dict[str, Blob | None] = dict.fromkeys(win.paths)
        for path in version.files.keys() & changes.keys():
            as_added = path if path in converted or path not in blobs else None
            stored = git.store(version.files[path], as_added)
            changes[path] = Blob(_mode(version, path, blobs), stored)
        commits.append(head := git.commit(head, changes, message_of(win)))
    file = ledger.folder / "pull-requests" / f"{short(last.kappa)}.md"
    write_atomic(file, pull_request.text_of(ledger, wins, name).encode(errors="replace"))
    git.create(name, head)
    made = Branch(name, checkout.folder, commits, paths, str(file))
    made.remember(ledger, last.kappa)
    return made


def message_of(win: Win) -> str:
    """A proposer's words are quoted, so that none of them is read as a trailer or a patch."""
    result = win.result
    measured = "; ".join(filter(None, [win.gain, interval_of([win])]))
    parts = [_inert(title_of([win])), _wrapped(f"Measured: {measured}.")]
    if win.idea:
        words = f"The idea, as {result.seat} put it:"
        parts.append(f"{_wrapped(words)}\n{_wrapped(clip(win.idea, _MOST_IDEA), '> ')}")
    parts += [_wrapped(f"Checked: {result.claim}"), f"{TRAILER}: {result.kappa}"]
    return "\n\n".join(parts) + "\n"


def _inert(text: str) -> str:
    return _ACTIVE.sub(r"\g<0> ", " ".join(clean(text).split()))


def _wrapped(text: str, lead: str = "") -> str:
    return "\n".join(wrapped(_inert(text), lead, lead, 72))


def _checkout_for(ledger: Ledger, harness: str) -> Checkout:
    """The current folder stands in for a project that has moved, or that was someone else's."""
    known, origin = Checkout.recall(ledger, harness), Origin.recall(ledger, harness)
    folder = known.folder if known else origin.root if origin else ""
    if not (folder and Path(folder).is_dir()):
        folder = str(Path.cwd())
    return Checkout(folder, known.commit if known else "HEAD")


def _free_name(git: Git, start: str) -> str:
    stem = f"heldapart/{start}"
    if git.in_the_way(stem) == "heldapart":
        stem = f"heldapart-{start}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not git.in_the_way(name))


def _check_base(
    git: Git, commit: str, baseline: Candidate, blobs: dict[str, Blob], paths: Sequence[str]
) -> set[str]:
    """Raises unless the commit holds what the result started from.

    Returns the files that it holds in another form, such as with other line ends.
    """
    converted = set()
    for path in paths:
        if not is_inside(path):
            raise BadInput(f"The result names a file outside its folder: {path[:200]!a}.")
        data, blob = baseline.files.get(path), blobs.get(path)
        if data is None and blob is None:
            continue
        if data is not None and blob and blob.mode in (FILE, PROGRAM):
            if git.content(blob) == data:
                continue
            if git.store(data, path, write=False) == blob.id:
                converted.add(path)
                continue
        raise BadInput(
            f"In commit {commit[:10]}, {git.folder / path} is not the file that the result "
            "started from, or is a link or in a submodule; no branch was made.",
            "Commit that version or switch to it, or write the files with `apply -o DIR`.",
        )
    return converted


def _mode(version: Candidate, path: str, blobs: dict[str, Blob]) -> str:
    if path in version.modes:
        return PROGRAM if version.modes[path] == 0o755 else FILE
    if path in blobs:
        return blobs[path].mode
    return PROGRAM if version.files[path].startswith(b"#!") else FILE
