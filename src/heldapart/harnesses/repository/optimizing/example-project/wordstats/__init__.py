from .counting import commonest
from .splitting import words

__all__ = ["commonest", "words"]
