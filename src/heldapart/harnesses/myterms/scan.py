"""The Swordsman's own reading of a page. Nothing in the page is run or fetched."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TypedDict
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from heldapart import kit

from . import banners
from .catalogue import CONSENT_MANAGERS, TRACKERS, category, domains_of, listed
from .site import Site, ascii_host

MOST_PAGE = 5 * kit.MB
MOST_DEPTH = 2000  # the parser's time grows with the square of the depth

_NO_MARKUP = re.compile(rb"(?<=<!--).*?(?:-->|\Z)|(?<=<script).*?(?=</script|\Z)", re.DOTALL)
_TAG = re.compile(rb"<(/?)([a-z][\w-]{0,40})([^<>]*)")
_NEEDS_NO_END = re.compile(
    rb"area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr"
    rb"|a|p|li|d[dt]|t[dhr]|option"
)
_OTHER_FORMATS = (b"%PDF", b"PK\3\4", b"\x1f\x8b", b"bplist", b"From: <Saved")
_LOCAL_COPY = re.compile(r"(\./)?[^/:]+(_files|-Dateien|_fichiers|_archivos)/")
_ADDRESS = re.compile(r"(?:/\\?/|[\"'])((?:[a-z0-9-]{1,63}\.){1,6}[a-z]{2,20})(?=\\?/)")
_POLICY = re.compile("privacy|datenschutz|privacidade|confidentialite", re.IGNORECASE)
_NO_TEXT = {"hidden", "submit", "button", "image", "reset", "checkbox", "radio"}
_SENSITIVE = {
    "password": r"pass ?word|passwd|pwd",
    "email": r"e ?mail",
    "phone": r"tel|(tele)?phone|mobile",
    "card": r"cc (number|csc|exp)|card ?(number|no|num)|credit ?card|cv[vc]",
    "ssn": r"ssn|social security",
    "passport": r"passport",
    "licence": r"licen[cs]e",
}
_SENSITIVE_WORD = re.compile("|".join(rf"\b(?P<{k}>{words})\b" for k, words in _SENSITIVE.items()))
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+")


class Page(TypedDict):
    page: str
    hosts: dict[str, str]
    """Each third party, with its category."""
    banner: bool
    dark: list[str]
    sensitive: list[str]
    hidden_input: bool
    policy: bool


def scan(html: bytes, site: Site, name: str) -> Page:
    tree = _parse(html, name)
    hosts = sorted({h for h in _hosts(tree, site, name) if site.domain not in domains_of(h)})
    banner = banners.find(tree)
    fields = tree.css("input, textarea")
    return Page(
        page=name,
        hosts={host: category(host) for host in hosts},
        banner=banner is not None or any(listed(host, CONSENT_MANAGERS) for host in hosts),
        dark=[] if banner is None else banners.dark_patterns(tree, banner),
        sensitive=sorted(filter(None, map(_sensitivity, fields))),
        hidden_input=any(_value(field, "type").lower() == "hidden" for field in fields),
        policy=any(_POLICY.search(_value(link, "href")) for link in tree.css("a[href]")),
    )


def _parse(html: bytes, name: str) -> LexborHTMLParser:
    plain = html.replace(b"\0", b"").lower()  # without its zeros, UTF-16 reads alike
    if html.startswith(_OTHER_FORMATS) or not _TAG.search(plain):
        raise kit.BadInput(f"{name} is not an HTML page.", "Save the page as HTML only.")
    if any(depth > MOST_DEPTH for depth in _depths(plain)):
        raise kit.BadInput(f"{name} is nested past the limit of {MOST_DEPTH:,} levels.")
    return LexborHTMLParser(html, encoding=True)


def _depths(html: bytes) -> Iterator[int]:
    """About how many elements are open at each tag, told without parsing."""
    opened: Counter[bytes] = Counter()
    depth = 0
    for is_end, tag, rest in _TAG.findall(_NO_MARKUP.sub(b"", html)):
        closes_itself = _NEEDS_NO_END.fullmatch(tag) or (opened[b"svg"] and rest.endswith(b"/"))
        if not closes_itself and (opened[tag] or not is_end):
            step = -1 if is_end else 1
            opened[tag] += step
            yield (depth := depth + step)


def _hosts(tree: LexborHTMLParser, site: Site, name: str) -> Iterator[str]:
    base = tree.css_first("base[href]")
    home = site.host if base is None else _host(site.host, _value(base, "href"))
    for node in tree.css("script, iframe, img"):
        # A consent manager parks the address in data-src until the banner is answered.
        address = _value(node, "data-src") or _value(node, "src")
        if node.tag == "script" and _LOCAL_COPY.match(address):
            raise kit.BadInput(
                f"{name} was saved as a complete page, which hides where its scripts came from.",
                "Save it as HTML only.",
            )
        if address and (host := _host(home, address)):
            if node.tag != "img" or listed(host, TRACKERS):
                yield host
        elif node.tag == "script" and "json" not in _value(node, "type"):
            # Most trackers are loaded by a snippet, which names the host.
            yield from (h for h in _ADDRESS.findall(node.text()) if listed(h, TRACKERS))


def _host(home: str, address: str) -> str:
    try:
        parts = urlsplit(urljoin(f"https://{home}/", address.replace("\\", "/")))
        return ascii_host(parts.hostname or "") if parts.scheme in ("http", "https") else ""
    except ValueError:
        return ""


def _sensitivity(field: LexborNode) -> str:
    if _value(field, "type").lower() in _NO_TEXT:
        return ""
    for attribute in ("type", "autocomplete", "name", "id", "placeholder", "aria-label"):
        if (value := _value(field, attribute)) and (
            found := _SENSITIVE_WORD.search(_WORD_BREAK.sub(" ", value).lower())
        ):
            return str(found.lastgroup)
    return ""


def _value(node: LexborNode, attribute: str) -> str:
    return (node.attributes.get(attribute) or "").strip()
