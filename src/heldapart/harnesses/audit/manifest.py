"""manifest.yaml: what the suite is, and the house rules that it is held to."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from heldapart.harnesses.audit.findings import Severity
from heldapart.harnesses.audit.reading.globs import matcher
from heldapart.harnesses.audit.targets.cids import Cid
from heldapart.kit import Budget, Settings, YamlFile

FORMAT = 1
SIGNATURE = "(⚔️⊥⿻⊥🧙)😊"


def listed(value: Any) -> Any:
    """One value where a list is expected is a list of one, and a bare key is an empty list."""
    return [] if value is None else value if isinstance(value, list | tuple) else [value]


def readable(version: int) -> int:
    if version > FORMAT:
        raise ValueError(f"this heldapart reads format {FORMAT}, not {version}. Upgrade heldapart")
    return version


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _pattern(text: str) -> str:
    try:
        matches_nothing = re.compile(text).fullmatch("")
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if matches_nothing:
        raise ValueError("it matches the empty text, so it would match everywhere")
    return text


def _web_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it should start with https:// or http://")
    return text


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it should not be empty")
    return text.strip()


def _globs(patterns: tuple[str, ...]) -> tuple[str, ...]:
    matcher(patterns)
    return patterns


Format = Annotated[int, AfterValidator(readable)]
Filled = Annotated[str, AfterValidator(_filled)]
Words = Annotated[tuple[Filled, ...], BeforeValidator(listed)]
Globs = Annotated[Words, AfterValidator(_globs)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Gateways = Annotated[
    tuple[Annotated[str, AfterValidator(_web_address)], ...], BeforeValidator(listed)
]
AnySeverity = Annotated[Severity, BeforeValidator(_lower)]


class Block(Settings):
    """Settings in which a key with nothing after it keeps its default."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}
        return data


class Mirror(Block):
    target: str
    """the id of the target that holds the originals."""
    paths: dict[str, str] = Field(default_factory=dict)
    """A folder or file there, and its copy here. Without it, files are paired by name."""


class Target(Block):
    id: str
    """a short name for the target."""
    kind: Annotated[Literal["repo", "site", "pin"], BeforeValidator(_lower)] = "repo"
    url: str = ""
    path: str = ""
    """A local folder; `url` takes one too."""
    ref: str = ""
    role: Annotated[str, BeforeValidator(_lower)] = ""
    canon_weight: float = Field(default=1.0, ge=0)
    mirrors_from: Annotated[tuple[Mirror | str, ...], BeforeValidator(listed)] = ()
    namespace: str = ""
    """Put before this target's claim ids, when it has a numbering of its own."""
    exclude: Globs = ()
    fetch: Literal["plain", "rendered"] = "plain"
    hosts: Words = ()
    """Other hosts that a site may redirect to or load from."""
    snapshot: str = ""
    cid: str = ""
    gateways: Gateways = ()

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not re.fullmatch(r"\w[\w.-]{0,99}", self.id):
            raise ValueError("an id is made of letters, digits, `.`, `_` and `-`")
        if self.kind == "pin" and not Cid.parse(self.cid):
            raise ValueError("a pin needs a whole `cid`, such as bafkrei… or Qm…")
        if self.kind == "repo" and bool(self.url) == bool(self.path):
            raise ValueError("give either `url` (a git address) or `path` (a local folder)")
        if self.kind == "site" and not self.snapshot:
            if not self.url:
                raise ValueError("a site needs a `url`, or a saved `snapshot`")
            _web_address(self.url)
        return self

    @property
    def mirrors(self) -> list[Mirror]:
        return [Mirror(target=m) if isinstance(m, str) else m for m in self.mirrors_from]

    def local(self, folder: Path) -> Path | None:
        """Where the target lies, if it is read in place and needs no `sync`."""
        if self.kind == "site":
            return _beside(folder, self.snapshot) if self.snapshot else None
        if self.kind == "pin" or re.match(r"[\w+.-]+://|[\w.@-]{2,}:", self.url):
            return None
        path = _beside(folder, self.path or self.url)
        is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
        return None if is_bare or (self.ref and path.exists()) else path


class ExpectedPin(Block):
    cid: str
    claimed_in: str = ""


