"""What the tests share. They test the installed package, so run `pip install .` first."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]
FIXTURE = REPOSITORY / "fixtures/gfx942"
CODE = FIXTURE / "demo_gfx942_code_object_id_1.out"
TRACE = "demo_1_shader_engine_0_1.att"
PROGRAM = str(Path(sysconfig.get_path("scripts")) / "sqtt")
REAL = Path(os.environ.get("SQTT_CAPTURES", REPOSITORY.parent / "shared/captures"))
NO_CAPTURES = "the real captures are not on this machine; SQTT_CAPTURES names their folder"


def lacks(reason):
    if "SQTT_SKIP_NOTHING" in os.environ:
        pytest.fail(reason)
    pytest.skip(reason)


def captures():
    """Each capture as a path and its listings. Real ones that are missing are one skipped case."""
    found = [(path.name, path, []) for path in sorted(FIXTURE.parent.glob("gfx*"))]
    if complete := os.environ.get("SQTT_COMPLETE_CAPTURES"):
        folders = [(folder.name, folder, folder) for folder in sorted(Path(complete).iterdir())]
    else:
        folders = [(path.parent.name, path, path.parent) for path in sorted(REAL.glob("*/input"))]
    for name, path, around in folders:
        has_code = any(path.glob("*.out")) or not any(path.glob("*.att"))
        found.append((name, path, [] if has_code else sorted(around.rglob("code.json"))[:1]))
    found += [] if folders else [("real", None, [])]
    return [pytest.param((path, code), id=name) for name, path, code in found]


def command(*words, **how):
    return subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, **how)


def printed(*words):
    run = command(*words)
    assert run.returncode == 0, run.stderr
    return run.stdout.removesuffix("\n")


def printed_json(*words):
    return json.loads(printed(*words, "--json"))


def script(code, *words):
    """Runs code in an interpreter of its own, which may hang or die."""
    words = [sys.executable, "-c", textwrap.dedent(code), *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=300)


def copy_of(source, folder):
    return Path(shutil.copytree(source, folder))


def cut_copy(folder):
    """The fixture, with one trace cut in the middle of its waves."""
    os.truncate(copy_of(FIXTURE, folder) / TRACE, 20_000)
    return folder


def repeated(folder, count):
    """The fixture's first engine, as this many dispatches."""
    folder.mkdir()
    shutil.copy(CODE, folder)
    for dispatch in range(1, count + 1):
        shutil.copy(FIXTURE / TRACE, folder / f"demo_1_shader_engine_0_{dispatch}.att")
    return folder
