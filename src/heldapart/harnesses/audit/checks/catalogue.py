"""Which checks a manifest asks for: the built-in ones, its own rules, and plug-ins."""

import difflib
import re
import sys
import types
from collections.abc import Iterator, Mapping
from dataclasses import replace

from heldapart.harnesses.audit.checks import claims, licences, mirrors, pins, style, versions
from heldapart.harnesses.audit.findings import Check, Finding
from heldapart.harnesses.audit.folder import Folder
from heldapart.harnesses.audit.manifest import Manifest
from heldapart.harnesses.audit.reading.documents import excerpt, quoted
from heldapart.harnesses.audit.reading.globs import PROSE
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, plugins, read_text

Checks = dict[str, Check[Suite]]


def checks_of(folder: Folder) -> Checks:
    """The checks that are switched on, with every id in the manifest known."""
    manifest, file = folder.manifest, folder.manifest_file
    checks = catalogue(manifest, plugin_sources(folder))
    for name in manifest.checks:
        if name not in checks:
            advice = f"A new check needs `forbid:` and a pattern. {_advice(name, checks)}"
            raise file.error(["checks", name], f"there is no check `{name}`.", advice)
    for n, waiver in enumerate(manifest.waivers):
        if waiver.check not in checks:
            advice = _advice(waiver.check, checks)
            raise file.error(
                ["waivers", n, "check"], f"there is no check `{waiver.check}`.", advice
            )
    return switched_on(manifest, checks)


def named(checks: Checks, name: str) -> str:
    """A check's id, in whatever letter case it was typed."""
    if found := next((known for known in checks if known.lower() == name.lower()), None):
        return found
    raise BadInput(f"There is no check `{name}`.", _advice(name, checks))


def plugin_sources(folder: Folder) -> dict[str, str]:
    return {name: read_text(folder.path / name) for name in folder.manifest.plugins}


def catalogue(manifest: Manifest, sources: Mapping[str, str]) -> Checks:
    modules = [style, claims, versions, mirrors, pins, licences]
    modules += [entry.load() for entry in plugins("audit_checks").values()]
    modules += [_load(name, source) for name, source in sources.items()]
    found = [
        item for module in modules for item in vars(module).values() if isinstance(item, Check)
    ]
    found += [
        _rule(name, own.forbid, own.reason) for name, own in manifest.checks.items() if own.forbid
    ]
    checks: Checks = {}
    for one in found:
        if checks.setdefault(one.id, one) is not one:
            raise BadInput(f"Two checks are named {one.id}.", "Give yours an id of its own.")
    return checks


def switched_on(manifest: Manifest, checks: Checks) -> Checks:
    chosen = dict(checks)
    for name, own in manifest.checks.items():
        one = chosen[name]
        chosen[name] = replace(
            one, severity=own.severity or one.severity, scope=own.scope or one.scope
        )
        if not own.enabled:
            del chosen[name]
    return chosen


def _advice(name: str, checks: Checks) -> str:
    near = difflib.get_close_matches(name.upper(), checks, 1)
    return f"Did you mean `{near[0]}`?" if near else f"The checks are: {', '.join(checks)}."


def _rule(name: str, forbidden: str, reason: str) -> Check[Suite]:
    pattern = re.compile(forbidden, re.MULTILINE)

    def rule(suite: Suite) -> Iterator[Finding]:
        for document in suite.documents:
            for number, line in document.lines_with(pattern):
                found = pattern.search(line)
                message = f"{quoted(found[0] if found else line)} is not allowed."
                evidence = excerpt(line, found.start() if found else 0)
                yield document.finding(number, message, evidence, advice=reason)

    return Check(name, "major", reason or f"No line matches {forbidden}", rule, PROSE)


def _load(name: str, source: str) -> types.ModuleType:
    """A plug-in is trusted code, like a Makefile."""
    module = types.ModuleType(f"heldapart_audit_plugin_{abs(hash(source))}")
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        exec(compile(source, name, "exec"), vars(module))
    except Exception as error:
        raise BadInput(f"{name} cannot be loaded: {type(error).__name__}: {error}.") from None
    if not any(isinstance(item, Check) for item in vars(module).values()):
        raise BadInput(f"{name} defines no check.", "Mark a function with `@check(...)`.")
    return module
