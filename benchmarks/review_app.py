"""What the two benchmarks of `newkind review` share: a project, and a client of its app."""

import io
import json
import socket
import sys
import threading
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from urllib.request import urlopen

from newkind.review.server import make_server

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from in_process import run_stages


def run_to_clusters():
    with redirect_stdout(io.StringIO()):
        run_stages("discover")


class Client:
    def __init__(self, address):
        self.address = address

    def __call__(self, endpoint, **arguments):
        with urlopen(f"{self.address}api/{endpoint}", json.dumps(arguments).encode()) as answer:
            return json.load(answer)


@contextmanager
def served():
    """The app on the working directory, once CLIP is ready to suggest names."""
    listener = socket.create_server(("127.0.0.1", 0))
    server, address = make_server(listener)
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        api = Client(address)
        while api("clusters")["names_coming"]:
            thread.join(0.5)
        yield api
    finally:
        server.should_exit = True
        thread.join()
