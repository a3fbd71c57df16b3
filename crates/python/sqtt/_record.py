"""Recording a program."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from . import _native
from ._arguments import StrPath, arguments
from ._capture import Capture
from ._errors import RecordError, UsageError

if TYPE_CHECKING:
    from subprocess import Popen

    from typing_extensions import Unpack

    from .options import RecordOptions

_SECONDS_TO_END = 2


def record(
    program: Sequence[StrPath],
    output: StrPath = "capture",
    *,
    env: Mapping[str, str] | None = None,
    cwd: StrPath | None = None,
    **options: Unpack[RecordOptions],
) -> Capture:
    """Run a HIP, PyTorch or Triton program, trace it into the folder `output`, and open that.

    `program` is its words, and `env` and `cwd` are as in `subprocess.run`. It needs ROCm 7.0 or
    newer. If the program fails, `RecordError` is raised, and what was captured stays in `output`.
    """
    import pathlib
    import subprocess
    import tempfile

    from .__main__ import ERRORS_VARIABLE, own_command

    if isinstance(program, (str, bytes, os.PathLike)):
        raise UsageError("give the program as a list of words, such as ['python', 'train.py']")
    if not program:
        raise UsageError("the program's list of words is empty")
    named = arguments({"output": output, "no_summary": True, **options})
    words = _native.words("record", [os.fsdecode(word) for word in program], named)
    # Recording takes over the signals of its process, so it gets a process of its own.
    with tempfile.TemporaryDirectory(prefix="sqtt-") as folder:
        # Windows lets no other process write a temporary file that is open.
        errors = pathlib.Path(folder, "errors")
        errors.touch()
        environment = {**(os.environ if env is None else env), ERRORS_VARIABLE: str(errors)}
        status = _wait(subprocess.Popen([*own_command(), *words], env=environment, cwd=cwd))
        message = errors.read_text("utf-8")
    if status == 0:
        return Capture(output)
    error = RecordError(message or f"the program failed with status {status}")
    error.status = status
    raise error


def _wait(recorder: Popen[bytes]) -> int:
    from subprocess import TimeoutExpired

    try:
        return recorder.wait()
    except BaseException:
        # A terminal sends Ctrl-C to the program too. Otherwise the recorder passes this signal on.
        try:
            recorder.wait(_SECONDS_TO_END)
        except TimeoutExpired:
            recorder.terminate()
            recorder.wait()
        raise
