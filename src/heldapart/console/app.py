"""The routes that the console's page calls."""

import json
import tempfile
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any, TypeVar

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

import heldapart
from heldapart.console import panels, records
from heldapart.console.resuming import COMPARE, Resumer
from heldapart.kit import (
    MB,
    BadInput,
    HeldapartError,
    Ledger,
    Objective,
    before_and_after,
    parse_json,
    short,
)

MOST_BODY = MB
MOST_UPLOAD = 1024 * MB

COMPARISON = "heldapart.comparison/1"
DOWNLOADS = {
    "bundle": ".zip",
    "html": ".html",
    "result": ".json",
    "city-key": ".png",
    "in-toto": ".intoto.json",
    "graph": ".graph.json",
    "chronicle": ".md",
    "pr": ".pr.md",
}
_MEDIA = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

Data = dict[str, Any]
T = TypeVar("T")


def make_app(resumer: Resumer) -> Starlette:
    app = Starlette(
        routes=[
            Route("/", page),
            Route("/static/{name}", static),
            _get("/api/pulse", pulse),
            _get("/api/runs", runs),
            _get("/api/run", run),
            _get("/api/proposal", lambda r: heldapart.proposal(_query(r, "run"), _query(r, "id"))),
            _get("/api/pending", pending),
            _get("/api/records", lambda _: heldapart.log(most=records.MOST_RECORDS)),
            _get("/api/listing", lambda _: records.listing()),
            _get("/api/record", lambda r: records.stored(_record(r)["kappa"])),
            _get("/api/comparisons", comparisons),
            _get("/api/open-comparisons", open_comparisons),
            _get("/api/verify", lambda r: heldapart.verify(_record(r)["kappa"]).as_dict()),
            _get("/api/places", lambda _: panels.places()),
            _get("/api/place", lambda r: panels.view(_query(r, "panel"), _query(r, "id"))),
            _get("/api/critiques", lambda _: panels.inbox()["critiques"]),
            _get("/api/inbox", lambda _: panels.inbox()),
            _post("/api/decide", decide),
            _post("/api/resume", resume),
            _post("/api/conclude", conclude),
            _post("/api/pause", pause),
            _post("/api/triage", triage),
            Route("/api/check", check, methods=["POST"]),
            Route("/api/download", download),
        ],
        exception_handlers={HeldapartError: _error, OSError: _error, ClientDisconnect: _error},
    )
    app.state.resumer = resumer
    return app


async def page(request: Request) -> Response:
    """It names every module, so that the browser fetches them at once and not import by import."""
    modules = (name for name in _assets() if name.endswith(".js"))
    links = "".join(f'<link rel="modulepreload" href="/static/{name}">\n' for name in modules)
    text = (files(__package__) / "web/index.html").read_text(encoding="utf-8")
    return Response(text.replace("</head>", f"{links}</head>"), media_type="text/html")


async def static(request: Request) -> Response:
    if (name := request.path_params["name"]) not in _assets():
        return Response("No such file.", 404, media_type="text/plain")
    return Response(_assets()[name], media_type=_MEDIA[PurePath(name).suffix])


def pulse(request: Request) -> Data:
    """What the page polls: a cheap answer that changes whenever an event is logged."""
    with Ledger(create=False) as ledger:
        return {"head": ledger.head(), "resumed": request.app.state.resumer.all()}


def runs(request: Request) -> list[Data]:
    seats = _seats()
    return [_summary(request, one, seats) for one in heldapart.status()]


def run(request: Request) -> Data:
    (one,) = heldapart.status(_query(request, "run"))
    after = request.query_params.get("after", "0")
    if not (after.isdecimal() and len(after) < 16):
        raise BadInput("`after` is not the number of an event.")
    attempts = heldapart.attempts(one.run, after=int(after))
    return {
        "run": _summary(request, one, _seats()) | {"goal": _goal_and_metrics(one)["goal"]},
        "profiles": heldapart.profiles(one.run),
        "after": attempts[-1]["event"] if attempts else int(after),
        "attempts": [_attempt_row(dict(attempt)) for attempt in attempts],
    }


def pending(request: Request) -> list[Data]:
    keys = ("run", "id", "finder", "mage", "reasoning")
    waiting = heldapart.pending()
    aims = {run: _goal_and_metrics(*heldapart.status(run)) for run in {one.run for one in waiting}}
    return [
        {key: getattr(one, key) for key in keys}
        | {"diff": one.candidate.diff(one.parent, like_git=True)}
        | aims[one.run]
        for one in waiting
    ]


def comparisons(request: Request) -> list[Data]:
    return [dict(record) for record in heldapart.log() if record.get("type") == COMPARISON]


def open_comparisons(request: Request) -> list[Data]:
    resumed = request.app.state.resumer.all()
    return [
        one.as_dict() | {"resumed": resumed.get(COMPARE + one.id)}
        for one in heldapart.open_comparisons()
    ]


def decide(request: Request, body: Data) -> Data:
    run, name = _field(body, "run", str), _field(body, "id", str)
    decision = heldapart.Decision(_field(body, "accept", bool), _field(body, "reason", str, ""))
    if heldapart.decide(run, name, decision, via="console"):
        return {"decided": True}
    return {"decided": False, "first": heldapart.proposal(run, name)["decision"]}


def resume(request: Request, body: Data) -> Data:
    (one,) = heldapart.status(_field(body, "run", str))
    if one.status not in ("running", "done"):
        request.app.state.resumer.start(one.run, _field(body, "standing", bool, False))
    return _summary(request, one, _seats())


