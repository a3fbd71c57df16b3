"""Each table is the Parquet export's, for every reader."""

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
from pyarrow.compute import field
from support import FIXTURE, command, cut_copy, repeated

import sqtt


@pytest.mark.filterwarnings("ignore::sqtt.CaptureWarning")
def test_each_table_is_the_exports(any_capture, tmp_path):
    path, code = any_capture
    capture = sqtt.open(path, code=code)
    run = command("export", path, *(f"--code={file}" for file in code), "-fparquet", "-o", tmp_path)
    if "can read the export that is there" in run.stderr and any(path.rglob("se*_sm*.json")):
        # An export's waves cannot be exported again, but they have tables.
        rows = pyarrow.table(capture.table("instructions"))
        assert len(rows) == sum(one.instructions for one in capture.summary().dispatches)
        return
    if run.returncode != 0:
        with pytest.raises(sqtt.InputError):
            pyarrow.table(capture.table("instructions"))
        return
    names = [folder.name for folder in tmp_path.iterdir() if folder.is_dir()]
    assert "instructions" in names
    for name in names:
        files = sorted((tmp_path / name).rglob("*.parquet"))
        theirs = pyarrow.concat_tables(map(pyarrow.parquet.read_table, files))
        ours = pyarrow.table(capture.table(name))
        ours.validate(full=True)
        assert ours.equals(theirs), name
        last = capture.dispatches[-1]
        is_last = (field("dispatch") == last.id) & (field("process") == last.process)
        assert pyarrow.table(last.table(name)).equals(theirs.filter(is_last)), name


def test_every_reader_reads_the_same(dispatch):
    rows = dispatch.table("instructions")
    table = pyarrow.table(rows)
    assert table.num_rows == dispatch.summary().instructions
    assert (table.schema, tuple(table.column_names)) == (pyarrow.schema(rows), rows.columns)
    assert polars.DataFrame(rows).rows(named=True) == table.to_pylist()
    assert duckdb.sql("SELECT * FROM rows").fetchall() == polars.DataFrame(rows).rows()
    assert pandas.DataFrame.from_arrow(rows).equals(table.to_pandas())


def test_a_label_tells_captures_apart(dispatch):
    assert set(polars.DataFrame(dispatch.table("waves", label="tuned"))["label"]) == {"tuned"}


def test_streams_interleave_and_batches_outlive_them(tmp_path):
    rows = sqtt.open(repeated(tmp_path / "in", 30), jobs=1).table("instructions")
    first, second = (pyarrow.RecordBatchReader.from_stream(rows) for _ in range(2))
    batches = [(first.read_next_batch(), second.read_next_batch()) for _ in range(12)]
    del first, second
    assert all(one.equals(other) for one, other in batches)
    assert rows.diagnostics is None


@pytest.mark.parametrize("read", [pyarrow.table, polars.DataFrame, duckdb.from_arrow])
def test_lost_rows_warn(read, tmp_path):
    rows = sqtt.open(cut_copy(tmp_path / "cut")).table("instructions")
    with pytest.warns(sqtt.LossWarning, match="unfinished-waves"):
        assert len(read(rows)) > 0
    assert "unfinished-waves" in [loss.code for loss in rows.losses]


def test_a_late_error_is_no_end_of_the_rows(tmp_path):
    folder = repeated(tmp_path / "in", 30)
    reader = pyarrow.RecordBatchReader.from_stream(sqtt.open(folder, jobs=1).table("instructions"))
    for trace in folder.glob("*.att"):
        trace.write_bytes(b"")
    with pytest.raises(OSError, match="shrank or changed"):
        reader.read_all()


def test_an_unknown_table_is_refused_at_once():
    with pytest.raises(sqtt.UsageError, match="only .*instructions"):
        sqtt.open(FIXTURE).table("instruction")
