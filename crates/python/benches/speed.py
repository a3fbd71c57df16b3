"""Times `import sqtt`, and the `instructions` of a capture on their way to pyarrow.

`docs/reference/performance.md` explains the figures. It needs Linux, for the peak of the heap.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

READERS = {
    "batch by batch": "sum(map(len, pyarrow.RecordBatchReader.from_stream(rows)))",
    "whole table": "len(pyarrow.table(rows))",
}


def run(setup: str, work: str, *words: str) -> tuple[float, int]:
    """The seconds that `work` takes in a new interpreter, and the peak of its resident heap."""
    timed = f"start = time.perf_counter(); {work}; print(time.perf_counter() - start)"
    code, peak = f"import sys, time; {setup}; {timed}", 0
    with subprocess.Popen([sys.executable, "-c", code, *words], stdout=subprocess.PIPE) as child:
        while child.poll() is None:
            _, _, rest = Path(f"/proc/{child.pid}/status").read_text().partition("RssAnon:")
            peak = max(peak, int(rest.split()[0]) << 10 if rest else 0)
            time.sleep(0.005)
        return float(child.communicate()[0]), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture")
    parser.add_argument("--runs", type=int, default=5, help="the best one counts")
    parser.add_argument("--peer-seconds", type=float, help="T, from `cargo bench --bench speed`")
    parser.add_argument("--stream-only", action="store_true", help="if the table exceeds memory")
    args = parser.parse_args()

    seconds = min(run("pass", "import sqtt")[0] for _ in range(args.runs))
    print(f"{'import sqtt':16}{seconds:7.3f} s")
    for name, read in list(READERS.items())[: 1 if args.stream_only else None]:
        work = f"rows = sqtt.open(sys.argv[1]).table('instructions'); {read}"
        runs = [run("import pyarrow, sqtt", work, args.capture) for _ in range(args.runs)]
        seconds, heap = min(one[0] for one in runs), max(one[1] for one in runs)
        ratio = f"{seconds / args.peer_seconds:7.2f} T" if args.peer_seconds else ""
        print(f"{name:16}{seconds:7.3f} s{ratio}{heap >> 20:7} MiB")


if __name__ == "__main__":
    main()
