"""How one case file is to be read, and what its user should be told of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal

from heldapart.core.terminal import clip
from heldapart.gap.casefiles.columns import Columns, Layout
from heldapart.gap.casefiles.questions import QuestionLayout, unseen_prose


@dataclass
class Reading:
    name: str
    """What messages call the file."""
    columns: Columns = field(default_factory=Columns)
    text: bool = False
    """Whether a table's cells stay text. If not, each is parsed as a number, a list and so on."""
    questions: Literal["no", "shown", "scored"] = "no"
    """Whether rows are questions for a model, and whether built-in scorers judge its replies."""
    skips_comments: bool = True
    """Release 1 took a `#` row with enough cells for a case, and its results replay that way."""
    notes: dict[str, None] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def layout(self, names: Sequence[str], noun: str) -> Layout | QuestionLayout:
        """`noun` is what the file's parts are called: `column` or `field`."""
        layout: Layout | QuestionLayout
        if self.questions == "no":
            layout = Layout.of(names, self.columns, self.text, noun)
        else:
            layout = QuestionLayout.of(names, self.columns, noun, self.questions == "scored")
        if unused := [name for name in names if name and name not in layout.used]:
            self.note(f"has {noun}s that are ignored: {clip(', '.join(unused), 200)}.")
        return layout

    def look_at(self, row: Mapping[str, Any], layout: Layout | QuestionLayout) -> None:
        """`row` is a layout's first, with all its columns. Half a question would score wrongly."""
        if self.questions == "no" or self.columns.input or len(self.warnings) >= 10:
            return
        if unseen := unseen_prose(row, layout.used):
            self.warn(
                f"has text that the solver does not get, in {clip(', '.join(unseen), 200)}. "
                "Name what it should get in `gap.columns.input`."
            )

    def note(self, sentence: str) -> None:
        """For `check` alone. The sentence follows the file's name, and quotes no row."""
        if len(self.notes) < 10:
            self.notes[f"{PurePath(self.name).name} {sentence}"] = None

    def warn(self, sentence: str) -> None:
        """For every command, and the result."""
        self.warnings[f"{PurePath(self.name).name} {sentence}"] = None
