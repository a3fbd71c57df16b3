"""Decodes and analyses AMD GPU thread traces (ATT, SQTT), with no ROCm and no GPU.

    capture = sqtt.open("capture")
    dispatch = capture.dispatches[0]
    print(dispatch.explain())
    polars.DataFrame(dispatch.table("instructions"))

Each call answers as the command of its name does, and takes that command's options as keywords.
`sqtt.answers` has the types of the answers.
"""

from . import answers, options
from ._capture import Capture, Dispatch, Page, open
from ._code import Disassembly, decoder_library_path, disassemble
from ._diff import Diff, diff
from ._errors import (
    CaptureWarning,
    CheckError,
    Error,
    InputError,
    LossWarning,
    OutputError,
    RecordError,
    UsageError,
)
from ._fields import Answer, Fields
from ._native import __version__
from ._record import record
from ._table import Table

__all__ = [
    "Answer",
    "Capture",
    "CaptureWarning",
    "CheckError",
    "Diff",
    "Disassembly",
    "Dispatch",
    "Error",
    "Fields",
    "InputError",
    "LossWarning",
    "OutputError",
    "Page",
    "RecordError",
    "Table",
    "UsageError",
    "__version__",
    "answers",
    "decoder_library_path",
    "diff",
    "disassemble",
    "open",
    "options",
    "record",
]

# Tracebacks, `help` and pickles then show the public names.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__
