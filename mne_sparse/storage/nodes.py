"""Any result as a list of plain nodes and a set of arrays, and back.

A value is JSON's own if it is None, a bool, a number or text, and else ``[n]`` for node n. A node
is ``[kind, ...]`` and comes after those that it holds. What is shared is stored once.
"""

import re
from functools import cached_property
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..solvers.strides import Packed
from .classes import name_of, named
from .foreign import CODECS

_SEQUENCES = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


class Writing:
    """Collects the nodes and the arrays of a result."""

    def __init__(self) -> None:
        self.nodes: list[list[Any]] = []
        self.arrays: dict[str, NDArray[Any]] = {}
        # The values are kept alive, so that no other takes their id.
        self._seen: dict[int, tuple[int, Any]] = {}

    def add(self, value: Any, path: str) -> Any:
        """Return what stands for a value. ``path`` tells where in the result it is."""
        if value is None or (
            isinstance(value, bool | int | float | str) and not isinstance(value, np.generic)
        ):
            return value
        if id(value) not in self._seen:
            self.nodes.append(self._node(value, path))
            self._seen[id(value)] = len(self.nodes) - 1, value
        return [self._seen[id(value)][0]]

    def _node(self, value: Any, path: str) -> list[Any]:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return ["scalar", value.dtype.str, value.item()]
        if isinstance(value, np.ndarray) and not np.ma.isMaskedArray(value):
            return self._array(value, path)
        if isinstance(value, np.dtype) or (
            isinstance(value, type) and issubclass(value, np.number)
        ):
            return ["dtype", np.dtype(value).str, isinstance(value, type)]
        if type(value) in _SEQUENCES.values():
            return [type(value).__name__, *(self.add(item, path) for item in value)]
        if type(value) is dict:
            pairs = value.items()
            return ["dict", *([self.add(k, path), self.add(v, f"{path}.{k}")] for k, v in pairs)]
        if name := name_of(type(value)):
            return ["object", name, self.add(_state(value), path)]
        for tag, codec in CODECS.items():
            if codec.matches(value):
                return [tag, *(self.add(part, path) for part in codec.parts(value))]
        if name := name_of(value):
            return ["name", name]
        raise TypeError(
            f"{path} is a {type(value).__name__}, which only a pickle could hold. Results and "
            "estimators of mne_sparse can be saved, with the hosts' estimators inside them."
        )

    def _array(self, array: NDArray[Any], path: str) -> list[Any]:
        if array.dtype.kind in "OUMm":
            items = array.astype(str) if array.dtype.kind in "Mm" else array
            values = self.add(items.ravel().tolist(), path)
            return ["items", array.dtype.str, array.shape, values]
        packed = Packed.of(array)
        label = re.sub(r"[^\w.]", "_", path, flags=re.ASCII)[-100:]
        self.arrays[name := f"{len(self.arrays)} {label}"] = packed.values
        return ["array", name, packed.order, packed.shape]


class Reading:
    """Builds the nodes of a file in turn."""

    def __init__(self, nodes: list[list[Any]], arrays: dict[str, NDArray[Any]]) -> None:
        self._arrays = arrays
        self._built: list[Any] = []
        for node in nodes:
            self._built.append(self._build(*node))

    def get(self, value: Any) -> Any:
        """Return what a value stands for."""
        return self._built[value[0]] if isinstance(value, list) else value

    def _build(self, kind: str, *parts: Any) -> Any:
        match kind:
            case "scalar":
                return np.dtype(parts[0]).type(parts[1])
            case "dtype":
                return np.dtype(parts[0]).type if parts[1] else np.dtype(parts[0])
            case "array":
                return Packed(self._arrays[parts[0]], *parts[1:]).unpacked()
            case "items":
                return np.fromiter(self.get(parts[2]), object).astype(parts[0]).reshape(parts[1])
            case "dict":
                return {self.get(key): self.get(value) for key, value in parts}
            case "object":
                return _restored(named(parts[0]), self.get(parts[1]))
            case "name":
                return named(parts[0])
        values = list(map(self.get, parts))
        return _SEQUENCES[kind](values) if kind in _SEQUENCES else CODECS[kind].built(values)


def _state(value: Any) -> dict[str, Any]:
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    return {
        name: part
        for name, part in vars(value).items()
        if not isinstance(getattr(type(value), name, None), cached_property)
    }


def _restored(kind: type, state: dict[str, Any]) -> Any:
    if issubclass(kind, tuple):
        return kind(**state)
    instance: Any = object.__new__(kind)
    if not kind.__module__.startswith("mne_sparse."):
        # A later host may have options that the file lacks, which then take their defaults.
        options = signature(kind).parameters.values()
        vars(instance).update({o.name: o.default for o in options if o.default is not o.empty})
    vars(instance).update(state)
    return instance
