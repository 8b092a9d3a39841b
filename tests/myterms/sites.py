"""A loopback site that serves pages and negotiates, and short ways to a harness and a result."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from support import cli

import heldapart
from heldapart import kit
from heldapart.harnesses import myterms

SAMPLE = Path(myterms.__file__).parent
LISTED = ["SD-BASE", "SD-BASE-A", "SD-BASE-AT", "SD-BASE-ATP-S3P"]


def new_key():
    return kit.Key(Ed25519PrivateKey.generate())


class Shop(ThreadingHTTPServer):
    """`decision` is accept, decline, an agreement to counter with, or None for silence."""

    def __init__(self, decision="accept"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.decision, self.key = decision, new_key()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {f"/{p.stem}": p.read_bytes() for p in SAMPLE.glob("pages/*/*.html")}
        self.addresses = [self.url + path for path in self.pages]
        statement = {"agreements": LISTED, "counterOffer": "SD-BASE-A", "did": self.key.did}
        self.pages["/.well-known/myterms-configuration"] = json.dumps(statement).encode()
        self.moved, self.asked, self.kept, self.headers = {}, [], [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, offer, /, key=None, **changes):
        counters = self.decision not in ("accept", "decline")
        answer = {
            "type": "heldapart.myterms-answer/1",
            "offer": offer["kappa"],
            "decision": "counter" if counters else self.decision,
            "agreement": self.decision if counters else offer["agreement"]["id"],
        }
        return kit.sign(answer | changes, key or self.key)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        shop = self.server
        shop.asked.append(self.path)
        if self.path in shop.moved:
            return self._reply(302, Location=shop.moved[self.path])
        return self._reply(200 if self.path in shop.pages else 404, shop.pages.get(self.path, b""))

    def do_POST(self):
        shop = self.server
        offer = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if shop.decision is None or self.path != "/.well-known/myterms-offer":
            return self._reply(404)
        kit.check_signature(offer)
        shop.headers.append(self.headers)
        shop.kept.append(offer)
        if "accepts" in offer:
            return self._reply(204)
        shop.kept.append(shop.answer(offer))
        return self._reply(200, json.dumps(shop.kept[-1]).encode())

    def _reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def harness(folder, *words):
    made = cli("myterms", "new", folder, *words)
    assert made.code == 0, made.err
    return folder


def saved(folder, site="shop.example"):
    return harness(folder, SAMPLE / "pages", "--site", site)


def prove(folder, agreement="SD-BASE", **rest):
    text = json.dumps({"agreement": agreement, **rest})
    return heldapart.prove(folder, kit.Candidate({"terms.yaml": text.encode()}))
