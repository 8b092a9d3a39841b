"""Work that no SDK does, such as an agent's or a person's, made a call like any other."""

from collections.abc import Callable

from heldapart.models.access import Access
from heldapart.models.messages import Completion
from heldapart.models.model import Model
from heldapart.models.settings import SeatSettings
from heldapart.models.transport import Transport

Work = Callable[[float], Completion]
"""Takes its time limit in seconds. May raise `Failure`."""


class _Errand(Transport):
    def __init__(self, spec: str, settings: SeatSettings, work: Work) -> None:
        super().__init__(spec, settings, Access())
        self._work = work

    def send(self, request: object, max_tokens: int, seconds: float) -> Completion:
        return self._work(seconds)


def errand(spec: str, settings: SeatSettings, work: Work = lambda seconds: Completion("")) -> Model:
    """A model that answers by doing `work`; asking it is budgeted, logged and not repeated."""
    return Model(spec, settings, _Errand(spec, settings, work), settings.price)
