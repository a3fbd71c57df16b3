"""The `sqtt` command and the C library that the wheel holds."""

import json
import os
import platform
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import CODE, FIXTURE, PROGRAM, REPOSITORY, command, cut_copy, printed, repeated

import sqtt


def test_the_exit_statuses_are_the_programs(tmp_path):
    assert printed("--version") == f"sqtt {sqtt.__version__}"
    assert command("summary", tmp_path / "absent").returncode == 1
    assert command("summary").returncode == 2
    strict = command("export", cut_copy(tmp_path / "cut"), "-o", tmp_path / "out", "--strict")
    assert strict.returncode == 3


def test_a_file_name_need_not_be_utf_8(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.symlink_to(FIXTURE)
    assert json.loads(printed("summary", folder, "--json")) == sqtt.open(folder).summary().to_dict()


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([PROGRAM, "disasm", CODE], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (0, b"")


def test_ctrl_c_ends_the_command_by_its_signal(tmp_path):
    words = [PROGRAM, "export", repeated(tmp_path / "in", 1000), "-o", tmp_path / "out"]
    as_in_a_terminal = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(words, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal) as run:
        while not any((tmp_path / "out").glob(".*")) and run.poll() is None:
            time.sleep(0.001)
        run.send_signal(signal.SIGINT)
        assert (run.stderr.read(), run.wait()) == (b"", -signal.SIGINT)
    assert list((tmp_path / "out").rglob("*")) == []


def test_a_c_program_links_with_the_decoder_library(tmp_path):
    folder = Path(sqtt.decoder_library_path()).parent
    assert Path(sqtt.decoder_library_path()).is_file()
    source = """#include <stdio.h>
        #include <sqtt_decoder.h>
        int main(void) { puts(rocprof_trace_decoder_get_status_string(0)); }"""
    flags = [f"-I{folder}", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lrocprof-trace-decoder"]
    words = ["cc", "-xc", "-", *flags, "-o", tmp_path / "client"]
    subprocess.run(words, input=source, text=True, check=True)
    assert subprocess.check_output([tmp_path / "client"], text=True) == "Success.\n"


@pytest.fixture
def machine(tmp_path):
    """The environment of a machine with the stand-in for ROCm, and a program that launches once."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("this system has no `sqtt record`")
    (libraries := tmp_path / "opt/rocm/lib").mkdir(parents=True)
    sdk = "librocprofiler-sdk.so.1"
    parts = "registration.c runtime.c trace.c counters.c sampling.c"
    for output, words in [
        (libraries / sdk, f"-shared -fPIC -Wl,-Bsymbolic,-soname,{sdk} {parts}"),
        (libraries / "librocprofiler-register.so.0", "-shared -fPIC register.c"),
        (tmp_path / "program", "program.c"),
    ]:
        words = ["cc", *words.split(), "-std=gnu11", "-D_GNU_SOURCE", "-pthread", "-ldl"]
        subprocess.run([*words, "-o", output], cwd=REPOSITORY / "tests/record/stand_in", check=True)
    (libraries / "librocprofiler-sdk.so").symlink_to(sdk)
    (tmp_path / "gfx942.out").symlink_to(CODE)
    (tmp_path / "gfx942-0.att").symlink_to(FIXTURE / "demo_1_shader_engine_0_1.att")
    environment = {
        "PATH": os.environ["PATH"],
        "SQTT_SYSROOT": str(tmp_path),
        "LD_LIBRARY_PATH": str(libraries),
        "STAND_IN_ROCM": "7.0",
        "STAND_IN_GPUS": "gfx942",
        "STAND_IN_TRACES": "%s-%d.att",
    }
    return {"env": environment, "cwd": tmp_path}


LAUNCH = ["./program", "start", "load=gfx942.out", "gemm"]


def test_the_command_records_and_summarises(machine):
    run = command("record", "-o", "capture", "--", *LAUNCH, **machine)
    assert (run.returncode, "warning" in run.stderr) == (0, False), run.stderr
    assert "Dispatch 1 on gfx942" in run.stderr


def test_a_recorded_program_inherits_nothing_of_pythons(machine):
    # The mask's higher signals are glibc's own.
    shell = ["sh", "-c", "grep SigIgn /proc/self/status | tail -c 8; echo $LC_CTYPE; exit 7"]
    run = command("record", "-o", "capture", "--", *shell, **machine)
    alone = subprocess.run(shell, capture_output=True, text=True, **machine)
    assert (run.returncode, run.stdout) == (7, alone.stdout)


def test_a_recording_is_opened(machine, tmp_path):
    capture = sqtt.record(LAUNCH, tmp_path / "capture", kernel="gemm", warmup=0, **machine)
    assert capture.dispatches[0].explain().kernels[0].name == "gemm"
    with pytest.raises(sqtt.RecordError, match="--replace"):
        sqtt.record(LAUNCH, tmp_path / "capture", **machine)
    with pytest.raises(sqtt.RecordError, match="nothing was captured") as raised:
        sqtt.record(["sh", "-c", "exit 7"], tmp_path / "other", **machine)
    assert raised.value.status == 7
    with pytest.raises(sqtt.UsageError, match="--target-cu"):
        sqtt.record(LAUNCH, tmp_path / "other", target_cu=99, **machine)
