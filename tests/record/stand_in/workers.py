"""Imports a GPU runtime, as `import torch` does, and then runs a kernel in each worker.

The workers end at once, as they can when the kernel is complete and its trace not yet copied.
"""

import ctypes
import multiprocessing
import os
import signal
import sys

METHOD, *IMPORT = sys.argv[1:]
# A pool ends its workers that way.
IS_TERMINATED = "TERMINATED" in os.environ
PROGRAM = ctypes.CDLL("./program.so")


def take(steps):
    for step in steps:
        PROGRAM.take_step(ctypes.create_string_buffer(step.encode()))


def work():
    if "HANDLES" in os.environ:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
    take(["start", "load=gfx942.out", "gemm"])
    if IS_TERMINATED:
        signal.raise_signal(signal.SIGTERM)


take([*IMPORT, "import"])

if __name__ == "__main__":
    workers = [multiprocessing.get_context(METHOD).Process(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print("workers ended with", *(worker.exitcode for worker in workers))
    sys.exit(not IS_TERMINATED and any(worker.exitcode for worker in workers))
