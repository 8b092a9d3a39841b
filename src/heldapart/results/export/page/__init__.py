"""The `html` export: one offline page that checks its own chain.

`web/` holds the styles and the ES modules, which the console serves too.
"""

import base64
import hashlib
import html
import json
import re
from html.parser import HTMLParser
from importlib.resources import files

from heldapart.attestation.canonical import digest
from heldapart.core.terminal import clean, short
from heldapart.ledger.store import Ledger
from heldapart.results.export.page.content import content_of

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<header class="bar"><span class="brand">heldapart</span></header>
<main><p class="notice" data-tone="unchecked">Not checked yet. If this line stays, scripts are off
or the page's own script was altered.</p></main>
<script type="application/json" id="content"
data-markup="{markup}" data-digest="{digest}">{content}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def render(ledger: Ledger, kappa: str) -> bytes:
    """The page of a signed record. The same content gives the same bytes."""
    # With no `<` left in it, nothing in the data can end its element.
    text = json.dumps(content_of(ledger, kappa), separators=(",", ":")).replace("<", "\\u003c")
    style, script = _read("style.css"), _bundled("offline.js", set())
    policy = (
        f"default-src 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    title = f"{ledger.record(kappa).get('name', 'record')} {short(kappa)} · heldapart"
    head = {"policy": policy, "title": html.escape(clean(title)), "style": style}
    outline = _Outline()
    outline.feed(_PAGE.format(**head, markup="", digest="", content="", script=""))
    markup = digest(re.sub(r"[ \t\r\n]", "", outline.text).encode())
    return _PAGE.format(
        **head, markup=markup, digest=digest(text.encode()), content=text, script=script
    ).encode()


class _Outline(HTMLParser):
    """A page's tags, attributes and text, as `outlineOf` in check.js reads them."""

    text = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        own = (f"{name}={value}" for name, value in attrs if not name.startswith("data-"))
        self.text += f"<{tag} {' '.join(own)}>"

    def handle_data(self, data: str) -> None:
        self.text += data


def _read(name: str) -> str:
    return (files(__name__) / "web" / name).read_text(encoding="utf-8")


def _bundled(name: str, seen: set[str]) -> str:
    """A JavaScript module and its imports as one script. Their top-level names must differ."""
    if name in seen:
        return ""
    seen.add(name)
    source = _read(name)
    imported = "".join(_bundled(other, seen) for other in _IMPORT.findall(source))
    return imported + _IMPORT.sub("", source)


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
