"""The disassembler, and the decoder's C library."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from . import _native, answers
from ._arguments import StrPath, absolute, arguments
from ._fields import Answer

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import DisassembleOptions


class Disassembly(Answer):
    """The code of a file. `str()` is its listing, with labels and source lines."""

    instructions: list[answers.DisassembledInstruction]
    """What `sqtt disasm --json` prints."""


def disassemble(file: StrPath, **options: Unpack[DisassembleOptions]) -> Disassembly:
    """Disassemble a code object, a clang offload bundle, or a HIP program or library."""
    return Disassembly(_native.disassemble(absolute(file), arguments(options)))


def decoder_library_path() -> str:
    """The file that stands in for AMD's `librocprof-trace-decoder.so`.

    rocprofv3's `--att-library-path` takes its folder, which also holds `sqtt_decoder.h`.
    """
    names = {"win32": "rocprof-trace-decoder.dll", "darwin": "librocprof-trace-decoder.dylib"}
    name = names.get(sys.platform, "librocprof-trace-decoder.so")
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "decoder", name)
