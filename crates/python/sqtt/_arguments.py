"""Keyword arguments as the values of a command's options. The command's own parser judges them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import SupportsFloat, TypeAlias

from ._errors import UsageError

StrPath: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = str | float | range
Arguments: TypeAlias = list[tuple[str, list[str]]]

# The options whose values, or whose mappings' values, are files or folders.
_PATHS = {
    "code",
    "code_after",
    "code_before",
    "html",
    "output",
    "rocm",
    "source_map",
    "sources",
    "with",
}
# The options whose absence selects everything, which an empty list must not come to mean.
_SELECTIONS = {"dispatch", "gpu_index", "launches"}


def absolute(path: StrPath) -> str:
    """Files are read when they are needed, and by then the current folder may be another."""
    name = os.path.expanduser(os.fsdecode(path))
    return os.path.join(os.getcwd(), name) if name and not os.path.isabs(name) else name


def arguments(options: Mapping[str, object]) -> Arguments:
    """A list repeats an option, a mapping gives `KEY=VALUE` for each item, and None gives none."""
    if options.get("all"):
        # Unlike the words of a command line, keywords have no order that a caller relies on.
        options = {**options, "top": None}
    named = ((name.removesuffix("_"), value) for name, value in options.items())
    given = [(name, _values(name, value)) for name, value in named if value is not None]
    for name, values in given:
        if name in _SELECTIONS and not values:
            raise UsageError(f"`{name}` is empty, and so selects nothing")
    return given


def _values(name: str, value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [
            f"{_text(f'a key of {name}', key)}={_text(name, item)}" for key, item in value.items()
        ]
    if isinstance(value, Iterable) and not isinstance(value, (str, bytes, range)):
        return [_text(name, item) for item in value]
    if isinstance(value, range) and name == "dispatch":
        return [str(item) for item in value]
    return [_text(name, value)]


def _text(name: str, value: object) -> str:
    if isinstance(value, (str, bytes, os.PathLike)):
        text = os.fsdecode(value)
        is_pair = name == "source_map" and "=" in text
        return absolute(text) if name in _PATHS and not is_pair else text
    if name in _PATHS or not isinstance(value, (range, SupportsFloat)):
        raise TypeError(f"{name} cannot be of type {type(value).__name__}; give it as text")
    if isinstance(value, range):
        if value.step != 1 or not value:
            raise UsageError(f"{value} is empty or has gaps")
        return f"{value[0]}-{value[-1]}"
    return str(value).lower() if isinstance(value, bool) else str(value)
