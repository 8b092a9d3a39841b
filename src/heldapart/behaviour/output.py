"""What a call prints, warns, logs and writes to files."""

from __future__ import annotations

import _thread
import contextlib
import os
import sys
import warnings

from .libraries import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

STREAMS = ("stdout", "stderr")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
_PATH_EVENTS = {"os.remove": 1, "os.mkdir": 1, "os.rmdir": 1, "os.truncate": 1, "os.rename": 2}
_TEMPORARY_EVENTS = ("tempfile.mkstemp", "tempfile.mkdtemp")
_MAX_ENTRIES = 200
_MAX_TEXT = 100_000
_ABSENT = object()


class Recording:
    """The output of one call."""

    def __init__(self) -> None:
        self.thread = _thread.get_ident()
        self.printed: dict[str, list[str]] = {}
        self.warnings: list[list[str]] = []
        self.logs: list[list[str]] = []
        self.touched: dict[str, int | None] = {}
        """Paths, with where what is new in them starts. None for one that did not exist."""
        self.temporary: list[str] = []

    def summary(self, text: Callable[[str], str]) -> dict[str, Any]:
        """The parts of an observation. `text` masks the folders that differ between runs."""
        if not (self.printed or self.warnings or self.logs or self.touched):
            return {}
        parts = {
            "printed": {name: _cut(text("".join(said))) for name, said in self.printed.items()},
            "warnings": [[kind, text(said)] for kind, said in sorted(self.warnings)],
            "logs": [[name, level, text(said)] for name, level, said in self.logs[:_MAX_ENTRIES]],
            "files": self._files(text),
        }
        if len(self.logs) > _MAX_ENTRIES:
            parts["logs"] = [*parts["logs"], ["", "", f"{len(self.logs)} records in all"]]
        return {name: part for name, part in parts.items() if part}

    def _files(self, text: Callable[[str], str]) -> dict[str, str | None]:
        """What each file now holds, or None if it is gone. One that came and went is left out."""
        files: dict[str, str | None] = {}
        for path, start in list(self.touched.items())[:_MAX_ENTRIES]:
            name = path
            for temporary in self.temporary:
                name = name.replace(temporary, "<temporary>")
            if os.path.isfile(path):
                with contextlib.suppress(OSError), open(path, "rb") as file:
                    file.seek(start or 0)
                    files[text(name)] = _cut(text(file.read().decode(errors="backslashreplace")))
            elif os.path.isdir(path):
                if start is None:
                    files[text(name) + "/"] = ""
            elif start is not None and not os.path.exists(path):
                files[text(name)] = None
        return files


