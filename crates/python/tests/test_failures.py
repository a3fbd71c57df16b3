"""Errors, warnings, signals, threads and `fork`."""

import multiprocessing
import operator
import os
import random
import re
import shutil
import signal
import tarfile
import threading
import warnings

import pyarrow
import pytest
from support import CODE, FIXTURE, TRACE, command, copy_of, cut_copy, repeated, script

import sqtt


def test_an_error_has_the_commands_message(tmp_path):
    with pytest.raises(sqtt.InputError) as raised:
        sqtt.open(tmp_path / "absent")
    assert command("summary", tmp_path / "absent").stderr == f"error: {raised.value}\n"


def test_an_error_says_what_was_wrong_with_each_file(tmp_path):
    (tmp_path / TRACE).write_bytes(b"")
    with pytest.raises(sqtt.InputError, match="the file is empty") as raised:
        sqtt.open(tmp_path).summary()
    assert [found.file for found in raised.value.diagnostics] == [TRACE]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: sqtt.open(), "CAPTURE"),
        (lambda: sqtt.open(FIXTURE, kernal="x"), "no option `kernal`"),
        (lambda: sqtt.open(FIXTURE, jobs=0), "invalid value '0' for '--jobs"),
        (lambda: sqtt.open(FIXTURE).hotspots(by="line"), "possible values: instruction"),
        (lambda: sqtt.open(FIXTURE).tail(iterations=range(0, 9, 2)), "has gaps"),
        (lambda: sqtt.open(FIXTURE).report(kernel="x"), "when the capture is opened"),
        (lambda: sqtt.diff(sqtt.open(FIXTURE), FIXTURE, code_before=CODE), "open it anew"),
        (lambda: sqtt.record("python train.py"), "list of words"),
        (lambda: sqtt.record([]), "is empty"),
        (lambda: sqtt.open(FIXTURE, dispatch=[]), "selects nothing"),
        (lambda: sqtt.open(FIXTURE, dispatch=range(0)), "selects nothing"),
        (lambda: sqtt.record(["true"], gpu_index=[]), "selects nothing"),
    ],
)
def test_bad_usage_is_refused(call, message):
    with pytest.raises(sqtt.UsageError, match=message):
        call()


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: sqtt.open(FIXTURE).export(3), "output cannot be of type int"),
        (lambda: sqtt.record(["true"], exclude_kernel=re.compile("x")), "of type Pattern"),
        (lambda: sqtt.diff(sqtt.open(FIXTURE).list(), FIXTURE), "a side is .* not ListAnswer"),
    ],
)
def test_an_object_is_not_taken_for_its_text(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TypeError, match=message):
        call()


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(copy_of(FIXTURE, tmp_path / "home/in").parent))
    assert sqtt.open("~/in").report("~/page.html").html
    assert (tmp_path / "home/page.html").is_file()


def test_a_capture_prints_whatever_its_name(tmp_path):
    capture = sqtt.open(copy_of(FIXTURE, tmp_path / os.fsdecode(b"\xff\x1b")))
    assert repr(capture).isprintable()


def test_a_check_given_as_a_keyword_raises_too(tmp_path):
    assert sqtt.diff(FIXTURE, FIXTURE, max_regression=0).regressions == []
    cut = cut_copy(tmp_path / "cut")
    with pytest.warns(sqtt.LossWarning), pytest.raises(sqtt.CheckError):
        sqtt.diff(FIXTURE, cut, max_regression=5)
    with pytest.warns(sqtt.LossWarning):
        assert sqtt.diff(FIXTURE, cut).max_regression is None


def test_no_file_of_the_users_is_replaced(dispatch, tmp_path):
    (own := tmp_path / "notes.html").write_text("mine")
    with pytest.raises(sqtt.OutputError, match="was not written by sqtt"):
        dispatch.report(own)
    assert own.read_text() == "mine"


def test_a_loss_warns_the_caller_and_is_on_the_answer(tmp_path, capfd):
    capture = sqtt.open(cut_copy(tmp_path / "cut"))
    with pytest.warns(sqtt.LossWarning) as caught:
        answer = capture.dispatches[0].explain()
    assert {warning.filename for warning in caught} == {__file__}
    said = [f"warning: {warning.message}" for warning in caught]
    assert said == command("explain", tmp_path / "cut").stderr.splitlines()
    assert "unfinished-waves" in [loss.code for loss in answer.losses]
    assert capfd.readouterr() == ("", "")
    with pytest.warns(sqtt.LossWarning), pytest.raises(sqtt.CheckError, match="Data was lost"):
        capture.export(tmp_path / "out", strict=True)


def test_a_sound_capture_gives_no_warning(dispatch):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert dispatch.summary().losses == []


@pytest.mark.filterwarnings("ignore::sqtt.CaptureWarning")
@pytest.mark.parametrize("seed", range(12))
def test_damage_gives_an_answer_or_an_error(seed, tmp_path):
    chance, folder = random.Random(seed), copy_of(FIXTURE, tmp_path / "in")
    file = folder / [TRACE, CODE.name][seed % 2]
    damaged = bytearray(file.read_bytes())
    for _ in range(40):
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
    file.write_bytes(damaged)
    try:
        capture = sqtt.open(folder)
        assert capture.explain().instructions == len(pyarrow.table(capture.table("instructions")))
    except sqtt.InputError as error:
        assert str(error)