class Claims(Block):
    pattern: Pattern = r"(?:[A-Z]{2,5}-)?C\d{1,4}"
    noun: Filled = "conjecture"
    ignore: Words = ()
    """Phrases that only look like a claim's id."""

    @model_validator(mode="after")
    def _can_be_embedded(self) -> Self:
        _pattern(f"x(?:{self.pattern})")
        return self


class Style(Block):
    banned: Words = ("—",)
    signature: str = SIGNATURE


class Licences(Block):
    files: dict[str, str] = Field(default_factory=lambda: {"narrative": "CC-BY-SA-4.0"})
    """For a role, the licence that each of its documents states."""
    repos: dict[str, str] = Field(default_factory=lambda: {"implementation": "Apache-2.0"})
    """For a role, the licence that its repository carries."""


class CheckSettings(Block):
    enabled: bool = True
    severity: AnySeverity | None = None
    scope: Globs = ()
    roles: Words = ()
    forbid: Pattern | None = None
    """Makes a new check, which flags what matches."""
    reason: str = ""

    @model_validator(mode="before")
    @classmethod
    def _switch(cls, data: Any) -> Any:
        word = str(data).lower()
        if word in ("off", "false", "no", "on", "true", "yes"):
            return {"enabled": word in ("on", "true", "yes")}
        return data


class Waiver(Block):
    check: str
    """the id of the check."""
    reason: Filled
    """why this finding may stand."""
    target: str = ""
    path: Globs = ()
    fingerprint: str = ""


class Health(Block):
    blocker: float = Field(default=0.1, ge=0, le=1)
    major: float = Field(default=0.03, ge=0, le=1)


class Review(Block):
    tokens: int = Field(default=100_000, ge=1000)
    """The size of one context pack."""
    files: dict[str, Globs] = Field(default_factory=dict)
    """For a prompt, the files to pack, first things first."""


class Manifest(Block):
    suite: str = "suite"
    version: Format = FORMAT
    targets: tuple[Target, ...]
    """a list of what to audit, each with an `id` and a `path` or `url`."""
    pins_expected: Annotated[tuple[ExpectedPin, ...], BeforeValidator(listed)] = ()
    gateways: Gateways = ()
    claims: Claims = Field(default_factory=Claims)
    style: Style = Field(default_factory=Style)
    licences: Licences = Field(default_factory=Licences)
    checks: dict[str, CheckSettings] = Field(default_factory=dict)
    plugins: Words = ()
    waivers: Annotated[tuple[Waiver, ...], BeforeValidator(listed)] = ()
    health: Health = Field(default_factory=Health)
    review: Review = Field(default_factory=Review)
    seats: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Named seats, as in harness.yaml."""
    budget: Budget = Field(default_factory=Budget)
    """For one review, and for one critique's patch."""

    @property
    def all_gateways(self) -> list[str]:
        return list(dict.fromkeys([*self.gateways, *(g for t in self.targets for g in t.gateways)]))

    def target(self, name: str) -> Target | None:
        return next((target for target in self.targets if target.id == name), None)


def load_manifest(file: YamlFile) -> Manifest:
    if isinstance(file.data, dict) and isinstance(version := file.data.get("version"), int):
        try:  # a newer format has keys that are unknown here; its version is the cause
            readable(version)
        except ValueError as error:
            raise file.error(["version"], f"{error}.") from None
    manifest = file.check(Manifest)
    if not manifest.targets:
        raise file.error(["targets"], "`targets` is empty.", "List what to audit.")
    ids = [target.id for target in manifest.targets]
    known = f"The targets are: {', '.join(ids)}."
    seen: set[str] = set()
    for n, target in enumerate(manifest.targets):
        if target.id.lower() in seen:
            raise file.error(["targets", n], f"two targets are named `{target.id}`.", "Rename one.")
        seen.add(target.id.lower())
        for mirror in target.mirrors:
            if mirror.target not in ids or mirror.target == target.id:
                place: list[str | int] = ["targets", n, "mirrors_from"]
                raise file.error(place, f"`{mirror.target}` is not another target.", known)
    for n, waiver in enumerate(manifest.waivers):
        if waiver.target and waiver.target not in ids:
            raise file.error(["waivers", n, "target"], f"`{waiver.target}` is no target.", known)
    return manifest


def _beside(folder: Path, name: str) -> Path:
    return folder / (Path.home() / name[2:] if name.startswith("~/") else name.replace("\\", "/"))
