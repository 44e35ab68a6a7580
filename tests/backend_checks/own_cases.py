"""Cases as a user would write them, and as a user might get them wrong."""

import os
import signal
import subprocess
import time
from pathlib import Path

import torch

from backend_checks.cases import Example, case


def _around_a_sort(x):
    return torch.tanh(torch.sort(x + x).values) * x


@case()
def two_partitions():
    return Example(_around_a_sort, (torch.randn(4, 8),), on_cpu={"arm": ["aten.sort"]})


@case()
def undeclared_fallback():
    return Example(_around_a_sort, (torch.randn(4, 8),))


@case()
def only_a_view():
    return Example(lambda x: torch.view_copy(x, (8, 4)), (torch.randn(4, 8),))


@case()
def all_negative():
    return Example(torch.relu, (-torch.rand(4, 8),))


@case()
def too_little_memory():
    return Example(torch.tanh, (torch.randn(16, 32),), options={"memory_sizes": (1024, 2048)})


@case()
def crashes():
    print("last words")
    os.kill(os.getpid(), signal.SIGSEGV)


@case()
def quits():
    os._exit(0)


@case()
def hangs():
    Path("compiler.pid").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
    time.sleep(600)


@case()
def greedy():
    return Example(torch.tanh, (torch.empty(4 * 2**30, dtype=torch.int8),))
