"""A harness: read from its folder, named by κ, and provisioned again from the ledger."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from heldapart.attestation.canonical import canonical, kappa, parse_json
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.core.files import MB, is_inside, write_atomic
from heldapart.core.yamlfile import Settings, YamlFile
from heldapart.engine.config import artefact as artefacts
from heldapart.engine.config import copies, declared
from heldapart.engine.config.interpreter import python_for, recall_python, remember_python
from heldapart.engine.config.mentions import closure
from heldapart.engine.config.schema import FILE, Config, with_settings
from heldapart.gap.acceptance import RULES_VERSION
from heldapart.ledger.memory import Origin
from heldapart.ledger.store import Ledger
from heldapart.registry import gates, personas, templates
from heldapart.registry.code import file_of
from heldapart.sandbox.folders import TemporaryFolder
from heldapart.sandbox.policy import originals
from heldapart.sandbox.python import Python, PythonSpec, find_python, import_roots, own_python
from heldapart.seats.swordsman.base import Gate
from heldapart.seats.swordsman.regions import check_markers

HARNESS = "heldapart.harness/1"
MOST_FILE = 900 * MB  # SQLite's own limit on one value is 1 GB
_NO_FILE = ".harness-given-as-a-dict"


class HarnessRecord(TypedDict):
    """The object that a harness's κ names. Comments and layout in the YAML do not count."""

    type: str
    config: dict[str, Any]
    files: dict[str, str]
    private: dict[str, str]
    personas: dict[str, str]
    project: str
    context: str


