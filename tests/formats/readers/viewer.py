"""The viewer's export of a dispatch, which the other formats are compared with."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

CATEGORIES = [
    "none",
    "smem",
    "salu",
    "vmem",
    "flat",
    "lds",
    "valu",
    "jump",
    "next",
    "immed",
    "context",
    "message",
    "bvh",
]
Row = tuple[Any, ...]


def lacks(tool: object) -> NoReturn:
    print(f"{tool}; see tests/formats/readers/requirements.txt", file=sys.stderr)
    sys.exit(77)


def same(what: str, found: Iterable[Row], expected: Iterable[Row]) -> int:
    """Checks that both have the same rows in any order, and returns how many."""
    ours, theirs = Counter(found), Counter(expected)
    extra, missing = list(ours - theirs), list(theirs - ours)
    assert ours == theirs, f"{what}: unexpected {extra[:3]}, missing {missing[:3]}"
    return ours.total()


class Viewer:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.code = self.read("code.json")["code"]
        self.waves = [
            (int(path.name[2:].split("_")[0]), self.read(path.name)["wave"])
            for path in sorted(directory.glob("se*_wv*.json"))
        ]

    def read(self, name: str) -> Any:
        return json.loads((self.directory / name).read_text())

    def instruction(self, line: int) -> Row:
        """The text and the address. Line 0 stands for an instruction without code."""
        return (self.code[line][0], self.code[line][5]) if line else (None, None)

    def executions(self) -> Iterator[Row]:
        """Engine, SIMD, slot, time, stall, duration, category, text and address."""
        for engine, wave in self.waves:
            for time, category, stall, duration, line in wave["instructions"]:
                place = (engine, wave["simd"], wave["slot"])
                yield *place, time, stall, duration, CATEGORIES[category], *self.instruction(line)

    def links(self) -> Iterator[Row]:
        """Engine, and the addresses of a wait and of an operation that it retired."""
        for engine, wave in self.waves:
            for wait, operations in wave["waitcnt"]:
                for line, _ in operations:
                    yield engine, self.code[wait][5], self.code[line][5]

    def occupancy(self) -> Iterator[Row]:
        """Engine, time, CU, SIMD, slot and 1 or -1."""
        for engine, rows in self.read("occupancy.json").items():
            if engine.isdigit():
                yield from ((int(engine), *row[:4], 1 if row[4] else -1) for row in rows)

    def counters(self) -> Iterator[Row]:
        """Engine, time, CU, name and value."""
        names = dict(enumerate(self.read("filenames.json")["counter_names"]))
        for path in self.directory.glob("se*_perfcounter.json"):
            engine = int(path.name[2:].split("_")[0])
            for time, *counts, cu, bank in self.read(path.name)["data"]:
                for index, count in enumerate(counts, 4 * bank):
                    yield engine, time, cu, names.get(index, f"counter_{index}"), count


def pairs(folders: Sequence[Path]) -> Iterator[tuple[Viewer, Path, Any]]:
    """For each dispatch of alternating viewer's and other exports: the viewer's directory, the
    other export's folder, and the dispatch in its manifest."""
    for viewer, other in zip(folders[::2], folders[1::2], strict=True):
        lists = [
            json.loads((f / "manifest.json").read_text())["dispatches"] for f in (viewer, other)
        ]
        for theirs, ours in zip(*lists, strict=True):
            yield Viewer(viewer / theirs["directory"]), other, ours
