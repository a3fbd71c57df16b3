"""Comparing two runs."""

from __future__ import annotations

import json
import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native, answers
from ._arguments import StrPath, absolute, arguments
from ._capture import Capture, Dispatch
from ._errors import UsageError, checked

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import DiffOptions

Side: TypeAlias = Capture | Dispatch | answers.SummaryAnswer | StrPath


class Diff(answers.DiffAnswer):
    """What changed between two runs, by kernel, loop and instruction."""

    def __init__(self, reply: _native.Reply) -> None:
        super().__init__(reply)
        self._reply: _native.Reply | None = reply

    def check(self, max_regression: float) -> Diff:
        """Raise `CheckError` if a kernel's elapsed time grew by more than this percentage.

        It also raises if data was lost that the check needs. Otherwise it returns the comparison
        with its verdict, as `sqtt diff --max-regression` prints it.
        """
        if self._reply is None:
            raise UsageError("a pickled comparison cannot be checked; check it where it was made")
        reply = self._reply.checked(max_regression)
        verdict = Diff(reply)
        checked(verdict, reply.passed)
        return verdict

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_reply": None}


def diff(before: Side, after: Side, **options: Unpack[DiffOptions]) -> Diff:
    """Compare two runs. Each is a capture, a dispatch, a summary, or a path that the command takes.

    A capture or a dispatch keeps the options that it was opened with.
    """
    with ExitStack() as cleanup:

        def side(run: Side) -> tuple[str, _native.Source | None]:
            if isinstance(run, Dispatch):
                return run.capture.paths[0], run._source
            if isinstance(run, Capture):
                return run.paths[0], run._source
            if isinstance(run, (str, bytes, os.PathLike)):
                return absolute(run), None
            if not isinstance(run, answers.SummaryAnswer):
                sides = "a capture, a dispatch, the answer of `summary` or a path"
                raise TypeError(f"a side is {sides}, not {type(run).__name__}")
            import tempfile

            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sqtt-"))
            with open(os.path.join(folder, "summary.json"), "w", encoding="utf-8") as baseline:
                json.dump(run._data, baseline)
            return baseline.name, None

        reply = _native.diff(side(before), side(after), arguments(options))
    comparison = Diff(reply)
    # The command's own spelling of the check must not pass in silence.
    if comparison.max_regression is not None:
        checked(comparison, reply.passed)
    return comparison
