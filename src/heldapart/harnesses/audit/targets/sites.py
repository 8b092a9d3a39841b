"""Web pages: fetched or rendered, and turned into Markdown that the checks can read."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urlsplit

from heldapart.harnesses.audit.manifest import Target
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.targets import web

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
_RENDER_SECONDS = 60
_FLAGS = """--headless --disable-gpu --no-first-run --dump-dom --disable-background-networking
--disable-component-update --virtual-time-budget=10000"""
_UNSEEN = {"script", "style", "noscript", "template", "svg", "title"}
_BLOCKS = {"p", "div", "section", "article", "header", "footer", "table", "ul", "ol", "blockquote"}
_OPENERS = {"li": "\n- ", "tr": "\n|", "br": "\n", "dt": "\n", "dd": "\n", "pre": "\n\n```\n"}
_OPENERS |= {f"h{n}": f"\n\n{'#' * n} " for n in range(1, 7)}
_CLOSERS = {"td": " |", "th": " |", "pre": "\n```\n\n"} | {f"h{n}": "\n\n" for n in range(1, 7)}


def fetch(target: Target) -> dict[str, bytes]:
    html, charset = web.get(target.url, hosts=target.hosts)
    if target.fetch == "rendered":
        html = _render(target)
    elif charset:
        with suppress(LookupError, UnicodeError):
            html = html.decode(charset).encode()
    return page(html)


def page(html: bytes) -> dict[str, bytes]:
    """A page as two files: as it came, and its text."""
    reader = _Text()
    try:
        reader.feed(Document("", "", html).text)
        reader.close()
    except (ValueError, AssertionError):
        raise web.Unreachable("The page is not HTML or text.") from None
    text = "".join(reader.pieces) if reader.saw_tags else Document("", "", html).text
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in text.split("\n")))
    if not text.strip():
        raise web.Unreachable(
            "The page shows no text.",
            "If scripts build it, set `fetch: rendered` and list the `hosts` that they come from.",
        )
    return {"page.html": html, "page.md": f"{text.strip()}\n".encode()}


def _render(target: Target) -> bytes:
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not browser:
        raise web.Unreachable(
            "`fetch: rendered` needs Chromium or Chrome.", "Install one, or give a `snapshot`."
        )
    hosts = [urlsplit(target.url).hostname, *(urlsplit(f"//{h}").hostname for h in target.hosts)]
    allowed = "".join(f", EXCLUDE {host}, EXCLUDE *.{host}" for host in hosts)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [browser, *_FLAGS.split(), f"--user-data-dir={profile}"]
        command += [f"--host-resolver-rules=MAP * ~NOTFOUND{allowed}", target.url]
        if os.geteuid() == 0:  # Chromium has no sandbox for root
            command.insert(1, "--no-sandbox")
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
        ) as process:
            try:
                html, said = process.communicate(timeout=_RENDER_SECONDS)
            except subprocess.TimeoutExpired:
                raise web.Unreachable(f"The page did not render in {_RENDER_SECONDS} s.") from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
    if process.returncode or b'id="main-frame-error"' in html:
        cause = " It has no usable sandbox here." if b"sandbox" in said.lower() else ""
        raise web.Unreachable(f"The browser could not render the page.{cause}")
    return html


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.saw_tags = False
        self._unseen = self._verbatim = self._cells = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.saw_tags = True
        self._turn(tag, 1, _OPENERS.get(tag, " " if tag in ("td", "th") else ""))

    def handle_endtag(self, tag: str) -> None:
        self._turn(tag, -1, _CLOSERS.get(tag, ""))

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(data if self._verbatim else re.sub(r"\s+", " ", data))

    def _turn(self, tag: str, step: int, mark: str) -> None:
        if tag in _UNSEEN:
            self._unseen = max(0, self._unseen + step)
        if tag == "pre":
            self._verbatim = max(0, self._verbatim + step)
        self._cells = int(step > 0) if tag in ("td", "th", "li") else self._cells
        if not self._unseen:
            self.pieces.append((" " if self._cells else "\n\n") if tag in _BLOCKS else mark)
