"""The faces of values from the standard library, NumPy and pandas. None of them is imported."""

from __future__ import annotations

import enum
import io
import sys
import types
import zlib

from .classes import FUNCTIONS, is_instance, package_of, type_name
from .nodes import ARRAY, MAPPING, OBJECT, SEQUENCE, SET, VALUE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    from .nodes import Face

    class Reader(Protocol):
        """What these functions use of `face.Reader`."""

        probe: bool

        def read(self, value: Any) -> Face: ...
        def items(self, values: list[Any]) -> list[Face]: ...
        def text(self, text: str) -> str: ...
        def take(self, wanted: int) -> int: ...


_AS_TEXT = {"decimal", "fractions", "uuid", "pathlib", "ipaddress", "datetime", "zoneinfo"}
_VIEWS = {"dict_keys", "dict_values", "dict_items", "odict_keys", "odict_values", "odict_items"}
_PANDAS_SCALARS = {"Timestamp", "Timedelta", "Period", "Interval", "NaTType", "NAType"}


def digest(data: bytes | str) -> str:
    data = data.encode(errors="backslashreplace") if isinstance(data, str) else data
    return f"{zlib.crc32(data):08x}"


def known_face(reader: Reader, value: Any, name: str) -> Face | None:
    """None for a value that is not from one of these libraries."""
    kind = type(value)
    package = package_of(kind)
    if issubclass(kind, enum.Enum):
        return [VALUE, name, value._name_ or repr(value._value_), {"value": _code(reader, value)}]
    if issubclass(kind, FUNCTIONS) or (package == "functools" and callable(value)):
        return [OBJECT, "function", None]
    if issubclass(kind, type):
        return [VALUE, "type", type_name(value)]
    if package in _AS_TEXT and not hasattr(kind, "__next__"):
        return [VALUE, name, reader.text(_as_text(value))]
    if package in ("builtins", "re", "array", "random", "_io"):
        return _standard(reader, value, name)
    if is_instance(value, "numpy", "ndarray") or package == "numpy":
        return _numpy(reader, value, name)
    if package == "pandas" or is_instance(value, "pandas.core.generic", "NDFrame"):
        return _pandas(reader, value, name)
    return None


def _code(reader: Reader, member: Any) -> Face:
    return reader.read(member._value_) if type(member._value_) in (int, str) else None


def _as_text(value: Any) -> str:
    if is_instance(value, "datetime", "timedelta"):
        return f"{value.days} days, {value.seconds} s, {value.microseconds} us"
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def _standard(reader: Reader, value: Any, name: str) -> Face | None:
    kind = type(value)
    if kind is complex:
        return [SEQUENCE, name, [value.real, value.imag]]
    if kind is range or kind is slice:
        return [SEQUENCE, name, reader.items([value.start, value.stop, value.step])]
    if value is Ellipsis or value is NotImplemented:
        return [VALUE, name, repr(value)]
    if kind.__name__ in _VIEWS:
        return [SEQUENCE, name, reader.items(list(value))]
    if kind is types.MappingProxyType and reader.probe:
        return [MAPPING, name, [reader.items(list(value)), reader.items(list(value.values()))]]
    if kind is memoryview or name == "array.array":
        code = value.format if kind is memoryview else value.typecode
        return [SEQUENCE, name, reader.items(value.tolist()), {"typecode": code}]
    if name == "re.Pattern":
        return [VALUE, name, reader.text(repr(value.pattern)), {"flags": value.flags}]
    if name == "re.Match":
        return [SEQUENCE, name, reader.items([value.span(), value[0], *value.groups()])]
    if name == "random.Random":
        return [VALUE, name, digest(repr(value.getstate()))]
    if kind in (io.StringIO, io.BytesIO) and not value.closed:
        content = {"getvalue()": reader.read(value.getvalue()), "tell()": value.tell()}
        return [OBJECT, name, None, content]
    if package_of(kind) == "_io":
        return [OBJECT, name, None, {"closed": value.closed}]
    return None


def _numpy(reader: Reader, value: Any, name: str) -> Face | None:
    numpy = sys.modules["numpy"]
    if isinstance(value, numpy.generic):
        is_number = value.dtype.kind in "biufcSU" and value.dtype.char not in "gG"
        item = value.item() if is_number else str(value)
        return [SEQUENCE, name, reader.items([item]), {"dtype": value.dtype.str}]
    if isinstance(value, numpy.dtype):
        return [VALUE, "numpy.dtype", str(value)]
    if is_instance(value, "numpy.random", "Generator"):
        return [VALUE, name, digest(repr(value.bit_generator.state))]
    if not isinstance(value, numpy.ndarray):
        return None
    attributes: dict[str, Face] = {"flags.writeable": bool(value.flags.writeable)}
    if is_instance(value, "numpy.ma", "MaskedArray"):
        attributes["mask"] = reader.read(numpy.ma.getmaskarray(value))
        value = numpy.ma.filled(value)
    array = numpy.asarray(value)
    if array.dtype.kind not in "biufcmM" or array.dtype.char in "gG":
        attributes |= {"dtype": str(array.dtype), "shape": reader.read(array.shape)}
        return [SEQUENCE, name, reader.items(array.ravel().tolist()), attributes]
    data = array.tobytes()
    end = reader.take(array.size) * array.itemsize
    rest = digest(data[end:]) if end < len(data) else None
    return [ARRAY, name, [array.dtype.str, list(array.shape), data[:end].hex(), rest], attributes]


def _pandas(reader: Reader, value: Any, name: str) -> Face | None:
    pandas = sys.modules["pandas"]
    if type(value).__name__ in _PANDAS_SCALARS:
        return [VALUE, name, str(value)]
    if isinstance(value, pandas.DataFrame):
        columns = [_column(reader, column, "pandas.Series") for _, column in value.items()]
        attributes = {
            "index": reader.read(value.index),
            "columns.names": reader.read(list(value.columns.names)),
        }
        return [MAPPING, name, [reader.items(value.columns.tolist()), columns], attributes]
    if isinstance(value, pandas.Series):
        node = _column(reader, value, name)
        node[3] |= {"name": reader.read(value.name), "index": reader.read(value.index)}
        return node
    if isinstance(value, pandas.Index):  # a RangeIndex is only a cheaper index of integers
        node = _column(reader, value, "pandas.Index")
        node[3]["names"] = reader.read(list(value.names))
        return node
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        return _column(reader, value, name)
    if isinstance(value, pandas.api.extensions.ExtensionDtype):
        return [VALUE, name, str(value)]
    return [OBJECT, name, None]


def _column(reader: Reader, values: Any, name: str) -> Face:
    attributes: dict[str, Face] = {"dtype": str(values.dtype)}
    if attributes["dtype"] == "category":
        form = SEQUENCE if values.dtype.ordered else SET
        categories = reader.items(values.dtype.categories.tolist())
        ordered = categories if form == SEQUENCE else sorted(categories, key=repr)
        attributes["dtype.categories"] = [form, "pandas.Index", ordered]
    return [SEQUENCE, name, reader.items(values.tolist()), attributes]
