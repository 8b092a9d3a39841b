"""Copies of the remote targets in workspace/, and a record of how each copy came about."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.folder import Folder, read_json, write_json
from heldapart.harnesses.audit.manifest import FORMAT, Target
from heldapart.harnesses.audit.targets import git, pins
from heldapart.harnesses.audit.targets.web import Unreachable
from heldapart.kit import digest, now, write_atomic


def sync(folder: Folder, targets: Sequence[Target]) -> list[dict[str, Any]]:
    """Fetch each target. One that fails is recorded as such, and does not stop the others."""
    from concurrent.futures import ThreadPoolExecutor

    def one(target: Target) -> dict[str, Any]:
        try:
            if target.local(folder.path):
                locate(folder, target)
                return {"target": target.id, "state": "local", "detail": "read in place"}
            state, detail = "synced", _fetch(folder, target)
        except Unreachable as error:
            state, detail = "unreachable", str(error)
        return {"target": target.id, "state": state, "detail": detail}

    remote = {target.id: target for target in targets if not target.local(folder.path)}
    if remote:
        folder.claim_workspace()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(one, targets))
    if remote:
        copies = _copies(folder) | {
            name: {**result, "source": _source(remote[name]), "at": now()}
            for result in results
            if (name := result["target"]) in remote
        }
        write_json(folder.workspace / ".sync.json", {"format": FORMAT, "targets": copies})
    return results


def locate(folder: Folder, target: Target) -> Path:
    """Where a target's files can be read now. An outdated copy never stands in for it."""
    if path := target.local(folder.path):
        if not path.exists():
            named = target.snapshot or target.path or target.url
            raise Unreachable(f"`{named}` does not exist.", "Correct it in manifest.yaml.")
        return path
    copy, path = _copies(folder).get(target.id, {}), folder.workspace / target.id
    if copy.get("source") == _source(target) and copy.get("state") != "synced":
        raise Unreachable(f"The last sync failed: {copy.get('detail')}")
    if copy.get("source") != _source(target) or not path.is_dir():
        raise Unreachable("It has not been fetched.", "Run `heldapart audit sync`.")
    return path


def _fetch(folder: Folder, target: Target) -> str:
    copy = folder.workspace / target.id
    if target.kind == "repo":
        named = target.url or target.path
        url = str((folder.path / named).resolve()) if (folder.path / named).exists() else named
        return git.pull(url, target.ref, copy)[:12]
    if target.kind == "site":
        from heldapart.harnesses.audit.targets import sites

        files = sites.fetch(target)
    else:
        files = pins.fetch(target.cid, target.gateways or folder.manifest.all_gateways)
    shutil.rmtree(copy, ignore_errors=True)
    copy.mkdir()
    for name, data in files.items():
        write_atomic(copy / name, data)
    size = f"{sum(map(len, files.values())):,} bytes"
    return f"{size}, hash checked" if target.kind == "pin" else size


def _copies(folder: Folder) -> dict[str, Any]:
    path = folder.workspace / ".sync.json"
    return dict(read_json(path).get("targets", {})) if path.exists() else {}


def _source(target: Target) -> str:
    """A digest, since an address may hold a password."""
    return digest(repr((target.url, target.path, target.ref, target.cid, target.fetch)).encode())
