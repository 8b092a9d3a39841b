import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import cli, write

DOCS = "targets: [{id: docs, path: ../docs}]\n"


class Bench:
    """An audit folder, beside the folders that it audits."""

    def __init__(self, root):
        self.root, self.folder = root, root / "audit"

    def has(self, files, manifest=None):
        """Files are named from the root: docs/a.md, audit/registry/versions.yaml."""
        write(self.root, files)
        if manifest or not (self.folder / "manifest.yaml").exists():
            manifest = manifest or ""
            manifest = manifest if "targets:" in manifest else DOCS + manifest
            write(self.folder, {"manifest.yaml": manifest})
        return self

    def __call__(self, command, *words):
        return cli("audit", command, "-C", self.folder, *words)

    def json(self, command, *words):
        ran = self(command, *words, "--json")
        assert "error" not in ran.json, ran.err
        return ran.json

    def findings(self, check, *words):
        return self.json("check", "--check", check, *words)["findings"]

    def places(self, check):
        return [(finding["path"], finding["line"]) for finding in self.findings(check)]

    def every_place(self, check):
        found = self.findings(check)
        return sorted((p["path"], p["line"]) for f in found for p in (f, *f["related"]))

    def critique(self, number=1, **fields):
        """File one by hand."""
        fields = {
            "id": f"CRIT-2026-{number:04}",
            "date": "2026-06-09",
            "severity": "major",
        } | fields
        front = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
        return self.has({f"audit/critiques/open/{number}.md": f"---\n{front}---\nThe body.\n"})

    def critiques(self, status):
        return sorted((self.folder / "critiques" / status).glob("*.md"))

    def git(self, folder, *words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        command = ["git", *identity, "-C", self.root / folder, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def commit(self, folder):
        for words in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-qm", "work"]):
            self.git(folder, *words)
        return self

    def snapshot(self, folder):
        paths = (self.root / folder).rglob("*")
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.is_file()
        }


@pytest.fixture
def audit(tmp_path):
    return Bench(tmp_path)


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        answer = self.server.pages.get(self.path, 404)
        self.send_response({bytes: 200, str: 302}.get(type(answer), answer))
        self.send_header(
            *(("Location", answer) if type(answer) is str else ("Content-Type", "text/html"))
        )
        self.end_headers()
        self.wfile.write(answer if type(answer) is bytes else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Starts loopback servers. A page is bytes, a status, or an address to redirect to."""
    servers = []

    def start(pages):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Pages)
        server.pages, server.asked = pages, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
