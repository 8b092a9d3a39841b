"""Globs as in .gitignore, without regard to letter case."""

import functools
from collections.abc import Callable

from pathspec import GitIgnoreSpec

PROSE = ("*.md", "*.markdown", "*.mdx")
DATA = ("*.json", "*.ts", "*.tsx", "*.js", "*.jsx", "*.mjs")


@functools.cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Raises ValueError for a malformed pattern."""
    if patterns in ((), ("*",)):
        return lambda path: bool(patterns)
    spec = GitIgnoreSpec.from_lines(p.lower().removeprefix("./") for p in patterns)
    return lambda path: spec.match_file(path.lower())
