"""Compares captures of several configurations of one kernel, and plots them.

    pip install polars matplotlib
    python compare_configurations.py baseline=captures/a tuned=captures/b

`docs/how-to/compare-configurations.md` reads the result.
"""

import argparse
import os
from dataclasses import dataclass

import polars as pl
from matplotlib.figure import Figure

import sqtt

CLASSES = {
    "issuing": "issue_",
    "stalled": "stall_",
    "waiting for memory": "wait_vmem",
    "waiting for LDS": "wait_lds",
    "at a barrier": "barrier",
}


@dataclass
class Configuration:
    name: str
    change: sqtt.answers.Change
    """Of its elapsed time, against the first configuration."""
    classes: dict[str, float]
    """The percentage of its waves' time in each of `CLASSES`."""
    iterations: list[int]
    """The cycles of each iteration of its main loop."""
    causes: list[str]


def measure(name: str, dispatch: sqtt.Dispatch, first: sqtt.Dispatch) -> Configuration:
    change = sqtt.diff(first, dispatch).kernels[0].elapsed
    if change is None:
        raise SystemExit(f"{name} does not record when its waves started and ended")
    summary = dispatch.summary().kernels[0]
    cycles = summary.cycles.to_dict()
    classes = {
        label: 100
        * sum(n for key, n in cycles.items() if key.startswith(prefix))
        / summary.wave_cycles
        for label, prefix in CLASSES.items()
    }
    iterations = (
        pl.DataFrame(dispatch.table("instructions"))
        .filter(pl.col("loop").is_in([loop.header for loop in summary.loops[:1]]))
        .group_by("engine", "wave", "iteration")
        .agg(pl.sum("cycles"))
    )
    causes = [finding.cause for finding in dispatch.explain().kernels[0].findings[:2]]
    return Configuration(name, change, classes, iterations["cycles"].to_list(), causes)


def plot(configurations: list[Configuration]) -> Figure:
    figure = Figure(figsize=(12, 1.6 + 0.4 * len(configurations)), layout="constrained")
    elapsed, classes, iterations = figure.subplots(1, 3, sharey=True)
    rows = range(len(configurations))

    elapsed.barh(rows, [one.change.after / 1000 for one in configurations], color="gray")
    elapsed.set_yticks(rows, [one.name for one in configurations])
    elapsed.set_xlabel("elapsed time, thousands of cycles")
    elapsed.invert_yaxis()

    left = [0.0] * len(configurations)
    for label in CLASSES:
        widths = [one.classes[label] for one in configurations]
        classes.barh(rows, widths, left=left, label=label)
        left = [start + width for start, width in zip(left, widths, strict=True)]
    classes.set(xlabel="% of wave time", xlim=(0, 100))
    figure.legend(loc="outside upper center", ncols=len(CLASSES), frameon=False)

    cycles = [one.iterations for one in configurations]
    iterations.boxplot(cycles, positions=rows, orientation="horizontal", manage_ticks=False, sym="")
    iterations.set(xlabel="cycles per iteration of the main loop", xlim=(0, None))
    return figure


def name_and_path(word: str) -> tuple[str, str]:
    """A folder's own name may hold `=`, as in `BLOCK_M=64`."""
    name, _, path = word.partition("=")
    return (name, path) if path and not os.path.exists(word) else (word, word)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare configurations of one kernel.")
    parser.add_argument("captures", nargs="+", metavar="[NAME=]CAPTURE")
    parser.add_argument("--kernel", help="a regular expression, if a capture has several kernels")
    parser.add_argument("--output", default="configurations.png")
    args = parser.parse_args()

    named = map(name_and_path, args.captures)
    dispatches = {name: sqtt.open(path, kernel=args.kernel).dispatches[0] for name, path in named}
    first = next(iter(dispatches.values()))
    configurations = [measure(name, dispatch, first) for name, dispatch in dispatches.items()]

    print(f"{'configuration':16}{'elapsed':>9}{'change':>9}  first findings")
    for one in configurations:
        causes = ", ".join(one.causes)
        print(f"{one.name:16}{one.change.after:9,.0f}{one.change.percent:+8.1f}%  {causes}")
    plot(configurations).savefig(args.output, dpi=80)


if __name__ == "__main__":
    main()
