"""Reads Parquet exports with DuckDB and pyarrow, and compares them with the viewer's."""

import argparse
import contextlib
import re
from collections import Counter
from pathlib import Path
from typing import Any

from viewer import Row, Viewer, lacks, pairs, same

try:
    import duckdb
    import pyarrow.parquet
except ImportError as error:
    lacks(error)

TABLES = ["instructions", "waves", "code", "waits", "occupancy", "counters"]


def wave_rows(viewer: Viewer) -> list[Row]:
    rows = []
    for engine, wave in viewer.waves:
        states: Counter[int] = Counter()
        for state, cycles in wave["timeline"]:
            states[state] += cycles
        facts = [wave[key] for key in ("cu", "simd", "slot", "begin", "end")]
        rows.append((engine, *facts, len(wave["instructions"]), *(states[s] for s in range(1, 5))))
    return rows


def compare(viewer: Viewer, folder: Path, dispatch: Any) -> str:
    database = duckdb.connect()
    files = {name.split("/")[0]: folder / name for name in dispatch["files"]}
    assert sorted(files) == sorted(TABLES)
    for table, path in files.items():
        database.read_parquet(str(path), hive_partitioning=False).create_view(table)
        file = pyarrow.parquet.ParquetFile(path)
        metadata = {key.decode(): value.decode() for key, value in file.metadata.metadata.items()}
        assert metadata == {
            "sqtt.format_version": "1",
            "sqtt.table": table,
            "sqtt.gpu": dispatch["gpu"],
        }
        columns = file.read().to_pydict().values()
        assert list(zip(*columns, strict=True)) == database.table(table).fetchall(), table

    def check(query: str, expected: Any) -> int:
        return same(query, database.sql(query).fetchall(), expected)

    executed = check(
        """SELECT engine, simd, slot, time, i.stall, duration, category, text, address
        FROM instructions i JOIN waves USING (engine, wave) LEFT JOIN code USING (instruction)""",
        viewer.executions(),
    )
    check(
        """SELECT engine, cu, simd, slot, start_time, end_time, instructions,
        idle_cycles, exec_cycles, wait_cycles, stall_cycles FROM waves""",
        wave_rows(viewer),
    )
    check(
        "SELECT text, coalesce(source, ''), code_object, address, hits, latency, stall, idle"
        " FROM code WHERE hits > 0",
        [(row[0], *row[3:]) for row in viewer.code if row[6]],
    )
    # The joins drop a row whose copied columns differ from those of its instructions.
    check(
        """SELECT w.engine, wait_code.address, operation_code.address FROM waits w
        JOIN instructions a ON (a.engine, a.wave, a.position, a.instruction, a.time, a.stall)
            = (w.engine, w.wave, wait_position, wait_instruction, wait_time, wait_stall)
        JOIN instructions b ON (b.engine, b.wave, b.position, b.instruction, b.time, b.stall)
            = (w.engine, w.wave, operation_position, operation_instruction, operation_time,
               operation_stall)
        JOIN code wait_code ON wait_code.instruction = wait_instruction
        JOIN code operation_code ON operation_code.instruction = operation_instruction""",
        viewer.links(),
    )
    check("SELECT engine, time, cu, simd, slot, change FROM occupancy", viewer.occupancy())
    check("SELECT * FROM counters", viewer.counters())
    check("SELECT coalesce(sum(stitched), 0) FROM waves", [(dispatch["stitched"],)])
    check(
        "SELECT DISTINCT kernel FROM occupancy WHERE kernel NOT NULL AND change = 1",
        [(kernel,) for kernel in dispatch["kernels"]],
    )
    groups = pyarrow.parquet.ParquetFile(files["instructions"]).num_row_groups
    return f"{executed} instructions in {groups} row groups"


def follow_manual(manual: str, folder: Path, dispatch: Any) -> str:
    """Runs the SQL of the manual's Parquet section, and checks its tables of columns."""
    section = manual.split("\n## Parquet\n")[1].split("\n## ")[0]
    setup, *queries = re.findall(r"```sql\n(.*?)```", section, re.DOTALL)
    with contextlib.chdir(folder):
        database = duckdb.connect()
        database.execute(setup)
        for query in queries:
            assert database.sql(query).fetchall(), f"no rows from {query}"
    for table in TABLES:
        read = pyarrow.parquet.read_table(folder / table)
        assert set(read["dispatch"].to_pylist()) <= {dispatch["dispatch"]}
        rows = section.split(f"\n#### `{table}`\n")[1].split("\n#")[0]
        described = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", rows, re.MULTILINE)))
        assert [*described, "process", "agent", "dispatch"] == read.column_names, table
    return f"{len(queries)} queries"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manual", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()
    for viewer, folder, dispatch in pairs(args.folders):
        print(dispatch["gpu"], compare(viewer, folder, dispatch))
        if args.manual:
            print(follow_manual(args.manual.read_text(), folder, dispatch))


if __name__ == "__main__":
    main()
