"""Fetching pinned content from gateways, which are not trusted: every block is hashed."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.targets import web
from heldapart.harnesses.audit.targets.cids import DAG_PB, WRITTEN, Cid, Node, file_block
from heldapart.kit import is_inside

MAX_BLOCKS = 4096
_MAX_DEPTH = 32
_ONE_BLOCK = 256 * 1024
_GONE = (404, 410, 451, 504)  # a gateway that finds no provider answers 504


@dataclass(frozen=True)
class PinState:
    state: Literal["live", "dead", "altered", "unknown"]
    detail: str = ""
    version: str = ""
    """The top-level `version` of the content, if it is JSON that has one."""


class NoBlock(web.Unreachable):
    def __init__(self, state: PinState) -> None:
        super().__init__(state.detail)
        self.state = state


def pins_in(document: Document) -> list[tuple[int, str, str]]:
    """The line number, the CID and the line of each pin that a document claims."""

    def scan() -> list[tuple[int, str, str]]:
        if not (document.holds("baf") or document.holds("Qm")):
            return []
        return [
            (number, found[0], line[max(0, found.start() - 80) : found.end()])
            for number, line in document.lines_with(WRITTEN, code=True)
            for found in WRITTEN.finditer(line)
            if not re.search(
                r"(?:\w|did:\w+:|/p2p/)$", line[max(0, found.start() - 20) : found.start()]
            )
            and Cid.parse(found[0])
        ]

    return document.once("pins", scan)


def probe(cids: Iterable[str], gateways: Sequence[str]) -> dict[str, PinState]:
    """Ask the gateways for each CID's first block."""
    from concurrent.futures import ThreadPoolExecutor

    def one(text: str) -> PinState:
        try:
            return PinState("live", version=_version(_block(text, gateways)))
        except NoBlock as missing:
            return missing.state

    names = sorted(set(cids))
    with ThreadPoolExecutor(8) as pool:
        return dict(zip(names, pool.map(one, names), strict=True))


def fetch(text: str, gateways: Sequence[str]) -> dict[str, bytes]:
    """The files under a CID. A lone file is named after what it holds."""
    blocks, size = 0, 0

    def walk(name: str, path: str, depth: int) -> dict[str, bytes]:
        nonlocal blocks, size
        block, cid = _block(name, gateways), Cid.parse(name)
        blocks, size = blocks + 1, size + len(block)
        if blocks > MAX_BLOCKS or size > web.MAX_BYTES or depth > _MAX_DEPTH:
            raise ValueError(f"it is past the limit of {MAX_BLOCKS:,} blocks or 32 MB")
        if not cid or cid.codec != DAG_PB:
            return {path: block}
        node = Node.parse(block)
        if not node.is_folder:
            pieces = (walk(str(link), path, depth + 1).get(path, b"") for _, link in node.links)
            return {path: node.data + b"".join(pieces)}
        files: dict[str, bytes] = {}
        for child, link in node.links:
            if not is_inside(child) or "/" in child or child.lower() == ".git":
                raise ValueError(f"it holds a file named {child!a}")
            files |= walk(str(link), f"{path}/{child}".lstrip("/"), depth + 1)
        return files

    try:
        files = walk(text, "", 0)
    except ValueError as error:
        raise web.Unreachable(f"{text} cannot be unpacked: {error}.") from None
    if "" in files:
        return {"pin.json" if files[""].lstrip()[:1] == b"{" else "pin.md": files[""]}
    return files


def _block(text: str, gateways: Sequence[str]) -> bytes:
    cid = Cid.parse(text)
    assert cid
    answers = []
    for gateway in gateways:
        base = gateway.rstrip("/").removesuffix("/ipfs")
        query = "?format=raw" if cid.codec == DAG_PB else ""
        try:
            body, _ = web.get(f"{base}/ipfs/{text}{query}", {"Accept": _accept(cid)})
        except web.Unreachable as error:
            gone = isinstance(error, web.Refused) and error.status in _GONE
            answers.append(PinState("dead" if gone else "unknown", str(error)))
            continue
        if cid.names(body):
            return body
        if cid.codec != DAG_PB:
            answers.append(PinState("altered", f"A gateway served {Cid.of(body)} in its place."))
        elif len(body) <= _ONE_BLOCK and cid.names(block := file_block(body)):
            return block  # the gateway served the file, not the block that wraps it
        else:
            answers.append(PinState("unknown", "A gateway did not serve the block that is hashed."))
    # A gateway that gave no answer might hold it, so only wrong content outweighs silence.
    order = ("altered", "unknown", "dead")
    nobody = PinState("unknown", "The manifest names no `gateways`.")
    raise NoBlock(min(answers, key=lambda answer: order.index(answer.state), default=nobody))


def _accept(cid: Cid) -> str:
    return "application/vnd.ipld.raw" if cid.codec == DAG_PB else "*/*"


def _version(content: bytes) -> str:
    try:
        return str(json.loads(content).get("version", ""))[:40]
    except (ValueError, AttributeError, RecursionError):
        return ""
