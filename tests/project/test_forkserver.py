"""A stage that runs in a forked worker behaves as one that runs in its own process."""

import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from newkind.stages import forkserver

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the server needs Linux")

STAGE = """
import os, signal, sys, time
from newkind.stages.forkserver import allow_quick_exit, continue_in_worker
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits none
continue_in_worker(["costly"])
import costly
costly.runs += 1
print(os.getpid(), costly.importer, costly.runs, os.environ["DVC_STAGE"], flush=True)
try:
    exec(sys.argv[1])
finally:
    print("tidied", file=sys.stderr)
"""


@pytest.fixture
def start(tmp_path):
    """Starts a stage as DVC does. Gives its process, the pid that runs it, and its importer's."""
    (tmp_path / "costly.py").write_text("import os\nimporter, runs = os.getpid(), 0\n")

    def start(code="", name="learn", **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = os.environ | {"DVC_STAGE": name} | variables
        process = subprocess.Popen(
            [sys.executable, "-c", STAGE, code], cwd=tmp_path, env=environment, text=True, **pipes
        )
        pid, importer, runs, stage = process.stdout.readline().split()
        assert (runs, stage) == ("1", name)  # nothing is left of an earlier stage
        return process, int(pid), int(importer)

    return start


def ends(pid):
    for _ in range(300):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


def test_stages_share_their_imports_and_keep_their_own_streams_and_exit_codes(start):
    first, _, server = start("print(input().upper())")
    assert (*first.communicate("fox\n"), first.returncode) == ("FOX\n", "tidied\n", 0)
    second, worker, same = start("sys.exit(3)", "report")
    assert (*second.communicate(), second.returncode) == ("", "tidied\n", 3)
    assert same == server != worker

    other, _, importer = start(OMP_NUM_THREADS="3")  # libraries read this as they are imported
    other.communicate()
    assert importer != server
    alone, pid, importer = start(NEWKIND_FORK="0")
    alone.communicate()
    assert pid == importer == alone.pid


def test_a_quick_exit_loses_no_output_and_no_exit_handler(start):
    code = "import atexit; atexit.register(print, 'last'); print('first'); allow_quick_exit()"
    client, _, _ = start(f"input(); {code}", PYTHONUNBUFFERED="")
    assert (client.communicate("\n")[0], client.returncode) == ("first\nlast\n", 0)


def test_a_worker_and_its_client_end_together(start):
    client, worker, _ = start("time.sleep(60)")
    client.kill()
    client.communicate()
    assert ends(worker)

    client, worker, _ = start("time.sleep(60)")
    os.kill(worker, signal.SIGKILL)  # as for want of memory
    assert "ended by SIGKILL" in client.communicate()[1]
    assert client.returncode == 1


def test_ctrl_c_lets_the_stage_tidy_up(start):
    client, worker, server = start("print(flush=True); time.sleep(60)")
    client.stdout.readline()
    for pid in (server, worker):
        os.kill(pid, signal.SIGINT)
    assert "tidied" in client.communicate()[1]
    assert client.returncode == 1


def test_the_server_ends_with_dvc(tmp_path):
    (tmp_path / "costly.py").write_text("import os\nimporter, runs = os.getpid(), 0\n")
    dvc = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {STAGE!r}, ''])"
    environment = os.environ | {"DVC_STAGE": "learn"}
    printed = subprocess.check_output([sys.executable, "-c", dvc], cwd=tmp_path, env=environment)
    assert ends(int(printed.split()[1]))


def test_a_stage_runs_where_it_started_if_no_server_can_be_forked():
    code = """
import errno, os
from newkind.stages.forkserver import continue_in_worker
def fork():
    raise OSError(errno.EAGAIN, "too many processes")
os.fork = fork
continue_in_worker([])
"""
    environment = os.environ | {"DVC_STAGE": "learn"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True, timeout=20)


def test_another_project_at_the_same_path_gets_a_server_of_its_own(start, tmp_path):
    start()[0].communicate()
    moved = tmp_path.rename(tmp_path.with_name(f"{tmp_path.name}-moved"))
    shutil.copytree(moved, tmp_path)
    start("open('result', 'w').close()")[0].communicate()
    assert (tmp_path / "result").exists() and not (moved / "result").exists()


def test_a_run_after_an_edit_to_newkind_gets_the_new_code(start, tmp_path):
    for name in ("__init__.py", "stages/__init__.py", "stages/forkserver.py", "stages/learn.py"):
        (tmp_path / "newkind" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "newkind" / name).touch()
    shutil.copy(forkserver.__file__, tmp_path / "newkind/stages")
    first, _, before = start()
    first.communicate()
    (tmp_path / "newkind/stages/learn.py").write_text("edited = True")
    second, _, after = start()
    second.communicate()
    assert before != after
