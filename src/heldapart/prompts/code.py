"""The files in a brief: the artefact, whole or in part, and the project's code that it needs."""

import posixpath

from heldapart.core.brief import Brief
from heldapart.models.access import Redactor
from heldapart.models.messages import likely_tokens
from heldapart.prompts import ranking
from heldapart.prompts.excerpts import Excerpts, listing
from heldapart.prompts.graph import Node, Project
from heldapart.prompts.outline import BRACES, PYTHON

_FEW_FILES = 3
_SMALL_CONTEXT = 4500  # bytes; so little is shown whole, related or not
_LISTING = 1500  # characters
_HEADINGS = 300  # bytes


class Code:
    """Sizes are in bytes, at three a token."""

    def __init__(self, brief: Brief, tokens: int, aim: int, on_disk: bool) -> None:
        self._brief, self._artefact = brief, brief.parent.files
        self._project = Project({**brief.context, **self._artefact})
        self._chosen = Excerpts(self._project)
        self._seeds = ranking.named_in(brief, self._project)
        self._has_small_context = sum(map(len, brief.context.values())) <= _SMALL_CONTEXT
        self.is_source = any(name.endswith((*PYTHON, *BRACES)) for name in self._artefact)
        self.is_whole = self._fits_whole(tokens, aim, on_disk)
        self.may_leave_out = not (self.is_whole and self._has_small_context)
        self.reserve = min(aim, tokens) // 2 if not self.is_whole else 0
        """The tokens to keep for `relevant_parts`."""
        if self.is_whole and brief.context:
            self.reserve = min(aim // 5, sum(map(len, brief.context.values())) // 2 + 200)
        places = (pattern for pattern in brief.patterns if pattern not in brief.parent.files)
        patterns = ", ".join(f"`{pattern}`" for pattern in places)
        self.intro = f"You may add, delete and rename files under {patterns}." if patterns else ""

    def whole_artefact(self) -> list[str]:
        """Empty if only parts of it are shown."""
        if not self.is_whole:
            return []
        for path in self._artefact:
            self._chosen.add(path, range(len(self._chosen.lines(path))))
        return [self._chosen.show(path) for path in self._artefact]

    def relevant_parts(self, tokens: int) -> str:
        """The sections that follow the whole artefact, or stand in its place."""
        if self.is_whole and not self._brief.context:
            return ""
        listing_size = min(_LISTING, tokens // 2)
        size = 3 * tokens - listing_size - _HEADINGS - len(self.intro)
        self._chosen.fill(self._scores(), size)
        shown, redactor = self._chosen.chosen, Redactor()
        own = [] if self.is_whole else [self._chosen.show(p) for p in shown if p in self._artefact]
        others = [redactor.reply(self._chosen.show(p)) for p in shown if p not in self._artefact]
        sections = [
            ("The artefact: the parts that matter most", [self.intro, *own] if own else []),
            ("Files that you may not change", others),
            ("Files that are not shown", [listing(self._unshown(), listing_size)]),
        ]
        texts = [
            "\n".join([f"## {t}", *filter(None, items)]) for t, items in sections if any(items)
        ]
        text = "\n\n".join(texts)
        return text if own or likely_tokens(text) <= tokens else ""

    def excerpts(self) -> dict[str, list[range]]:
        chosen = self._chosen
        partial = (path for path in self._artefact if not chosen.is_whole(path))
        return {path: chosen.ranges(path) if path in chosen.chosen else [] for path in partial}

    def shown_files(self) -> list[str]:
        return [path for path in self._chosen.chosen if path in self._artefact]

    def _fits_whole(self, tokens: int, aim: int, on_disk: bool) -> bool:
        size = sum(len(data) + len(name) + 20 for name, data in self._artefact.items())
        if size <= 3 * min(aim, tokens) // 2:
            return True
        if len(self._artefact) == 1 and not on_disk:
            parts = self._project.parts(next(iter(self._artefact)))
            if not any(part.kind in ("function", "class") for part in parts):
                return True  # there is nothing to cut it along, so it fits or is refused
        if size > 3 * tokens * 0.85 or on_disk:
            return False
        is_few = len(self._artefact) <= _FEW_FILES
        is_guided = any(node.path in self._artefact for node in self._seeds)
        return not self.is_source or (is_few and (self._brief.objective.is_size or not is_guided))

    def _scores(self) -> ranking.Scores:
        project, seeds = self._project, self._seeds
        if self.is_whole:
            seeds = ranking.whole_files([*self._artefact], project, 0.6) | seeds
        scores = ranking.spread(seeds, project)
        if not any(node.path in self._artefact for node in scores):
            scores = ranking.spread(ranking.unguided(self._brief, project) | seeds, project)
        if self._has_small_context:
            scores |= {Node(path, ()): 0.1 for path in self._brief.context}
        return scores

    def _unshown(self) -> list[str]:
        """Those beside the files that are shown come first, then the artefact's."""
        near = {posixpath.dirname(path) for path in self._chosen.chosen}
        rest = [path for path in self._project.files if path not in self._chosen.chosen]
        return sorted(
            rest, key=lambda p: (posixpath.dirname(p) not in near, p not in self._artefact)
        )
