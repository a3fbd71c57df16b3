"""Imports a GPU runtime, as `import torch` does, and then runs a kernel in each worker."""

import ctypes
import multiprocessing
import sys

METHOD, *IMPORT = sys.argv[1:]
PROGRAM = ctypes.CDLL("./program.so")


def take(steps):
    for step in steps:
        PROGRAM.take_step(ctypes.create_string_buffer(step.encode()))


def work():
    take(["start", "load=gfx942.out", "gemm", "sync", "await-window"])


take([*IMPORT, "import"])

if __name__ == "__main__":
    workers = [multiprocessing.get_context(METHOD).Process(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
