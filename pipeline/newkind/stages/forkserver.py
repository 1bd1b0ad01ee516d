"""Importing the libraries once for each `dvc repro`, in place of once for each stage.

DVC starts a process for every stage, and importing scikit-learn and pandas takes longer than most
stages do. So the first stage's process leaves a *server* behind, which holds the imports and runs
nothing itself. Each stage's process is then a *client*: it lends its terminal to a *worker* that
the server forks, and exits as the worker does. The server ends with DVC.

This needs Linux. Elsewhere, outside DVC, and with NEWKIND_FORK=0, a stage runs where it started.
"""

import atexit
import gc
import hashlib
import json
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

STREAMS = [0, 1, 2]  # standard input, output and error
IDLE_SECONDS = 60  # after which a server ends even so, as DVC's Python API may stay for days

_files_are_closed = threading.Event()


def continue_in_worker(modules: list[str]) -> None:
    """Return in a process that has imported `modules`, with this one's arguments and streams.

    Like `os.fork`, this may return in another process. The calling one then waits, and exits.

    Parameters
    ----------
    modules : list of str
        What the stage will import. Importing them must start no thread and touch no GPU.
    """
    in_dvc = sys.platform == "linux" and "DVC_STAGE" in os.environ
    if in_dvc and os.environ.get("NEWKIND_FORK") != "0":
        dvc = os.getppid()
        # It fails if a server is there already, or if the system has no room for one.
        with suppress(OSError), _new_socket() as listener:
            listener.bind(_address(dvc))
            listener.listen()
            if os.fork() == 0:
                return _serve(listener, dvc)
        _hand_over(_address(dvc), modules)
    _preload(modules)


def allow_quick_exit() -> None:
    """Say that the stage has succeeded and left no file open, so that a worker may just stop.

    Python would otherwise free each of the libraries' objects, which takes a tenth of a second.
    """
    _files_are_closed.set()


def _exit_quickly() -> None:
    if _files_are_closed.is_set():
        sys.stdout.flush()
        os._exit(0)


def _new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _address(dvc: int) -> str:
    """A socket without a file, for stages of one run that would start in the same state."""
    environment = sorted(item for item in os.environ.items() if item[0] != "DVC_STAGE")
    installed = max(file.stat().st_mtime_ns for file in Path(__file__).parents[1].rglob("[!.]*.py"))
    # Containers may share sockets and process ids, and have different projects at one path.
    project = [Path.cwd(), Path().stat().st_dev, Path().stat().st_ino]
    state = ascii([dvc, os.getuid(), project, sys.executable, installed, environment])
    return f"\0newkind-{hashlib.sha256(state.encode()).hexdigest()}"


def _is_same_user(peer: socket.socket) -> bool:
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return struct.unpack("iII", credentials)[1] == os.geteuid()


def _hand_over(address: str, modules: list[str]) -> None:
    """Exit as the worker does. Return if none is started, as when the server has just ended."""
    try:
        server = _new_socket()
        server.connect(address)
        request = json.dumps([modules, sys.argv, os.environ["DVC_STAGE"]]).encode()
        if not (_is_same_user(server) and socket.send_fds(server, [request], STREAMS)):
            return
        if not server.recv(1):
            return
    except OSError:
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the worker, which tidies up
    status = int(server.recv(16) or -signal.SIGKILL)
    sys.exit(status if status >= 0 else f"The stage was ended by {signal.Signals(-status).name}.")


def _serve(listener: socket.socket, dvc: int) -> None:
    """Be the server. Only its workers return from here, each with its client's streams."""
    atexit.register(_exit_quickly)  # before any library's handler, so that it runs after them
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        _take_streams([nowhere] * 3)  # whoever reads DVC's output is not to wait for the server
        client, streams = _fork_workers(listener, dvc)
    except BaseException:  # its time is up, or a client has gone; it must not run a stage itself
        os._exit(0)
    _take_streams(streams)
    signal.signal(signal.SIGINT, on_interrupt)
    threading.Thread(target=_end_with, args=[client], daemon=True).start()


def _fork_workers(listener: socket.socket, dvc: int) -> tuple[socket.socket, list[int]]:
    """One at a time, as DVC runs its stages. Each worker returns its client and their streams."""
    while True:
        client = _next_client(listener, dvc)
        request, streams, _, _ = socket.recv_fds(client, 2**16, len(STREAMS))
        modules, sys.argv[:], os.environ["DVC_STAGE"] = json.loads(request)
        _preload(modules)
        if (worker := os.fork()) == 0:
            client.send(b".")
            return client, streams
        for stream in streams:
            os.close(stream)
        client.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))
        client.close()


def _take_streams(streams: list[int]) -> None:
    for own, other in zip(STREAMS, streams, strict=True):
        os.dup2(other, own)
    for other in set(streams):
        os.close(other)


def _next_client(listener: socket.socket, dvc: int) -> socket.socket:
    deadline = time.monotonic() + IDLE_SECONDS
    while time.monotonic() < deadline and Path(f"/proc/{dvc}").exists():
        if select.select([listener], [], [], 0.1)[0]:
            client = listener.accept()[0]
            if _is_same_user(client):
                return client
            client.close()
    raise TimeoutError


def _end_with(client: socket.socket) -> None:
    """A worker whose client has been killed dies as well."""
    with suppress(ConnectionError):
        client.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


def _preload(modules: list[str]) -> None:
    """Import, without the garbage collector's passes over objects that will stay to the end."""
    gc.disable()
    for name in modules:
        with suppress(Exception):  # the stage meets the same fault, and can show it
            import_module(name)
    gc.freeze()
    gc.enable()
