"""Captures and their dispatches."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native, answers
from ._analyses import Analyses
from ._arguments import StrPath, absolute, arguments
from ._errors import InputError, checked
from ._fields import Answer
from ._table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import ExportOptions, OpenOptions, ReportOptions

A = TypeVar("A", bound=Answer)
T = TypeVar("T")


class _Kept(Generic[T]):
    """As `cached_property`, which before Python 3.12 has one lock for all instances and threads."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, _: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


class Page(Answer):
    """The HTML report: one file that needs no server. A notebook shows it in a frame."""

    def __init__(self, reply: _native.Reply, path: str) -> None:
        import pathlib

        super().__init__(reply)
        self.html: str = pathlib.Path(path).read_text("utf-8") if os.path.isfile(path) else ""
        """The whole page."""

    def _repr_html_(self) -> str:
        from html import escape

        # The sandbox keeps the page's scripts away from the notebook and its kernel.
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 800px; border: 0"'
        return f'<iframe title="sqtt report" {frame} srcdoc="{escape(self.html)}"></iframe>'


class Questions(Analyses):
    """What a capture and each of its dispatches can be asked. Each call decodes the traces anew."""

    @_Kept
    def _source(self) -> _native.Source:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        # Another process opens the files again, when it first needs them.
        return {key: value for key, value in vars(self).items() if key != "_source"}

    def _call(self, command: str, options: Mapping[str, object]) -> _native.Reply:
        return self._source.call(command, arguments(options))

    def _ask(self, command: str, answer: type[A], options: Mapping[str, object]) -> A:
        return answer(self._call(command, options))

    def list(self) -> answers.ListAnswer:
        """List the dispatches of a raw capture, with their kernels, waves and problems."""
        return self._ask("list", answers.ListAnswer, {})

    def table(self, name: str, *, label: str | None = None) -> Table:
        """A table of the Parquet export, such as `instructions`, for any reader of Arrow.

        `label` fills the column of that name, which tells captures apart once tables are joined.
        """
        return Table(self, name, label)

    def export(self, output: StrPath, **options: Unpack[ExportOptions]) -> answers.ExportAnswer:
        """Write what `rocprofv3 --att` writes into the folder `output`, or another `format`.

        Returns the manifest of what this call wrote. With `strict`, lost data raises `CheckError`.
        """
        reply = self._call("export", {"output": output, **options})
        manifest = answers.ExportAnswer(reply)
        checked(manifest, reply.passed)
        return manifest

    def report(self, output: StrPath | None = None, **options: Unpack[ReportOptions]) -> Page:
        """Make the HTML report, and save it if `output` names a file."""
        import tempfile

        if output is not None:
            return Page(self._call("report", {"output": output, **options}), absolute(output))
        with tempfile.TemporaryDirectory(prefix="sqtt-") as folder:
            page = self.report(os.path.join(folder, "report.html"), **options)
        # Its last line names the file that is now gone.
        page._text = "\n".join([*page._text.splitlines()[:-1], "An HTML page that was not saved."])
        return page


class Capture(Questions):
    """The files that a profiler or an exporter wrote, sorted into dispatches. `open` makes one."""

    def __init__(self, *paths: StrPath, **options: Unpack[OpenOptions]) -> None:
        self.paths: tuple[str, ...] = tuple(map(absolute, paths))
        """The files and folders that it was opened with."""
        self._options = arguments(options)
        _ = self._source

    @_Kept
    def _source(self) -> _native.Source:
        return _native.Source(self.paths, self._options)

    @_Kept
    def _dispatch_sources(self) -> dict[tuple[str, int, int], _native.Source]:
        return dict(self._source.dispatches())

    @_Kept
    def dispatches(self) -> tuple[Dispatch, ...]:
        """The selected dispatches, by process, agent and id."""
        return tuple(Dispatch(self, *identity) for identity in self._dispatch_sources)

    def __getstate__(self) -> dict[str, Any]:
        return {"paths": self.paths, "_options": self._options}

    def __repr__(self) -> str:
        return f"<sqtt.Capture of {', '.join(map(repr, self.paths))}>"


class Dispatch(Questions):
    """One kernel launch of a capture, or several consecutive launches in a single trace."""

    def __init__(self, capture: Capture, process: str, agent: int, id: int) -> None:
        self.capture: Capture = capture
        """The capture that it is of."""
        self.process: str = process
        """The name of its process: usually the process id. An export may not say."""
        self.agent: int = agent
        """The handle of its GPU within that process."""
        self.id: int = id
        """Its number within that process."""

    @_Kept
    def _source(self) -> _native.Source:
        source = self.capture._dispatch_sources.get((self.process, self.agent, self.id))
        if source is None:
            raise InputError(f"the capture no longer has dispatch {self.id}")
        return source

    @_Kept
    def _kernels_and_gpu(self) -> tuple[tuple[str, ...], str | None]:
        names, gpu = self._source.kernels_and_gpu()
        return tuple(names), gpu

    @property
    def kernel_names(self) -> tuple[str, ...]:
        """The symbols of the kernels that launched waves, as far as the capture names them."""
        return self._kernels_and_gpu[0]

    @property
    def gpu(self) -> str | None:
        """The GPU, such as `gfx942`, if anything tells."""
        return self._kernels_and_gpu[1]

    def __repr__(self) -> str:
        return f"<sqtt.Dispatch {self.id} of process {self.process!r}, agent {self.agent}>"


def open(*paths: StrPath, **options: Unpack[OpenOptions]) -> Capture:
    """Open whatever the commands take: folders, `.att` and `.rgp` files, archives or exports.

    The options are those that the commands share, such as `code`, `gpu`, `kernel`, `dispatch` and
    `jobs`, and hold for all that the capture is asked. Opening reads no trace, so the files must
    stay as they are while the capture is in use.
    """
    return Capture(*paths, **options)
