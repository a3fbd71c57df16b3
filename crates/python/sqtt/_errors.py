"""Exceptions and warnings. The native module raises them through `failure` and `warn`."""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .answers import Diagnostic

if TYPE_CHECKING:
    from ._fields import Answer


class Error(Exception):
    """Whatever stops sqtt. The message is the command's."""

    diagnostics: Sequence[Diagnostic] = ()
    """What was wrong with each file that was tried."""


class UsageError(Error, ValueError):
    """An option is unknown, or has a value that cannot work. The command exits with 2."""


class InputError(Error):
    """A file cannot be read, or holds nothing that answers the question."""


class OutputError(Error):
    """A file cannot be written, or writing would replace what sqtt must not."""


class CheckError(Error):
    """A check failed, or lacked the data to pass."""

    answer: Answer
    """The comparison or the export that was checked."""


class RecordError(Error):
    """The recorded program failed, or nothing was captured."""

    status: int
    """The command's exit status: the program's if that failed, and negative for a signal."""


class CaptureWarning(UserWarning):
    """Something about a capture was repaired or assumed. The answer's `diagnostics` have it too."""


class LossWarning(CaptureWarning):
    """Data was lost or could not be matched to code, so the figures cover only a part."""


def failure(kind: str, message: str, diagnostics: str) -> Error:
    """The exception for a failed call, whose diagnostics come as JSON."""
    error = {"usage": UsageError, "input": InputError, "output": OutputError}.get(kind, Error)
    raised = error(message)
    raised.diagnostics = [Diagnostic(found) for found in json.loads(diagnostics)]
    return raised


def checked(answer: Answer, passed: bool) -> None:
    """Raises unless the check passed."""
    if not passed:
        error = CheckError(str(answer))
        error.answer, error.diagnostics = answer, answer.diagnostics
        raise error


def warn(message: str, is_loss: bool) -> None:
    """Warns in the name of the nearest caller outside this package."""
    package, frame, level = os.path.dirname(__file__), sys._getframe(), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == package:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, LossWarning if is_loss else CaptureWarning, stacklevel=level)
