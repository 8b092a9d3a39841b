"""What a confined child does: answer calls to a Python function, or become a command.

Nothing here is trusted. The candidate shares this process and can rewrite it; all that it can
gain is to choose its own answers, and to pack them sooner, which races allow for.

The engine writes lines of JSON on the channel: a job, then batches of inputs. Each line back is
[answers, {position: [exception type or null for a fault, message, whether it is the system's]}].
"""

import importlib
import os
import signal
import sys
import time

from heldapart.core.plain import NotPlain, encode, loads, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

CHANNEL = 3
_MESSAGE = 1000  # characters of an exception's message


def main(workspace: str) -> None:
    _send([])  # confined, and nothing of the candidate has run yet
    with open(CHANNEL, "rb", closefd=False) as channel:
        job = loads(channel.readline())
        if job["pin"] and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        if "argv" in job:
            _become(job)
        else:
            _serve(job, workspace, channel)


def warm_up() -> None:
    """Done once in the worker, what every child would otherwise set up for itself."""
    for _ in range(20):
        exec(compile("def f(x):\n    return [x + 1, str(x)]", "warm-up", "exec"), {})
        to_json(encode(loads('[[[1], {"$tuple": ["a", 0.5]}], 0]')))


def _become(job: "dict[str, Any]") -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.chdir(job["cwd"])
        os.execvpe(job["argv"][0], job["argv"], {**os.environ, **job["env"], "PWD": job["cwd"]})
    except OSError as error:
        os.write(2, f"{job['argv'][0]}: {error.strerror}\n".encode())
        os._exit(127)


def _serve(job: "dict[str, Any]", workspace: str, channel: "BinaryIO") -> None:
    os.chdir(workspace)
    sys.path[:0] = [f"{workspace}/{folder}" for folder in job["path"]]
    for top in job["shadows"]:
        if top in sys.modules:
            for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[name]
    try:
        function: Any = _load(job["module"], job["file"] and f"{workspace}/{job['file']}")
        for name in job["function"].split("."):
            function = getattr(function, name)
    except BaseException as error:
        _send([f"{type(error).__name__}: {_message(error)}"])
        return
    _send([])
    for line in channel:
        _answer(function, *loads(line))


def _load(name: str, file: str | None) -> object:
    """A lone file is run directly: searching for it costs as much as the fork."""
    if not file:
        return importlib.import_module(name)
    module = sys.modules[name] = type(sys)(name)
    module.__file__, module.__package__ = file, ""
    with open(file, "rb", 0) as source:
        exec(compile(source.read(), file, "exec", dont_inherit=True), vars(module))
    return module


def _answer(function: "Any", inputs: "list[Any]", hold: float) -> None:
    """Answers are held for `hold` seconds and sent together, which is much faster."""
    clock = time.monotonic
    values: list[Any] = []
    errors: dict[int, tuple[str | None, str, bool]] = {}
    due = clock() + hold
    for given in inputs:
        value = None
        try:
            value = encode(function(**given) if type(given) is dict else function(*given))
        except NotPlain as error:
            errors[len(values)] = (
                None,
                f"returned {error}, which cannot cross as plain data",
                False,
            )
        except MemoryError:
            errors[len(values)] = (None, "ran out of memory", False)
        except BaseException as error:
            errors[len(values)] = (type(error).__name__, _message(error), _is_outer(error))
        values.append(value)
        if clock() >= due:
            _send([values, errors])
            values, errors, due = [], {}, clock() + hold
    if values:
        _send([values, errors])


def _is_outer(error: BaseException) -> bool:
    causes = (error, error.__context__, getattr(error, "reason", None))
    return isinstance(error, ImportError) or any(isinstance(e, OSError) and e.errno for e in causes)


def _message(error: BaseException) -> str:
    try:
        return str(error)[:_MESSAGE]
    except Exception:
        return ""


def _send(message: object) -> None:
    data = memoryview((to_json(message) + "\n").encode())
    while data:
        data = data[os.write(CHANNEL, data) :]
