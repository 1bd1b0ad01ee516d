"""Timing a command whose work is partly done by a process that it leaves behind."""

import ctypes
import os
import subprocess
import sys
import time
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    seconds: float  # on the clock
    cpu: float  # seconds, of every process
    memory: float  # GB, of the largest process
    output: str


def cost(*command, **options):
    """Run a command. On Linux the stages are children of a server, so adopt that to count them."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds, usages = time.perf_counter() - start, [usage]
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{output}")
    try:
        while True:
            usages.append(os.wait4(-1, 0)[2])
    except ChildProcessError:
        cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        return Cost(seconds, cpu, max(usage.ru_maxrss for usage in usages) / 2**20, output)
