"""The code of the docs runs."""

import re
import subprocess
import sys

from support import FIXTURE, REPOSITORY, copy_of, script

EXAMPLE = REPOSITORY / "crates/python/examples/compare_configurations.py"


def test_the_python_page_runs(tmp_path):
    page = (REPOSITORY / "docs/how-to/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    # Recording needs a GPU, and has tests of its own.
    blocks = [block for block in blocks if "sqtt.record" not in block]
    assert len(blocks) > 3
    for name in ["capture", "before", "after"]:
        copy_of(FIXTURE, tmp_path / name)
    run = script("\n".join([f"import os; os.chdir({str(tmp_path)!r})", *blocks]))
    assert (run.returncode, run.stderr) == (0, "")


def compare(tmp_path, *captures):
    words = [sys.executable, EXAMPLE, "--output", tmp_path / "plot.png", *captures]
    text = subprocess.check_output(words, text=True)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    return text


def test_the_example_runs_on_our_captures(tmp_path):
    unnamed = copy_of(FIXTURE, tmp_path / "BLOCK_M=64")
    rows = compare(tmp_path, f"first={FIXTURE}", unnamed).splitlines()[1:]
    assert [row.startswith(("first ", str(unnamed))) for row in rows] == [True, True]


def test_the_example_prints_what_its_page_shows(real, tmp_path):
    studies = real.parent / "studies"
    folders = {
        "late-loads": studies / "gemm32-late-loads",
        "hoisted": studies / "gemm32-hoisted",
        "three-stages": real / "gfx950-triton-before",
        "no-wait": real / "gfx950-triton-after",
        "wide": studies / "gemm32-wide",
    }
    text = compare(tmp_path, *(f"{name}={folder}" for name, folder in folders.items()))
    assert text in (REPOSITORY / "docs/how-to/compare-configurations.md").read_text()
