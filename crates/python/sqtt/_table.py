"""Tables as Arrow streams."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from . import _native
from .answers import Diagnostic

if TYPE_CHECKING:
    from ._capture import Questions


class Table:
    """Rows that are decoded as they are read, a batch at a time, and anew for each reader.

    Give it to `pyarrow.table` or `polars.DataFrame`, or name it in a query of DuckDB. For pandas,
    use `pyarrow.table(table).to_pandas()`. `pyarrow.RecordBatchReader.from_stream` reads it in
    bounded memory.
    """

    def __init__(self, of: Questions, name: str, label: str | None) -> None:
        self._of, self._label = of, label
        self.name: str = name
        """Which table of the Parquet export it is."""
        self.columns: tuple[str, ...] = tuple(_native.columns(name))
        """The names of its columns."""
        self.diagnostics: list[Diagnostic] | None = None
        """What was lost, repaired or assumed. None until a reader has reached the end."""

    @property
    def losses(self) -> list[Diagnostic] | None:
        """The diagnostics that report lost or unmatched data. None until the table was read."""
        return self.diagnostics and [d for d in self.diagnostics if d.severity == "loss"]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream of its rows, as Arrow's PyCapsule interface describes it."""
        return self._of._source.stream(self.name, self._label, self._end)

    def __arrow_c_schema__(self) -> object:
        """The names and types of its columns, as Arrow's PyCapsule interface describes them."""
        return _native.schema(self.name)

    def _end(self, diagnostics: str) -> None:
        self.diagnostics = [Diagnostic(found) for found in json.loads(diagnostics)]

    def __repr__(self) -> str:
        return f"<sqtt.Table {self.name}: {', '.join(self.columns)}>"
