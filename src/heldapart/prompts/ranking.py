"""How much each definition of a project matters to a brief, from 0 to 1.

The search starts at what the gate's diagnosis, the finder's lens and the goal name, and loses
weight with each step along the call graph. A file's name or place in the alphabet plays no part.
"""

import heapq
import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from heldapart.core.brief import Brief
from heldapart.prompts.graph import Node, Project
from heldapart.prompts.parts import qualified, walk

Scores = dict[Node, float]

_CALLEE, _CONSTANT, _OWNER, _CALLER = 0.55, 0.7, 0.5, 0.4
_LEAST = 0.12
_USUAL_FAN_OUT = 16
_MOST_NODES = 400
_MOST_CALLERS = 3
_SMALL_FILE = 4000  # bytes
_PLACE = re.compile(
    r"(?<![\w./-])([\w./-]+)(?:(?:\"?,? line |:)(\d{1,9})|::?([A-Za-z_][\w.]*))?(\(|`)?"
)
_QUOTED = re.compile(r"[\"'<]([\w./-]+\.\w+)[\"'>]")


def named_in(brief: Brief, project: Project) -> Scores:
    """The starting points that the brief itself gives."""
    diagnosis = brief.diagnosis
    files = [path for path in (diagnosis.files if diagnosis else ()) if path in project.files]
    texts = [(brief.finder.lens, 1.0), (f"{brief.rules}\n{brief.goal}", 0.6 if diagnosis else 0.95)]
    if diagnosis:
        texts += [(diagnosis.lens, 1.0), (diagnosis.text, 0.9)]
    seeds: Scores = {}
    for text, weight in texts:
        for rank, node in enumerate(dict.fromkeys(_mentions(text, project, files, brief))):
            _offer(seeds, project, node, weight * max(0.9**rank, 0.3))
    for rank, path in enumerate(files):
        if not any(node.path == path for node in seeds):
            _offer(seeds, project, Node(path, ()), 0.9 * max(0.85**rank, 0.3))
    return seeds


def unguided(brief: Brief, project: Project) -> Scores:
    """Starting points for a large artefact of which the brief names no part.

    They are the files that others import most or, if the objective is a size, the largest. Each
    round and finder starts one file further on.
    """
    paths = [*brief.parent.files]
    if brief.objective.is_size:
        paths.sort(key=lambda path: -len(project.files[path]))
    else:
        lines = (
            re.findall(rb"(?m)^.*\b(?:import|include|use)\b.*", d) for d in project.files.values()
        )
        counts = Counter(word for some in lines for word in {*re.findall(rb"\w+", b" ".join(some))})
        paths.sort(key=lambda path: -counts[posixpath.basename(path).partition(".")[0].encode()])
    turn = (brief.round - 1 + brief.finder.index) % max(len(paths), 1)
    seeds: Scores = {}
    for rank, path in enumerate([*paths[turn:], *paths[:turn]][:5]):
        _offer(seeds, project, Node(path, ()), 0.8**rank)
    return seeds


def whole_files(paths: Sequence[str], project: Project, weight: float) -> Scores:
    seeds: Scores = {}
    for path in paths:
        seeds |= {Node(path, found): weight for found in walk(project.parts(path))}
        seeds[Node(path, ())] = weight
    return seeds


def spread(seeds: Scores, project: Project) -> Scores:
    """The seeds and what they reach, best first."""
    order = itertools.count()
    heap = [(-score, next(order), node) for node, score in seeds.items()]
    heapq.heapify(heap)
    scores: Scores = {}
    while heap and len(scores) < _MOST_NODES + len(seeds):
        negative, _, node = heapq.heappop(heap)
        if node in scores:
            continue
        score = scores[node] = -negative
        for other, share in _neighbours(node, project, with_callers=score >= 0.8):
            if score * share >= _LEAST and other not in scores:
                heapq.heappush(heap, (-score * share, next(order), other))
    return scores


def _neighbours(node: Node, project: Project, with_callers: bool) -> Iterator[tuple[Node, float]]:
    path, located = node
    if not located:
        return
    part = located[-1]
    used = dict(project.used_by(node))
    dilution = min(1, _USUAL_FAN_OUT / max(len(used), 1))  # as of a table that names every class
    for other, sure in used.items():
        yield other, dilution * sure * (_CONSTANT if other.located[-1].kind == "value" else _CALLEE)
    if len(located) > 1:
        yield Node(path, located[:-1]), _OWNER
    for member in part.members:
        if member.name in ("__init__", "__new__", "__post_init__", "constructor"):
            yield Node(path, (*located, member)), 0.9
    own = "\n".join(project.text(path).split("\n", part.end)[part.start : part.end])
    for name in _QUOTED.findall(own):
        for near in (posixpath.normpath(posixpath.join(posixpath.dirname(path), name)), name):
            if near in project.files and not project.parts(near):
                yield Node(near, ()), _CALLER
    if with_callers:
        for user in itertools.islice(project.users_of(node), _MOST_CALLERS):
            yield user, _CALLER


def _offer(seeds: Scores, project: Project, node: Node, score: float) -> None:
    """A file stands for its parts, which count for less in a large one."""
    offered = {node: score}
    if not node.located and project.parts(node.path):
        is_small = len(project.files[node.path]) <= _SMALL_FILE
        offered = whole_files([node.path], project, min(score, 0.7) * (1 if is_small else 0.5))
        if not is_small:
            del offered[node]
    for each, value in offered.items():
        seeds[each] = max(seeds.get(each, 0), value)


def _mentions(text: str, project: Project, files: list[str], brief: Brief) -> Iterator[Node]:
    """What a text names, in order: `a.py:12`, `pkg.a:f`, `a.py`, `Class.method`, `f()`."""
    previous: Node | None = None
    for said, line, member, mark in (found.groups("") for found in _PLACE.finditer(text[:200_000])):
        said = said.rstrip(".")
        if path := _path(said, project, is_module=bool(member) or "." in said):
            nodes = project.lookup(path, member.split(".")) if member else []
            nodes = nodes[-1:] or _by_name(member, [path], project)
            if line:
                around = (
                    f for f in walk(project.parts(path)) if f[-1].start < int(line) <= f[-1].end
                )
                nodes = [Node(path, found) for found in around][-1:]
            if nodes or len(project.files[path]) <= _SMALL_FILE or not project.parts(path):
                previous = (nodes or [Node(path, ())])[0]
                yield previous
        elif mark or re.search(r"\w[._]\w|^_|[a-z][A-Z]", said) or (files and said.isidentifier()):
            name = said.rpartition(".")[2]
            if previous and previous.located and previous.located[-1].name == name:
                continue  # as in `a.py:12(f)`
            paths = [p for p in project.defining(name) if p in (files or brief.parent.files)]
            nodes = _by_name(said, paths[:8], project)
            yield from nodes if len(nodes) <= 2 else ()


def _by_name(dotted: str, paths: list[str], project: Project) -> list[Node]:
    name = dotted.rpartition(".")[2]
    nodes = [node for path in paths for node in project.definitions(path, name)] if name else []
    nodes = [node for node in nodes if node.located[-1].kind != "value"]
    return [node for node in nodes if f".{dotted}".endswith(f".{qualified(node.located)}")] or nodes


def _path(said: str, project: Project, is_module: bool) -> str | None:
    if (path := said.removeprefix("./")) in project.files:
        return path
    if re.search(r"\.[a-z]{1,4}$", said):
        longer = [p for p in project.files if p.endswith(f"/{path}") or path.endswith(f"/{p}")]
        if len(longer) == 1:
            return longer[0]
    return project.module(said) if is_module and not said.startswith(".") else None
