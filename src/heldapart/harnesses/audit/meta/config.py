"""audit-meta.yaml: who this machine is, where reports meet, and the grid of windows."""

import argparse
import os
import re
import socket
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from heldapart.harnesses.audit.manifest import FORMAT, Block, Format, Words
from heldapart.harnesses.audit.meta.windows import Window, moment_of, period_of
from heldapart.kit import BadInput, YamlFile, home

FILE = "audit-meta.yaml"
VARIABLE = "HELDAPART_META_CONFIG"
CHECKS_ALONE = "checks"

_SYNCED = re.compile(
    r"dropbox|onedrive|google ?drive|nextcloud|owncloud|icloud|mobile documents|cloudstorage"
    r"|syncthing|seafile|^sync$|^mnt$|^net$|^volumes$"
)
_SYNC_MARKS = (".stfolder", ".dropbox", ".sync", ".git")


def token_of(text: str) -> str:
    """Machines spell a host's name in either case."""
    token = unicodedata.normalize("NFC", text).strip().lower()
    if not 0 < len(token) <= 200 or not token.isprintable():
        raise ValueError("a name is one line of 1 to 200 characters")
    return token


def _period(text: str) -> str:
    period_of(text)
    return text


def _moment(text: str) -> str:
    moment_of(text)
    return text


Name = Annotated[str, AfterValidator(token_of)]


class Config(Block):
    format: Format = FORMAT
    reports: str = "reports"
    system: Name = Field(default_factory=lambda: token_of(socket.gethostname() or "localhost"))
    auditor: Name = CHECKS_ALONE
    period: Annotated[str, AfterValidator(_period)] = "7d"
    anchor: Annotated[str, AfterValidator(_moment)] = "2024-01-01"
    domains: dict[Name, str] = Field(default_factory=dict)
    """Each domain's folder on this machine, in the order of the rotation."""
    signers: dict[Name, Words] = Field(default_factory=dict)
    """For a system, the only keys that may speak for it."""
    exclude: Words = ()


@dataclass(frozen=True)
class Setting:
    """The configuration in force, after the flags."""

    config: Config
    files: list[Path]
    """Every one that was found. The first was read."""
    reports: Path
    window: Window

    def folder_of(self, domain: str) -> Path:
        return _beside(self.files, self.config.domains[domain])

    @property
    def warnings(self) -> list[str]:
        said = [f"{path} is not read: {self.files[0]} comes first." for path in self.files[1:]]
        folder = self.reports.resolve()
        is_shared = any(_SYNCED.search(part.lower()) for part in folder.parts) or any(
            os.path.exists(above / mark)
            for above in (folder, *folder.parents)
            for mark in _SYNC_MARKS
        )
        if not is_shared:
            said.append(
                f"{folder} looks local to this machine. Unless it is shared, "
                "no other machine's report will arrive there."
            )
        return said


def add_setting(parser: argparse.ArgumentParser, reports: str = "the shared folder") -> None:
    add = parser.add_argument_group("the report's tokens and folder").add_argument
    add("--config", type=Path, metavar="FILE", help=f"default: {FILE}")
    add("--reports", type=Path, metavar="DIR", help=reports)
    add("--system", metavar="NAME", help="this machine (default: its host name)")
    add("--auditor", metavar="NAME", help="who looked")
    add("--period", metavar="7d", help="the length of a window")
    add("--anchor", metavar="TIME", help="the start of any one window")
    add("--at", metavar="TIME", help="take the window of this time, not of now")


def setting_of(args: argparse.Namespace) -> Setting:
    files = _found(args.config)
    file = YamlFile.read(files[0]) if files else YamlFile(FILE, None)
    config = file.check(Config, {} if file.data is None else None)
    flags = {"system": token_of, "auditor": token_of, "period": _period, "anchor": _moment}
    given = {}
    for flag, read in (flags | {"at": _moment}).items():
        if (text := getattr(args, flag)) is not None:
            try:
                given[flag] = read(text)
            except ValueError as error:
                raise BadInput(f"--{flag} {text}: {error}.") from None
    moment = moment_of(given.pop("at")) if "at" in given else datetime.now(UTC)
    config = config.model_copy(update=given)
    window = Window.at(moment, period_of(config.period), moment_of(config.anchor))
    return Setting(config, files, args.reports or _beside(files, config.reports), window)


def _found(named: Path | None) -> list[Path]:
    chosen = [Path(path) for path in (named, os.environ.get(VARIABLE)) if path]
    usual = [Path(FILE), Path("config", FILE), home() / FILE]
    paths = [*chosen, *filter(os.path.isfile, usual)]
    return list({os.path.realpath(path): path for path in paths}.values())


def _beside(files: list[Path], name: str) -> Path:
    return (files[0].parent if files else Path()) / os.path.expanduser(name)