def conclude(request: Request, body: Data) -> Data:
    """Resume a comparison's runs together, and sign its record once they have all ended."""
    name = _field(body, "comparison", str)
    if name not in (one.id for one in heldapart.open_comparisons()):
        raise BadInput(f"Comparison `{name}` is concluded already, or never began.")
    request.app.state.resumer.start(COMPARE + name, _field(body, "standing", bool, False))
    return {"comparison": name}


def pause(request: Request, body: Data) -> Data:
    """Of a `run` or a `comparison`."""
    if "comparison" in body:
        name = COMPARE + _field(body, "comparison", str)
    else:
        name = heldapart.status(_field(body, "run", str))[0].run
    if not request.app.state.resumer.pause(name):
        raise BadInput("This console is not running it.", "In a terminal, Ctrl-C pauses a run.")
    return {"paused": True}


def triage(request: Request, body: Data) -> Data:
    panel, place, name = (_field(body, key, str) for key in ("panel", "place", "id"))
    accept, reason = _field(body, "accept", bool), _field(body, "reason", str, "")
    fields = _field(body, "fields", dict, {})
    return {"decided": panels.named(panel).decide(place, name, accept, reason, fields)}


async def check(request: Request) -> Response:
    """Verify a dropped file. Nothing in it is run, and nothing of it is kept."""
    with tempfile.TemporaryDirectory(prefix="heldapart-") as folder:
        path = Path(folder, "dropped")
        with path.open("wb") as file:
            await _receive(request, MOST_UPLOAD, file.write)
        name = request.query_params.get("name", "The file")
        return _json(await run_in_threadpool(records.dropped, path, name))


def download(request: Request) -> Response:
    """An export with its defaults, so with no private bank and no transcript."""
    kappa, format = _record(request)["kappa"], _query(request, "format")
    if format not in DOWNLOADS:
        raise BadInput("That is not a format to download.", f"Use one of {', '.join(DOWNLOADS)}.")
    saved_as = f'attachment; filename="{short(kappa)}{DOWNLOADS[format]}"'
    data = heldapart.export(kappa, format)
    return Response(data, 200, {"Content-Disposition": saved_as}, "application/octet-stream")


@cache
def _assets() -> dict[str, bytes]:
    return {
        file.name: file.read_bytes()
        for folder in ("console/web", "results/export/page/web")
        for file in (files("heldapart") / folder).iterdir()
        if PurePath(file.name).suffix in _MEDIA
    }


def _seats() -> dict[str, Data]:
    """For each run of a comparison that is not concluded, that comparison and its seat there."""
    return {
        run: {"comparison": one.id, "seat": seat.mage}
        for one in heldapart.open_comparisons()
        for seat in one.seats
        for run in seat.runs
    }


def _summary(request: Request, one: heldapart.Summary, seats: dict[str, Data]) -> Data:
    resumed, seat = request.app.state.resumer.all(), seats.get(one.run, {})
    process = resumed.get(COMPARE + seat.get("comparison", "")) or resumed.get(one.run)
    best = one.best.metrics if one.best else {}
    measured = before_and_after(one.against, best, Objective.of(one.objective))
    return one.as_dict() | seat | {"resumed": process, "percentage": measured["percentage"]}


def _goal_and_metrics(one: heldapart.Summary) -> Data:
    """What a proposal of this run is for, and what it has to beat."""
    with Ledger(create=False) as ledger:
        goal = str(ledger.get(one.harness)["config"].get("goal", "")).strip()
    return {"goal": goal, "baseline": one.baseline, "best": one.best and one.best.metrics}


def _attempt_row(attempt: Data) -> Data:
    """The page fetches reasons by proposal. A provisional one is sent here: it gets replaced."""
    brief = {key: attempt[key] for key in ("id", "verdict", "metrics", "shown")}
    brief |= {key: attempt[key] for key in ("change", "percentage")}
    if attempt["result"]:
        brief |= {key: attempt[key] for key in ("result", "against")}
    return brief | {"reason": attempt["reason"]} if attempt["verdict"] == "provisional" else brief


def _record(request: Request) -> Data:
    """The signed record that `kappa` names. A path, or an object such as a bank, is refused."""
    with Ledger(create=False) as ledger:
        return ledger.record(ledger.resolve(_query(request, "kappa")))


def _query(request: Request, name: str) -> str:
    return _field(dict(request.query_params), name, str)


def _field(body: Data, name: str, kind: type[T], default: T | None = None) -> T:
    value = body.get(name, default)
    if not isinstance(value, kind) or (default is None and value == ""):
        raise BadInput(f"The request needs `{name}`, as a {kind.__name__}.")
    return value


def _get(path: str, answer: Callable[[Request], Any]) -> Route:
    return Route(path, lambda request: _json(answer(request)))


def _post(path: str, answer: Callable[[Request, Data], Data]) -> Route:
    async def endpoint(request: Request) -> Response:
        data = bytearray()
        await _receive(request, MOST_BODY, data.extend)
        if not isinstance(body := parse_json(bytes(data), "The request"), dict):
            raise BadInput("The request is not a JSON object.")
        return _json(await run_in_threadpool(answer, request, body))

    return Route(path, endpoint, methods=["POST"])


async def _receive(request: Request, most: int, keep: Callable[[bytes], object]) -> None:
    too_large = BadInput(f"That is larger than the console's limit of {most // MB:,} MB.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    async for chunk in request.stream():
        if (most := most - len(chunk)) < 0:
            raise too_large
        keep(chunk)


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value, separators=(",", ":")), status, media_type="application/json")


def _error(request: Request, error: Exception) -> Response:
    return _json({"error": str(error)}, 400 if isinstance(error, BadInput) else 503)