def test_a_capture_is_not_mixed_with_the_next_run(tmp_path):
    capture = sqtt.open(copy_of(FIXTURE, tmp_path / "in"))
    copy_of(FIXTURE, tmp_path / "next")
    shutil.rmtree(tmp_path / "in")
    os.rename(tmp_path / "next", tmp_path / "in")
    with pytest.raises(sqtt.InputError, match="changed after the capture was opened"):
        capture.summary()


@pytest.fixture
def archive(tmp_path):
    """An open capture keeps its archive mapped."""
    with tarfile.open(tmp_path / "all.tar", "w") as packed:
        packed.add(FIXTURE, "in")
    return tmp_path / "all.tar"


HANDLERS = ["", "enable()", "enable(); capture.summary(); disable()"]


@pytest.mark.parametrize("handlers", HANDLERS)
def test_a_file_that_shrinks_does_not_end_the_interpreter(archive, handlers):
    code = f"""
        import os, sys, sqtt
        from faulthandler import enable, disable
        capture = sqtt.open(sys.argv[1])
        {handlers}
        os.truncate(sys.argv[1], 0)
        try:
            capture.summary()
        except sqtt.InputError as error:
            print(error)
    """
    run = script(code, archive)
    assert (run.returncode, run.stderr) == (0, "")
    assert "shrank" in run.stdout


@pytest.mark.parametrize("handlers", HANDLERS)
def test_another_librarys_bus_error_goes_its_usual_way(archive, handlers):
    code = f"""
        import mmap, os, resource, sys, sqtt
        from faulthandler import enable, disable
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        capture = sqtt.open(sys.argv[1])
        {handlers}
        capture.summary()
        with open(sys.argv[1], "r+b") as file:
            pages = mmap.mmap(file.fileno(), 0)
            file.truncate(0)
        pages[0]
    """
    run = script(code, archive)
    assert run.returncode == -signal.SIGBUS
    assert run.stderr.count("Fatal Python error") == (handlers == "enable()")


def test_other_threads_run_during_a_call(dispatch, tmp_path):
    """The call can end only once Python has fed its pipe."""
    os.mkfifo(pipe := tmp_path / "code")
    content = CODE.read_bytes()
    feeder = threading.Timer(0.2, pipe.write_bytes, [content])
    feeder.start()
    assert dispatch.whatif(with_=pipe).kernels[0].elapsed
    feeder.join()


def test_ctrl_c_stops_an_export_and_leaves_nothing(tmp_path):
    code = """
        import glob, os, signal, sys, threading, time, sqtt
        signal.signal(signal.SIGINT, signal.default_int_handler)
        capture, out = sqtt.open(sys.argv[1]), sys.argv[2]
        def interrupt():
            while not glob.glob(out + "/.*"):
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            capture.export(out)
        except KeyboardInterrupt:
            print(capture.dispatches[0].summary().dispatch)
    """
    run = script(code, repeated(tmp_path / "in", 1000), tmp_path / "out")
    assert (run.returncode, run.stdout) == (0, "1\n"), run.stderr
    assert list((tmp_path / "out").rglob("*")) == []


@pytest.mark.parametrize("read", ["pyarrow.table", "polars.DataFrame"])
def test_ctrl_c_stops_a_reader_of_a_table(read, tmp_path):
    code = f"""
        import signal, sys, time, polars, pyarrow, sqtt
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        class Interrupted:
            def __arrow_c_stream__(self, requested_schema=None):
                stream = sqtt.open(sys.argv[1]).table("instructions").__arrow_c_stream__()
                signal.setitimer(signal.ITIMER_REAL, 0.02)
                return stream
        try:
            {read}(Interrupted())
            print("the end was reached")
        except Exception:
            time.sleep(0)
    """
    run = script(code, repeated(tmp_path / "in", 1000))
    assert (run.returncode, run.stdout) == (-signal.SIGINT, ""), run.stderr


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes_take_dispatches(method, tmp_path):
    dispatches = sqtt.open(repeated(tmp_path / "in", 4)).dispatches
    expected = [dispatch.explain() for dispatch in dispatches]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(operator.methodcaller("explain"), dispatches).get(300) == expected


def test_a_forked_child_uses_the_open_capture_but_no_open_stream(tmp_path):
    code = """
        import os, sys, threading, pyarrow, sqtt
        capture = sqtt.open(sys.argv[1])
        reader = pyarrow.RecordBatchReader.from_stream(capture.table("instructions"))
        threading.Thread(target=capture.summary).start()
        if os.fork() == 0:
            print(capture.dispatches[1].summary().dispatch)
            try:
                reader.read_all()
            except OSError as error:
                print(error)
            sys.exit()
        each = capture.dispatches[0].summary().instructions
        print(os.wait()[1], len(reader.read_all()) == 30 * each)
    """
    run = script(code, repeated(tmp_path / "in", 30))
    first, refusal, last = run.stdout.splitlines()
    assert (first, "cannot cross `fork`" in refusal, last) == ("2", True, "0 True"), run.stderr
