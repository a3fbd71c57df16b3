"""Loads Perfetto exports into its trace processor, and compares them with the viewer's."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trace_processor import query
from viewer import Row, Viewer, pairs, same

SETUP = """
CREATE PERFETTO TABLE place AS
SELECT track.id AS track_id, track.name AS track, parent.name AS parent, CAST(substr(
    iif(parent.name GLOB 'Engine *', parent.name, grandparent.name), 8) AS INT) AS engine
FROM track JOIN track parent ON parent.id = track.parent_id
JOIN track grandparent ON grandparent.id = parent.parent_id;
CREATE PERFETTO TABLE stalled AS SELECT parent_id AS id, ts, dur FROM slice WHERE category = 'stall';
"""
QUERIES = {
    "problems": SETUP + "SELECT name, value FROM stats WHERE severity != 'info' AND value > 0",
    "about": """SELECT key, display_value FROM slice JOIN args USING (arg_set_id)
        WHERE category = 'sqtt' AND key GLOB 'debug.*'""",
    "waves": """SELECT engine, parent, track, ts, dur FROM slice JOIN place USING (track_id)
        WHERE category = 'wave'""",
    "instructions": """SELECT engine, parent, track, s.ts, coalesce(stalled.dur, 0) AS stall, s.dur,
            category, name, extract_arg(arg_set_id, 'debug.address') AS address
        FROM slice s JOIN place USING (track_id) LEFT JOIN stalled USING (id, ts)
        WHERE category NOT IN ('wave', 'stall', 'marker')""",
    "sources": """SELECT DISTINCT extract_arg(arg_set_id, 'debug.address') AS address,
            extract_arg(arg_set_id, 'source.file_name') AS file,
            extract_arg(arg_set_id, 'source.line_number') AS line
        FROM slice WHERE file NOT NULL""",
    "flows": """SELECT engine, extract_arg(wait.arg_set_id, 'debug.address') AS wait,
            extract_arg(operation.arg_set_id, 'debug.address') AS operation
        FROM flow JOIN slice wait ON wait.id = slice_in JOIN place ON place.track_id = wait.track_id
        JOIN slice operation ON operation.id = slice_out""",
    "counters": """SELECT engine, track, ts, CAST(value AS INT) AS value
        FROM counter JOIN place USING (track_id) ORDER BY counter.id""",
    "markers": """SELECT engine, track, name, ts, dur, depth, extract_arg(arg_set_id, 'debug.cut') AS cut
        FROM slice JOIN place USING (track_id)
        WHERE category = 'marker' ORDER BY slice.id""",
}


def last_number(name: str) -> int:
    return int(re.findall(r"\d+", name)[-1])


def occupancy_levels(viewer: Viewer, unit: str) -> Iterator[Row]:
    levels: Counter[Row] = Counter()
    for engine, time, cu, _, _, change in viewer.occupancy():
        name = f"{'array 1 ' * (cu >> 7)}{unit} {cu & 127}"
        for track in ("Occupancy", f"Occupancy {name}"):
            levels[engine, track] += change
            yield engine, track, time, levels[engine, track]


def alignment_error(viewer: Viewer, origins: dict[int, int]) -> int:
    """The most cycles by which two engines' first launches are off, going by their clock samples."""
    clocks = viewer.read("realtime.json")
    launches: dict[int, int] = {}
    for engine, time, *_, change in viewer.occupancy():
        if change > 0 and time > 0:
            launches.setdefault(engine, time)
    spans = [(s[-1][0] - s[0][0], s[-1][1] - s[0][1]) for k, s in clocks.items() if k != "metadata"]
    rate = sum(span[0] for span in spans) / sum(span[1] for span in spans)
    epoch, errors = next(iter(clocks.values()))[0][1], []
    for engine, time in launches.items():
        samples = clocks[f"SE{engine}"]
        after = min(max(sum(sample[0] <= time for sample in samples), 1), len(samples) - 1)
        (time0, ticks0), (time1, ticks1) = samples[after - 1 : after + 1]
        ticks = ticks0 - epoch + (time - time0) * (ticks1 - ticks0) / (time1 - time0)
        errors.append(origins[engine] + time - ticks * rate)
    return round(max(errors, default=0) - min(errors, default=0))


def compare(viewer: Viewer, trace: bytes, dispatch: Any) -> str:
    found = query(trace, QUERIES)
    assert not found["problems"], found["problems"]
    about = {key.removeprefix("debug."): value for key, value in found["about"]}
    assert (about["format_version"], about["gpu"]) == ("1", dispatch["gpu"]), about

    unit = "CU" if dispatch["gpu"].startswith("gfx9") else "WGP"
    levels = list(occupancy_levels(viewer, unit))
    firsts = {e: ts for e, track, ts, _ in reversed(found["counters"]) if track == "Occupancy"}
    origins = {engine: firsts[engine] - time for engine, _, time, _ in reversed(levels)}
    if about["engines_aligned"] == "1":
        error = alignment_error(viewer, origins)
        assert error <= 2, f"the engines are {error} cycles out of line"
    else:
        assert not any(origins.values())

    samples = [(e, f"{name} {unit} {cu}", max(t, 0), n) for e, t, cu, name, n in viewer.counters()]
    counted = [
        (e, track, ts - origins[e], n) for e, track, ts, n in found["counters"] if e in origins
    ]
    same("counters", counted, levels + [sample for sample in samples if sample[0] in origins])

    def placed(rows: list[Row]) -> Iterator[Row]:
        for engine, simd, wave, time, *rest in rows:
            yield engine, last_number(simd), last_number(wave), time - origins[engine], *rest

    lives = [(e, w["simd"], w["slot"], w["begin"], w["end"] - w["begin"]) for e, w in viewer.waves]
    same("waves", placed(found["waves"]), lives)
    named = [(*row[:7], row[7] or row[6], row[8]) for row in viewer.executions()]
    executed = same("instructions", placed(found["instructions"]), named)
    same(
        "sources",
        {(address, f"{file}:{line or '?'}") for address, file, line in found["sources"]},
        {(row[5], row[3].split(" -> ")[0]) for row in viewer.code if row[6] and row[3]},
    )
    # One flow stands for both links of an instruction that raises two counters.
    flows, links = Counter(found["flows"]), Counter(viewer.links())
    twice = {row[5] for row in viewer.code if row[0].startswith("flat_")}
    assert flows.keys() == links.keys(), flows.keys() ^ links.keys()
    assert all(flows[link] == count for link, count in links.items() if link[2] not in twice)

    stalls = sum(row[4] > 0 for row in found["instructions"])
    markers = "".join(f"\n{row}" for row in found["markers"])
    counts = f"{executed} instructions, {stalls} stalls, {flows.total()} flows"
    return f"{counts}, {len(samples)} samples, origins {sorted(origins.items())}{markers}"


def main() -> None:
    for viewer, folder, dispatch in pairs([Path(folder) for folder in sys.argv[1:]]):
        [file] = dispatch["files"]
        print(dispatch["gpu"], compare(viewer, (folder / file).read_bytes(), dispatch))


if __name__ == "__main__":
    main()
