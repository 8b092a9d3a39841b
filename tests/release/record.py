"""Records a release in the next free numbered folder: `cd tests && python -m release.record`.

Run it once, on the release itself. The earlier folders stay as they are for good.
"""

import contextlib
import json
import os
import shutil
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives import serialization as form
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from myterms import sites
from proofs.make_samples import KEY, do, enter, without_paths
from release import scenes, surface
from support import ROOT, write
from support.harnesses import HONEST, prove

import heldapart

HERE = Path(__file__).parent


def stored(work, out):
    """What the release writes: a home, and the files that no command reads back."""
    folders = scenes.harnesses(work / "harnesses")
    identities = scenes.identities(out / "home", folders)
    proved = prove(folders["bank"], HONEST)
    heldapart.export(proved.kappa, "html", out / "page.html")
    about = {"done": proved.run, "result": proved.kappa, "parked": scenes.park(work / "parked")}

    with sites.Shop() as shop:
        terms = sites.prove(sites.harness(work / "shop", *shop.addresses)).kappa
        do("myterms", "offer", terms, "-o", work / "offer.json")
        answer = shop.answer(json.loads((work / "offer.json").read_bytes()))
    write(out, {"myterms-answer.json": json.dumps(answer, indent=1)})
    do("myterms", "offer", terms, "--answer", out / "myterms-answer.json")
    about |= {"terms": terms, "colleague": shop.key.did}

    with contextlib.chdir(work):
        for name in ("agent", "coverage"):
            report = do("audit", name, "--sample", code=1)
            write(out, {f"audit-{name}.json": json.dumps(report, indent=1)})
    write(out, {"about.json": json.dumps(about, indent=1)})
    without_paths(out / "home", [work, ROOT])
    return identities


def played(work, out):
    """What it answers when the scenes are played."""
    found = {}
    for name, play in (
        ("json", lambda sample: scenes.command_fields(sample, sample.parent)),
        ("routes", scenes.route_fields),
    ):
        sample = scenes.opened_copy(out, work / name)
        enter(sample / "home")
        found[name] = play(sample)
    enter(work / "events")
    run = scenes.park(work / "again")
    heldapart.resume(run, scenes.team, "all")
    return found | {"events": scenes.event_fields(work / "events", run)}


def save(path, description):
    """One entry a line."""
    lines = (f" {json.dumps(k)}: {json.dumps(v, default=sorted)}" for k, v in description.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    os.environ.pop("HELDAPART_KEY", None)
    pem = Ed25519PrivateKey.from_private_bytes(KEY).private_bytes(
        form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption()
    )
    with tempfile.TemporaryDirectory() as name:
        work = Path(name).resolve()
        out = write(work / "out", {"home/key.pem": pem})
        (out / "home/key.pem").chmod(0o600)
        enter(out / "home")
        found = {"identities": stored(work, out), "api": surface.api()}
        found |= {"commands": surface.commands(), **played(work, out)}
        (out / "surface").mkdir()
        for kind, description in found.items():
            save(out / f"surface/{kind}.json", description)
        for path in filter(Path.is_file, out.rglob("*")):
            for folder in (work, ROOT, Path.home()):
                assert bytes(folder) + b"/" not in path.read_bytes(), f"{path} names {folder}"
        print(shutil.copytree(out, HERE / str(1 + len(list(HERE.glob("[0-9]*"))))))


if __name__ == "__main__":
    main()
