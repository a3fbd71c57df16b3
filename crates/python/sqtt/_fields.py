"""Typed views of the commands' JSON. `answers` declares the fields, and this module reads them."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._native import Reply
    from .answers import Diagnostic


def _field(owner: type[Fields], name: str, annotation: str) -> property:
    """Converts a field when it is first read, so that a large answer costs only its parsing."""

    def read(fields: Fields) -> object:
        if name not in vars(fields):
            # A field that is named as a keyword ends in an underscore.
            value = fields._read(owner, name.removesuffix("_"))
            if value is None and not annotation.endswith("| None"):
                value = {} if annotation.startswith("dict") else []
            is_nested = isinstance(value, (list, dict))
            vars(fields)[name] = _convert(value, _class_in(annotation)) if is_nested else value
        return vars(fields)[name]

    return property(read, lambda fields, value: vars(fields).update({name: value}), doc=annotation)


def _class_in(annotation: str) -> type[Fields] | None:
    from . import answers

    named = (getattr(answers, word, None) for word in re.findall(r"\w+", annotation))
    return next((one for one in named if isinstance(one, type) and issubclass(one, Fields)), None)


def _convert(value: object, item_class: type[Fields] | None) -> object:
    if isinstance(value, list):
        return [_convert(item, item_class) for item in value]
    if isinstance(value, dict):
        return item_class(value) if item_class else dict(value)
    return value


class Fields:
    """A part of an answer. Its attributes are the keys of the command's JSON."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def __init_subclass__(cls) -> None:
        for name, annotation in cls.__annotations__.items():
            if not name.startswith("_"):
                setattr(cls, name, _field(cls, name, annotation))

    def _read(self, owner: type[Fields], key: str) -> object:
        return self._data.get(key)

    def to_dict(self) -> dict[str, Any]:
        """A copy of the JSON, as dictionaries and lists."""
        copy: dict[str, Any] = json.loads(json.dumps(self._data))
        return copy

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fields) and self._data == other._data

    def __repr__(self) -> str:
        fields = (
            f"{key}={'…' if value and isinstance(value, (list, dict)) else repr(value)}"
            for key, value in self._data.items()
        )
        return f"{type(self).__name__}({', '.join(fields)})"


class Answer(Fields):
    """What a command answers: `to_dict()` is its `--json`, and `str()` is its text.

    If an analysis covers one dispatch, the answer also has the fields of `dispatches[0]`.
    """

    diagnostics: list[Diagnostic]
    """Everything that was lost, repaired or assumed, in the capture and in each dispatch."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(json.loads(reply.json))
        self._text, self._markdown = reply.text.removesuffix("\n"), reply.markdown

    @property
    def losses(self) -> list[Diagnostic]:
        """The diagnostics that report lost or unmatched data. If any, figures cover only a part."""
        return [found for found in self.diagnostics if found.severity == "loss"]

    def _read(self, owner: type[Fields], key: str) -> object:
        dispatches = self._data.get("dispatches", [])
        if key == "diagnostics":
            return [found for part in (self._data, *dispatches) for found in part[key]]
        if issubclass(owner, Answer):
            return self._data.get(key)
        if len(dispatches) != 1:
            count = len(dispatches)
            raise AttributeError(f"the answer covers {count} dispatches; read dispatches[i].{key}")
        return dispatches[0].get(key)

    def to_markdown(self) -> str:
        """What `--format markdown` prints, which is also what a notebook shows."""
        return self._markdown

    def _repr_markdown_(self) -> str | None:
        return self._markdown or None

    def __repr__(self) -> str:
        return self._text
