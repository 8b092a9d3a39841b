"""Writing the files of a new harness."""

import json
import re
from collections.abc import Mapping
from pathlib import Path


def harness_name(folder: Path) -> str:
    return "".join(filter(str.isprintable, folder.resolve().name))[:100] or "harness"


def scalar(text: str) -> str:
    """Text as a YAML value, quoted only if it has to be."""
    is_plain = re.fullmatch(r"[A-Za-z_][\w./-]*(:[\w.]+)?|\.\.(/[\w./-]*)?", text)
    if is_plain and text.lower() not in ("true", "false", "null"):
        return text
    return json.dumps(text, ensure_ascii=False)


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
