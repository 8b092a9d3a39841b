"""Live values as plain data, with a recipe in the place of each object. `calls.build` undoes it."""

from __future__ import annotations

import collections
import enum
import sys
import types

from .builtin import ATOMS
from .calls import ITERATOR
from .classes import Layouts, is_instance, package_of
from .iterators import is_iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_CROSS_AS_THEY_ARE = ("decimal", "fractions", "uuid", "datetime")
_MAX_DEPTH = 30


class NoRecipe(ValueError):
    """A value that cannot be made again in another process."""


class Recipes:
    """`new` is `core.plain.New`. The classes of the module `own` are left as they are."""

    def __init__(self, new: Callable[..., Any], own: str = "") -> None:
        self.new, self._own = new, own
        self.layouts = Layouts()
        self._depth = 0

    def of(self, value: Any) -> Any:
        kind = type(value)
        if kind in ATOMS or kind is range or kind is self.new:
            return value
        if self._depth >= _MAX_DEPTH:
            raise NoRecipe("a value that holds itself, or is nested too deep")
        self._depth += 1
        try:
            if kind in (list, tuple, set, frozenset):
                return kind(map(self.of, value))
            if kind is dict:
                return {self.of(key): self.of(item) for key, item in value.items()}
            return self._other(value)
        finally:
            self._depth -= 1

    def of_iterator(self, value: Any) -> Any:
        return self.new(ITERATOR, [self.of(list(value))])

    def of_object(self, value: Any) -> Any:
        """By its constructor if that is known to take its fields, or else by the fields alone."""
        kind, layout = type(value), self.layouts.of(value)
        if fields := getattr(kind, "__dataclass_fields__", None):
            names = [n for n, f in fields.items() if f.init and f._field_type.name == "_FIELD"]
            return self.new(reference(kind), [], {n: self.of(getattr(value, n)) for n in names})
        if layout.base or layout.is_machinery or layout.defines("__new__"):
            raise NoRecipe(f"a value of type {layout.name}")
        steps = [["__setattr__", name, self.of(v)] for name, v in layout.fields(value).items()]
        return self.new("copyreg:__newobj__", [self.new(reference(kind))], {}, steps)

    def _other(self, value: Any) -> Any:
        kind, new = type(value), self.new
        package = package_of(kind)
        if package in _CROSS_AS_THEY_ARE or kind.__module__ == self._own:
            return value
        if kind is bytearray or (package == "numpy" and hasattr(value, "dtype")):
            return value.copy()
        if isinstance(value, enum.Enum):
            if value.name in kind.__members__:
                return new(f"{reference(kind)}.{value.name}")
            return new(reference(kind), [self.of(value.value)])
        if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType):
            return new(reference(value))
        if package == "pandas":
            return self._pandas(value)
        if package == "pathlib":
            return new(f"pathlib:{kind.__name__}", [str(value)])
        if is_instance(value, "re", "Pattern"):
            return new("re:compile", [value.pattern, int(value.flags)])
        if is_iterator(value):
            return self.of_iterator(value)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return new(reference(kind), self.of(list(value)))
        if kind is collections.deque:
            return new(reference(kind), [self.of(list(value)), value.maxlen])
        if kind is collections.defaultdict:
            return new(reference(kind), self.of([value.default_factory, dict(value)]))
        if kind is collections.Counter or kind is collections.OrderedDict:
            return new(reference(kind), [self.of(dict(value.items()))])
        return self.of_object(value)

    def _pandas(self, value: Any) -> Any:
        pandas, new = sys.modules["pandas"], self.new
        if isinstance(value, pandas.DataFrame):
            if not value.columns.is_unique:
                raise NoRecipe("a DataFrame with two columns of one name")
            columns = {self.of(name): self._values(column) for name, column in value.items()}
            return new("pandas:DataFrame", [columns], self._index(value))
        if isinstance(value, pandas.Series):
            named = {"name": self.of(value.name), **self._index(value)}
            return new("pandas:Series", [self._values(value)], named)
        if isinstance(value, pandas.MultiIndex):
            rows, names = self.of(value.tolist()), self.of(list(value.names))
            return new("pandas:MultiIndex.from_tuples", [rows], {"names": names})
        if isinstance(value, pandas.Index):
            return new("pandas:Index", [self._values(value)], {"name": self.of(value.name)})
        if value is pandas.NA or value is pandas.NaT:
            return new("pandas:NA" if value is pandas.NA else "pandas:NaT")
        if isinstance(value, pandas.Timestamp | pandas.Timedelta):
            return new(f"pandas:{type(value).__name__}", [value.isoformat()])
        raise NoRecipe(f"a value of type pandas.{type(value).__name__}")

    def _index(self, value: Any) -> dict[str, Any]:
        index = value.index
        is_default = (
            index.name is None and index.equals(type(index)(range(len(index))))
            if type(index).__name__ == "RangeIndex"
            else False
        )
        return {} if is_default else {"index": self.of(index)}

    def _values(self, column: Any) -> Any:
        items, dtype = self.of(column.tolist()), column.dtype
        if str(dtype) == "category":
            kinds = {
                "categories": self.of(dtype.categories.tolist()),
                "ordered": bool(dtype.ordered),
            }
            return self.new("pandas:Categorical", [items], kinds)
        if (
            items
            and str(dtype) in ("int64", "float64", "bool", "str")
            and set(map(type, items)) in ({int}, {float}, {bool}, {str})
        ):
            return (
                items
                if str(dtype) != "str" or type(items[0]) is str
                else self.new("pandas:Index", [items], {"dtype": "str"})
            )
        return self.new("pandas:Index", [items], {"dtype": str(dtype), "tupleize_cols": False})


def reference(named: Any) -> str:
    """`module:name` for a class or a function that another process can import."""
    module, name = named.__module__, named.__qualname__
    if "<" in name or module in (None, "__main__"):
        raise NoRecipe(f"`{name}`, which cannot be imported")
    return f"{module}:{name}"
