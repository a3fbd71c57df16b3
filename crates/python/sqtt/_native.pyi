"""The extension module. Each call releases the GIL while it works, and stops at Ctrl-C."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, final

from typing_extensions import Self

__all__ = [
    "Reply",
    "Source",
    "__version__",
    "columns",
    "diff",
    "disassemble",
    "main",
    "schema",
    "words",
]

_Options: TypeAlias = Sequence[tuple[str, Sequence[str]]]

__version__: str

@final
class Reply:
    """All that a command would print."""

    @property
    def json(self) -> str:
        """What `--json` prints."""

    @property
    def text(self) -> str:
        """What it prints by default."""

    @property
    def markdown(self) -> str:
        """What `--format markdown` prints, or nothing."""

    @property
    def passed(self) -> bool:
        """Whether the check passed, if one was asked for."""

    def checked(self, max_regression: float) -> Reply:
        """The same comparison with a verdict."""

@final
class Source:
    """An open capture, or some of its dispatches."""

    def __new__(cls, paths: Sequence[str], options: _Options) -> Self: ...
    def dispatches(self) -> list[tuple[tuple[str, int, int], Source]]:
        """Each selected dispatch, with its process, agent and id."""

    def kernels_and_gpu(self) -> tuple[list[str], str | None]:
        """What the trace of a dispatch names."""

    def call(self, command: str, options: _Options) -> Reply:
        """Runs a command that reads one capture."""

    def stream(self, name: str, label: str | None, on_end: Callable[[str], None]) -> object:
        """A table as an `arrow_array_stream` capsule. `on_end` gets its diagnostics as JSON."""

def columns(name: str) -> list[str]:
    """The columns of a table."""

def schema(name: str) -> object:
    """Those columns as an `arrow_schema` capsule."""

def diff(
    before: tuple[str, Source | None], after: tuple[str, Source | None], options: _Options
) -> Reply:
    """Runs `sqtt diff` on two paths, each of which may be open already."""

def disassemble(file: str, options: _Options) -> Reply:
    """Runs `sqtt disasm`."""

def words(command: str, operands: Sequence[str], options: _Options) -> list[str]:
    """The command line with these options, if the command accepts it."""

def main(words: Sequence[str], own_command: Sequence[str]) -> tuple[int, list[str]]:
    """Runs the program, once for each process. Returns its status and the errors it printed."""