@dataclass(eq=False)
class Harness:
    source: YamlFile
    config: Config
    folder: Path
    files: dict[str, Path]
    """The gate's own files, by their path from the folder."""
    digests: dict[str, str]
    """Of those files. A private one that stayed with its owner has a digest and no file."""
    private: frozenset[str]
    """The names of the files that hold witnesses."""
    personas: dict[str, str]
    """The name of each persona's file."""
    baseline: Candidate
    context: dict[str, bytes]
    root: Path | None = None
    """Where the artefact's files are, on this machine."""
    project: str = "."
    """The path to that from the harness folder."""
    trusted: bool = True
    """False for someone else's harness, whose code runs only in the sandbox."""
    hidden: list[Path] = field(default_factory=list)
    """What no candidate may read."""
    withheld: list[Path] = field(default_factory=list)
    """The part of that which no Mage may read either."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why a candidate does not get each of these files of the project."""
    watched: list[Path] = field(default_factory=list)
    """Files besides the gate's own that should not change during a run."""
    temporary: TemporaryFolder | None = None
    first_read_from: Sequence[Path] = ()
    """For a copy from the ledger, the harness's folder and its project's on this machine."""
    signed_tools: Sequence[Mapping[str, str]] = ()
    """The toolchain of the result that it was taken from."""
    found_tools: Sequence[Mapping[str, str]] = ()
    """The toolchain on this machine, once its gate has been set up."""
    rules_version: int = RULES_VERSION
    """Lower only while a result is replayed under the checks that it was signed with."""
    python: Python = field(default_factory=own_python)
    """The one that its candidates run under, on this machine."""
    origin: Path = field(default_factory=Path.cwd)
    """With no `root`: where its project was when it was stored, or else the current folder."""

    @functools.cached_property
    def record(self) -> HarnessRecord:
        return {
            "type": HARNESS,
            "config": self._portable({k: v for k, v in self.source.data.items() if k != "python"}),
            "files": {n: d for n, d in self.digests.items() if n not in self.private},
            "private": {n: d for n, d in self.digests.items() if n in self.private},
            "personas": self.personas,
            "project": self.project,
            "context": Candidate(self.context).kappa,
        }

    @functools.cached_property
    def kappa(self) -> str:
        return kappa(self.record)

    @functools.cached_property
    def scope(self) -> str:
        """Names the gate and its witnesses, whatever else is edited. Attempts are counted by it."""
        gap, gate = self.config.gap, dict(self.record["config"]["gate"])
        sources = [gap.witnesses, gate.pop(gates.CUSTOM, None)]
        names = {self.name_of(file_of(str(source)) or str(source)) for source in sources if source}
        digests = sorted(self.digests.get(name, name) for name in names | self.private)
        return kappa({"gate": gate, "files": digests})

    @functools.cached_property
    def gate_kind(self) -> str:
        return declared.gate_kind(self.config, self.source)

    @property
    def seats(self) -> dict[str, dict[str, Any]]:
        """The settings of its named seats. Someone else's could name any server, so it has none."""
        named = self.config.seats.items() if self.trusted else ()
        return {name: seat.model_dump(exclude_unset=True) for name, seat in named}

    def gate_options(self, gate: type[Gate]) -> Settings:
        options = {key: value for key, value in self.config.gate.items() if key != gates.CUSTOM}
        return self.source.check(gate.Options, options, ("gate",))

    def name_of(self, entry: str) -> str:
        """The name in `files` of a path as the config writes it."""
        if not self.root:
            return os.path.normpath(entry)
        return _name(os.path.expanduser(entry), self.folder, self.root)

    def path(self, entry: str) -> Path:
        if (name := self.name_of(entry)) not in self.files:
            raise BadInput(
                f"`{entry}` is private to the harness's owner, and this ledger has only its hash.",
                "Ask for a bundle that includes it, or use a harness of your own with --harness.",
            )
        return self.files[name]

    def files_under(self, entry: str) -> dict[str, Path]:
        """The harness's files in a folder that the config names, by their path from there."""
        folder = self.name_of(entry) + "/"
        names = [name for name in self.digests if name.startswith(folder)]
        if not all(name in self.files for name in names):
            return {}  # they are private to the harness's owner, as `path` says
        return {name.removeprefix(folder): self.files[name] for name in names}

    def _portable(self, value: Any) -> Any:
        """The config with this machine's paths replaced by names, but for `readable`."""
        if isinstance(value, dict):
            return {k: v if k == "readable" else self._portable(v) for k, v in value.items()}
        if isinstance(value, list):
            return list(map(self._portable, value))
        if not (isinstance(value, str) and self.root):
            return value
        path = file_of(value) or value.removeprefix("files:")
        if path.startswith(("/", "~", "..")) and os.path.exists(
            self.folder / os.path.expanduser(path)
        ):
            is_program = os.path.isfile(path) and os.access(path, os.X_OK)
            if self.name_of(path) in self.digests or not is_program:
                return value.replace(path, self.name_of(path), 1)
        return value

    @functools.cached_property
    def patterns(self) -> list[str]:
        """The entries of `artefact`, as paths from the project's root."""
        entries = (e for e in self.config.artefact if not e.startswith(artefacts.MODULE))
        return [self._in_project(self.name_of(entry)) for entry in entries]

    def may_add_or_delete(self, name: str) -> bool:
        """Whether a path from the project's root lies under a glob or folder of `artefact`."""
        import pathspec

        patterns = self.patterns
        if name in (*patterns, *map(self._in_project, [*self.digests, FILE])):
            return False
        is_hidden = any(part.startswith(".") for part in name.split("/"))
        globs = pathspec.GitIgnoreSpec.from_lines(f"/{p}" if p != "." else "*" for p in patterns)
        return not is_hidden and globs.match_file(name)

    def _in_project(self, name: str) -> str:
        """A path from the harness folder as a path from the project's root."""
        base = "/_" * 64  # any folder that is deep enough for the names' `..`
        return os.path.relpath(f"{base}/{name}", f"{base}/{self.project}")

    def held(self) -> dict[str, Path]:
        """The private files that lie in the artefact's project, by their path from its root."""
        names = {n: self._in_project(n) for n in self.private if n in self.files}
        return {
            inner: self.files[name] for name, inner in sorted(names.items()) if is_inside(inner)
        }

    def store(self, ledger: Ledger) -> None:
        with ledger.transaction():
            for name, path in self.files.items():
                ledger.put_large(path, self.digests[name], private=name in self.private)
            ledger.put_files(self.context)
            ledger.put(self.record)
            baseline = ledger.put_candidate(self.baseline)
            if self.root:
                Origin(str(self.folder), str(self.root), baseline).remember(ledger, self.kappa)
                remember_python(ledger, self.kappa, self.python)
                ledger.remember("own", f"{self.kappa}/{baseline}", True)

    def close(self) -> None:
        if self.temporary:
            self.temporary.close()

    @classmethod
    def read(
        cls, path: Path, settings: Mapping[str, Any] | None = None, python: PythonSpec | None = None
    ) -> "Harness":
        """From a folder, or its `harness.yaml`. None of the harness's code runs."""
        file = path / FILE if path.is_dir() else path
        if not file.exists():
            near = [p.name for p in path.iterdir() if p.name.lower().startswith("harness.y")]
            advice = f"Rename {near[0]}." if near else "`heldapart new DIR` writes a harness."
            if template := templates.for_folder(str(path)):
                advice = f"It suits the template `{template}`: heldapart new DIR --from {path}"
            raise BadInput(f"{path} has no {FILE}.", advice)
        if file.suffix.lower() not in ("", ".yaml", ".yml", ".json"):
            start = f" --from {path}:FUNCTION" if file.suffix == ".py" else ""
            raise BadInput(
                f"{path} is not a harness.",
                f"Name a folder with a {FILE}; `heldapart new DIR{start}` writes one.",
            )
        harness = cls._load(YamlFile.read(file), file, settings, python)
        harness.watched = [harness.folder / file.name]
        return harness

    @classmethod
    def from_dict(
        cls,
        config: Mapping[str, Any],
        settings: Mapping[str, Any] | None = None,
        python: PythonSpec | None = None,
    ) -> "Harness":
        """As if `config` were saved in the current folder.

        If its `artefact` is a `Candidate`, a temporary folder with just those files is used.
        """
        config, folder, temporary = dict(config), Path.cwd(), None
        with contextlib.ExitStack() as on_error:
            if isinstance(artefact := config.get("artefact"), Candidate):
                temporary = on_error.enter_context(contextlib.closing(TemporaryFolder()))
                folder, config["artefact"] = temporary.path, sorted(artefact.files)
                for name, data in artefact.files.items():
                    if not is_inside(name):
                        raise BadInput(f"{name[:200]!a} is not a plain relative path.")
                    write_atomic(folder / name, data)
            source = YamlFile("the harness", parse_json(canonical(config), "the harness"))
            harness = cls._load(source, folder / _NO_FILE, settings, python)
            on_error.pop_all()
        harness.temporary = temporary
        return harness

    @classmethod
    def _load(
        cls,
        source: YamlFile,
        file: Path,
        settings: Mapping[str, Any] | None,
        named: PythonSpec | None,
    ) -> "Harness":
        source = with_settings(source, settings or {}, file.parent)
        config, folder = source.check(Config), file.parent.resolve()
        try:
            canonical(source.data)
        except BadInput as error:
            raise BadInput(f"{source.name}: {error.message}") from None
        public, private, code = declared.own_files(config, folder, source)
        skills = personas.find(config.personas, folder)
        own = {*public, *private, *code, folder / file.name}
        python = python_for(config, folder, source, named)
        artefact = artefacts.locate(config, folder, source, own, python)
        baseline = artefact.read()
        check_markers(baseline)
        sources = set(artefact.paths.values())
        # What the gate's code reads may hold answers. A module that the artefact imports too is
        # the one exception: the candidate needs it.
        needed = (
            closure([*code, *declared.named_by_gate(config, folder)], folder, skip=sources)
            - sources
            - {folder / file.name}
        )
        imported = closure(sources, artefact.root, skip=own) if needed - own else set()
        shared = {path for path in imported if path.suffix == ".py"} - own
        hidden = own | (needed - shared)
        banks = declared.banks(config, folder)
        context = artefacts.read_context(config, artefact, folder, source, hidden, banks)
        withheld = hidden - {folder / file.name}
        withheld |= copies.backups(withheld) | copies.versions(banks) | copies.caches(private)
        withheld |= {artefact.root / name for name in context.copies}
        files = {
            _name(p, folder, artefact.root): p
            for p in sorted({*needed, *public, *private, *skills.values()})
        }
        return cls(
            source,
            config,
            folder,
            files,
            digests={name: _digest(path) for name, path in files.items()},
            private=frozenset(_name(path, folder, artefact.root) for path in private),
            personas={name: _name(path, folder, artefact.root) for name, path in skills.items()},
            baseline=baseline,
            context=context.files,
            root=artefact.root,
            project=_name(artefact.root, folder, artefact.root)
            if not config.artefact[0].startswith(artefacts.MODULE)
            else ".",
            hidden=[
                folder,
                *hidden,
                *originals(sources, _importable(baseline, context.files), python),
            ],
            withheld=sorted(withheld - sources),
            left_out=context.left_out,
            python=python,
        )

    @classmethod
    def provision(
        cls, ledger: Ledger, name: str, baseline: str, python: PythonSpec | None = None
    ) -> "Harness":
        """From the ledger, in a temporary folder. Only one made in this home is trusted.

        A record never chooses the Python: that would let someone else's start a program here.
        """
        if ledger.type_of(name) != HARNESS:
            raise BadInput(f"{name} is not a harness that this heldapart can read.")
        record: HarnessRecord = ledger.get(name)
        source = YamlFile(f"harness {name[7:19]}", record["config"])
        config, digests = source.check(Config), record["files"] | record["private"]
        start, context = ledger.get_candidate(baseline), ledger.get_files(record["context"])
        if not all(map(is_inside, [*start.files, *context])):
            raise BadInput(f"{name} names a file outside its own folder.")
        found = find_python(python or recall_python(ledger, name), Path.cwd())
        temporary = TemporaryFolder()
        folder, files = temporary.path / "harness", {}
        for i, (file, digest) in enumerate(digests.items()):
            if file not in record["private"] or ledger.has(digest):
                away = temporary.path / str(i) / (Path(file).name.strip(".") or "file")
                files[file] = folder / file if is_inside(file) else away
                files[file].parent.mkdir(parents=True, exist_ok=True)
                ledger.copy_to(digest, files[file])
        folder.mkdir(exist_ok=True)
        # The gate's code may import the artefact or a module of its project.
        for file, data in {**context, **start.files}.items():
            if not os.path.lexists(folder / file):
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).write_bytes(data)
        origin = Origin.recall(ledger, name)
        withheld, hidden = [temporary.path], originals([], _importable(start, context), found)
        if origin:
            withheld += [Path(origin.folder, file) for file in digests]
            secret = [Path(origin.folder, file) for file in record["private"]]
            withheld += copies.backups(secret) | copies.caches(secret)
            withheld += copies.versions(declared.banks(config, Path(origin.folder)))
            sources = [Path(origin.root, file) for file in start.files]
            hidden += [Path(origin.folder), *originals(sources, [], found)]
        return cls(
            source,
            config,
            folder,
            files,
            digests,
            private=frozenset(record["private"]),
            personas=record["personas"],
            baseline=start,
            context=context,
            project=str(record["project"]),
            trusted=bool(ledger.recall("own", f"{name}/{baseline}")),  # the gate may import either
            first_read_from=[Path(origin.folder), Path(origin.root)] if origin else (),
            hidden=[*withheld, *hidden],
            withheld=withheld,
            temporary=temporary,
            python=found,
            origin=Path(origin.root) if origin else Path.cwd(),
        )


def _importable(baseline: Candidate, context: Mapping[str, bytes]) -> list[str]:
    """The artefact's files as an installed copy of them would be named."""
    roots = import_roots(baseline.files, {*baseline.files, *context})
    return [n.removeprefix(root) for root in roots for n in baseline.files if n.startswith(root)]


def _name(path: Path | str, folder: Path, root: Path) -> str:
    """A path from the harness folder; or a stand-in, where that would spell out the machine's."""
    path = Path(os.path.normpath(folder / path))
    shared = Path(os.path.commonpath([path, folder]))
    if shared != shared.parent and shared not in Path.home().parents:
        return os.path.relpath(path, folder)
    if path.is_relative_to(root):
        return os.path.normpath(f"outside/project/{path.relative_to(root)}")
    return f"outside/{hashlib.sha256(bytes(path.parent)).hexdigest()[:8]}/{path.name}"


def _digest(path: Path) -> str:
    if path.stat().st_size > MOST_FILE:
        raise BadInput(f"{path} is larger than the limit of {MOST_FILE // MB} MB.")
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
