"""Timing a command whose work is partly done by a process that it leaves behind. Linux only."""

import ctypes
import os
import subprocess
import sys
import time
from typing import NamedTuple

import psutil

PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    seconds: float  # on the clock
    cpu: float  # seconds, of every process
    first_cpu: float  # of the command's own process: DVC's share of a `dvc repro`
    memory: float  # GB, of the largest process
    output: str


def cost(*command, **options):
    """Run a command. The stages are children of a server, which is adopted so that they count."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
    output = process.stdout.read()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    first_cpu = sum(psutil.Process(process.pid).cpu_times()[:2])
    _, status, usage = os.wait4(process.pid, 0)
    seconds, usages = time.perf_counter() - start, [usage]
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{output}")
    try:
        while True:
            usages.append(os.wait4(-1, 0)[2])
    except ChildProcessError:
        cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        memory = max(usage.ru_maxrss for usage in usages) / 2**20
        return Cost(seconds, cpu, first_cpu, memory, output)