class Listener:
    """Hooks that pass everything on, and are in place only while a call is being recorded."""

    def __init__(self) -> None:
        self._recordings: list[Recording] = []
        self._patches: list[tuple[Any, str, Any, Any]] = []
        self._handling = 0  # inside a warning's or a log record's handler, which may print
        self._is_auditing = False

    def start(self) -> Recording:
        if not self._is_auditing:
            self._is_auditing = True
            sys.addaudithook(self._audit)
        if not self._recordings:
            self._install()
        self._recordings.append(recording := Recording())
        return recording

    def stop(self, recording: Recording) -> None:
        self._recordings.remove(recording)
        if not self._recordings:
            self._uninstall()

    def _install(self) -> None:
        for name in STREAMS:
            self._patch(getattr(sys, name), "write", self._writer(name))
        self._patch(warnings, "_showwarnmsg", self._warner)
        if hasattr(logging := sys.modules.get("logging"), "Logger"):
            self._patch(logging.Logger, "callHandlers", self._logger)  # type: ignore[union-attr]

    def _uninstall(self) -> None:
        while self._patches:
            owner, name, original, hook = self._patches.pop()
            if vars(owner).get(name) is hook:
                if original is _ABSENT:
                    delattr(owner, name)
                else:
                    setattr(owner, name, original)

    def _patch(self, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
        with contextlib.suppress(AttributeError, TypeError):  # no stream, or one with slots
            original, hook = vars(owner).get(name, _ABSENT), wrap(getattr(owner, name))
            setattr(owner, name, hook)
            self._patches.append((owner, name, original, hook))

    def _current(self) -> list[Recording]:
        thread = _thread.get_ident()
        return [recording for recording in self._recordings if recording.thread == thread]

    def _writer(self, stream: str) -> Callable[[Any], Any]:
        def wrap(write: Any) -> Any:
            def hook(text: Any) -> Any:
                if type(text) is str and text and not self._handling:
                    for recording in self._current():
                        recording.printed.setdefault(stream, []).append(text)
                return write(text)

            return hook

        return wrap

    def _warner(self, show: Any) -> Any:
        def hook(warning: Any) -> None:
            if not (issubclass(warning.category, ResourceWarning) or self._is_importing()):
                entry = [warning.category.__name__, str(warning.message)[:1000]]
                for recording in self._current():
                    if entry not in recording.warnings and len(recording.warnings) < _MAX_ENTRIES:
                        recording.warnings.append(entry)
            self._pass_on(show, warning)

        return hook

    def _logger(self, handle: Any) -> Any:
        def hook(logger: Any, record: Any) -> None:
            self._pass_on(handle, logger, record)
            if not self._is_importing():
                entry = [str(record.name), str(record.levelname), self._message(record)[:1000]]
                for recording in self._current():
                    recording.logs.append(entry)

        return hook

    def _message(self, record: Any) -> str:
        """As a handler formatted it: formatting it again would run the arguments' code again."""
        message = getattr(record, "message", record.msg)
        return message if type(message) is str else ""

    def _pass_on(self, handler: Any, *args: Any) -> None:
        self._handling += 1
        try:
            handler(*args)
        finally:
            self._handling -= 1

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._recordings:
            return
        if event == "open":
            if type(args[2]) is int and args[2] & _WRITING:
                self._touch(args[0], bool(args[2] & os.O_APPEND))
        elif event in _PATH_EVENTS:
            for path in args[: _PATH_EVENTS[event]]:
                self._touch(path, False)
        elif event in _TEMPORARY_EVENTS:
            for recording in self._current():
                recording.temporary.append(os.path.basename(os.fsdecode(args[0])))

    def _touch(self, given: Any, appends: bool) -> None:
        if type(given) is int or self._handling or self._is_importing():
            return
        with contextlib.suppress(OSError, TypeError, ValueError):
            path = os.path.abspath(os.fsdecode(given))
            if "__pycache__" not in path and not path.startswith("/dev/"):
                start = (os.path.getsize(path) if appends else 0) if os.path.exists(path) else None
                for recording in self._current():
                    recording.touched.setdefault(path, start)

    def _is_importing(self) -> bool:
        """Whether the call is importing a module, which happens once and not on every call."""
        frame: Any = sys._getframe(2)
        while frame and frame.f_code.co_name != "_observed_call":
            if frame.f_code.co_name == "_find_and_load":
                return True
            frame = frame.f_back
        return False


class Capture(Listener):
    """For a process of the observer's own. It hears more than `Listener`, and passes nothing on.

    Output is read from the descriptors, every warning is shown, and code under `folder` logs at
    every level, since some caller will have asked for that.
    """

    def __init__(self, folder: str, scratch: str) -> None:
        super().__init__()
        self._folder = folder
        self._hears_logs = False
        self._files = {}
        self._streams = (sys.stdout, sys.stderr)
        for number, name in enumerate(STREAMS, 1):
            path = f"{scratch}/.{name}"
            self._files[name] = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
            os.unlink(path)
            os.dup2(self._files[name], number)
        self._patch(warnings, "_showwarnmsg", self._warner)
        warnings.simplefilter("always")

    def stop(self, recording: Recording) -> None:
        super().stop(recording)
        for name, said in self._read().items():
            recording.printed[name] = [said]

    def is_silent(self, recording: Recording) -> bool:
        """Whether it is sure that there is nothing in the recording so far."""
        try:
            for stream in self._streams:
                stream.flush()
            for file in self._files.values():
                if os.lseek(file, 0, os.SEEK_END):
                    return False
        except (OSError, ValueError):
            return False
        return not (recording.warnings or recording.logs or recording.touched)

    def _install(self) -> None:
        self._read()
        if not self._hears_logs and hasattr(logging := sys.modules.get("logging"), "Logger"):
            self._hears_logs = True
            self._patch(logging.Logger, "callHandlers", self._logger)  # type: ignore[union-attr]
            self._patch(logging.Logger, "isEnabledFor", self._enabler)  # type: ignore[union-attr]

    def _uninstall(self) -> None:
        pass

    def _pass_on(self, handler: Any, *args: Any) -> None:
        pass

    def _current(self) -> list[Recording]:
        return self._recordings

    def _message(self, record: Any) -> str:
        try:
            return str(record.getMessage())
        except Exception:
            return super()._message(record)

    def _enabler(self, is_enabled: Any) -> Any:
        def hook(logger: Any, level: int) -> bool:
            frame: Any = sys._getframe(1)
            while frame.f_back and frame.f_globals.get("__name__") == "logging":
                frame = frame.f_back
            return bool(
                frame.f_code.co_filename.startswith(self._folder) or is_enabled(logger, level)
            )

        return hook

    def _read(self) -> dict[str, str]:
        for stream in self._streams:
            try:
                stream.flush()
            except (OSError, ValueError):
                continue
        said = {}
        for name, file in self._files.items():
            if size := os.lseek(file, 0, os.SEEK_END):
                said[name] = os.pread(file, size, 0).decode(errors="backslashreplace")
                os.ftruncate(file, 0)
        return said


def _cut(text: str) -> str:
    if len(text) <= _MAX_TEXT:
        return text
    return f"{text[:_MAX_TEXT]}… ({len(text)} characters, {digest(text)})"
