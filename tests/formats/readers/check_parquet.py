"""Compares Parquet exports with the viewer's and with the tables in memory, and runs the manual."""

import argparse
import contextlib
import json
import re
import runpy
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from viewer import Row, Viewer, lacks, pairs, same

try:
    import duckdb
    import pandas
    import polars
    import pyarrow.parquet
except ImportError as error:
    lacks(error)

TABLES = ["instructions", "waves", "code", "waits", "occupancy", "counters"]
ORIGIN = ["label", "process", "agent", "dispatch"]
RELEASED = Path(__file__).resolve().with_name("released.sql")
KINDS = {"Bool": "bool", "Int32": "int32", "Int64": "int64", "Text": "string"}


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
        rows = database.read_parquet(str(path))
        for key in ORIGIN:
            rows = rows.filter(f"{key} = {dispatch[key]!r}")
        rows.create_view(table)
        file = pyarrow.parquet.ParquetFile(path)
        metadata = {key.decode(): value.decode() for key, value in file.metadata.metadata.items()}
        assert metadata == {
            "sqtt.format_version": "1",
            "sqtt.table": table,
            "sqtt.gpu": dispatch["gpu"],
        }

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
    check("SELECT engine, time, cu, counter, value FROM counters", viewer.counters())
    check("SELECT coalesce(sum(stitched), 0) FROM waves", [(dispatch["stitched"],)])
    check(
        "SELECT DISTINCT kernel FROM occupancy WHERE kernel NOT NULL AND change = 1",
        [(kernel,) for kernel in dispatch["kernels"]],
    )
    groups = pyarrow.parquet.ParquetFile(files["instructions"]).num_row_groups
    return f"{executed} instructions in {groups} row groups"


def compare_with_memory(folder: Path, tables: Any) -> None:
    """Every reader must find the same types and rows, in the same order."""
    for table, columns in tables.items():
        (path,) = (folder / table).iterdir()
        read = pyarrow.parquet.read_table(folder / table)
        fields = [(field.name, str(field.type), field.nullable) for field in read.schema]
        assert fields == [(name, KINDS[kind], nullable) for name, kind, nullable, _ in columns]
        expected = {name: values for name, _, _, values in columns}
        assert read.to_pydict() == expected, table
        assert polars.read_parquet(path).to_dict(as_series=False) == expected, table
        assert duckdb.read_parquet(str(path)).to_arrow_table().to_pydict() == expected, table
        check_statistics(pyarrow.parquet.ParquetFile(path))


def check_statistics(file: Any) -> None:
    """Readers skip row groups by these, so wrong ones would lose rows."""
    for group in range(file.num_row_groups):
        for number, values in enumerate(file.read_row_group(group).to_pydict().values()):
            stated = file.metadata.row_group(group).column(number).statistics
            present = [value for value in values if value is not None]
            assert stated.null_count == len(values) - len(present)
            assert not stated.has_min_max or (stated.min, stated.max) == (
                min(present),
                max(present),
            )


def blocks(language: str, text: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def follow_manual(section: str, folder: Path) -> str:
    """Runs the SQL of the manual's Parquet section, and checks its tables of columns."""
    setup, *queries = blocks("sql", section.split("\n### Many captures\n")[0])
    with contextlib.chdir(folder):
        database = duckdb.connect()
        database.execute(setup)
        answered = [str(n) for n, query in enumerate(queries, 1) if database.sql(query).fetchall()]
        for query in RELEASED.read_text().split(";")[:-1]:
            assert database.sql(query).fetchall() or "1" not in answered, query
    for table in TABLES:
        rows = section.split(f"\n#### `{table}`\n")[1].split("\n#")[0]
        described = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", rows, re.MULTILINE)))
        assert described + ORIGIN == list(pandas.read_parquet(folder / table).columns), table
    return f"rows from queries {' '.join(answered)}"


def follow_fleet_recipe(section: str, folders: list[Path]) -> str:
    """Each reader must tell the captures apart, and find the waves that their manifests count."""
    recipe = section.split("\n### Many captures\n")[1].split("\n### ")[0]
    expected: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as root, contextlib.chdir(root):
        for number, folder in enumerate(folders):
            shutil.copytree(folder, f"fleet/run={number}")
            for dispatch in json.loads((folder / "manifest.json").read_text())["dispatches"]:
                expected[dispatch["label"]] += dispatch["waves"]
        (query,) = blocks("sql", recipe)
        counts = {"DuckDB": {row[0]: row[1] for row in duckdb.execute(query).fetchall()}}
        for reader in ["pandas", "polars"]:
            (code,) = [code for code in blocks("python", recipe) if f"import {reader}" in code]
            Path("recipe.py").write_text(code)
            counts[reader] = Counter(runpy.run_path("recipe.py")["waves"]["label"])
        # The recipe of earlier releases.
        runs = duckdb.execute("SELECT DISTINCT run FROM 'fleet/*/waves/**/*.parquet'").fetchall()
    assert len(runs) == len(folders) and all(found == expected for found in counts.values()), counts
    return f"a fleet of {len(expected)} in {', '.join(counts)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manual", type=Path)
    parser.add_argument("--memory", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()
    exports = args.folders[1::2]
    for viewer, folder, dispatch in pairs(args.folders):
        print(dispatch["gpu"], compare(viewer, folder, dispatch))
    if args.memory:
        for folder, tables in zip(exports, json.loads(args.memory.read_text()), strict=True):
            compare_with_memory(folder, tables)
    if args.manual:
        section = args.manual.read_text().split("\n## Parquet\n")[1].split("\n## ")[0]
        for folder in exports:
            print(follow_manual(section, folder))
        print(follow_fleet_recipe(section, exports))


if __name__ == "__main__":
    main()
