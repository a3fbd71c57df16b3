"""The `sqtt` command, which runs within the interpreter so that the wheel holds its code once."""

import os
import signal
import sys
from contextlib import suppress

from . import _native

ERRORS_VARIABLE = "SQTT_ERRORS_FILE"
"""Names a file for a copy of the error messages, from which `record` makes its exception."""


def own_command() -> list[str]:
    """The words that start this same `sqtt`, whatever `PATH` and the current folder hold."""
    parent = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    path = f"import sys; sys.path[:] = [*filter(None, sys.path), {parent!a}]"
    return [sys.executable, "-S", "-c", f"{path}; from sqtt.__main__ import main; main()"]


def _undo_start_up() -> None:
    """Makes the process as a native program finds it, which a recorded program inherits."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # Python replaces the C locale, by way of the environment.
    with suppress(OSError), open("/proc/self/environ", "rb") as initial:
        if b"\0LC_CTYPE=" not in b"\0" + initial.read():
            os.environ.pop("LC_CTYPE", None)
    # A file that took the number of a closed stream would get that stream's messages.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)


def main() -> None:
    """Runs the command on `sys.argv`, and exits with its status."""
    _undo_start_up()
    errors_file = os.environ.pop(ERRORS_VARIABLE, None)
    status, errors = _native.main(sys.argv[1:], own_command())
    if errors_file:
        with open(errors_file, "w", encoding="utf-8") as file:
            file.write("\n".join(errors))
    sys.exit(status)


if __name__ == "__main__":
    main()
