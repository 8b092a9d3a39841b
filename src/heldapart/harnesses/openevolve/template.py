"""An OpenEvolve example: --from FOLDER, with initial_program.py, evaluator.py and config.yaml."""

import os
from pathlib import Path
from typing import Any

from heldapart import kit

_EVALUATOR = "evaluator.py"
_MOST = 64 * kit.MB
_LONGEST = 24 * 60 * 60  # of any limit in seconds
_LEFT_OUT = ("openevolve_output", "checkpoints", "__pycache__", "best_program", "README", ".")


def recognises(source: str) -> bool:
    return (Path(source).expanduser() / _EVALUATOR).is_file()


def write(request: kit.TemplateRequest) -> kit.Template:
    folder = Path(request.source).expanduser()
    programs = sorted(folder.glob("initial_program.*"), key=lambda path: path.suffix != ".py")
    if not (programs and recognises(request.source)):
        raise kit.BadInput(
            f"{folder} is not an OpenEvolve example.",
            f"It needs {_EVALUATOR}, and the program to improve as one file, initial_program.py "
            "or the like in another language.",
        )
    program, files = programs[0].name, _read_folder(folder)
    configs = sorted(folder.glob("config*.y*ml"), key=lambda path: len(path.name))
    config = kit.YamlFile.read(configs[0]).data if configs else None
    seconds = min(_setting(config, "evaluator.timeout", int | float) or 300, _LONGEST)
    goal = _setting(config, "prompt.system_message", str) or "Raise the evaluator's score."
    harness = {
        "name": request.name,
        "goal": goal.strip(),
        "artefact": program,
        "maximize": "combined_score",
        "gate": {"openevolve": _EVALUATOR},
        "include": sorted(files.keys() - {program, _EVALUATOR}),
        "gap": {
            "heldApartRule": "The Mage sees the scores on one seed. A win has to hold in paired "
            "runs of the evaluator on seeds that are drawn after it commits."
        },
        "limits": {"seconds": seconds, "total": max(600, seconds)},
        "stop": {"rounds": _setting(config, "max_iterations", int) or 20},
    }
    text = _as_yaml({key: value for key, value in harness.items() if value})
    notes = [
        f"The files are copies: `apply` changes {program} here, and not in {folder}.",
        "A win takes at least 16 runs of the evaluator. The model, the islands and the cascade "
        "of config.yaml do not carry over; name a model with --mage.",
    ]
    return kit.Template(
        {**files, "harness.yaml": text}, notes, candidate=f"NEW{programs[0].suffix}"
    )


def _as_yaml(harness: dict[str, Any]) -> str:
    """The goal keeps its lines, so that it can be read and edited."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
            return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    return yaml.dump(harness, Dumper=Dumper, sort_keys=False, allow_unicode=True)


def _read_folder(folder: Path) -> dict[str, bytes]:
    files, room = {}, _MOST
    for place, folders, names in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if not name.startswith(_LEFT_OUT)
            and not any(Path(place, name, mark).exists() for mark in ("pyvenv.cfg", "harness.yaml"))
        ]
        for path in (Path(place, name) for name in names if not name.startswith(_LEFT_OUT)):
            if (room := room - path.stat().st_size) < 0:
                advice = "Move large data elsewhere, and name that folder under `readable`."
                raise kit.BadInput(f"{folder} is past the limit of {_MOST // kit.MB} MB.", advice)
            files[path.relative_to(folder).as_posix()] = kit.read_bytes(path, _MOST)
    return files


def _setting(config: Any, path: str, kind: Any) -> Any:
    for key in path.split("."):
        config = config.get(key) if isinstance(config, dict) else None
    if isinstance(config, str) and config.isdecimal() and kind is not str:
        config = int(config)
    return config if isinstance(config, kind) else None
