import pytest

from heldapart import kit


def test_a_hook_hands_down_no_repository_and_no_hook_runs(tmp_path, monkeypatch):
    outer, inner = tmp_path / "outer", tmp_path / "inner"
    for folder in (outer, inner):
        kit.run_git(tmp_path, "init", folder.name).check_returncode()
    kit.write_atomic(hook := inner / ".git/hooks/pre-commit", b"#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    monkeypatch.setenv("GIT_DIR", str(outer / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(outer))
    who = ["user.name=a", "user.email=a@example.invalid", "commit.gpgSign=false"]
    kit.run_git(inner, "commit", "--allow-empty", "-m", "One", settings=who).check_returncode()
    assert kit.run_git(inner, "log", "--format=%s").stdout == b"One\n"
    assert kit.run_git(outer, "log").returncode


def test_a_missing_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(kit.BadInput, match="git is not installed"):
        kit.run_git(tmp_path, "version")
