"""The functions and methods that `faults.py` edits, cut out of installed packages."""

import ast
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Target:
    name: str
    """As module:function or module:Class.method."""
    inputs: Callable
    """From a `random.Random`, the arguments. A method's first is those of its constructor."""
    is_recorded: bool = False
    """It has no hints, so its harness comes from `--record`."""

    @property
    def function(self):
        return self.name.partition(":")[2]

    def source(self):
        """The definition and what it needs of its module, which is quick to import."""
        path = self.name.partition(":")[0].replace(".", "/") + ".py"
        folders = (Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib"))
        file = next(folder / path for folder in folders if (folder / path).exists())
        body = ast.parse(file.read_bytes()).body
        owner, _, method = self.function.partition(".")
        kept = [[node for node in body if getattr(node, "name", "") == owner][-1]]
        if method:
            _keep_methods(kept[0], {method, "__init__"})
        for node in kept:
            used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
            kept += [other for other in body if other not in kept and _binds(other) & used]
        module = ast.Module([node for node in body if node in kept], [])
        return f"from __future__ import annotations\n{ast.unparse(module)}\n"


def _keep_methods(owner, names):
    methods = [node for node in owner.body if isinstance(node, ast.FunctionDef)]
    for _ in methods:
        for method in (m for m in methods if m.name in names):
            names |= {part.attr for part in ast.walk(method) if isinstance(part, ast.Attribute)}
    owner.body = [node for node in owner.body if node not in methods or node.name in names]


def _binds(node):
    if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    targets = getattr(node, "targets", [getattr(node, "target", None)])
    return {getattr(node, "name", None), *(getattr(target, "id", None) for target in targets)}


def _text(rng, pieces, most=8):
    return "".join(rng.choices(pieces, k=rng.randint(0, most)))


def _ints(rng, low=0, high=12, most=8):
    return [rng.randint(low, high) for _ in range(rng.randint(0, most))]


def _ratios(rng, lists):
    count = rng.randint(1, 5)
    return [rng.randint(0, 40), *([rng.randint(0, 9) for _ in range(count)] for _ in range(lists))]


def _near(rng, *centres):
    return rng.choice(centres) + rng.randint(-2, 2)


def _colour(rng):
    return [rng.choice([0.0, 0.25, 0.5, 1.0, rng.random()]) for _ in "rgb"]


def _span(rng):
    return [(rng.randint(0, 5), rng.randint(0, 9), "bold"), rng.randint(0, 9)]


def _heap(rng):
    return [[*_ints(rng, most=12), 3], 0]


def _chunks(rng):
    options = (rng.randint(3, 12), "", "", True, True, False, rng.random() < 0.5)
    return [options, rng.choices([" ", "a", "word", "well-known", "incomprehensible"], k=6)]


_PATH = ["/", "/", ".", "..", "a", "bc"]
_HOST = ["[", "]", ":", ":", "@", "host", "80", "0", "65535", "65536"]
_WORDS = ["Some", "words", ".", " ", " ", "\n\n", "\b "]
_CODES = (0, 8, 0xB, 0xE, 0x1F, 0x7F, 0x9F, 0xD800, 0xDFFF, 0xFDD0, 0xFDEF, 0xFFFF, 0x10FFFF)

HINTED = {
    "idna.intranges:intranges_from_list": lambda r: [_ints(r)],
    "mdurl._encode:encode": lambda r: [_text(r, ["%", "2", "f", "G", " ", "é", "/"])],
    "rich._ratio:ratio_reduce": lambda r: _ratios(r, 3),
    "rich._ratio:ratio_distribute": lambda r: _ratios(r, r.randint(1, 2)),
    "rich.filesize:_to_str": lambda r: [_near(r, 1, 1000, 10**6), ["kB", "MB"], 1000],
    "rich.filesize:pick_unit_and_suffix": lambda r: [_near(r, 1, 10, 100), ["B", "k", "M"], 10],
    "rich._loop:loop_first_last": lambda r: [_ints(r)],
    "rich.text:Span.split": _span,
    "rich.text:Span.right_crop": _span,
    "rich.measure:Measurement.normalize": lambda r: [(r.randint(-3, 9), r.randint(-3, 9))],
    "yarl._path:normalize_path_segments": lambda r: [r.choices(_PATH[2:], k=r.randint(0, 6))],
    "yarl._parse:split_netloc": lambda r: [_text(r, _HOST, 5)],
    "httpx._urlparse:normalize_path": lambda r: [_text(r, _PATH)],
    "urllib3.util.url:_remove_path_dot_segments": lambda r: [_text(r, _PATH)],
    "uvicorn.middleware.proxy_headers:_parse_host_port": lambda r: [_text(r, _HOST, 5)],
    "markdown_it.common.utils:isValidEntityCode": lambda r: [_near(r, *_CODES)],
    "markdown_it.rules_inline.backticks:_build_last_runs": lambda r: [_text(r, "``a ")],
    "click.utils:_make_default_short_help": lambda r: [_text(r, _WORDS), r.randint(0, 20)],
    "tornado.httputil:_parse_request_range": lambda r: [f"bytes={_text(r, '--015x', 4)}"],
    "hpack.hpack:encode_integer": lambda r: [_near(r, 0, 31, 159, 255, 383), r.randint(0, 9)],
    "jinja2.filters:do_filesizeformat": lambda r: [
        _near(r, 1, 1000, 1024, 10**6),
        r.random() < 0.5,
    ],
}
RECORDED = {
    "colorsys:rgb_to_hls": _colour,
    "colorsys:rgb_to_hsv": _colour,
    "bisect:bisect_right": lambda r: [sorted(_ints(r)), r.randint(0, 12)],
    "heapq:_siftup": _heap,
    "statistics:median": lambda r: [_ints(r)],
    "fnmatch:translate": lambda r: [_text(r, "*?[]!-az")],
    "textwrap:dedent": lambda r: [_text(r, [" ", " ", "\t", "\n", "a\n"], 12)],
    "subprocess:list2cmdline": lambda r: [[_text(r, 'a \\"', 4) for _ in range(r.randint(1, 3))]],
    "difflib:_format_range_unified": lambda r: [(n := r.randint(0, 60)), n + r.randint(0, 4)],
    "toolz.itertoolz:frequencies": lambda r: [_ints(r)],
    "textwrap:TextWrapper._wrap_chunks": _chunks,
    "difflib:SequenceMatcher.find_longest_match": lambda r: [
        (None, *(_text(r, "abc") for _ in "ab"))
    ],
}
TARGETS = [
    *(Target(name, inputs) for name, inputs in HINTED.items()),
    *(Target(name, inputs, is_recorded=True) for name, inputs in RECORDED.items()),
]
