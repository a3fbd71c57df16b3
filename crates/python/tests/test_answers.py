"""Each call answers as its command does."""

import json
import pickle
import types
import typing

import pytest
from support import CODE, FIXTURE, command, copy_of, cut_copy, printed, printed_json, repeated

import sqtt
from sqtt._analyses import Analyses

ANALYSES = [name for name in vars(Analyses) if not name.startswith("_")]


def assert_typed(value, kind):
    """Every field, at any depth, is there and has the type that its annotation gives."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return value is None or assert_typed(value, parts[0])
    if origin is typing.Literal:
        assert value in parts
        return
    assert isinstance(value, (int, float) if kind is float else origin or kind), (value, kind)
    if origin in (list, dict):
        for item in list(value.values() if origin is dict else value)[:3]:
            assert_typed(item, parts[-1])
    elif isinstance(value, sqtt.Fields):
        for name, field in typing.get_type_hints(kind, vars(sqtt.answers)).items():
            assert_typed(getattr(value, name), field)


def assert_as_command(ask, *words):
    run = command(*words, "--json")
    if run.returncode != 0:
        with pytest.raises(sqtt.Error) as raised:
            ask()
        assert f"error: {str(raised.value).splitlines()[0]}" == run.stderr.splitlines()[-1]
        return None
    answer = ask()
    assert answer.to_dict() == json.loads(run.stdout)
    assert str(answer) == printed(*words)
    return answer


@pytest.mark.filterwarnings("ignore::sqtt.CaptureWarning")
def test_each_answer_is_the_commands(any_capture):
    path, code = any_capture
    capture, words = sqtt.open(path, code=code), [path, *(f"--code={file}" for file in code)]
    assert_as_command(capture.list, "list", *words)
    assert capture.dispatches
    for dispatch in capture.dispatches:
        only = [f"--dispatch={dispatch.id}"]
        if len({other.process for other in capture.dispatches}) > 1:
            only.append(f"--process={dispatch.process}")
        for name in ANALYSES:
            answer = assert_as_command(getattr(dispatch, name), name, *words, *only)
            if answer:
                assert_typed(answer, type(answer))


@pytest.mark.parametrize(
    "name, keywords, words",
    [
        (
            "hotspots",
            {"by": "source", "sort": "stall", "top": 2},
            "--by source --sort stall --top 2",
        ),
        ("hotspots", {"all": True, "context": 1}, "--all --context 1"),
        ("critical", {"simd": 1, "iterations": range(2, 6)}, "--simd 1 --iterations 2-5"),
        ("annotate", {"whole": True, "plain": False}, "--whole"),
        ("whatif", {"scale": {"latency": 0.5, "valu": 2}}, "--scale latency=0.5 --scale valu=2"),
        ("whatif", {"with_": CODE}, f"--with {CODE}"),
    ],
)
def test_keywords_are_options(name, keywords, words):
    ask = getattr(sqtt.open(FIXTURE), name)
    assert assert_as_command(lambda: ask(**keywords), name, FIXTURE, *words.split())


def test_addresses_may_be_numbers(dispatch):
    address = dispatch.waits().waits[0].address
    expected = printed_json("whatif", FIXTURE, "--remove", hex(address))
    assert dispatch.whatif(remove=address).to_dict() == expected


def test_an_answer_of_several_dispatches_has_no_fields_of_one(tmp_path):
    capture = sqtt.open(repeated(tmp_path / "in", 3), dispatch=range(2, 4))
    assert [dispatch.id for dispatch in capture.dispatches] == [2, 3]
    answer = capture.summary()
    assert answer.dispatches[1].kernels == capture.dispatches[1].summary().kernels
    with pytest.raises(AttributeError, match="covers 2 dispatches"):
        _ = answer.kernels


def test_a_kernel_selects_dispatches(dispatch):
    assert dispatch.gpu == "gfx942"
    [name] = dispatch.kernel_names
    assert len(sqtt.open(FIXTURE, kernel=name).dispatches) == 1
    with pytest.raises(sqtt.InputError, match=f"no kernel matches `other`; there are {name}"):
        _ = sqtt.open(FIXTURE, kernel="other").dispatches


def test_a_notebook_gets_tables(dispatch):
    markdown = dispatch.hotspots()._repr_markdown_()
    assert markdown == printed("hotspots", FIXTURE, "--dispatch=1", "--format=markdown") + "\n"
    assert "| --: |" in markdown


def test_an_answer_is_a_value(dispatch):
    answer = dispatch.explain()
    answer.to_dict()["dispatches"].clear()
    copy = pickle.loads(pickle.dumps(answer))
    assert (copy, str(copy), copy.kernels) == (dispatch.explain(), str(answer), answer.kernels)


def test_a_capture_outlives_a_change_of_folder(tmp_path, monkeypatch):
    copy_of(FIXTURE, tmp_path / "-in")
    monkeypatch.chdir(tmp_path)
    capture = sqtt.open("-in")
    monkeypatch.chdir(FIXTURE)
    assert capture.summary().to_dict() == printed_json("summary", FIXTURE)


def test_an_export_is_the_commands(dispatch, tmp_path):
    manifest = dispatch.export(tmp_path / "ours", format="perfetto", gzip=True)
    text = printed("export", FIXTURE, "-o", tmp_path / "theirs", "-f", "perfetto", "--gzip")
    assert str(manifest) == text.replace("theirs", "ours")
    assert_typed(manifest, type(manifest))
    for name in ["manifest.json", *manifest.dispatches[0].files]:
        assert (tmp_path / "ours" / name).read_bytes() == (tmp_path / "theirs" / name).read_bytes()


def test_a_report_is_saved_or_shown(dispatch, tmp_path, capfd):
    printed("report", FIXTURE, "-o", tmp_path / "theirs.html")
    dispatch.report(tmp_path / "ours.html")
    page = dispatch.report()
    assert (
        page.html == (tmp_path / "ours.html").read_text() == (tmp_path / "theirs.html").read_text()
    )
    assert page._repr_html_().count("<") == 2
    assert capfd.readouterr() == ("", "")


def test_a_disassembly_is_the_commands():
    code = sqtt.disassemble(CODE, gpu="gfx942")
    assert [row.to_dict() for row in code.instructions] == printed_json("disasm", CODE)
    assert str(code) == printed("disasm", CODE)
    with pytest.raises(sqtt.InputError, match="no function"):
        sqtt.disassemble(CODE, function="absent")


def test_every_kind_of_side_compares_alike(dispatch):
    expected = assert_as_command(lambda: sqtt.diff(FIXTURE, FIXTURE), "diff", FIXTURE, FIXTURE)
    assert_typed(expected, sqtt.answers.DiffAnswer)
    assert sqtt.diff(dispatch.capture, dispatch) == expected
    assert sqtt.diff(dispatch.summary(), dispatch).check(0).kernels[0].elapsed.percent == 0


def test_two_dispatches_of_one_capture_compare(tmp_path):
    first, _, third = sqtt.open(repeated(tmp_path / "in", 3)).dispatches
    [kernel] = sqtt.diff(third, first, html=tmp_path / "diff.html").kernels
    assert (kernel.before.dispatch, kernel.after.dispatch) == (3, 1)
    assert (tmp_path / "diff.html").stat().st_size > 0


def test_a_check_raises_if_the_kernel_got_slower(dispatch, tmp_path):
    faster = dispatch.summary().to_dict()
    faster["dispatches"][0]["kernels"][0]["occupancy"]["elapsed_cycles"] //= 2
    (baseline := tmp_path / "baseline.json").write_text(json.dumps(faster))
    found = sqtt.diff(baseline, FIXTURE)
    passed = printed_json("diff", baseline, FIXTURE, "--max-regression=150")
    assert found.check(max_regression=150).to_dict() == passed
    with pytest.raises(sqtt.CheckError) as raised:
        found.check(max_regression=5)
    run = command("diff", baseline, FIXTURE, "--max-regression=5")
    assert (run.returncode, run.stdout) == (3, f"{raised.value}\n")
    assert len(pickle.loads(pickle.dumps(raised.value)).answer.regressions) == 1
    with pytest.raises(sqtt.UsageError):
        found.check(float("nan"))


@pytest.mark.filterwarnings("ignore::sqtt.LossWarning")
def test_all_overrides_top_in_either_order(dispatch, tmp_path):
    assert dispatch.hotspots(all=True, top=1) == dispatch.hotspots() != dispatch.hotspots(top=1)
    sides = FIXTURE, cut_copy(tmp_path / "cut")
    whole, short = str(sqtt.diff(*sides, all=True)), str(sqtt.diff(*sides, top=1))
    assert str(sqtt.diff(*sides, all=True, top=1)) == whole != short


def test_a_check_does_not_pass_on_lost_waves(tmp_path):
    with pytest.warns(sqtt.LossWarning):
        found = sqtt.diff(FIXTURE, cut_copy(tmp_path / "cut"))
    with pytest.raises(sqtt.CheckError, match="Not checked"):
        found.check(max_regression=1000)
