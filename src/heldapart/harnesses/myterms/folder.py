"""From a site's pages and the person's intent to a harness folder."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from heldapart import kit

from . import lattice, records
from .gate import HELD, SHOWN
from .scan import MOST_PAGE, Page, scan
from .site import CONFIGURATION_PATH, MOST_JSON, Site, Statement
from .terms import Intent, Terms

MOST_PAGES = 200

_CONFIGURATION = "myterms-configuration.json"
_REDIRECTS = 5


def create(
    folder: Path, site: Site, sources: Sequence[str], intent: Intent, configuration: str | None
) -> tuple[list[Page], Statement]:
    """Nothing is written until every page has been read. The network is used for addresses only."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise kit.BadInput(f"{folder} already exists.", "Name a new folder.")
    for address in filter(_is_address, [*sources, configuration or ""]):
        if Site.of(address) != site:
            raise kit.BadInput(f"{address} is not on {site.origin}.", "Name pages of one site.")
    named = list(dict.fromkeys(_expand(sources)))
    if len(named) > MOST_PAGES:
        raise kit.BadInput(f"{len(named):,} pages are past the limit of {MOST_PAGES}.")
    found: dict[str, tuple[bytes, Page]] = {}
    for source in named:
        html = (
            _fetch(source, site) if _is_address(source) else kit.read_bytes(Path(source), MOST_PAGE)
        )
        found.setdefault(kit.digest(html), (html, scan(html, site, source)))
    if len(found) < 2:
        raise kit.BadInput(
            "It takes two different pages: one for the Mage to see, and one to hold out.",
            "Name more; those with forms and payments tell most.",
        )
    stated = _configuration(site, configuration, fetching=any(map(_is_address, sources)))
    statement = Statement.parse(*stated) if stated else Statement()

    files = {
        "harness.yaml": _harness(site, bool(stated)).encode(),
        "terms.yaml": Terms(agreement=statement.open[-1]).as_text().encode(),
        "intent.yaml": (
            f"needs: [{', '.join(intent.needs)}]\nfriction: {intent.friction}\n"
            f"weakest: {intent.weakest}\n"
        ).encode(),
    }
    if stated:
        files[_CONFIGURATION] = stated[0]
    pages = []
    for number, name in enumerate(sorted(found), 1):  # a hash is a random order
        html, page = found[name]
        page["page"] = f"{HELD if number % 2 else SHOWN}/{number}-{_slug(page['page'])}.html"
        files[page["page"]] = html
        pages.append(page)
    with kit.Ledger() as ledger:
        standing = records.publish_standing(ledger)
    for name, data in files.items():
        kit.write_atomic(folder / name, data)
    (folder / lattice.FILE).symlink_to(standing)
    return sorted(pages, key=lambda page: page["page"]), statement


def _is_address(source: str) -> bool:
    return "://" in source


def _expand(sources: Sequence[str]) -> Iterator[str]:
    for source in sources:
        if _is_address(source) or not os.path.isdir(source):
            yield source
        elif pages := sorted(p for p in Path(source).rglob("*") if _is_page(p)):
            yield from map(str, pages)
        else:
            raise kit.BadInput(f"{source} holds no .html file.")


def _is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm") and path.name[0] != "." and path.is_file()


def _fetch(url: str, site: Site) -> bytes:
    from .web import request

    for _ in range(_REDIRECTS):
        response = request(url, MOST_PAGE)
        if response.status == 200:
            return response.body
        if not response.location:
            raise kit.BadInput(f"{url} answered HTTP {response.status}.", "Save it in a browser.")
        if not (response.location + "/").startswith(site.origin + "/"):
            raise kit.BadInput(
                f"{url} leads off the site, to {kit.clip(response.location)}.",
                "If that is the site you mean, name it.",
            )
        url = response.location
    raise kit.BadInput(f"{url} is past the limit of {_REDIRECTS} redirects.")


def _configuration(site: Site, source: str | None, fetching: bool) -> tuple[bytes, str] | None:
    """The site's statement and where it came from. Most sites have none."""
    if source and not _is_address(source):
        return kit.read_bytes(Path(source), MOST_JSON), source
    if not (source or fetching):
        return None
    from .web import request

    url = source or site.origin + CONFIGURATION_PATH
    response = request(url, MOST_PAGE)  # an error page can be as large as any other
    if response.status == 200 and not response.body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        if len(response.body) > MOST_JSON:
            raise kit.BadInput(f"{url} is larger than the limit of {MOST_JSON >> 10} KB.")
        return response.body, url
    if source:
        raise kit.BadInput(f"{url} holds no configuration (HTTP {response.status}).")
    return None


def _harness(site: Site, has_statement: bool) -> str:
    """The sample's own config, for another site."""
    text = kit.read_text(Path(__file__).with_name("harness.yaml"))
    text = text.replace("name: myterms\n", f"name: {json.dumps(f'myterms-{site.domain}'[:100])}\n")
    text = text.replace("https://shop.example", json.dumps(site.origin))
    return text if has_statement else text.replace("  configuration:", "  # configuration:")


def _slug(source: str) -> str:
    name = urlsplit(source).path if _is_address(source) else Path(source).stem
    return re.sub(r"[^a-z0-9]+", "-", name.lower().removesuffix(".html")).strip("-")[:40] or "home"
