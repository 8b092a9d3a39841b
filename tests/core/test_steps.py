import io
import os
import pty
import time

import pytest

from heldapart.cli.main import main
from heldapart.core import steps, terminal
from heldapart.kit import step, stepping


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(steps, "QUIET", 0.05)
    monkeypatch.setattr(steps, "_TICK", 0.01)


def until(condition):
    due = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < due
        time.sleep(0.01)


def test_a_log_gets_a_line_on_a_long_step_and_none_on_a_short_one(monkeypatch):
    log = io.StringIO()
    with steps.report_to(log), step("proving 1.1"):
        monkeypatch.setattr(steps, "QUIET", 60)
        assert list(stepping("quick", range(3))) == [0, 1, 2]
        with step("running \x1b[2Jtests", total=1200) as tests:
            tests.advance(7)
            monkeypatch.setattr(steps, "QUIET", 0.05)
            until(log.getvalue)
    assert log.getvalue().startswith("… proving 1.1: running \\x1b[2Jtests, 7 of 1,200 (")
    assert "quick" not in log.getvalue()


def test_a_terminal_gets_one_line_that_is_erased():
    ours, theirs = pty.openpty()
    with open(theirs, "w") as screen, steps.report_to(screen), step("timing"):
        assert os.read(ours, 7) == b"timing "
        terminal.show("a verdict", screen)
        seen = b""
        while b"verdict" not in seen:
            seen += os.read(ours, 4096)
    os.close(ours)
    assert b"\r\x1b[Ka verdict" in seen


def test_another_process_can_read_the_steps(tmp_path):
    path = tmp_path / "steps.json"
    with steps.publishing(path):
        with step("building") as building:
            building.note = "linking"
            until(lambda: "building, linking" in str(steps.published(path)))
        until(lambda: not steps.published(path))
    assert not path.exists()


def test_status_shows_a_command_that_has_no_run_yet_and_forgets_a_killed_one(home, capsys):
    home.mkdir(exist_ok=True)
    path = home / "steps" / "1.json"
    with steps.publishing(path), step("testing the gate"):
        until(path.exists)
        left_behind = path.read_bytes()
    assert not list(home.iterdir())
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(left_behind)
    assert main(["status"]) == 0
    assert "Another command is testing the gate (" in capsys.readouterr().out
    os.utime(path, (0, 0))
    main(["status"])
    assert "Another" not in capsys.readouterr().out
