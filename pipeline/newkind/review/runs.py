"""`dvc repro`, run for a person who is watching."""

import os
import re
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from newkind.params.schema import Params
from newkind.project.tools import DVC

_STAGE = re.compile(r"(?:Running stage|Stage) '([^']+)'")
_BAR = re.compile(r"\d+%\|.*\| (\d+/\d+)")
_SINGLE_STAGES = ("check", "init", "discover", "evaluate", "report")


class Run:
    """Starts the pipeline, follows its output, and calls `finished` however it ends."""

    def __init__(self, params: Params, finished: Callable[[], None]) -> None:
        per_session = 3 + len(params.views)  # scan, index, learn, and an extract for each view
        self._total = len(_SINGLE_STAGES) + len(params.datasets) + per_session * len(params.chain)
        self._stages: list[str] = []
        self._log: deque[str] = deque(maxlen=200)
        self._count, self._status = "", "running"
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
        self._process = subprocess.Popen(
            [*DVC, "repro"],
            env=os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1", "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        threading.Thread(target=self._follow, args=[finished], daemon=True).start()

    def progress(self) -> dict[str, Any]:
        return {
            "status": self._status,
            "stage": self._stages[-1] if self._stages else "",
            "count": self._count,
            "done": min(max(len(self._stages) - 1, 0), self._total),
            "total": self._total,
            "log": "\n".join(self._log.copy()),
        }

    def stop(self) -> None:
        """End the run. Finished stages and embedded images are kept for the next."""
        if self._process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                dvc = psutil.Process(self._process.pid)
                for process in [dvc, *dvc.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.terminate()

    def _follow(self, finished: Callable[[], None]) -> None:
        for line in filter(None, map(str.rstrip, self._process.stdout or ())):
            if bar := _BAR.search(line):
                self._count = bar[1]
                continue
            if (stage := _STAGE.match(line)) and stage[1] not in self._stages:
                self._stages.append(stage[1])
                self._count = ""
            self._log.append(line)
        code = self._process.wait()
        try:
            finished()
        finally:
            self._status = "stopped" if code < 0 else "failed" if code else "done"
