"""Handing a result to its user, as files or as a git branch."""
