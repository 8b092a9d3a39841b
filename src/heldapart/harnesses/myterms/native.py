"""Chrome's native messaging: its frames, and the manifest that lets an extension start the bus."""

import json
import os
import re
import shlex
import struct
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from heldapart import kit

HOST = "heldapart.myterms"
MOST_MESSAGE = kit.MB // 2  # Chrome takes 1 MB from a host, and a reply repeats the `id`

_LENGTH = struct.Struct("=I")


def serve(answer: Callable[[Any], object], source: BinaryIO, sink: BinaryIO) -> None:
    """Answer each frame, until the browser closes the pipe."""

    def reply(message: object) -> None:
        data = json.dumps(message).encode()
        sink.write(_LENGTH.pack(len(data)) + data)
        sink.flush()

    while len(header := source.read(_LENGTH.size)) == _LENGTH.size:
        (size,) = _LENGTH.unpack(header)
        if size > MOST_MESSAGE:
            problem = f"A message of {size:,} bytes is past the limit of {MOST_MESSAGE:,}."
            reply({"error": problem})
            raise kit.BadInput(problem, "Each is JSON, after its length in four bytes.")
        try:
            message = kit.parse_json(source.read(size), "The message")
        except kit.BadInput as error:
            reply({"error": str(error)})
        else:
            reply(answer(message))


def install(folders: Sequence[Path], extensions: Sequence[str], browser: Path | None) -> Path:
    """Let these extensions, and no others, start the bus. Returns the manifest."""
    for extension in extensions:
        if not re.fullmatch("[a-p]{32}", extension):
            raise kit.BadInput(
                f"`{kit.clip(extension, 60)}` is not an extension's id.",
                "chrome://extensions shows it: 32 letters from a to p.",
            )
    hosts = (browser or _browser_folder()).absolute() / "NativeMessagingHosts"
    command = [sys.executable, "-m", "heldapart", "myterms", "bus"]
    command += [str(folder.absolute()) for folder in folders]
    script = hosts / f"{HOST}.sh"
    home = shlex.quote(str(kit.home()))
    text = f"#!/bin/sh\nexport HELDAPART_HOME={home}\nexec {shlex.join(command)}\n"
    kit.write_atomic(script, os.fsencode(text))
    script.chmod(0o700)
    manifest = {
        "name": HOST,
        "description": "heldapart myterms bus",
        "path": str(script),
        "type": "stdio",
        "allowed_origins": [f"chrome-extension://{extension}/" for extension in extensions],
    }
    kit.write_atomic(hosts / f"{HOST}.json", json.dumps(manifest, indent=2).encode())
    return hosts / f"{HOST}.json"


def _browser_folder() -> Path:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    found = [config / name for name in ("google-chrome", "chromium") if (config / name).is_dir()]
    if len(found) != 1:
        raise kit.BadInput(
            f"{config} holds {'both' if found else 'neither of'} Chrome's and Chromium's folders.",
            "Name your browser's user data folder with --browser.",
        )
    return found[0]
