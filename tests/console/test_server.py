"""The server, over HTTP: who gets in, what bad requests get, and what is never served."""

import io
import json
import signal
import socket
import subprocess
import sys
import time
import zipfile

import httpx2
import pytest
from support import cli
from support.harnesses import bank_numbers

import heldapart
from heldapart.console import app
from heldapart.console.resuming import Resumer
from heldapart.kit import digest


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def test_every_route_needs_the_token_the_host_and_the_origin(client):
    routes = [r for r in app.make_app(Resumer()).routes if not r.path.startswith("/static/")]
    wrong = [
        {"Authorization": ""},
        {"Authorization": "Bearer wrong"},
        {"Host": "example.invalid"},
        {"Host": "localhost.example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    for route in routes:
        method = "POST" if "POST" in route.methods else "GET"
        assert client.request(method, route.path).status_code in (200, 400)
        for headers in wrong:
            assert client.request(method, route.path, headers=headers).status_code == 403
    assert client.get("/?token=é", headers={"Authorization": ""}).status_code == 403


def test_every_answer_has_the_policy_and_no_cookie(client):
    for path in ("/", "/static/main.js", "/static/app.py", "/api/runs", "/nowhere"):
        answer = client.get(path)
        policy = answer.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert "set-cookie" not in answer.headers
    for path in ("app.py", "..%2Fapp.py", "index.html"):
        assert client.get(f"/static/{path}").status_code == 404


def test_bad_requests_get_a_message_and_change_nothing(past, client, monkeypatch):
    run = past["parked"].run
    for body, said in [
        ("{", "not valid JSON"),
        ("[]", "not a JSON object"),
        ("[" * 5000 + "]" * 5000, "nested deeper"),
        (json.dumps({"run": run, "id": "1.1"}), "`accept`"),
        (json.dumps({"run": run, "id": "1.1", "accept": "no"}), "`accept`"),
        (json.dumps({"run": run, "id": "9.9", "accept": True}), "no proposal"),
        (json.dumps({"run": "", "id": "1.1", "accept": True}), "`run`"),
    ]:
        answer = client.post("/api/decide", content=body)
        assert (answer.status_code, said in answer.json()["error"]) == (400, True)
    for path in (f"run?run={run}&after=x", "run?run=zz", "record?kappa=zz", "place?panel=x&id=y"):
        assert client.get(f"/api/{path}").status_code == 400
    monkeypatch.setattr(app, "MOST_UPLOAD", 100)
    for content in (b"x" * 101, iter([b"x" * 101])):
        assert "limit" in client.post("/api/check", content=content).json()["error"]
    assert heldapart.status(run)[0].waiting == ["1.1"]


def test_no_witness_of_a_bank_is_served(past, client):
    run, kappa = past["done"].run, past["done"].best.kappa
    paths = ["runs", "pending", "records", f"run?run={run}", f"record?kappa={kappa}"]
    paths += [f"proposal?run={run}&id={n}.1" for n in range(1, 6)] + [f"verify?kappa={kappa}"]
    paths += [f"download?kappa={kappa}&format={f}&include=private" for f in app.DOWNLOADS]
    served = b""
    for path in paths:
        data = client.get(f"/api/{path}").raise_for_status().content
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as bundle:
                data = b"".join(map(bundle.read, bundle.namelist()))
        served += data
    assert b"mirage" in served
    assert [n for n in bank_numbers() if b"%d" % n in served] == []
    bank = past["root"] / "digits/heldout.jsonl"
    for name in (digest(bank.read_bytes()), str(bank)):
        for route in ("record", "verify", "download"):
            answer = client.get(f"/api/{route}", params={"kappa": name, "format": "result"})
            assert answer.status_code == 400


def test_the_first_decision_stands(past, client):
    run = past["parked"].run
    assert cli("review", run, "--decline", "1.1", "--reason", "No.").code == 0
    answer = client.post("/api/decide", json={"run": run, "id": "1.1", "accept": True}).json()
    assert (answer["decided"], answer["first"]["via"]) == (False, "terminal")
    assert heldapart.proposal(run, "1.1")["decision"]["accept"] is False


def test_a_resume_borrows_no_standing_approval(client, park):
    def interrupt(event):
        if event.kind == "verdict":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        park("all", watch=interrupt)
    run = heldapart.status()[0].run
    client.post("/api/resume", json={"run": run})
    assert until(lambda: [s for s in heldapart.status() if s.waiting and s.status == "paused"])
    assert heldapart.proposal(run, "2.1")["decision"] is None

    client.post("/api/resume", json={"run": run, "standing": True})
    (done,) = until(lambda: [s for s in heldapart.status() if s.status == "done"])
    assert heldapart.show(done.best.kappa)["record"]["trace"]["approval"]["kind"] == "standing"


def test_a_resume_that_cannot_start_says_why(past, client):
    client.post("/api/resume", json={"run": (run := past["parked"].run)})
    error = until(lambda: client.get("/api/pulse").json()["resumed"][run]["error"])
    assert "had a Python function as its Mage" in error


def test_the_command_prints_its_address_and_leaves_a_resumed_run_parked(park):
    run = park()
    command = [sys.executable, "-m", "heldapart", "console", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            url = httpx2.URL(json.loads(process.stdout.readline())["url"])
            assert url.host == "127.0.0.1"
            with httpx2.Client(trust_env=False, verify=False) as client:
                assert "<title>heldapart" in client.get(url).text
                heldapart.decide(run, "1.1", heldapart.Decision(False))
                client.post(url.copy_with(path="/api/resume"), json={"run": run})
            until(lambda: heldapart.status(run)[0].waiting == ["2.1"])
        finally:
            process.send_signal(signal.SIGTERM)
        # The run's process shares these pipes, so they end only once it has gone too.
        out, err = process.communicate(timeout=30)
    assert (process.returncode, out, b"Traceback" in err) == (0, b"", False)
    assert heldapart.status(run)[0].status == "paused"


def test_a_port_that_cannot_be_had():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port, said in ((taken.getsockname()[1], "is in use"), (70000, "is not a port")):
            ran = cli("console", "--port", port)
            assert (ran.code, said in ran.err) == (2, True)
